"""The label that starts a field, however it is dressed: `**Canonical answer** (verified by grep):`."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from armlab.engine.tasks.markdown.outline import Line
from armlab.engine.text.strings import plain_spaces

PROMPT, ANSWER, EVIDENCE = "prompt", "canonical answer", "mined evidence"
FIELDS = (
    PROMPT,
    ANSWER,
    "corpus",
    "revision",
    "relevant files",
    "search terms",
    "fact checks",
    "verify",
    "absent",
    "criteria",
    "names",
    "inputs",
    "mined from",
    EVIDENCE,
    "most changed",
    "reviewed",
)
_OTHER_NAMES = {
    "question": PROMPT,
    "query": PROMPT,
    "rev": "revision",
    "answer": ANSWER,
    "expected answer": ANSWER,
    "reference answer": ANSWER,
    "expected files": "relevant files",
    "relevant file": "relevant files",
    "search term": "search terms",
    "fact check": "fact checks",
    "expectations": "criteria",
    "assertions": "criteria",
    "expected names": "names",
    "input files": "inputs",
}
# Prompts and answers use these words too, so each is a field only before what that field holds.
_EVERYDAY = {
    "reviewed": re.compile(r"\W*+(?:yes|no|true|false)\b", re.IGNORECASE),
    "most changed": re.compile(r"\s*+`?[^`]+::"),
    "names": re.compile(
        r"[\s*`+-]*+(?:\(?none[`)]*(?:\W*$| ?[-–—(])|n/a$|[^\s`]+::|(?<=`)[^`]+::)", re.IGNORECASE
    ),
    "inputs": re.compile(
        r"[\s*`+-]*+(?:none\W*$|[^`]*[./]\w+/?`|[^\s`]*[./]\w+/?(?:[,;]|\s*$)|\[[^]]*\]\([\w./-]+\))",
        re.IGNORECASE,
    ),
}

_ASIDE = r"(?:\s*+\((?:`[^`]*+`|\([^()]*+\)|[^()`])*+\))?"
_START = r" {0,3}(?:[-*+]\s++)?"
_NAME = r"(?P<name>[^\W\d_][\w -]{1,30}?)"
_BOLD = re.compile(
    rf"{_START}(?P<bold>\*\*?|__?) ?{_NAME}{_ASIDE} *+"
    rf"(?:[:：] ?(?P=bold)|(?P=bold){_ASIDE} *+(?:[:：]|[—–-](?=\s)|(?=\n)|$))"
)
_PLAIN = re.compile(rf"{_START}{_NAME}{_ASIDE} *+[:：]")
_MAY_START = re.compile(r" {0,3}[*_+-]|[\w -]{2,36}[(:：]")
_WRAPPED_LINES = 6  # how far a label's aside may wrap


@dataclass(frozen=True)
class Label:
    name: str  # in lower case, as written
    bold: bool
    rest: Line  # what follows it on its last line
    lines: int = 1
    is_prose: bool = False  # though it has a field's name

    @property
    def field(self) -> str | None:
        if self.is_prose:
            return None
        return self.name if self.name in FIELDS else _OTHER_NAMES.get(self.name)

    @property
    def nearest_field(self) -> str | None:
        telling = [name for name in FIELDS if name not in _EVERYDAY]
        return next(iter(difflib.get_close_matches(self.name, telling, n=1, cutoff=0.82)), None)


def _plain_words(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.strip().lower()))


def label_at(lines: Sequence[Line], index: int) -> Label | None:
    label = _written_label(lines, index)
    if label is None or label.name not in _EVERYDAY:
        return label
    following = (label.rest, *lines[index + label.lines : index + label.lines + 2])
    first = next((plain_spaces(line.text[:1000]) for line in following if line.text.strip()), "")
    return replace(label, is_prose=not _EVERYDAY[label.name].match(first))


def _written_label(lines: Sequence[Line], index: int) -> Label | None:
    line = lines[index]
    if line.level:
        return Label(_plain_words(re.sub(r"[*:]|\(.*", "", line.heading)), True, Line(line.number, ""))
    if line.code or not _MAY_START.match(plain_spaces(line.text)):
        return None
    text = plain_spaces("\n".join(each.text[:1000] for each in lines[index : index + _WRAPPED_LINES]))
    bold = _BOLD.match(text)
    found = bold or _PLAIN.match(text)
    if not found:
        return None
    count = found[0].count("\n") + 1
    last = lines[index + count - 1]
    rest = last.text[len(found[0].rpartition("\n")[2]) :].strip()
    return Label(_plain_words(found["name"]), bool(bold), Line(last.number, rest), count)
