"""The answer key, made by comparing a file before and after. No planter's own word goes into it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from armlab.engine.core.task import Plant, Span
from armlab.engine.kinds.finder.source import STRINGS, Function, Source
from armlab.engine.text.decoding import encoding_of

MOST_LINES = 6  # that one plant may remove or add
_CONTEXT = 3


@dataclass(frozen=True)
class Change:
    """From the line after `skipped`, the lines `old` of the original give way to `new`."""

    function: Function
    archetype: str
    skipped: int
    old: list[bytes]
    new: list[bytes]

    @property
    def path(self) -> str:
        return self.function.source.path


class Refused(Exception):
    """Why an edit is no plant."""


def _tokens(source: Source, first: int, last: int) -> Iterator[tuple[str, bytes]]:
    """The tree over some lines, with where each node opens and closes, so that indentation counts."""
    pending = [(source.tree.root_node, False)]
    while pending:
        node, closing = pending.pop()
        if closing:
            yield ")", b""
        elif node.start_point.row < last and node.end_point.row >= first - 1:
            if node.type in STRINGS:
                alone = node.parent and node.parent.type == "expression_statement"  # a docstring
                yield ("comment" if alone else "string"), (node.text or b"").strip(b"\"'`")
            elif node.child_count == 0:
                if node.type not in ("(", ")", ",", ";"):
                    yield node.type, node.text or b""
            else:
                if node.type != "parenthesized_expression":
                    yield node.type, b""
                    pending.append((node, True))
                pending += [(child, False) for child in reversed(node.children)]


def diffed(function: Function, archetype: str, data: bytes) -> Change:
    """What the file `data` changes, if that is one small change to the code of the function."""
    before, after = function.source, Source(function.source.path, data)
    old, new = before.lines, after.lines
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    change = Change(function, archetype, head, old[head : len(old) - tail], new[head : len(new) - tail])
    if not change.old and not change.new:
        raise Refused("nothing changed")
    if head + bool(change.old) < function.first or head + len(change.old) > function.last:
        raise Refused("the change reaches outside the function")
    if max(len(change.old), len(change.new)) > MOST_LINES:
        raise Refused(f"the change covers more than {MOST_LINES} lines")
    if not before.still_parses(after):
        raise Refused("the file no longer parses")
    was = list(_tokens(before, function.first, function.last))
    now = list(_tokens(after, function.first, function.last + len(new) - len(old)))
    if [token for token in was if token[0] != "comment"] == [token for token in now if token[0] != "comment"]:
        raise Refused("only layout or comments changed")
    for kind, word in set(now) - set(was):
        if kind == "comment" or (kind == "string" and word not in before.data):
            raise Refused("it adds a comment or new text, which could mark the place")
        if "identifier" in kind and word.decode(errors="replace") not in before.names:
            raise Refused("it uses a name that the file does not have")
    return change


def applied(changes: Iterable[Change]) -> dict[str, bytes]:
    """The changed files."""
    files: dict[str, list[bytes]] = {}
    for change in sorted(changes, key=lambda change: -change.skipped):
        lines = files.setdefault(change.path, list(change.function.source.lines))
        lines[change.skipped : change.skipped + len(change.old)] = change.new
    return {path: b"".join(lines) for path, lines in files.items()}


def moved(line: int, changes: Iterable[Change]) -> int:
    """The number that a line of the original has after the changes to its file."""
    return line + sum(len(each.new) - len(each.old) for each in changes if each.skipped < line)


def plant_of(change: Change, siblings: list[Change], number: int) -> Plant:
    """`siblings` are all the changes to its file. A removal is keyed to the line before the gap."""
    start = moved(change.skipped, siblings)
    span = Span(change.path, start + bool(change.new), start + len(change.new))
    function, lines = change.function, change.function.source.lines
    end = change.skipped + len(change.old)
    above = lines[max(change.skipped - _CONTEXT, function.first - 1) : change.skipped]
    below = lines[end : min(end + _CONTEXT, function.last)]
    around = len(above) + len(below)
    diff = [
        f"--- a/{change.path}\n+++ b/{change.path}",
        f"@@ -{change.skipped - len(above) + 1},{around + len(change.old)}"
        f" +{start - len(above) + 1},{around + len(change.new)} @@",
    ]
    encoding = encoding_of(function.source.data)
    for mark, group in ((" ", above), ("-", change.old), ("+", change.new), (" ", below)):
        diff += [mark + line.decode(encoding, "replace").rstrip("\r\n") for line in group]
    return Plant(f"P{number}", change.archetype, span, "\n".join(diff) + "\n")
