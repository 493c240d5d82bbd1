"""The headings of a Markdown file, and which of its lines are code."""

import re
from dataclasses import dataclass
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import split_lines
from armlab.engine.userfiles.notes import at

_FENCE = re.compile(r"(?:\s*+(?:[-*+]\s++)?|\*\*[^*`]{1,40}\*\*:?\s*+)(`{3,}+|~{3,}+)([^`]*)$")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+|(?=\d+\.\d))(\S.*)")
_UNDERLINED = re.compile(r"\d+\.\d|category\b", re.IGNORECASE)
RULE = re.compile(r" {0,3}([-*_=])(?: ?\1){2,}+\s*$")


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str
    code: bool = False
    level: int = 0  # of a heading
    heading: str = ""


def _heading(lines: list[str], index: int) -> tuple[int, str]:
    if found := _HEADING.match(lines[index]):
        return len(found[1]), found[2].rstrip().removesuffix(" " + found[1]).strip()
    # People also put `---` straight under an answer, so only the likes of "2.3" may be underlined.
    below = lines[index + 1].strip() if index + 1 < len(lines) else ""
    alone = index == 0 or not lines[index - 1].strip()
    if alone and len(below) > 2 and set(below) in ({"="}, {"-"}) and _UNDERLINED.match(lines[index]):
        lines[index + 1] = ""
        return 1 if below[0] == "=" else 2, lines[index].strip()
    return 0, ""


def outline(path: Path, text: str) -> list[Line]:
    """The file's lines, without its comments."""
    lines = split_lines(text)
    found: list[Line] = []
    fence, in_comment, opened = "", False, 0
    for index in range(len(lines)):
        line, number = lines[index], index + 1
        marks = _FENCE.match(line)
        if fence:
            if marks and marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
            found.append(Line(number, line, code=True))
            continue
        if in_comment or line.lstrip().startswith("<!--"):
            opened = opened if in_comment else number
            _, closed, line = line.partition("-->")
            in_comment = not closed
            if line.strip():
                found.append(Line(number, line.strip()))
            continue
        if marks:
            fence, opened = marks[1], number
            found.append(Line(number, line.rstrip(), code=not line.startswith("**")))
            continue
        line = line.rstrip()
        if line.endswith("-->") and "<!--" in line:
            line = lines[index] = line[: line.rindex("<!--")].rstrip()
        level, heading = _heading(lines, index)
        found.append(Line(number, line, level=level, heading=heading))
    if fence or in_comment:
        what, end = ("code block", fence) if fence else ("comment", "-->")
        raise InputError(at(path, opened, f"This {what} never ends."), f"Close it with {end}.")
    return found
