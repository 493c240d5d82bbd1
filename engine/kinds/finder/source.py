"""A parsed source file, and the functions in it that may take a plant."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node, Parser, Tree

from armlab.engine.analysis.figures import grouped
from armlab.engine.corpus.index.grammars import GRAMMARS, language_of, load
from armlab.engine.corpus.index.roles import Role, role_of

LANGUAGES = {"python": "python", "go": "go", "javascript": "js", "typescript": "js", "tsx": "js"}
FUNCTIONS = frozenset(
    {
        *("function_definition", "function_declaration", "method_declaration", "func_literal"),
        *("function_expression", "arrow_function", "method_definition"),
        *("generator_function", "generator_function_declaration"),
    }
)
CALLS = ("call", "call_expression")
STRINGS = frozenset({"string", "template_string", "interpreted_string_literal", "raw_string_literal"})

_NOT_BEHAVIOUR = STRINGS | {"comment", "type", "type_annotation", "type_arguments", "decorator"}
_NOT_BEHAVIOUR |= {"assert_statement", "import_statement", "import_from_statement"}
_MESSAGES = frozenset({"raise_statement", "throw_statement"})
_LOGGING = re.compile(
    r"(?:^|\.)_?(?:log|logger|logging|console|warnings|debug\w*|warn\w*|print|panic|assert\w*)(?:\.|$)"
    r"|^fmt\.(?:Print|Errorf)|^errors\.New|(?:Error|Exception)$"
)
_GENERATED = re.compile(rb"(?i)do not edit|@generated|auto-?generated")
_BUILT = re.compile(
    r"^(?:build|out|target)/|(?:^|/)(?:site-packages|\.[^/]+)/|(?:^|[/_])test_?(?:helper|util)"
)
_MOST_BYTES = 1024 * 1024
_MINIFIED_LINE = 200  # bytes a line, on average
_WRAPPER_LINES = 100


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    """Its named children, less comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending += reversed(current.children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def is_logging(node: Node) -> bool:
    return node.type in CALLS and bool(_LOGGING.search(text(field(node, "function"))))


def is_target(path: str) -> bool:
    """Whether a file is the project's own code, in a language that takes plants."""
    return language_of(path) in LANGUAGES and role_of(path) is Role.SOURCE and not _BUILT.search(path)


def _compiles(data: bytes) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(ast.parse(data), "", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            return False
    return True


class Source:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.grammar = language_of(path)
        self.language = LANGUAGES[self.grammar]
        self.typed = self.grammar in ("go", "typescript", "tsx")  # a compiler would refuse a wrong type

    @cached_property
    def tree(self) -> Tree:
        return Parser(load(GRAMMARS[self.grammar])).parse(self.data)

    @cached_property
    def lines(self) -> list[bytes]:
        """Each with its line end."""
        return re.findall(rb"[^\n]*\n|[^\n]+", self.data)

    @cached_property
    def nodes(self) -> dict[str, list[Node]]:
        return grouped(walk(self.tree.root_node), lambda node: node.type)

    def all(self, *types: str) -> list[Node]:
        return [node for name in types for node in self.nodes.get(name, ())]

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(map(text, self.all(*(name for name in self.nodes if "identifier" in name))))

    @cached_property
    def compiles(self) -> bool:
        """tree-sitter lets through some Python that Python refuses, such as an empty block."""
        return self.language == "python" and _compiles(self.data)

    def still_parses(self, changed: "Source") -> bool:
        return not changed.tree.root_node.has_error and (not self.compiles or changed.compiles)

    @cached_property
    def functions(self) -> list["Function"]:
        """The outermost ones, in order. None in a file that is generated, minified or does not parse."""
        if (
            len(self.data) > min(_MOST_BYTES, _MINIFIED_LINE * len(self.lines))
            or b"\0" in self.data
            or _GENERATED.search(self.data[:600])
            or self.tree.root_node.has_error
        ):
            return []
        found: list[Function] = []
        pending = [self.tree.root_node]
        while pending:
            node = pending.pop()
            if node.type not in FUNCTIONS or self._is_wrapper(node):
                pending += reversed(node.named_children)
            elif (body := field(node, "body")) and (not found or found[-1].last <= node.start_point.row):
                found.append(Function(self, node, body))
        return found

    def _is_wrapper(self, node: Node) -> bool:
        """A script is often one long nameless function around its real ones."""
        if self.language != "js" or field(node, "name"):
            return False
        long = node.end_point.row - node.start_point.row > _WRAPPER_LINES
        return long and sum(inner.type in FUNCTIONS for inner in walk(node)) > 3


class Function:
    def __init__(self, source: Source, node: Node, body: Node) -> None:
        self.source = source
        self.language = source.language
        self.node = node
        self.body = body
        self.first = node.start_point.row + 1
        self.last = node.end_point.row + 1

    @cached_property
    def nodes(self) -> dict[str, list[Node]]:
        """What decides its behaviour: not its types, its logging or the wording of its errors."""
        by_type = defaultdict(list)
        pending = [self.body]
        while pending:
            node = pending.pop()
            if node.type not in _NOT_BEHAVIOUR and not is_logging(node):
                by_type[node.type].append(node)
                if node.type not in _MESSAGES:
                    pending += reversed(node.named_children)
        return dict(by_type)

    def all(self, *types: str) -> list[Node]:
        return [node for name in types for node in self.nodes.get(name, ())]

    def code_lines(self) -> set[int]:
        """Lines where a statement or an expression starts: where a guess has a chance."""
        return {
            node.start_point.row + 1
            for node in self.all(*self.nodes)
            if node.named_child_count == 0 or node.type in _MESSAGES
        }
