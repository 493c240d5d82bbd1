"""Tasks written in Markdown: a heading for each, then fields with bold labels."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path

from armlab.engine.config import fields
from armlab.engine.config.notes import Notes
from armlab.engine.config.outline import RULE, Line, outline
from armlab.engine.config.prose import clean_prompt
from armlab.engine.core.task import DEFAULT_CORPUS, Task

LABELS = (
    "prompt",
    "canonical answer",
    "corpus",
    "relevant files",
    "search terms",
    "fact checks",
    "verify",
    "absent",
)
_OTHER_LABELS = {
    "question": "prompt",
    "query": "prompt",
    "answer": "canonical answer",
    "expected answer": "canonical answer",
    "reference answer": "canonical answer",
    "expected files": "relevant files",
    "relevant file": "relevant files",
    "search term": "search terms",
    "fact check": "fact checks",
}
_SINGLE = LABELS[:3]

_ASIDE = r"(?:\s*\((?:`[^`]*+`|\([^()]*+\)|[^()`])*+\))?"
_START = r" {0,3}(?:[-*+]\s+)?"
_NAME = r"(?P<name>[^\W\d_][\w \xa0-]{1,30}?)"
_BOLD_LABEL = re.compile(
    rf"{_START}(?P<bold>\*\*?|__?)\s*{_NAME}{_ASIDE}\s*"
    rf"(?:[:：]\s*(?P=bold)|(?P=bold){_ASIDE}[^\S\n]*(?:[:：]|[—–-](?=\s)|(?=\n)|$))"
)
_PLAIN_LABEL = re.compile(rf"{_START}{_NAME}{_ASIDE}[^\S\n]*[:：]")
_NUMBERED = re.compile(
    r"(?:task\s+)?([a-z]{0,3}-?\d+(?:\.\d+)*[a-z]?)(?:[.:)]?(?:\s+[-–—:])?\s+|[.:)]?$)", re.I
)
_CATEGORY = re.compile(r"(?:category\b\s*\w{0,3}\s*[:.–—-]|\d+[.:)]?\s)\s*", re.IGNORECASE)
_LABEL_LINES = 6  # how far a label's aside may wrap


@dataclass
class _Section:
    heading: Line
    parent: "_Section | None"
    fields: list[tuple[str, list[Line]]] = field(default_factory=list)
    plain: bool = False  # its labels are not bold
    holds_tasks: bool = False

    def has(self, label: str) -> bool:
        return any(name == label for name, _ in self.fields)


def _words(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.strip().lower()))


def _text(lines: list[Line]) -> str:
    end = len(lines)
    while end and not lines[end - 1].code and (not lines[end - 1].text or RULE.match(lines[end - 1].text)):
        end -= 1
    return "\n".join(line.text for line in lines[:end]).strip()


def _title(section: _Section) -> tuple[str, str]:
    """A heading's number, if it has one, and its words."""
    heading = section.heading.heading.replace("**", "")
    numbered = _NUMBERED.match(heading)
    return (numbered[1], heading[numbered.end() :]) if numbered else ("", heading)


def _category(section: _Section) -> str:
    if section.parent is None or not section.parent.heading.level:
        return ""
    heading = section.parent.heading.heading.replace("**", "")
    prefix = _CATEGORY.match(heading)
    if section.parent.heading.level == 1 and not prefix:
        return ""  # the file's title
    return re.sub(r"\(\d+ \w+\)$", "", heading[prefix.end() if prefix else 0 :]).strip() or heading


class _Reader:
    def __init__(self, path: Path, lines: list[Line], notes: Notes) -> None:
        self.path, self.lines, self.notes = path, lines, notes
        self.sections = [_Section(Line(1, ""), None)]

    def read(self) -> list[Task]:
        index = 0
        while index < len(self.lines):
            index = self._step(index)
        tasks = [task for section in self.sections if section.fields and (task := self._task(section))]
        for section in self.sections:
            number = _title(section)[0]
            if "." in number and not section.fields and not section.holds_tasks:
                tell = self.notes.error if section.parent and section.parent.holds_tasks else self.notes.warn
                message = (
                    f"{number} has no prompt, so it is not a task. Add a line that starts with **Prompt**:"
                )
                tell(self.path, section.heading.number, message)
        return tasks

    def _step(self, index: int) -> int:
        line, section = self.lines[index], self.sections[-1]
        if line.level and self._heading(line, section):
            return index + 1
        if not line.code and line.text and (after := self._label(index, section)):
            return after
        if section.fields:
            section.fields[-1][1].append(line)
        return index + 1

    def _heading(self, line: Line, section: _Section) -> bool:
        """False for a heading that is part of a field's text."""
        below = 0 < section.heading.level < line.level
        words = _words(re.sub(r"[*:]|\(.*", "", line.heading))
        label = _OTHER_LABELS.get(words, words)
        if below and label in LABELS and (section.fields or label == "prompt") and not section.has(label):
            self._open(section, label, Line(line.number, ""))
            return True
        if below and section.fields and not re.match(r"\d+\.\d", line.heading):
            return False
        parent: _Section | None = section
        while parent and parent.heading.level >= line.level:
            parent = parent.parent
        self.sections.append(_Section(line, parent))
        return True

    def _label(self, index: int, section: _Section) -> int:
        """Open the field that starts on this line. Returns the index after its label, or 0 if none does."""
        line = self.lines[index]
        if not (":" in line.text or "(" in line.text or "：" in line.text or line.text.lstrip()[:1] in "*_-"):
            return 0
        text = "\n".join(each.text[:1000] for each in self.lines[index : index + _LABEL_LINES])
        bold = _BOLD_LABEL.match(text)
        found = bold or _PLAIN_LABEL.match(text)
        if not found:
            return 0
        words = _words(found["name"])
        label = _OTHER_LABELS.get(words, words)
        if not (bold or section.plain or " " in words or (label == "prompt" and not section.fields)):
            return 0  # "Verify: ..." is likelier to be a sentence of the answer
        if label not in LABELS:
            if bold and section.fields:
                self._unknown_label(line, found["name"], section)
            return 0
        if label in _SINGLE and section.has(label):
            if words in LABELS:
                cause = f"This task already has a **{label.capitalize()}**."
                self.notes.error(
                    self.path, line.number, f"{cause} Start a new task with a heading: ### 1.2 Title"
                )
            return 0
        section.plain |= not bold and label == "prompt"
        last = self.lines[index + found[0].count("\n")]
        rest = last.text[len(found[0].rpartition("\n")[2]) :].strip()
        self._open(section, label, Line(last.number, rest))
        return index + found[0].count("\n") + 1

    def _open(self, section: _Section, label: str, first: Line) -> None:
        section.fields.append((label, [first]))
        parent = section.parent
        while parent and label == "prompt":
            parent.holds_tasks, parent = True, parent.parent

    def _unknown_label(self, line: Line, name: str, section: _Section) -> None:
        """A slip here would hand expectations to the arms as part of the prompt, or lose them."""
        inside = section.fields[-1][0]
        if close := difflib.get_close_matches(_words(name), LABELS, n=1, cutoff=0.82):
            self.notes.error(
                self.path, line.number, f"Unknown field '{name}'. Did you mean '{close[0].capitalize()}'?"
            )
        elif inside == "prompt" and not _text(section.fields[-1][1]).endswith(('"', "”")):
            message = f"'{name}' is not a field, so it is part of the prompt and the arms will see it."
            self.notes.warn(self.path, line.number, message)
        elif inside != "canonical answer":
            known = ", ".join(label.capitalize() for label in LABELS)
            self.notes.warn(
                self.path, line.number, f"'{name}' is not a field, and is left out. Fields: {known}."
            )
            section.fields.append(("", []))

    def _task(self, section: _Section) -> Task | None:
        def texts(label: str) -> list[tuple[int, str]]:
            found = [lines for name, lines in section.fields if name == label]
            return [(next((e for e in lines if e.text), lines[0]).number, _text(lines)) for lines in found]

        def text(label: str) -> str:
            return "\n".join(each for _, each in texts(label))

        number, title = _title(section)
        line = section.heading.number if section.heading.level else section.fields[0][1][0].number
        task_id = number or "-".join(re.findall(r"\w+", title.lower())) or "1"
        prompt = clean_prompt(text("prompt"))
        if not prompt:
            if "." in number or section.has("prompt") or section.has("canonical answer"):
                self.notes.error(self.path, line, f"Task {task_id} has no prompt. Add one after **Prompt**:")
            elif section.has("corpus"):
                self.notes.warn(
                    self.path, line, "**Corpus** is outside a task and does nothing. Put it in each task."
                )
            return None
        files, spans = fields.split_files(fields.split_list(text("relevant files")))
        return Task(
            id=task_id,
            prompt=prompt,
            title=title,
            category=_category(section),
            corpus=next(iter(fields.split_list(text("corpus"))), DEFAULT_CORPUS),
            line=line,
            answer=text("canonical answer") or None,
            files=files,
            spans=spans,
            terms=fields.split_list(text("search terms")),
            absent=fields.split_list(text("absent")),
            fact_checks=tuple(
                pattern
                for where, each in texts("fact checks")
                for pattern in fields.valid_patterns(fields.split_list(each), self.path, where, self.notes)
            ),
            verify=tuple(
                call
                for where, each in texts("verify")
                for call in fields.parse_verify(each, self.path, where, self.notes)
            ),
        )


def parse_markdown(path: Path, text: str, notes: Notes) -> list[Task]:
    return _Reader(path, outline(path, text), notes).read()
