"""The paths and symbols that a canonical answer names, and whether the corpus has them."""

import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.tasks.fields import CODE_SPAN, span_text, split_files

_FILE_SUFFIXES = (
    "py|pyi|go|js|jsx|ts|tsx|rs|java|kt|rb|php|cs|cpp|cc|hpp|md|rst|txt|toml|ya?ml|json|cfg|ini|sh|sql"
)
_PATH = re.compile(
    r"(?<![\w./\\:*@~$<>{}-])(?P<path>[\w.-]++(?:[/\\][\w.-]++)*+/?)(?![*<{\\])"
    r"(?P<lines>(?::|#L)\d{1,9}(?:[-–]L?\d{1,9})?)?(?:::?(?P<symbol>[A-Za-z_][\w.:]*+))?"
)
_SYMBOL = re.compile(r"(?!\*[_.])[*&@.]?((?:[^\W\d]\w*+(?:\.|::|#|->))*+[^\W\d]\w*+)(?:\(.*\))?")
_BARE_SYMBOL = re.compile(r"(?<![\w./\\-])(?:\w++\.)*+(?:(?=\w+_)[A-Za-z]\w*+|\w++(?=\(\)))(?![/\\-]|\.\w)")
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)
_URL = re.compile(r"\b\w++://\S+")
_LANGUAGE_WORDS = frozenset(("true", "false", "null", "nil", "self", "this", "undefined", *dir(builtins)))


@dataclass(frozen=True)
class Mention:
    written: str
    path: str = ""
    last_line: int = 0
    names: tuple[str, ...] = ()  # the parts of a symbol; with `path`, they belong in that file


def _names(symbol: str) -> tuple[str, ...]:
    return tuple(name for name in re.findall(r"\w+", symbol) if name not in _LANGUAGE_WORDS)


def _paths(text: str, *, quoted: bool) -> Iterator[Mention]:
    for found in _PATH.finditer(text):
        written = found["path"].rstrip(".")
        nested = "/" in written or "\\" in written
        is_file = re.search(rf"\w\.(?:{_FILE_SUFFIXES})$", written) or (
            nested and re.search(r"\w\.[a-z]{1,6}$", written)
        )
        # In prose, "and/or" is no folder and "Node.js" is no file.
        if (is_file and (quoted or nested or not written[0].isupper())) or (
            nested and quoted and found[0] == text
        ):
            (path,), spans = split_files([written + (found["lines"] or "")])
            yield Mention(
                found[0].rstrip(".:"), path, spans[0].end if spans else 0, _names(found["symbol"] or "")
            )


def mentions(answer: str) -> list[Mention]:
    """Paths, symbols in backticks, and words that look like code. Code blocks count as examples."""
    text = _URL.sub(" ", _FENCED.sub(" ", re.sub(r"`\w++://[^`\s]*+`", " ", answer)))
    found: list[Mention] = []
    for span in CODE_SPAN.finditer(text):
        content = span_text(span).strip()
        symbol = _SYMBOL.fullmatch(content)
        if paths := list(_paths(content.partition("(")[0] if symbol else content, quoted=True)):
            called = symbol and content.endswith(")")  # `response.json()` is no file
            found += [] if called else paths
        elif symbol:
            found.append(Mention(symbol[1], names=_names(symbol[1])))
    prose = CODE_SPAN.sub(" ", text)
    paths = list(_paths(prose, quoted=False))
    found += paths
    for word in _BARE_SYMBOL.findall(prose):
        if not any(word in path.written for path in paths):
            found.append(Mention(word, names=_names(word)))
    return list(dict.fromkeys(found))


class Vocabulary:
    """What a snapshot has, of the given mentions."""

    def __init__(self, snapshot: Snapshot, wanted: Iterable[Mention], root_name: str = "") -> None:
        self._snapshot, self._root_name = snapshot, root_name
        self._unseen = {name for mention in wanted for name in mention.names}
        for path in snapshot.files:
            if not self._unseen:
                break
            self._unseen.difference_update(re.findall(r"\w+", f"{path} {snapshot.text(path) or ''}"))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        folders = {str(parent) for path in self._snapshot.files for parent in PurePosixPath(path).parents}
        for path in (*self._snapshot.files, *sorted(folders)):
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def _matches(self, written: str) -> list[str]:
        """People shorten a path from the left, or start it with the repository's name."""
        named = self._by_name.get(written.rpartition("/")[2], [])
        whole = [path for path in named if written in (path, f"{self._root_name}/{path}")]
        return whole or [path for path in named if path.endswith(f"/{written}")]

    def _holds_text(self, text: str) -> bool:
        needle = text.encode(errors="replace")
        return any(needle in data for data in self._snapshot.files.values())

    def fault(self, mention: Mention) -> str | None:
        """How the corpus differs from the mention, as the end of a sentence that names it."""
        if not mention.path:
            return "which is not in the corpus" if self._unseen.intersection(mention.names) else None
        paths = self._matches(mention.path)
        if not paths:
            # The code may speak of a file that it does not hold, or of a media type.
            spoken_of = not mention.last_line and not mention.names and self._holds_text(mention.path)
            return None if spoken_of else "which is not in the corpus"
        files = [path for path in paths if path in self._snapshot.files]
        if files and mention.last_line > (length := max(len(self._snapshot.lines(path)) for path in files)):
            return f"but that file ends at line {length}"
        if files and mention.names:
            words = {word for path in files for word in re.findall(r"\w+", self._snapshot.text(path) or "")}
            if missing := [name for name in mention.names if name not in words]:
                return f"but that file has no `{missing[0]}`"
        return None
