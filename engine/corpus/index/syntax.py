"""The definitions in one source file, read from its syntax tree.

Only the nodes that can hold a definition are visited, which is several times quicker than a query.
"""

import re
import time

from msgspec import Struct
from tree_sitter import Node, Parser

from armlab.engine.corpus.index.bodies import without_bodies
from armlab.engine.corpus.index.grammars import GRAMMARS, Grammar, load

TYPES = frozenset({"class", "interface", "enum", "struct", "impl", "type"})
_CONTAINERS = frozenset({"class", "interface", "enum", "impl", "namespace"})
_FUNCTION_VALUES = frozenset({"arrow_function", "function_expression", "generator_function"})
_LEADING = frozenset({"comment", "line_comment", "block_comment", "attribute_item", "decorator"})
_NAME_FIELDS = ("name", "left", "key", "property", "type")
_NAME = re.compile(r"[#$\w]+(?:\.[$\w]+)*")
_EXPORTS = re.compile(r"^(?:module\.)?exports\.|^this\.|prototype\.")
_IMPORT = re.compile(rb"(?:await\s+)?(?:require|import)\(")
_LONGEST_NAME = 300  # which also bounds nesting, since a name holds those around it
_LONG = 80  # lines: a script's function or object that is this long is a module in all but name
_READ_BYTES = 32 * 1024  # between two looks at the clock
_PARSE_SECONDS = 5.0
_MOST_INDENTS = 300  # Python's grammar overruns a buffer, and ends the process, at some 380 levels or more.
_FAR_INDENTED = re.compile(rb"\n[ \t]{36}")  # less cannot reach that depth, even with tabs
_INDENT = re.compile(rb"\n[ \t]*")


class Definition(Struct, array_like=True, gc=False):
    name: str  # qualified, as in Client.send; empty for plain lines
    kind: str
    start: int  # lines from 1, with the comments and decorators above it
    end: int
    line: int  # where its name is
    parent: int = -1  # the definition around it, by position in the file's list


def parse(source: bytes, grammar: Grammar) -> list[Definition] | None:
    """Definitions in source order, outer before inner. None if the parser could not get through."""
    if grammar is GRAMMARS["python"]:  # Parsing is the largest part of a cold index.
        short = without_bodies(source)
        if (root := syntax_tree(short, grammar)) and not root.has_error:
            return _Walk(short, grammar).run(root)
    root = syntax_tree(source, grammar)
    return _Walk(source, grammar).run(root) if root else None


def syntax_tree(source: bytes, grammar: Grammar) -> Node | None:
    if _FAR_INDENTED.search(source) and len(set(_INDENT.findall(source))) > _MOST_INDENTS:
        return None
    give_up = time.thread_time() + _PARSE_SECONDS

    def read(offset: int, _: object) -> bytes:
        # Error recovery can take quadratic time. An early end of input is the cheapest way to stop it.
        return source[offset : offset + _READ_BYTES] if time.thread_time() < give_up else b""

    tree = Parser(load(grammar)).parse(source if len(source) <= _READ_BYTES else read)
    return None if tree is None or time.thread_time() >= give_up else tree.root_node


class _Walk:
    def __init__(self, source: bytes, grammar: Grammar) -> None:
        self._source = source
        self._grammar = grammar
        self._found: list[Definition] = []
        # A node, its parent definition, and the lines that a definition at that node would take.
        self._stack: list[tuple[Node, int, int, int]] = []

    def run(self, root: Node) -> list[Definition]:
        self._push_children(root, -1)
        while self._stack:
            node, parent, start, end = self._stack.pop()
            if not self._define(node, parent, start, end):
                self._look_inside(node, parent, start, end)
        return self._found

    def _push_children(self, node: Node, parent: int) -> None:
        children = []
        leading = last = 0  # the first line of the comments just above, and the last line seen
        for child in node.named_children:
            start, (row, column) = child.start_point[0] + 1, child.end_point
            end = max(start, row + bool(column))
            if child.type in _LEADING:
                if not leading or start > last + 1:
                    leading = start if start > last else 0
            else:
                children.append((child, parent, leading if leading and start <= last + 1 else start, end))
                leading = 0
            last = end
        self._stack += reversed(children)

    def _look_inside(self, node: Node, parent: int, start: int, end: int) -> None:
        grammar = self._grammar
        if node.type in grammar.wrappers:
            inner = [child for child in node.named_children if child.type not in _LEADING]
            if len(inner) == 1:
                self._stack.append((inner[0], parent, start, end))
            else:
                self._push_children(node, parent)
        elif grammar.blocks is None or node.type in grammar.blocks:
            self._push_children(node, parent)

    def _define(self, node: Node, parent: int, start: int, end: int) -> bool:
        kind = self._grammar.kinds.get(node.type)
        if kind is None:
            return False
        outer = self._found[parent] if parent >= 0 else None
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        if kind in ("variable", "binding"):
            kind = self._kind_of_value(kind, node, value, outer)
        named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
        if not kind or named is None or not (name := self._name(node, named)):
            return False
        body = node.child_by_field_name("body")
        if kind == "namespace" and body is None:
            return False
        if outer and kind == "function" and outer.kind in TYPES:
            kind = "method"
        name = f"{outer.name}.{name}" if outer else name
        self._found.append(Definition(name, kind, start, end, named.start_point[0] + 1, parent))
        is_script = self._grammar.blocks is None
        holds_more = kind in _CONTAINERS or (is_script and (end - start >= _LONG or kind == "variable"))
        if holds_more and len(name) <= _LONGEST_NAME and (inside := body or value) is not None:
            self._push_children(inside, len(self._found) - 1)
        return True

    def _kind_of_value(self, kind: str, node: Node, value: Node | None, outer: Definition | None) -> str:
        """Empty for what is not worth a symbol: locals, attributes, imports and plain properties."""
        if value is not None and value.type in _FUNCTION_VALUES:
            return "function"
        if value is not None and value.type == "class":
            return "class"
        if kind == "binding" or (outer and outer.kind not in ("namespace", "impl")):
            return ""
        if value is not None and _IMPORT.match(self._source, value.start_byte):
            return ""
        return "" if self._grammar.blocks is None and self._is_local(node) else kind

    @staticmethod
    def _is_local(declarator: Node) -> bool:
        holder = declarator.parent and declarator.parent.parent
        return holder is None or holder.type not in ("program", "export_statement", "ambient_declaration")

    def _name(self, node: Node, named: Node) -> str:
        if node.type == "impl_item":
            return self._type_name(named)
        name = self._text(named).strip("'\"")
        if node.type == "type_alias_statement":
            name = name.partition("[")[0]
        if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name) or name == "module.exports":
            return ""
        if node.type == "assignment" and "." in name:
            return ""
        receiver = node.child_by_field_name("receiver")
        if receiver and receiver.named_children:
            owner = receiver.named_children[0].child_by_field_name("type")
            return f"{self._type_name(owner)}.{name}" if owner else name
        return _EXPORTS.sub("", name)

    def _type_name(self, node: Node) -> str:
        """`Stack` from `*Stack[T]` or `&'a mut collections::Stack<T>`."""
        words = re.findall(r"\w+", re.split(r"(?<=\w)[<\[]", self._text(node), maxsplit=1)[0])
        return words[-1] if words else ""

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")
