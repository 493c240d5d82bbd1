"""A Markdown task file that mining adds to. Whatever else it holds stays as the user wrote it."""

import hashlib
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Task
from armlab.engine.mining.candidates import Candidate
from armlab.engine.system.paths import write_atomically
from armlab.engine.tasks.markdown.outline import outline
from armlab.engine.tasks.markdown.parts import Part, cut_parts
from armlab.engine.tasks.markdown.tasks import parse_markdown
from armlab.engine.text.strings import printable, split_lines
from armlab.engine.userfiles.files import read_text
from armlab.engine.userfiles.notes import Notes

_WIDTH = 110
_NEW_FILE = """# Tasks

<!--
`armlab mine` wrote these tasks, and adds more each time that it runs. Edit or delete any of them: it changes
none that is here, and brings back none that was. Arms see only the prompt, and the code at the revision.
-->
"""
_LEDGER_START = "<!-- Mined so far. Keep this list, so that deleted tasks stay deleted."
_LEDGER = re.compile(r"<!--\s*Mined so far\.(?s:.*?)-->\n?")
_ENTRY = re.compile(r"(\d+\.\d+)=([0-9a-f]{8})")
_CATEGORY_NUMBER = re.compile(r"(?:category\s*)?(\d+)(?!\.?\d)", re.IGNORECASE)


def _mark(mined_from: str) -> str:
    """The ledger holds hashes, to be short."""
    return hashlib.sha256(mined_from.encode()).hexdigest()[:8]


def code_spans(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def quoted(lines: Iterable[str]) -> str:
    """In a quotation, no line of a prompt can pass for a heading or a field."""
    return "".join(f"\n> {line}".rstrip() for line in lines)


def _task_text(task_id: str, task: Candidate) -> str:
    wrapped = (
        textwrap.fill(printable(each), _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
        for each in task.prompt
    )
    evidence = "\n".join(line[:200].rstrip() for line in split_lines(printable(task.evidence)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", evidence))])
    fields = {
        "Prompt": quoted("\n\n".join(wrapped).split("\n")),
        "Canonical answer": f" {task.answer}",
        "Names": f" {code_spans(task.names) or 'none'}",
        "Revision": f" {task.rev}",
        "Relevant files": f" {code_spans(task.files)}",
        "Search terms": f" {code_spans(task.terms)}",
        "Absent": "" if task.names else f" {code_spans(task.terms)}",
        "Most changed": f" `{task.most_changed}`" if task.most_changed else "",
        "Mined from": f" `{task.mined_from}`",
        "Mined evidence": f"\n{fence}text\n{evidence}\n{fence}",
    }
    written = [f"**{label}**:{value}" for label, value in fields.items() if value.strip()]
    return "\n\n".join([f"### {task_id} {task.title}", *written])


class TaskFile:
    def __init__(self, path: Path, new_text: str = _NEW_FILE) -> None:
        self.path = path
        self._read(read_text(path) if path.exists() else new_text)

    def _read(self, text: str) -> None:
        notes = Notes()
        tasks = parse_markdown(self.path, text, notes)
        notes.raise_errors()
        self.tasks: list[Task] = tasks
        self.lines = split_lines(text)
        self.parts = cut_parts(self.path, outline(self.path, text), Notes())
        self._ledger = {mark: each for found in _LEDGER.findall(text) for each, mark in _ENTRY.findall(found)}
        self._ledger |= {_mark(task.mined_from): task.id for task in tasks if task.mined_from}

    @property
    def used_ids(self) -> set[str]:
        """Those of its tasks, and of the mined ones that were deleted."""
        return {*self._ledger.values(), *(task.id for task in self.tasks)}

    def has_mined(self, mined_from: str) -> bool:
        """Whether the file holds that task, or once did."""
        return _mark(mined_from) in self._ledger

    def end_of(self, part: Part) -> int:
        """The number of lines up to the end of a part, with the parts below it."""
        headings = (each.heading for each in self.parts if each.heading.number > part.heading.number)
        return next(
            (each.number - 1 for each in headings if each.level <= part.heading.level), len(self.lines)
        )

    def change(self, start: int, end: int, lines: Sequence[str]) -> None:
        """Replace a slice of the lines. Raises InputError if the file could then not be read."""
        text = "\n".join([*self.lines[:start], *lines, *self.lines[end:]]).rstrip() + "\n"
        ledger = self._ledger
        self._read(text)
        self._ledger |= ledger

    def add(self, candidates: Sequence[Candidate]) -> None:
        for category in dict.fromkeys(each.category for each in candidates):
            self._add_to(category, [each for each in candidates if each.category == category])
        self.save()

    def _add_to(self, category: str, candidates: Sequence[Candidate]) -> None:
        used = self.used_ids
        ids = [tuple(map(int, each.split("."))) for each in used if re.fullmatch(r"\d+\.\d+", each)]
        headings = [(part, _CATEGORY_NUMBER.match(part.heading.heading)) for part in self.parts]
        numbered = [(part, int(found[1])) for part, found in headings if found and part.heading.level == 2]
        own = [
            (part, number) for part, number in numbered if category.lower() in part.heading.heading.lower()
        ]
        if own:
            number, place, blocks = own[0][1], self.end_of(own[0][0]), []
        else:
            number = max([0, *(each for _, each in numbered), *(each[0] for each in ids)]) + 1
            place, blocks = len(self.lines), [f"## Category {number}: {category}"]
        last = max([0, *(each[1] for each in ids if each[0] == number)])
        blocks += [_task_text(f"{number}.{index}", each) for index, each in enumerate(candidates, last + 1)]
        gap = [""] if place and self.lines[place - 1].strip() else []
        self.change(place, place, [*gap, "\n\n".join(blocks), ""])

    def save(self) -> None:
        entries = " ".join(
            f"{each}={mark}" for mark, each in self._ledger.items() if _ENTRY.match(f"{each}={mark}")
        )
        ledger = f"{_LEDGER_START}\n{textwrap.fill(entries, _WIDTH)}\n-->\n" if entries else ""
        text = "\n".join(self.lines) + "\n"
        if found := _LEDGER.search(text):
            text = text[: found.start()] + ledger + text[found.end() :]
        elif ledger:  # Above the tasks, where deleting one of them will not take it along.
            first = next((part.heading.number - 1 for part in self.parts if part.heading.level > 1), 0)
            text = "\n".join([*self.lines[:first], ledger, *self.lines[first:]]) + "\n"
        try:
            write_atomically(self.path.resolve(), text.encode())
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None
        self._read(text)
