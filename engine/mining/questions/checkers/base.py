"""What every checker is asked, and the edits by which some are made to answer."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from armlab.engine.mining.functions import Function, tree_of
from armlab.engine.mining.repository import Repository, rewrite

SECONDS = 900
Call = tuple[Function, str, int]  # what is called, and the path and line of the call
Insertion = tuple[int, bytes]  # text for an offset of the file


@dataclass(frozen=True)
class Checker:
    program: str
    languages: tuple[str, ...]
    method: str  # how it finds calls, for a task's evidence
    # Given the repository, the program's path, a copy to change, and the functions. Raises Skipped.
    find_calls: Callable[[Repository, str, Path, Sequence[Function]], Awaitable[list[Call]]]


def _definitions(root: Node) -> Iterator[Node]:
    """The outermost nodes that have parameters."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.child_by_field_name("parameters") and node.child_by_field_name("body"):
            yield node
        else:
            stack += reversed(node.named_children)


def edit_functions(
    repository: Repository,
    copy: Path,
    functions: Iterable[Function],
    edit: Callable[[Function, Node], Insertion | None],
) -> None:
    """Insert text into each function, in the copy."""
    by_path: dict[str, dict[int, Function]] = defaultdict(dict)
    for function in functions:
        by_path[function.path][function.line] = function
    for path, by_line in by_path.items():
        source = repository.snapshot.files[path]
        root = tree_of(path, source)
        insertions = []
        for node in _definitions(root) if root else ():
            line = (node.child_by_field_name("name") or node).start_point[0] + 1
            if line in by_line and (insertion := edit(by_line.pop(line), node)):
                insertions.append(insertion)
        for offset, text in sorted(insertions, reverse=True):
            source = source[:offset] + text + source[offset:]
        rewrite(copy / path, source)
