"""The headings of a Markdown file, and which of its lines are code."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import plain_spaces, split_lines
from armlab.engine.userfiles.notes import at

RULE = re.compile(r"\s{0,3}([-*_=])(?:\s?\1){2,}+\s*$")

# With no rule for lists or indented code, a fence holds its lines however they are indented.
_PARSER = MarkdownIt("zero", {"html": True}).enable(["fence", "heading", "lheading", "html_block"])
_PARSER.disable("inline")
_RESPELLINGS = (  # what people write, as CommonMark wants it
    (r"^(?:[ \t]*+[-*+] ++|\*\*[^*`\n]{1,40}\*\*:? *+)(?=```|~~~)", ""),  # a fence after a bullet or a label
    (r"^( {0,3}#{1,6})(?=\d+\.\d)", r"\1 "),
    (r"^(?: {4,}+#|[ \t]*\t#|[ \t]*+<(?!!--))", "text"),  # an indented # is no heading; tags hide nothing
)
_NUMBERED = re.compile(r"\d+\.\d|category\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str
    code: bool = False
    level: int = 0  # of a heading
    heading: str = ""


def blocks(text: str) -> list[Token]:
    text = plain_spaces(text)
    for written, meant in _RESPELLINGS:
        text = re.sub(written, meant, text, flags=re.MULTILINE)
    return _PARSER.parse(text + "\n")


def _uncommented(text: str) -> str:
    text = text.rstrip()
    if text.endswith("-->") and "<!--" in text:
        return text[: text.rindex("<!--")].rstrip()
    return text


def outline(path: Path, text: str) -> list[Line]:
    """The file's lines, without its comments."""
    lines = split_lines(text)
    found = {index: Line(index + 1, _uncommented(line)) for index, line in enumerate(lines)}
    tokens = blocks("\n".join(lines))
    for place, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            if token.content.count("\n") != end - start - 2:
                fix = f"Close it with {token.markup}."
                raise InputError(at(path, start + 1, "This code block never ends."), fix)
            for index in range(start, end):
                is_label = index == start and lines[start].startswith("**")
                found[index] = Line(index + 1, lines[index], code=not is_label)
        elif token.type == "html_block":
            _, closed, rest = lines[end - 1].partition("-->")
            if not closed:
                raise InputError(at(path, start + 1, "This comment never ends."), "Close it with -->.")
            for index in range(start, end):
                del found[index]
            if rest.strip():
                found[end - 1] = Line(end, rest.strip())
        elif token.type == "heading_open":
            heading = _uncommented(tokens[place + 1].content)
            if token.markup in ("-", "="):
                # People also put `---` under an answer, so only the likes of "2.3" may be underlined.
                follows_text = start > 0 and lines[start - 1].strip()
                if follows_text or end - start > 2 or not _NUMBERED.match(heading):
                    continue
                found[end - 1] = Line(end, "")
            if heading:
                found[start] = Line(start + 1, found[start].text, level=int(token.tag[1]), heading=heading)
    return sorted(found.values(), key=lambda line: line.number)
