"""Finding symbols by name or place, and the lines that use a name."""

import re
from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from armlab.engine.corpus.index.index import Symbol, SymbolIndex
from armlab.engine.corpus.index.outline import own_name
from armlab.engine.corpus.index.roles import module_of
from armlab.engine.text.strings import split_lines

_PLACE = re.compile(r"(.+?):(\d{1,9})(?:-(\d{1,9}))?(?:\s.*)?", re.S)
_SEPARATORS = re.compile(r"\.|::|#(?=\w)|->")


class Occurrence(Struct, frozen=True):
    path: str
    line: int
    text: str
    within: str  # the name of the symbol around it, if any
    defines: bool


def name_parts(name: str) -> list[str]:
    return [part for part in _SEPARATORS.split(name.strip().strip("`").removesuffix("()")) if part] or [name]


def is_under(path: str, prefix: str) -> bool:
    return not prefix or path == prefix or path.startswith(prefix + "/")


def resolve(index: SymbolIndex, reference: str, under: str = "") -> list[Symbol]:
    """The symbols meant by `path:line`, `path:start-end`, `path::name` or a name, likeliest first."""
    reference = reference.strip().removeprefix("./")
    if (place := _PLACE.fullmatch(reference)) and place[1] in index.file_numbers:
        start, end = int(place[2]), int(place[3] or 0)
        around = [s for s in index.symbols_in(place[1]) if s.span.start <= start <= s.span.end]
        return [s for s in around if (s.span.start, s.span.end) == (start, end)][:1] or around[-1:]
    path, _, name = reference.partition(":")
    if path in index.file_numbers and name:
        reference, under = name.lstrip(":"), path
    parts = name_parts(reference)
    numbers = index.named.get(reference.lower()) or index.named.get(parts[-1].lower(), [])
    found = [s for s in map(index.symbol, numbers) if is_under(s.span.path, under)]
    found = [s for s in found if s.name.lower() == reference.lower() or is_qualified_by(s, parts[:-1])]
    exact = [s for s in found if own_name(index.definitions[s.number]) in (reference, parts[-1])]
    return sorted(
        exact or found,
        key=lambda s: (index.roles[index.file_of[s.number]], s.kind == "impl", s.name.count(".")),
    )


def is_qualified_by(symbol: Symbol, qualifiers: Sequence[str]) -> bool:
    """Whether each is a class around the symbol, or a part of its module."""
    scopes = {part.lower() for part in (*module_of(symbol.span.path), *symbol.name.split(".")[:-1])}
    return all(qualifier.lower() in scopes for qualifier in qualifiers)


def occurrences(
    index: SymbolIndex, name: str, under: str = "", among: Container[str] | None = None
) -> Iterator[Occurrence]:
    """Lines that hold the last part of a name as a whole word: source first, then tests, then the rest.

    `among` spares reading the files that are known not to hold it.
    """
    word = name_parts(name)[-1]
    pattern = re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
    needle = word.encode(errors="replace") if word.isascii() else b""
    for file in index.roles.argsort(kind="stable").tolist():
        path = index.paths[file]
        if not is_under(path, under) or (among is not None and path not in among):
            continue
        data = index.snapshot.files[path]
        is_utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
        if not (is_utf16 or needle in data):
            continue
        text = index.snapshot.text(path) or ""
        if not pattern.search(text):
            continue
        symbols = [symbol for symbol in index.symbols_in(path) if symbol.name]
        owners = {line: s for s in symbols for line in range(s.span.start, s.span.end + 1)}
        for number, line in enumerate(split_lines(text), 1):
            if word in line and pattern.search(line):
                owner = owners.get(number)
                defines = bool(owner and owner.line == number and owner.name.rpartition(".")[2] == word)
                yield Occurrence(path, number, line, owner.name if owner else "", defines)
