"""The corpus files and lines that another program's output names."""

import re
from collections.abc import Container, Iterator

from armlab.engine.core.task import Span

_MENTION = re.compile(
    r"(?<![\w./@+\-])(?P<path>[\w./@+\-]{1,400})"
    r"(?:(?::|#L|\(|\"?,\s*\"?(?:start_?)?line\"?:?\s*)(?P<start>\d{1,9})(?:-L?(?P<end>\d{1,9}))?)?",
    re.IGNORECASE,
)


def mentions(text: str, files: Container[str]) -> Iterator[Span]:
    """A file that is named without a line starts at 0."""
    for match in _MENTION.finditer(text):
        path = match["path"].rstrip(".").removeprefix("./")
        if path not in files and path.startswith("/"):  # the same file, in some copy of the corpus
            parts = path.split("/")
            endings = ("/".join(parts[skip:]) for skip in range(1, len(parts)))
            path = next(filter(files.__contains__, endings), path)
        if path in files:
            start = int(match["start"] or 0)
            yield Span(path, start, max(start, int(match["end"] or 0)))


def lines_named(text: str, files: Container[str]) -> tuple[Span, ...]:
    return tuple(dict.fromkeys(span for span in mentions(text, files) if span.start))
