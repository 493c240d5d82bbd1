"""Edit tasks: rows with SWE-bench's fields, or a folder for each task."""

from collections.abc import Iterator
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import HiddenTests, Task
from armlab.engine.kinds.set_files import SetFiles
from armlab.engine.system.paths import resolve_path
from armlab.engine.tasks.edit_rows import COLUMNS, RowReader, as_git_wrote, hidden_files
from armlab.engine.text.decoding import decode_source
from armlab.engine.text.strings import storable
from armlab.engine.userfiles.files import missing_fix, read_text
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.tables import read_rows

_PROMPT, _HIDDEN, _FIX = "prompt.md", "hidden", "fix.patch"
_USUAL_NAMES = ("tasks", "tasks.jsonl")


def _from_folders(root: Path, files: SetFiles) -> Iterator[Task]:
    for folder in sorted(root.iterdir()):
        if not folder.is_dir() or folder.name.startswith((".", "__pycache__", "__MACOSX")):
            continue
        prompt, fix = folder / _PROMPT, folder / _FIX
        text = read_text(prompt).strip() if prompt.is_file() else ""
        if not text:
            files.notes.error(folder, 0, f"The task has no prompt. Write it in {_PROMPT}.")
        files.claimed += [prompt, fix]
        yield Task(
            id=storable(folder.name),
            prompt=text,
            tests=HiddenTests(files=hidden_files(folder / _HIDDEN, files.notes, files.claimed)),
            fix=_read_patch(fix) if fix.is_file() else "",
        )


def _read_patch(file: Path) -> str:
    """`read_text` would make plain the line ends that the patch of a CRLF file needs."""
    text = decode_source(file.read_bytes())
    if text is None:
        raise InputError(at(file, 0, "This is not text."), "Write it with `git diff --binary`.")
    return as_git_wrote(text)


def read_edit_tasks(files: SetFiles) -> tuple[Task, ...]:
    written = files.spec.tasks or next(
        (name for name in _USUAL_NAMES if (files.folder / name).exists()), None
    )
    if written:  # Even if others are run in their place, they hold answers.
        files.claimed.append(resolve_path(files.folder, written))
    elif not files.other_tasks:
        raise files.source.error((), "The set names no tasks.", 'Add tasks = "tasks.jsonl" at the top.')
    path = files.task_file = files.other_tasks or files.claimed[-1]
    if not path.exists():
        raise files.source.error(("tasks",), f"There is no file or folder {path}.", missing_fix(path))
    if path.is_dir():
        tasks = tuple(_from_folders(path, files))
    else:
        rows = read_rows(path, COLUMNS, ("problem_statement",))
        tasks = tuple(RowReader(path, files.notes, files.spec.corpora, files.claimed).tasks(rows))
    if not tasks:
        fix = f"A task is a row with SWE-bench's fields, or a folder with {_PROMPT} and {_HIDDEN}/."
        raise InputError(at(path, 0, "There are no tasks here."), fix)
    return tasks
