"""Questions about a corpus whose answers code can be sure of, for a new set."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.index import build_index
from armlab.engine.corpus.index.roles import role_of

EXAMPLES = 3
_FILES_TRIED = 40
_MOST_USERS = 20  # a name in more files than this would take long to prove defined only once
_DISTINCTIVE = re.compile(r"[A-Za-z]\w*(?:_|[a-z][A-Z])\w+")  # two words or more, unlike `run`
_PLAIN_PATH = re.compile(r"[\w./ +-]+")
_PLAIN_TEXT = re.compile(r"\w[\w ,.=-]{2,60}\w")


@dataclass(frozen=True)
class Example:
    prompt: str
    text: str
    path: str
    line: int


def _holding(snapshot: Snapshot, text: str) -> dict[str, bytes]:
    needle = text.encode()
    return {path: data for path, data in snapshot.files.items() if needle in data}


def _definitions(snapshot: Snapshot, paths: list[str]) -> Iterator[Example]:
    for path in [path for path in paths if language_of(path) in GRAMMARS][:_FILES_TRIED]:
        for symbol in build_index(Snapshot.of({path: snapshot.files[path]})).symbols_in(path)[:10]:
            name = symbol.name.rpartition(".")[2]
            if not _DISTINCTIVE.fullmatch(name) or symbol.kind not in ("function", "method", "class"):
                continue
            users = _holding(snapshot, name)
            if len(users) <= _MOST_USERS and len(build_index(Snapshot.of(users)).named[name.lower()]) == 1:
                yield Example(f"Where is `{name}` defined?", name, path, symbol.line)
                break


def _phrases(snapshot: Snapshot, paths: list[str]) -> Iterator[Example]:
    """For a corpus with no code that the index reads."""
    for path in paths[:_FILES_TRIED]:
        for number, line in enumerate(snapshot.lines(path)[:50], 1):
            if (found := _PLAIN_TEXT.search(line)) and list(_holding(snapshot, found[0])) == [path]:
                yield Example(f'Which file holds the text "{found[0]}"?', found[0], path, number)
                break


def examples_in(snapshot: Snapshot) -> list[Example]:
    paths = [path for path in snapshot.files if _PLAIN_PATH.fullmatch(path)]
    paths.sort(
        key=lambda path: (role_of(path), path.startswith("."), -min(len(snapshot.files[path]), 20_000))
    )
    for find in (_definitions, _phrases):
        if found := [example for _, example in zip(range(EXAMPLES), find(snapshot, paths), strict=False)]:
            return found
    raise InputError(
        "The corpus has no text to ask about.", "Pass --repo with a folder of code or documents."
    )
