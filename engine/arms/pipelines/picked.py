"""The hits that a user's `pick` pattern finds in a reply."""

from collections.abc import Iterator

import regex

from armlab.engine.arms.pipelines.output import Group, hit_of, json_hits, pieces_from
from armlab.engine.core.errors import ToolError
from armlab.engine.core.events import Piece
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.named_files import mentions

_PICK_SECONDS = 5
_SHORTEST_QUOTE = 5  # characters; a shorter line of a file may stand in any text


def picks(reply: str, pattern: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Where each match starts, and its groups. `hit` is the first."""
    try:
        for match in regex.finditer(pattern, reply, regex.MULTILINE, timeout=_PICK_SECONDS):
            first = 1 if match.re.groups else 0
            yield max(match.start(), match.start(first)), {"hit": match[first] or "", **match.groupdict("")}
    except TimeoutError:
        raise ToolError(f"The pattern `pick` took over {_PICK_SECONDS} s.") from None


def _place(hit: dict[str, str], snapshot: Snapshot) -> Group | None:
    written = hit.get("path") or hit["hit"]
    path, start, end = written, 0, 0
    if written not in snapshot.files:
        found = next(mentions(written, snapshot.files), None)
        if found is None:
            return None
        path, start, end = found.path, found.start, found.end
    first, last = hit.get("start") or hit.get("line", ""), hit.get("end", "")
    group = Group(path, "")
    group.start = int(first) if first.isdecimal() else start
    group.end = max(group.start, int(last) if last.isdecimal() else end)
    return group


def picked_pieces(reply: str, pattern: str, snapshot: Snapshot) -> list[Piece]:
    """Each match that names a file heads a result, which runs to the next one."""
    heads = [(at, group) for at, hit in picks(reply, pattern) if (group := _place(hit, snapshot))]
    hits = json_hits(reply)
    if hits is not None:  # What follows a match is then more JSON, and not the file's text.
        known = pieces_from(filter(None, map(hit_of, hits)), snapshot)
        return [piece for _, group in heads for piece in _as_known(group, known) or group.pieces(snapshot)]
    line_starts = [reply.rfind("\n", 0, at) + 1 for at, _ in heads]
    pieces = []
    for index, (_, group) in enumerate(heads):
        end = line_starts[index + 1] if index + 1 < len(heads) else len(reply)
        text = reply[line_starts[index] : end]
        source = (line.strip() for line in snapshot.lines(group.path))
        if any(len(line) >= _SHORTEST_QUOTE and line in text for line in source):  # Else it is a bare place.
            group.is_quoted = True
            group.lines = text.removesuffix("\n").split("\n")
        pieces += group.pieces(snapshot)
    return pieces


def _as_known(group: Group, known: list[Piece]) -> list[Piece]:
    """The JSON's own hit for that place, which may hold its text. It is taken out of `known`."""
    for index, piece in enumerate(known):
        if piece.path == group.path and group.start in (0, piece.start):
            return [known.pop(index)]
    return []
