"""The `answer` block: how an arm is asked for it, and how its lines are read."""

import re
from dataclasses import dataclass

INSTRUCTION = """End your reply with a fenced block labelled `answer`. Put one name on each line, as \
path::Qualified.name, and nothing else; a wrong name counts against you. If there is nothing to name, write \
none. For example:

```answer
path/to/file.py::SomeClass.some_method
```"""

_BLOCK = re.compile(r"(`{3,}+|~{3,}+)[ \t]*+answer\b:?(.*?)(?:\1|\Z)", re.DOTALL | re.IGNORECASE)
_BULLET = re.compile(r"^(?:[-*+•]|\d+[.)])\s+")
_REMARK = re.compile(r"\s+(?:[-–—#]|//)\s.*")
_NONE = re.compile(r"\W*none\W*", re.IGNORECASE)
_PATH = re.compile(r"(?:[^\s:#()]*/[^\s:#(),]+|[\w.-]+\.(?:py[iw]?|go|[cm]?[jt]sx?|rs|java))(?![\w.])")
_LINE = re.compile(r"(?::|#L|\blines? )(\d{1,9})(?:[-–]L?\d+|:\d+)?\b")
_RECEIVER = re.compile(r"\((?:\w+ )?\*?(\w+)\)[. ]")  # Go's (c *Command) or (*Command).
_ARGUMENTS = re.compile(r"(?<=[\w$])[(\[<].*")  # a signature, a generic's types or a test's parameters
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
    return bool(_BLOCK.search(prompt))


def read_mention(text: str) -> Mention:
    rest = text.replace("\\_", "_").replace("\\", "/").replace("`", "").replace("**", "")
    path, line = "", 0
    if found := _PATH.search(rest):
        path = found[0].strip("\"'").removeprefix("./")
        rest = rest.replace(found[0], " ", 1)
    if found := _LINE.search(rest):
        line = int(found[1])
        rest = rest.replace(found[0], " ", 1)
    rest = _ARGUMENTS.sub("", _RECEIVER.sub(r" \1.", rest))
    # A word such as `in` or `def` is a name only where it is joined to one, or stands alone.
    chunks = [chunk for chunk in rest.split() if _WORD.search(chunk)]
    chunks = [chunk for chunk in chunks if chunk.lstrip(":") not in _FILLER] or chunks
    parts = [part for part in _WORD.findall(" ".join(chunks)) if part != "locals"]
    return Mention(text, path, tuple(parts), line)


def read_answer_block(answer: str) -> list[Mention] | None:
    """What the last block names, or None if there is no block."""
    blocks = _BLOCK.findall(answer)
    if not blocks:
        return None
    mentions = []
    for written in blocks[-1][1].split("\n"):
        line = _REMARK.sub("", _BULLET.sub("", written[:_LONGEST_LINE].strip()))
        # Commas part names, but not those of a signature.
        for item in re.split(r"[,;](?![^(\[<]*[)\]>])(?! lines? \d)", line):
            if _WORD.search(item) and not _NONE.fullmatch(item):
                mentions.append(read_mention(item.strip()))
    return mentions
