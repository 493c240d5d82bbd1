"""The `answer` block: how an arm is asked for it, and how its lines are read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

INSTRUCTION = """End your reply with a fenced block labelled `answer`. Put one name on each line, as \
path::Qualified.name, and nothing else; a wrong name counts against you. If there is nothing to name, write \
none. For example:

```answer
path/to/file.py::SomeClass.some_method
```"""

_FENCE = r"(`{3,}+|~{3,}+)[ \t]*+answer\b:?"
# Prose may mention the block too, so the label must be followed by a line's end or by an answer.
_BLOCK = re.compile(
    rf"{_FENCE}(?=[ \t]*+(?:[\r\n]|none\b)|[^\n`]{{0,300}}::)(.*?)(\1|\Z)", re.DOTALL | re.IGNORECASE
)
_BULLET_MARK = re.compile(r"(?:[-*+•]|\d+[.)])\s+")
_BULLET = re.compile(rf"^(?:{_BULLET_MARK.pattern})?(?:\[[ x]\]\s+)?(?:answer:\s+)?", re.IGNORECASE)
_REMARK = re.compile(r"(?:\s(?:--?|–|#|//|/\*|->|<-|→)\s|—).*|(?<=::)([^\s:]+(?:::[^\s:]+)*):\s.*")
_ASIDE = re.compile(r"\s\((?!\w* ?\*)([^()]*)\)\.?")
_NO_NAME = re.compile(r"(?:#|//|note:).*|\(.*\s.*\)\.?|[\w ]+:", re.IGNORECASE)
_NONE = re.compile(r"\W*(?:none(?: found)?|n/a|no callers)\W*(?:(?<=[\s(])\w+\s.*)?", re.IGNORECASE)
_LINK = re.compile(r"\[([^][]+::[^][]+)\]\([^()]*\)")
_BRACKETS = re.compile(r"[(\[<](.*::.*)[)\]>]")
_NEXT_NAME = re.compile(r"\s(?:and\s|or\s)?(?=[^\s:]+\.\w+::)")
_PATH = re.compile(
    r"(?:[^\s:#()]*/(?:\(\w+\)/[^\s:#()]*?){0,4}[^\s:#(),]+|[\w.-]+\.(?:py[iw]?|go|[cm]?[jt]sx?|rs|java))(?![\w.])"
)
_LINE = re.compile(r"(?::L?|#L|\blines? |\bL)(\d{1,9})(?:[-–]L?\d+|:\d+)?\b")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?:<[^<>]*>|\[[^][]*\])(?=\.|::|\)[. ])")
_TRAIT = re.compile(r"<(\w+) as [^<>]*>|\bimpl \w+ for (?=\w)|\.prototype(?=\.)")
_RECEIVER = re.compile(r"\((?:\w+ )?\*?(\w+)\)[. ]")  # Go's (c *Command) or (*Command).
_ARGUMENTS = re.compile(r"(?<=[\w$])[(\[<].*")  # a signature, a generic's types or a test's parameters
_HEADING = re.compile(r"\s*(?:#|//).*|.*:[\s*`]*")
_WORD = re.compile(r"[\w$]+")
_FILLER = frozenset({"in", "at", "def", "func", "fn", "function", "method", "class", "async"})
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Mention:
    """A name as it was written. Any part may be missing."""

    text: str
    path: str
    parts: tuple[str, ...]  # of the qualified name
    line: int


def asks_for_block(prompt: str) -> bool:
    return bool(re.search(_FENCE, prompt, re.IGNORECASE))


def read_mention(text: str) -> Mention:
    rest = text.replace("\\_", "_").replace("\\", "/").replace("`", "").replace("**", "")
    path, line = "", 0
    if found := _PATH.search(rest):
        path = found[0].strip("\"'").removeprefix("./")
        rest = rest.replace(found[0], " ", 1)
    if found := _LINE.search(rest):
        line = int(found[1])
        rest = rest.replace(found[0], " ", 1)
    rest = _TRAIT.sub(r"\1", _TYPE_ARGUMENTS.sub("", rest))
    rest = _ARGUMENTS.sub("", _RECEIVER.sub(r" \1.", rest))
    # A word such as `in` or `def` is a name only where it is joined to one, or stands alone.
    chunks = [chunk for chunk in rest.split() if _WORD.search(chunk)]
    chunks = [chunk for chunk in chunks if chunk.lstrip(":") not in _FILLER] or chunks
    parts = [part for part in _WORD.findall(" ".join(chunks)) if part != "locals"]
    return Mention(text, path, tuple(parts), line)


def _without_aside(aside: re.Match[str], line: str) -> str:
    """One that holds another name is a further guess, and one that places a bare name is a part of it."""
    if "::" in aside[1]:
        return f", {aside[1].removeprefix('or ')}"
    is_place = _PATH.match(aside[1]) and "::" not in line
    return aside[0] if is_place or _LINE.fullmatch(aside[1]) else ""


def _items(line: str) -> list[str]:
    """Commas part names, but not those of a signature."""
    items, depth, start = [], 0, 0
    for mark in re.finditer(r"[][()<]|(?<![-=])>|[,;](?! lines? \d)", line):
        if mark[0] not in ",;":
            depth = max(0, depth + (1 if mark[0] in "([<" else -1))
        elif not depth:
            items.append(line[start : mark.start()])
            start = mark.end()
    items.append(line[start:])
    return [name for item in items for name in (_NEXT_NAME.split(item) if item.count("::") > 1 else [item])]


def _names_on(written: str) -> list[str]:
    line = _LINK.sub(r"\1", _BULLET.sub("", written.strip()))
    if "::" not in line and not _PATH.search(line.replace("//", "")) and _NO_NAME.fullmatch(line):
        return []
    if "::" not in line and _NONE.fullmatch(line):
        return []
    if listed := _BRACKETS.fullmatch(line):
        line = listed[1]
    line = _REMARK.sub(r"\1", line)
    items = _items(_ASIDE.sub(lambda aside: _without_aside(aside, line), line))
    return [item.strip() for item in items if _WORD.search(item) and not _NONE.fullmatch(item)]


def _depth(line: str) -> int:
    """How far it is set in. Bullets of any width are one step."""
    return len(line) - len(line.lstrip()) + bool(_BULLET_MARK.match(line.lstrip()))


def _file_above(line: str, below: str) -> str | None:
    """If the line heads a list of names, the file that it gives them, or ""."""
    heading = read_mention(_BULLET.sub("", line.strip().lstrip("#/ ")))
    is_marked = _HEADING.fullmatch(line) and "::" not in line
    is_set_out = not heading.parts and _depth(below) > _depth(line)
    listed = map(read_mention, _names_on(below))
    has_list = any(each.parts and each.path in ("", heading.path) for each in listed)
    return heading.path if has_list and (is_marked or is_set_out) and not heading.line else None


def _mentions(block: str) -> Iterator[Mention]:
    """A file that heads a list of names is no guess of its own: it says where they are."""
    lines = [line[:_LONGEST_LINE] for line in block.split("\n") if line.strip()]
    file, list_depth = "", 0
    for line, below in pairwise([*lines, ""]):
        heading = _file_above(line, below)
        if heading is not None:
            file, list_depth = heading, _depth(below)
        elif _depth(line) < list_depth:
            file = ""
        if not heading:
            mentions = map(read_mention, _names_on(line))
            yield from (replace(each, path=each.path or file) for each in mentions)


def read_answer_block(answer: str) -> list[Mention] | None:
    """What the last block names, or None if there is no block. One cut off while empty does not say none."""
    blocks = [text for _, text, end in _BLOCK.findall(answer) if end or text.strip()]
    if not blocks:
        return None
    return list(_mentions(blocks[-1]))
