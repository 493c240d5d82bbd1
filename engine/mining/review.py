"""Reviewing the tasks of a file: questions in Markdown, or edit tasks in YAML.

Each function changes only the lines that it must.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.limits import USER_FILE_BYTES
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.task import Task
from armlab.engine.mining.candidates import listed
from armlab.engine.mining.edits.row_file import RowFile
from armlab.engine.mining.task_file import TaskFile, code_spans, quoted
from armlab.engine.system.paths import write_atomically
from armlab.engine.tasks.markdown.parts import Part
from armlab.engine.text.strings import one_line, split_lines, suggest
from armlab.engine.userfiles.files import read_bytes
from armlab.engine.userfiles.tables import YAML_SUFFIXES


def _holds_rows(path: Path) -> bool:
    return path.suffix.lower() in YAML_SUFFIXES


class BadName(InputError):
    """An expected name is not written as `path::Qualified.name`."""


class BadAnswer(InputError):
    """The file would not give this answer back as it was typed."""


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown")


def file_to_review(loaded: LoadedSet) -> Path:
    file = loaded.task_file
    if file and (is_markdown(file) or (_holds_rows(file) and all(task.tests for task in loaded.tasks))):
        return file
    cause = f"The tasks of the set '{loaded.name}' cannot be reviewed here."
    raise InputError(cause, "That takes questions in Markdown, or edit tasks in YAML.")


def list_tasks(path: Path) -> list[Task]:
    return RowFile(path).tasks if _holds_rows(path) else TaskFile(path).tasks


def _find(file: TaskFile, task_id: str) -> tuple[Task, Part]:
    for task in file.tasks:
        if task.id == task_id:
            return task, next(part for part in file.parts[1:] if part.heading.number == task.line)
    raise InputError(
        f"{file.path} has no task {task_id}.", suggest(task_id, (task.id for task in file.tasks))
    )


def _set_field(file: TaskFile, task_id: str, label: str, value: str) -> None:
    _, part = _find(file, task_id)
    written = split_lines(f"**{label}**:{value}")
    if label.lower() in part.fields:
        lines = part.fields[label.lower()][0]
        last = next((line for line in reversed(lines) if line.text), lines[0])
        file.change(lines[0].number - 1, last.number, written)
    else:
        end = file.end_of(part)
        while not file.lines[end - 1].strip():
            end -= 1
        file.change(end, end, ["", *written])


def keep_task(path: Path, task_id: str, *, reviewed: bool = True) -> Task:
    """Mark a task as reviewed, or take the mark back."""
    if _holds_rows(path):
        return RowFile(path).set_fields(task_id, reviewed=reviewed)
    file = TaskFile(path)
    _set_field(file, task_id, "Reviewed", " yes" if reviewed else " no")
    file.save()
    return _find(file, task_id)[0]


def drop_task(path: Path, task_id: str) -> None:
    """Delete a task. Mining will not bring it back."""
    if _holds_rows(path):
        RowFile(path).drop(task_id)
        return
    file = TaskFile(path)
    _, part = _find(file, task_id)
    file.change(part.heading.number - 1, file.end_of(part), [])
    file.save()


def edit_task(
    path: Path,
    task_id: str,
    *,
    prompt: str | None = None,
    names: Sequence[str] | None = None,
    answer: str | None = None,
) -> Task:
    """Change a task, and mark it as reviewed. New `names` also set its files, and by default its answer."""
    if _holds_rows(path):
        if names or answer:
            raise InputError(
                "An edit task is graded by its tests, and has no answer.", "Nothing was changed."
            )
        reworded = {} if prompt is None else {"problem_statement": prompt.strip()}
        return RowFile(path).set_fields(task_id, **reworded, reviewed=True)
    return _edit(TaskFile(path), task_id, prompt, names, answer)


def add_task(
    path: Path, prompt: str, *, names: Sequence[str] | None = None, answer: str | None = None
) -> Task:
    """Put a task at the end of the file, which is made if there is none."""
    file = TaskFile(path, new_text="# Tasks\n")
    group = file.tasks[-1].id.rpartition(".")[0] if file.tasks else ""
    ids = (f"{group if group.isdigit() else 1}.{number}" for number in count(1))
    task_id = next(each for each in ids if each not in file.used_ids)
    level = _find(file, file.tasks[-1].id)[1].heading.level if file.tasks else 3
    title = one_line(" ".join(prompt.split()[:8]), 60)
    lines = ["", f"{'#' * level} {task_id} {title}", "", f"**Prompt**:{quoted(split_lines(prompt.strip()))}"]
    file.change(len(file.lines), len(file.lines), lines)
    return _edit(file, task_id, None, names, answer)


def _edit(
    file: TaskFile, task_id: str, prompt: str | None, names: Sequence[str] | None, answer: str | None
) -> Task:
    before, ids = _find(file, task_id)[0], [task.id for task in file.tasks]
    fields = {"Reviewed": " yes"}
    if prompt is not None:
        fields["Prompt"] = quoted(split_lines(prompt.strip()))
    if names is not None and tuple(names) != before.names:
        if wrong := [name for name in names if "`" in name or "\n" in name or not all(name.partition("::"))]:
            raise BadName(f"'{wrong[0]}' is not a name.", "Write it as path::Qualified.name.")
        fields["Names"] = f" {code_spans(names) or 'none'}"
        fields["Canonical answer"] = f"\n{listed(names)}" if names else " There are none."
        if names:
            fields["Relevant files"] = " " + code_spans(
                dict.fromkeys(each.partition("::")[0] for each in names)
            )
    if answer is not None:
        fields["Canonical answer"] = f"\n{answer.strip()}"
    for label, value in fields.items():
        _set_field(file, task_id, label, value)
    after = _find(file, task_id)[0]
    is_misread = answer is not None and (after.answer or "").split() != answer.split()
    if is_misread or (before.reference and not after.reference) or ids != [task.id for task in file.tasks]:
        cause = "That answer is empty, or holds a line that would be read as a heading or a field."
        raise BadAnswer(cause, "Nothing was changed.")
    file.save()
    return _find(file, task_id)[0]


class History:
    """The changes made to a task file, so that they can be taken back, the latest first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._steps: list[tuple[str, bytes, bytes]] = []

    def __bool__(self) -> bool:
        return bool(self._steps)

    @contextmanager
    def changing(self, task_id: str) -> Iterator[None]:
        before = read_bytes(self._path, USER_FILE_BYTES)
        yield
        self._steps.append((task_id, before, read_bytes(self._path, USER_FILE_BYTES)))

    def undo(self) -> str:
        """Gives the id of the task whose change was taken back."""
        task_id, before, after = self._steps[-1]
        if read_bytes(self._path, USER_FILE_BYTES) != after:
            cause = f"{self._path.name} has been edited elsewhere since then, and an undo would lose that."
            raise InputError(cause, "Nothing was changed.")
        try:
            write_atomically(self._path.resolve(), before)
        except OSError as error:
            raise InputError(f"Cannot write {self._path}: {error.strerror}.") from None
        self._steps.pop()
        return task_id
