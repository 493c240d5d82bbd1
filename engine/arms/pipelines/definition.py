"""The `ripgrep-definition` baseline: where a name is defined, with the body below it."""

import asyncio
import re
import shlex
from collections.abc import Sequence

from armlab.engine.arms.pipelines.pieces import calling, keywords_of, words_of
from armlab.engine.arms.pipelines.ripgrep import Ripgrep
from armlab.engine.core.events import Piece
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.roles import role_of
from armlab.engine.corpus.index.words import is_identifier, looks_like_code

MOST_LINES = 120  # of one body, as for `get_symbol_source`
_MODIFIER = (
    r"(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|static|final|abstract|async|unsafe)"
)
_KEYWORD = r"(?:def|class|func|function\*?|fn|type|struct|enum|trait|interface|record|const|let|var|#define)"
_FORMS = (
    rf"\s*(?:{_MODIFIER}\s+)*{_KEYWORD}\s+(?:\([^)]*\)\s*)?NAME\b",  # The brackets are Go's receiver.
    r"NAME\s*(?::[^=]+)?=(?:[^=]|$)",  # at the top level
    r"\s*(?:[\w<>\[\],*]+\s+)*NAME\([^()]*\)[^(){}=;]*\{\s*$",  # a method with no keyword
)
_STATEMENT = re.compile(r"\s*(?:if|for|while|switch|match|return|else)\b")
_MATCH = re.compile(r"^([^\0\n]+)\0(\d+):", re.MULTILINE)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _last_line(lines: Sequence[str], first: int) -> int:
    """A body is what is indented below its first line, and the brackets that open and close it."""
    last, depth = first, _indent(lines[first - 1])
    for number, line in enumerate(lines[first : first + MOST_LINES - 1], first + 1):
        if not line.strip():
            continue
        if _indent(line) < depth or (_indent(line) == depth and line.lstrip()[0] not in "{)]}"):
            break
        last = number
    return last


def _is_member(lines: Sequence[str], number: int, owner: str) -> bool:
    """Whether the line, or the one that it is indented under, names the owner."""
    own = lines[number - 1]
    above = (line for line in reversed(lines[: number - 1]) if line.strip() and _indent(line) < _indent(own))
    return owner in re.findall(r"[\w$]+", f"{own} {next(above, '')}")


def _bodies(output: str, snapshot: Snapshot, owner: str, most: int) -> list[Piece]:
    """As `rg --heading -n` would print them. Source comes before tests and prose."""
    named = ((match[1].removeprefix("./"), int(match[2])) for match in _MATCH.finditer(output))
    files: dict[str, Sequence[str]] = {}
    places = []
    for path, number in named:
        if path in snapshot.files and path not in files:
            files[path] = snapshot.lines(path)
        if number <= len(files.get(path, ())) and not _STATEMENT.match(files[path][number - 1]):
            places.append((path, number))
    members = [(path, number) for path, number in places if owner and _is_member(files[path], number, owner)]
    pieces = []
    for path, first in sorted(members or places, key=lambda place: role_of(place[0]))[:most]:
        last = _last_line(files[path], first)
        body = "".join(f"{number}:{files[path][number - 1]}\n" for number in range(first, last + 1))
        pieces.append(Piece(path, first, last, text=f"{path}\n{body}"))
    return pieces


class Definition(Ripgrep):
    def _names(self, session: Session) -> tuple[list[str], str]:
        """The names to look for, and their owner if the query is one such as `Client.send`."""
        query = words_of(session.prompt, self.arm.patterns)
        if is_identifier(query):
            *owners, name = re.findall(r"[\w$]+", query)
            return [name], "".join(owners[-1:])
        words = keywords_of(session, self.arm.patterns)
        return [word for word in words if looks_like_code(word)] or words, ""

    async def search(self, session: Session) -> list[Piece]:
        names, owner = self._names(session)
        # Python's escapes of other signs are not all rg's, and no name holds one.
        choice = "|".join(name.replace("$", r"\$") for name in names if re.fullmatch(r"[\w$]+", name))
        if not choice:
            return []
        patterns = ("^" + form.replace("NAME", f"(?:{choice})") for form in _FORMS)
        arguments = ["-n", *(part for pattern in patterns for part in ("-e", pattern))]
        if choice.isascii():  # Unicode's classes make these patterns many times slower.
            arguments.insert(0, "--no-unicode")
        with calling(session, 1, "rg", args=shlex.join(arguments)) as shown:
            output = await self._rg(session, arguments)
            pieces = await asyncio.to_thread(_bodies, output, session.snapshot, owner, self.arm.top_k)
            shown.text = "".join(piece.text for piece in pieces)
        return pieces
