"""What a hunter is asked for, and reading what it answers."""

import re
from collections.abc import Iterator, Sequence

from armlab.engine.core.task import Span

MOST_FINDINGS = 6  # in one shard
WIDEST = 5  # lines of a range that count

_FINDING = re.compile(
    r"""[\s>*+•#-]*+(?:\d{1,3}[.)]\s)?[\s`*"'\[|]*+(?P<path>[^\n:]{1,1000}?)[`*]*:\s?L?(?P<start>\d{1,9})(?!\d)"""
    r"(?:[-–]L?(?P<end>\d{1,9}))?"
)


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


def _listed(answer: str, scope: Sequence[Span]) -> Iterator[Span]:
    for line in answer.splitlines():
        if found := _FINDING.match(line):
            path, start = _path(found["path"], scope), int(found["start"])
            # "Findings: 3" has the same form, but names no file.
            if re.search(r"\.\w+$", path) and (" " not in path or any(s.path == path for s in scope)):
                end = min(max(int(found["end"] or 0), start), start + WIDEST - 1)
                yield Span(path, (start + end) // 2, (start + end) // 2)


def findings_in(answer: str, scope: Sequence[Span]) -> list[Span]:
    """Every distinct finding, in order. A range becomes one line, so that width gains nothing."""
    return list(dict.fromkeys(_listed(answer, scope)))
