"""The functions of a source file, and their code without comments and annotations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.syntax import Definition, parse, syntax_tree

_PARSED_BYTES = 512 * 1024  # A larger file is generated or bundled.
_FUNCTIONS = ("function", "method")
_TEST_ATTRIBUTE = re.compile(rb"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)")
_ANNOTATIONS = frozenset({"type", "type_annotation", "type_parameter", "type_parameters", "type_arguments"})
_PUNCTUATION = frozenset({",", ";", ":", "->", "(", ")", "string_start", "string_end", "'", '"'})


@dataclass(frozen=True, slots=True)
class Function:
    """A function that lies in no other one: nested code counts as the function around it."""

    path: str
    name: str  # qualified, as in Client.send
    start: int  # lines from 1, with the comments and decorators above it
    end: int
    line: int  # where its name is
    is_method: bool
    is_test: bool  # Rust keeps tests in the source file.
    digest: int  # of its text

    @property
    def full_name(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]


def _around(definition: Definition, definitions: list[Definition]) -> Iterator[Definition]:
    while definition.parent >= 0:
        definition = definitions[definition.parent]
        yield definition


def functions_in(path: str, source: bytes) -> list[Function]:
    grammar = GRAMMARS.get(language_of(path))
    if grammar is None or len(source) > _PARSED_BYTES:
        return []
    definitions = parse(source, grammar) or []
    lines = source.split(b"\n")
    found = []
    for each in definitions:
        outer = list(_around(each, definitions))
        if each.kind not in _FUNCTIONS or any(other.kind in _FUNCTIONS for other in outer):
            continue
        heads = (b"".join(lines[other.start - 1 : other.line]) for other in (each, *outer))
        is_test = any(map(_TEST_ATTRIBUTE.search, heads))
        digest = hash(b"\n".join(lines[each.start - 1 : each.end]))
        found.append(
            Function(path, each.name, each.start, each.end, each.line, "." in each.name, is_test, digest)
        )
    return found


def function_at(functions: list[Function], line: int) -> Function | None:
    return next((each for each in functions if each.start <= line <= each.end), None)


def tree_of(path: str, source: bytes) -> Node | None:
    return syntax_tree(source, GRAMMARS[language_of(path)]) if len(source) <= _PARSED_BYTES else None


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and [child.type for child in node.children] == ["string"]


def code_tokens(root: Node, start: int, end: int) -> list[tuple[int, bytes]]:
    """What those lines do, as tokens that are the same whatever their layout, comments and annotations."""
    tokens, stack = [], [(root, 0)]
    while stack:
        node, depth = stack.pop()
        if node.end_point[0] + 1 < start or node.start_point[0] + 1 > end:
            continue
        if "comment" in node.type or node.type in _ANNOTATIONS or is_docstring(node):
            continue
        if node.child_count and node.type != "string_content":
            inner = depth + (node.type == "block")  # In Python, to indent a line is to change it.
            stack += [(child, inner) for child in reversed(node.children)]
        elif node.type not in _PUNCTUATION:
            tokens.append((depth, node.text or b""))
    return tokens
