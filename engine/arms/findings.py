"""What a hunter is asked for, and reading what it answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from armlab.engine.core.task import Span

MOST_FINDINGS = 6  # in one shard
WIDEST = 5  # lines of a range that count
_LONGEST_LINE = 2000  # characters in which a place is looked for

_LINES = r"L?(?P<start>\d{1,9})(?!\d)(?:[-–]L?(?P<end>\d{1,9}))?"
_BULLET = r"[\s>*+•#-]*+(?:\d{1,3}[.)]\s)?[\s`*_\"'\[|{]*+"
_MARKS = r"""[\s`*_"':=|,()\[\]#—–-]"""
_LABELS = (
    "location|loc|file|filename|path|where|place|position|at|in|finding|bug|issue|defect|problem|"
    "severity|critical|high|medium|low|major|minor|p"
)
_LEADING = re.compile(
    r"""[\s>*+•#-]*+(?:\d{1,3}[.)]\s)?[\s`*"'\[|]*+(?P<path>[^\n:]{1,1000}?)[`*]*:\s?L?(?P<start>\d{1,9})(?!\d)"""
    r"(?:[-–]L?(?P<end>\d{1,9}))?"
)
# What may stand before a file that the line is about. "In" and "at" also open prose, so they need a colon.
_LABELLED = re.compile(rf"{_BULLET}(?:(?!(?:at|in)\s)(?:{_LABELS}|\d+|[^\w\s]){_MARKS}*+)*+", re.IGNORECASE)
_TITLED = re.compile(
    r"\s*(?:#+\s|\||(?:\d{1,3}[.)]\s+|[-*+]\s+)?\*\*[^*]+[^*:]\*\*\s*[(\[—–-]|.*\"(?:file|path)\":)"
)
_AFTER_FILE = re.compile(
    rf"[`*]*(?::\s?|#|{_MARKS}++(?:(?:at|on)\s)?(?:start_?)?lines?(?:_number)?{_MARKS}*+|[`*\s]*\|\s*){_LINES}",
    re.IGNORECASE,
)
_LINE_ALONE = re.compile(
    rf"{_BULLET}(?:location{_MARKS}++)?lines?(?:[_ ]number)?{_MARKS}*+{_LINES}", re.IGNORECASE
)


@dataclass(frozen=True)
class Place:
    """A line of code that a line of an answer names."""

    span: Span  # its path is empty if the answer does not say which file
    text: str
    is_finding: bool  # False where the layout leaves that open, as in prose


def hunt_prompt(scope: Sequence[Span]) -> str:
    """The same words for every shard, whatever it holds."""
    listed = "\n".join(f"- {span.path} (lines {span.start}-{span.end})" for span in scope)
    return (
        f"Review this code for defects. Read it with your tools first.\n\n{listed}\n\n"
        "You may read other files for context, but report only on those lines. "
        "In your final answer, put each finding on a line of its own that starts with path:line, "
        "followed by what is wrong. Give the exact line. Put the surest first: only the first "
        f"{MOST_FINDINGS} count. If you find nothing, say so."
    )


def _path(written: str, scope: Sequence[Span]) -> str:
    """A file of the shard may be written under the folder of a working copy, or by its last parts."""
    written = written.strip().replace("\\", "/").removeprefix("./")
    paths = {span.path for span in scope}
    if written in paths:
        return written
    if written.startswith("/"):
        return max((path for path in paths if written.endswith(f"/{path}")), key=len, default=written)
    ending = [path for path in paths if path.endswith(f"/{written}")]
    return ending[0] if len(ending) == 1 else written


def _middle(path: str, lines: re.Match[str], scope: Sequence[Span]) -> Span:
    """A range becomes one line, so that width gains nothing."""
    start = int(lines["start"])
    end = min(max(int(lines["end"] or 0), start), start + WIDEST - 1)
    if not path:  # A bare line number is enough where only one file of the shard has that line.
        holders = {span.path for span in scope if span.start <= start <= span.end}
        path = holders.pop() if len(holders) == 1 else ""
    return Span(path, (start + end) // 2, (start + end) // 2)


def _is_whole_range(path: str, lines: re.Match[str], scope: Sequence[Span]) -> bool:
    """Answers often repeat the prompt's "path (lines 1-40)" as a heading."""
    return Span(path, int(lines["start"]), int(lines["end"] or 0)) in scope


def places_in(answer: str, scope: Sequence[Span]) -> Iterator[Place]:
    """The first place that each line names."""
    paths = {span.path for span in scope}
    own = "".join(rf"{re.escape(path)}(?!\w)|" for path in sorted(paths))  # They may hold spaces or brackets.
    file_name = re.compile(rf"(?<![\w./\\@+-])(?:{own}[\w./\\@+-]+\.[A-Za-z]\w*)")
    current = ""  # the file that a heading or a field named, for the line numbers below it
    for whole_line in answer.splitlines():
        line = whole_line[:_LONGEST_LINE]
        if found := _LEADING.match(line):
            path = _path(found["path"], scope)
            # "Findings: 3" has the same form, but names no file.
            if path in paths or re.fullmatch(r"[\w./@+-]*\.\w+", path):
                current = ""
                yield Place(_middle(path, found, scope), line, True)
                continue
        if alone := _LINE_ALONE.match(line):
            span = _middle(current, alone, scope)
            if not _is_whole_range(span.path, alone, scope):
                yield Place(span, line, bool(span.path))
            continue
        for name in file_name.finditer(line):
            path, before = _path(name[0], scope), line[: name.start()]
            is_subject = bool(_LABELLED.fullmatch(before) or _TITLED.match(before))
            lines = _AFTER_FILE.match(line, name.end())
            if lines and not _is_whole_range(path, lines, scope):
                current = ""
                yield Place(_middle(path, lines, scope), line, is_subject)
                break
            if is_subject and (path in paths or "/" in path):
                current = path


def findings_in(answer: str, scope: Sequence[Span]) -> list[Span]:
    """Every distinct finding, in order."""
    return list(dict.fromkeys(place.span for place in places_in(answer, scope) if place.is_finding))
