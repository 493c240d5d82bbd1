"""One file, divided into symbols that between them cover all of its text, with each one's terms."""

import re
from collections.abc import Iterator

from msgspec import Struct

from armlab.engine.core.limits import MIB
from armlab.engine.corpus.index.grammars import GRAMMARS
from armlab.engine.corpus.index.syntax import Definition, parse
from armlab.engine.corpus.index.terms import Vocabulary, blank_punctuation
from armlab.engine.text.decoding import decode_source

PARSED_BYTES = 2 * MIB  # a larger source file is divided into windows
WINDOW_LINES = 60
_MINIFIED_BYTES = 4096
_MINIFIED_LINE = 1000  # the mean length of a line
_HEADING = re.compile(rb" {0,3}#{1,6}[ \t]+(\S.*)")
_UNDERLINE = re.compile(rb" {0,3}(?:={2,}|-{2,})\s*$")
_FENCE = re.compile(rb"\s*(`{3,}|~{3,})")


class Outline(Struct, array_like=True, gc=False):
    """Each stream holds the terms of one definition after another, and its sizes say how many each has."""

    definitions: list[Definition] = []
    text: bytes = b""  # of a definition's own lines, without those of the definitions inside it
    text_sizes: list[int] = []
    names: bytes = b""
    name_sizes: list[int] = []
    skipped: str = ""  # why the file has no symbols: binary or minified


def outline_file(data: bytes, language: str, vocabulary: Vocabulary) -> Outline:
    text = decode_source(data)
    if text is None:
        return Outline(skipped="binary")
    source = text.encode(errors="replace")
    if language != "markdown" and len(source) > max(_MINIFIED_BYTES, _MINIFIED_LINE * source.count(b"\n")):
        return Outline(skipped="minified")
    lines = blank_punctuation(source).removesuffix(b"\n").split(b"\n")
    definitions: list[Definition] = []
    if language == "markdown":
        definitions = list(_sections(source.split(b"\n"), lines))
    elif language in GRAMMARS and len(source) <= PARSED_BYTES:
        definitions = parse(source, GRAMMARS[language]) or []

    ranges = _own_ranges(definitions, len(lines))
    for start, end in ranges.pop():
        for first, last in _windows(lines, start, end):
            definitions.append(Definition("", "lines", first, last, first))
            ranges.append([(first, last)])
    texts = [
        vocabulary.stream(b" ".join([b" ".join(lines[start - 1 : end]) for start, end in own]))
        for own in ranges
    ]
    names = [vocabulary.stream_of(own_name(definition)) for definition in definitions]
    return Outline(
        definitions,
        b"".join(texts),
        [len(stream) // 4 for stream in texts],
        b"".join(names),
        [len(stream) // 4 for stream in names],
    )


def own_name(definition: Definition) -> str:
    return definition.name if definition.kind == "section" else definition.name.rpartition(".")[2]


def _own_ranges(definitions: list[Definition], length: int) -> list[list[tuple[int, int]]]:
    """The lines of each definition that none inside it takes. The last entry is for the file itself."""
    ranges = [[(definition.start, definition.end)] for definition in definitions] + [[(1, length)]]
    for definition in definitions:
        own = ranges[definition.parent]
        start, end = own.pop()
        own += [(start, definition.start - 1), (max(start, definition.end + 1), end)]
    return ranges


def _windows(lines: list[bytes], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Runs of lines that hold words, ended at a line without any where there is one."""
    while start <= end:
        if not lines[start - 1].strip():
            start += 1
            continue
        last = min(start + WINDOW_LINES - 1, end)
        if last < end:
            breaks = range(last, start + WINDOW_LINES // 2, -1)
            last = next((line for line in breaks if not lines[line].strip()), last)
        following = last + 1
        while not lines[last - 1].strip():
            last -= 1
        yield start, last
        start = following


def _sections(raw: list[bytes], lines: list[bytes]) -> Iterator[Definition]:
    """Markdown by heading. A long section is several symbols of one name."""
    headings = list(_headings(raw))
    ends = [line - 1 for line, _ in headings[1:]] + [len(lines)]
    for (start, title), end in zip(headings, ends, strict=False):
        name = title.decode(errors="replace").strip().rstrip("#").strip()[:120]
        for first, last in _windows(lines, start, end):
            yield Definition(name, "section", first, last, first)


def _headings(raw: list[bytes]) -> Iterator[tuple[int, bytes]]:
    fence = b""
    for number, line in enumerate(raw, 1):
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else b"" if mark[1].startswith(fence) else fence
        elif fence:
            continue
        elif heading := _HEADING.match(line):
            yield number, heading[1]
        elif number > 1 and _UNDERLINE.match(line):
            above = raw[number - 2]
            if above.strip() and not above.startswith(b"#") and (number == 2 or not raw[number - 3].strip()):
                yield number - 1, above
