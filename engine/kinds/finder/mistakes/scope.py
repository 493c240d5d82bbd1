"""Which names are in scope, and what little the syntax tells of their types."""

import builtins
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from armlab.engine.kinds.finder.mistakes.edits import BLOCKS, Edit, callee, is_field, words
from armlab.engine.kinds.finder.source import (
    CALLS,
    FUNCTIONS,
    STRINGS,
    Function,
    Source,
    ancestors,
    field,
    parts,
    text,
    walk,
)

_DECLARATIONS = ("assignment", "variable_declarator", "short_var_declaration", "var_spec")
_NOT_VALUES = frozenset({"self", "cls", "this", "_", "err", "ok"})
_FILLER = frozenset({"get", "set", "is", "has", "to", "of", "by", "with", "from", "on"})
_OPPOSITES = {
    frozenset(pair.split("/"))
    for pair in """
    start/end start/stop begin/end min/max left/right first/last old/new src/dst source/target source/dest
    width/height x/y i/j row/col row/column key/value k/v low/high lo/hi lower/upper read/write in/out
    input/output prev/next parent/child username/password host/port
    encode/decode encoder/decoder push/unshift pop/shift any/all some/every startswith/endswith starts/ends
    prefix/suffix lstrip/rstrip partition/rpartition split/rsplit find/rfind floor/ceil keys/values
    add/set append/extend resolve/reject a/b subtotal/total
    """.split()  # noqa: SIM905
}


class Variable(NamedTuple):
    name: str
    type: str  # empty when the syntax does not tell
    value: str  # what it was first given


def type_of(node: Node | None) -> str:
    return "".join(text(field(node, "type")).lstrip(":").split())


def _literal_type(value: Node | None, language: str) -> str:
    if value is None:
        return ""
    if value.type in STRINGS:
        return "str" if language == "python" else "string"
    if value.type in ("true", "false"):
        return "boolean" if language == "js" else "bool"
    if value.type in ("integer", "int_literal") or (value.type in CALLS and callee(value) == "len"):
        return "int"
    return "number" if value.type == "number" else ""


def _declared(node: Node, language: str) -> Iterator[Variable]:
    value = field(node, "right") or field(node, "value")
    if value and value.type == "expression_list" and len(parts(value)) == 1:
        value = parts(value)[0]
    left = field(node, "left") or field(node, "pattern")
    names = node.children_by_field_name("name") or ([left] if left else parts(node)[:1] or [node])
    if names[0].type in ("expression_list", "pattern_list"):
        names = parts(names[0])
    kind = "" if node.type.startswith("variadic") else type_of(node) or _literal_type(value, language)
    for name in names:
        if name.type == "identifier" and text(name) not in _NOT_VALUES:
            yield Variable(text(name), kind, text(value))


def variables_at(function: Function, node: Node) -> dict[str, Variable]:
    """Parameters, and locals that every path to the node has assigned. The innermost of a name wins."""
    found: dict[str, Variable] = {}
    inner = node
    for outer in ancestors(node):
        declarations: list[Node] = []
        if outer.type in BLOCKS:
            for statement in parts(outer):
                if statement.end_byte <= inner.start_byte:
                    declarations += [n for n in (statement, *parts(statement)) if n.type in _DECLARATIONS]
        elif outer.type in FUNCTIONS:
            declarations = parts(field(outer, "parameters")) + outer.children_by_field_name("parameter")
        elif outer.type in ("for_statement", "for_in_statement") and is_field(inner, "body"):
            clause = parts(outer)[0]
            loop = clause if clause.type == "range_clause" else field(clause, "initializer") or outer
            declarations = [loop] if field(loop, "left") else []
        elif outer.type == "if_statement" and (first := field(outer, "initializer")) and first != inner:
            declarations = [first] if first.type in _DECLARATIONS else []
        for declaration in declarations:
            for variable in _declared(declaration, function.language):
                found.setdefault(variable.name, variable)
        if outer == function.node:
            break
        inner = outer
    return found


def top_level_names(source: Source) -> set[str]:
    """Names that every function of the file can use."""
    names = set(dir(builtins)) if source.language == "python" else set()
    pending = [source.tree.root_node]
    while pending:
        node = pending.pop()
        if node.type in FUNCTIONS or "class" in node.type:
            names.add(text(field(node, "name")) if node.type.endswith(("definition", "declaration")) else "")
        elif node.type == "identifier":
            names.add(text(node))
        else:
            pending += node.named_children
    return names


def declared_types(source: Source, *node_types: str) -> dict[str, str]:
    """The type of each field, or the signature of each function, that the file declares in one way only."""
    seen: dict[str, set[str]] = {}
    for node in source.all(*node_types):
        kind = type_of(node)
        if listed := field(node, "parameters"):
            result = text(field(node, "result") or field(node, "return_type"))
            kind = f"({','.join(map(type_of, parts(listed)))}){result}"
        for name in node.children_by_field_name("name"):
            seen.setdefault(text(name), set()).add(kind)
    return {name: next(iter(kinds)) for name, kinds in seen.items() if len(kinds) == 1}


def confusable(one: str, other: str) -> bool:
    """Whether a person might write one name for the other."""
    mine, theirs = set(words(one)), set(words(other))
    if mine == theirs:  # `url` and `_url` usually hold the same thing.
        return False
    shared = mine & theirs
    return (bool(shared - _FILLER) and 2 * len(shared) >= max(len(mine), len(theirs))) or opposite(one, other)


def opposite(one: str, other: str) -> bool:
    return frozenset(set(words(one)) ^ set(words(other))) in _OPPOSITES


def leaves_unused(function: Function, edit: Edit) -> bool:
    """Go refuses an unused local or import, so such a plant would never have been committed."""
    if function.language != "go":
        return False
    root = function.source.tree.root_node
    around = root.descendant_for_byte_range(edit.start, edit.end) or root
    kept = set(words_of(edit.new))
    for node in walk(around):
        removed = edit.start <= node.start_byte < edit.end and text(node) not in kept
        if "identifier" not in node.type or not removed:
            continue
        block = _declaring_block(function, node)
        if block is None and not _is_import(function.source, text(node)):
            continue
        if not any(
            other.text == node.text
            and other.type in ("identifier", "package_identifier")
            and not edit.start <= other.start_byte < edit.end
            and _is_read(other)
            and _declaring_block(function, other) == block
            for other in walk(block or root)
        ):
            return True
    return False


def words_of(code: bytes) -> list[str]:
    return "".join(char if char.isalnum() or char == "_" else " " for char in code.decode("latin-1")).split()


def _is_import(source: Source, name: str) -> bool:
    return any(name in words_of(spec.text or b"") for spec in source.all("import_spec"))


def _is_read(name: Node) -> bool:
    parent = name.parent
    return (
        parent is not None
        and parent.type not in ("var_spec", "import_spec")
        and not (parent.type == "expression_list" and is_field(parent, "left", "alias"))
    )


def _declaring_block(function: Function, name: Node) -> Node | None:
    """The innermost Go construct that declares a local of this name before it is used."""
    for outer in ancestors(name) if name.type == "identifier" else ():
        for child in parts(outer):
            inner = parts(child) if child.type in ("var_declaration", "for_clause") else []
            for node in (child, *inner):
                if node.end_byte <= name.start_byte and node.type in (*_DECLARATIONS, "range_clause"):
                    names = node.children_by_field_name("name") or parts(field(node, "left"))
                    if any(each.text == name.text for each in names):
                        return outer
        if any(each.text == name.text for each in parts(field(outer, "alias"))):
            return outer
        if outer == function.node:
            break
    return None
