"""One name written for another that is in scope."""

import functools
import re
from collections import defaultdict

from tree_sitter import Node

from armlab.engine.kinds.finder.mistakes.edits import (
    MEMBERS,
    OPERATIONS,
    Edits,
    arguments,
    callee,
    is_field,
    member_name,
    member_owner,
    replace,
    words,
)
from armlab.engine.kinds.finder.mistakes.scope import (
    Variable,
    confusable,
    declared_types,
    opposite,
    top_level_names,
    variables_at,
    words_of,
)
from armlab.engine.kinds.finder.source import CALLS, Function, Source, ancestors, field, text

_READ_IN = frozenset({"argument_list", "arguments", "return_statement", "index_expression", *OPERATIONS})
_FIELDS = ("field_declaration", "public_field_definition", "property_signature")
_SIGNATURES = ("function_declaration", "method_declaration", "method_definition")
_SAME_SIGNATURE = frozenset({"prefix", "starts", "min", "left", "lower"})  # as their opposites have
_CONSTANT = re.compile(r"_?[A-Z][A-Z0-9_]+")
_GO_CONSTANT = re.compile(r"(?!Status(?:Text|Code)$)(?:Status|Method|Err|MIME)[A-Z]\w+")
_Owner = tuple[str, str | int]
_top_level = functools.lru_cache(maxsize=8)(top_level_names)
_types = functools.lru_cache(maxsize=8)(declared_types)


def _is_value(node: Node) -> bool:
    parent = node.parent
    if parent and parent.type == "expression_list":
        return not is_field(parent, "left", "alias")
    return bool(parent and parent.type in _READ_IN) or is_field(node, "right", "value", "index", "subscript")


def _alike(one: Variable, other: Variable, typed: bool) -> bool:
    if one.value == other.name or other.value == one.name:
        return False
    if one.type and other.type:
        return one.type == other.type
    if typed:
        same_maker = "(" in one.value and one.value.partition("(")[0] == other.value.partition("(")[0]
        return same_maker and one.value != other.value and not one.value.startswith(("make", "new"))
    # The raw value in place of the one made from it, as with `path` for `clean = normalize(path)`.
    made_from = re.fullmatch(
        rf"[\w.]+\({re.escape(other.name)}\)|{re.escape(other.name)}\.\w+\(.*\)", one.value
    )
    return bool(made_from) or confusable(one.name, other.name)


def wrong_variable(function: Function) -> Edits:
    for node in function.all("identifier"):
        scope = variables_at(function, node) if _is_value(node) else {}
        if node.parent and text(node) in scope:
            # Leaves out `f(a, a)`, `a == a` and `a = a`, which no one writes.
            line = function.source.lines[node.start_point.row]
            beside = words_of(line) + words_of(node.parent.text or b"")
            for other in scope.values():
                if other.name not in beside and _alike(scope[text(node)], other, function.source.typed):
                    yield replace(node, other.name)


def _owner(member: Node) -> _Owner:
    """`self` is another object in each class, and so is a Go receiver in each type's methods."""
    owner = text(member_owner(member))
    if member.type == "selector_expression":
        receiver = next(
            (field(o, "receiver") for o in ancestors(member) if o.type == "method_declaration"), None
        )
        return owner, text(receiver) if owner.partition(".")[0] in words_of(text(receiver).encode()) else ""
    if owner.partition(".")[0] not in ("self", "this", "cls"):
        return owner, 0
    return owner, next((outer.start_byte for outer in ancestors(member) if "class" in outer.type), 0)


@functools.lru_cache(maxsize=8)
def _attributes(source: Source) -> dict[_Owner, dict[str, None]]:
    found: dict[_Owner, dict[str, None]] = defaultdict(dict)
    for member in source.all(*MEMBERS):
        if not is_field(member, "function"):
            found[_owner(member)][text(member_name(member))] = None
    return found


def wrong_attribute(function: Function) -> Edits:
    source = function.source
    for member in function.all(*MEMBERS):
        name = member_name(member)
        if not name or is_field(member, "function", "object", "operand") or _CONSTANT.fullmatch(text(name)):
            continue
        beside = words_of(source.lines[name.start_point.row])
        types = _types(source, *_FIELDS)
        for other in _attributes(source)[_owner(member)]:
            if other in beside or _CONSTANT.fullmatch(other):
                continue
            if source.typed:
                fits = bool(types.get(other)) and types[other] == types.get(text(name))
            else:
                fits = confusable(text(name), other)
            if fits:
                yield replace(name, other)


def _shape(call: Node) -> tuple[object, ...]:
    function = field(call, "function")
    keywords = sorted(
        text(field(each, "name")) for each in arguments(call) if each.type == "keyword_argument"
    )
    awaited = bool(call.parent and call.parent.type.startswith("await"))
    return (_owner(function) if function else "", len(arguments(call)), awaited, *keywords)


@functools.lru_cache(maxsize=8)
def _callees(source: Source) -> dict[tuple[object, ...], dict[str, None]]:
    found: dict[tuple[object, ...], dict[str, None]] = defaultdict(dict)
    for call in source.all(*CALLS):
        if callee(call).isidentifier():
            found[_shape(call)][callee(call)] = None
    return found


def wrong_function(function: Function) -> Edits:
    """Another that the file calls in the same way."""
    source = function.source
    signatures = _types(source, *_SIGNATURES)
    for call in function.all(*CALLS):
        target, name = field(call, "function"), callee(call)
        if target is None or not name.isidentifier():
            continue
        for other in _callees(source)[_shape(call)]:
            if other == text(field(function.node, "name")):
                continue
            if source.typed and name in signatures:
                fits = signatures[name] == signatures.get(other) and confusable(name, other)
            elif source.typed:
                fits = opposite(name, other) and not _SAME_SIGNATURE.isdisjoint(words(name) + words(other))
            else:
                fits = confusable(name, other)
            if fits and (
                member_name(target) or other in _top_level(source) or other in variables_at(function, call)
            ):
                yield replace(member_name(target) or target, other)


def _is_constant(node: Node, language: str) -> bool:
    if language == "go":  # Its constants are spelled like any other name, so only well-known families count.
        return bool(_GO_CONSTANT.fullmatch(text(node)))
    return bool(_CONSTANT.fullmatch(text(node)))


@functools.lru_cache(maxsize=8)
def _constants(source: Source) -> dict[str, dict[str, None]]:
    """By what owns them, or under "" for those that the file's top level names."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for node in source.all("identifier", "property_identifier", "field_identifier"):
        if _is_constant(node, source.language):
            if member_name(node.parent) == node:
                found[text(member_owner(node.parent))][text(node)] = None
            elif not any(outer.type in ("block", "statement_block") for outer in ancestors(node)):
                found[""][text(node)] = None
    return found


def wrong_constant(function: Function) -> Edits:
    for node in function.all("identifier", "property_identifier", "field_identifier"):
        whole = node.parent if node.parent and member_name(node.parent) == node else node
        if not _is_constant(node, function.language) or is_field(whole, "function", "left", "constructor"):
            continue
        owner = text(member_owner(whole))
        # A second `case` of one value does not compile.
        in_case = any(
            "case" in outer.type for outer in (whole.parent, whole.parent and whole.parent.parent) if outer
        )
        beside = words_of(function.source.lines[node.start_point.row])
        for other in () if in_case else _constants(function.source)[owner]:
            same_family = words(other)[0] == words(text(node))[0]
            fits = same_family if function.language == "go" else bool(owner) or confusable(text(node), other)
            if fits and other not in beside:
                yield replace(node, other)
