"""A Markdown file cut at its headings, and each part cut at its labels."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from armlab.engine.tasks.markdown.labels import ANSWER, EVIDENCE, FIELDS, PROMPT, Label, label_at
from armlab.engine.tasks.markdown.outline import RULE, Line
from armlab.engine.userfiles.notes import Notes

_ONCE = (PROMPT, ANSWER, "corpus", "revision")
_LIST_GOES_ON = re.compile(r"\s*(?:`|[-*+]\s|\d+[.)]\s)")


@dataclass
class Part:
    heading: Line
    parent: "Part | None"
    fields: dict[str, list[list[Line]]] = field(default_factory=dict)  # a list field may come twice
    holds_tasks: bool = False


def _bullet_depth(line: Line) -> int:
    """-1 if it has no bullet."""
    bullet = re.match(r"(\s*)[-*+]\s", line.text)
    return len(bullet[1]) if bullet else -1


class _Cutter:
    def __init__(self, path: Path, notes: Notes) -> None:
        self._path, self._notes = path, notes
        self.parts = [Part(Line(1, ""), None)]
        self._field = ""  # the one being read
        self._lines: list[Line] = []
        self._last_text = Line(0, "")
        self._plain = False  # this task's labels are not bold
        self._label_depth = -1  # of the bullet of the last label

    def take(self, line: Line, label: Label | None) -> int:
        """Returns the number of lines used."""
        if line.level and label:
            if self._heading(line, label):
                self._label_depth = -1
                return 1
        elif label and not self._is_criterion(line) and self._label(line, label):
            self._label_depth = _bullet_depth(line)
            return label.lines
        self._text(line)
        return 1

    def _is_criterion(self, line: Line) -> bool:
        """One may start with a label of its own, as in "- **Answer**: is short"."""
        return self._field == "criteria" and _bullet_depth(line) > self._label_depth

    def _open(self, name: str, first: Line) -> None:
        self._field, self._lines, self._last_text = name, [first], first
        part = self.parts[-1]
        if name:
            part.fields.setdefault(name, []).append(self._lines)
        while name == PROMPT and part.parent:
            part = part.parent
            part.holds_tasks = True

    def _text(self, line: Line) -> None:
        if not self._field:
            return
        if line.text and self._field not in (PROMPT, ANSWER, EVIDENCE) and not RULE.match(line.text):
            new_paragraph = self._last_text.text and not self._lines[-1].text
            if line.code or line.level or (new_paragraph and not _LIST_GOES_ON.match(line.text)):
                cause = f"This text follows the list of **{self._field.capitalize()}**, and is left out."
                self._notes.warn(self._path, line.number, f"{cause} Move it, or make it a comment.")
                self._open("", line)
                return
        self._lines.append(line)
        if line.text:
            self._last_text = line

    def _heading(self, line: Line, label: Label) -> bool:
        """False for a heading that is part of a field's text."""
        part = self.parts[-1]
        if 0 < part.heading.level < line.level:
            is_task = PROMPT in part.fields
            if label.field and label.field not in part.fields and (is_task or label.field == PROMPT):
                self._open(label.field, label.rest)
                return True
            if is_task and not re.match(r"\d+\.\d", line.heading):
                return False
        parent: Part | None = part
        while parent and parent.heading.level >= line.level:
            parent = parent.parent
        self.parts.append(Part(line, parent))
        self._field, self._plain = "", False
        return True

    def _label(self, line: Line, label: Label) -> bool:
        """False for a label that is part of a field's text."""
        fields = self.parts[-1].fields
        if label.field is None:
            return label.bold and bool(self._field) and self._unknown_label(line, label)
        if not (label.bold or self._plain or " " in label.name or (label.field == PROMPT and not fields)):
            return False  # "Verify: ..." is likelier to be a sentence of the answer
        if label.field in _ONCE and label.field in fields:
            if label.name in FIELDS and label.bold != self._plain:
                cause = f"This task already has a **{label.field.capitalize()}**."
                self._notes.error(
                    self._path, line.number, f"{cause} Start a new task with a heading: ### 1.2 Title"
                )
            return False
        if label.field == PROMPT and not label.bold:
            self._plain = True
        self._open(label.field, label.rest)
        return True

    def _unknown_label(self, line: Line, label: Label) -> bool:
        """A slip here would hand expectations to the arms as part of the prompt, or lose them."""
        name, nearest = label.name.capitalize(), label.nearest_field
        about = f"'{name}' is not followed by paths" if label.is_prose else f"'{name}' is not a field"
        if nearest:
            tell = self._notes.warn if self._field == ANSWER else self._notes.error
            tell(self._path, line.number, f"Unknown field '{name}'. Did you mean '{nearest.capitalize()}'?")
        if self._field == ANSWER:
            return False
        if self._field == PROMPT and not nearest and not self._last_text.text.endswith(('"', "”")):
            message = f"{about}, so it is part of the prompt and the arms will see it."
            self._notes.warn(self._path, line.number, message)
            return False
        if not nearest:
            known = ", ".join(each.capitalize() for each in FIELDS)
            self._notes.warn(self._path, line.number, f"{about}, and is left out. Fields: {known}.")
        self._open("", line)
        return True


def cut_parts(path: Path, lines: list[Line], notes: Notes) -> list[Part]:
    cutter, index = _Cutter(path, notes), 0
    while index < len(lines):
        index += cutter.take(lines[index], label_at(lines, index))
    return cutter.parts
