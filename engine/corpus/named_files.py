"""The corpus files and lines that another program's output names."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from armlab.engine.core.task import Span

_MENTION = re.compile(
    r"(?<![\w./@+\-])(?P<path>[\w./@+\-]{1,400})"
    r"(?:(?::|#L|\(|\"?,\s*\"?(?:start_?)?line\"?:?\s*)(?P<start>\d{1,9})(?:-L?(?P<end>\d{1,9}))?)?",
    re.IGNORECASE,
)


class Mention(NamedTuple):
    path: str
    start: int  # 0 when no line is given
    end: int
    at: int  # where in the text


def mentions(text: str, files: Container[str]) -> Iterator[Mention]:
    for match in _MENTION.finditer(text):
        path = match["path"].rstrip(".").removeprefix("./")
        if path not in files and path.startswith("/"):  # the same file, in some copy of the corpus
            parts = path.split("/")
            endings = ("/".join(parts[skip:]) for skip in range(1, len(parts)))
            path = next(filter(files.__contains__, endings), path)
        if path in files:
            start = int(match["start"] or 0)
            yield Mention(path, start, max(start, int(match["end"] or 0)), match.start())


def lines_named(text: str, files: Container[str]) -> tuple[Span, ...]:
    spans = (Span(found.path, found.start, found.end) for found in mentions(text, files) if found.start)
    return tuple(dict.fromkeys(spans))
