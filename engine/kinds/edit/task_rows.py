"""Edit tasks: rows with SWE-bench's fields, or a folder for each task."""

import json
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import DEFAULT_CORPUS, HiddenTests, Task
from armlab.engine.kinds.set_files import SetFiles
from armlab.engine.system.paths import resolve_path
from armlab.engine.tasks.columns import COLUMNS as USUAL
from armlab.engine.tasks.columns import as_text, unprinted
from armlab.engine.text.decoding import decode_source
from armlab.engine.text.diffs import untrimmed
from armlab.engine.text.strings import one_line, split_lines, storable, suggest
from armlab.engine.userfiles.files import missing_fix, read_text
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import Columns, Row
from armlab.engine.userfiles.tables import read_rows

COLUMNS: Columns = {
    "instance_id": ("id", "task id"),
    "problem_statement": ("prompt", *USUAL["prompt"]),
    "base_commit": ("rev", "revision"),
    "patch": ("fix",),
    "test_patch": (),
    "hidden": ("hidden tests",),
    "FAIL_TO_PASS": (),
    "PASS_TO_PASS": (),
    "corpus": (),
    "repo": (),
    "category": (),
    "title": (),
    "mined_from": (),
    "reviewed": (),
}
_PROMPT, _HIDDEN, _FIX = "prompt.md", "hidden", "fix.patch"
_USUAL_NAMES = ("tasks", "tasks.jsonl")
_LITTER = {"__pycache__", ".pytest_cache", ".DS_Store"}


def _hidden_files(folder: Path, files: "SetFiles | RowReader") -> dict[str, bytes]:
    found = {}
    for file in sorted(folder.rglob("*")):
        path = file.relative_to(folder)
        if file.is_file() and _LITTER.isdisjoint(path.parts):
            try:
                found[path.as_posix()] = file.read_bytes()
            except OSError as error:
                raise InputError(at(file, 0, f"It cannot be read: {error.strerror}.")) from None
            files.claimed.append(file)
    if not found:
        fix = "Put them there at the paths that they would have in the project."
        files.notes.error(folder, 0, f"There are no hidden tests here. {fix}")
    return found


def _as_git_wrote(patch: str) -> str:
    """An editor may end every line with CRLF. In the patch of a CRLF file, git's own lines have none."""
    if patch.count("\r\n") == patch.count("\n"):
        patch = patch.replace("\r\n", "\n")
    return untrimmed(patch)


def _from_folders(root: Path, files: SetFiles) -> Iterator[Task]:
    for folder in sorted(root.iterdir()):
        if not folder.is_dir() or folder.name.startswith("."):
            continue
        prompt, fix = folder / _PROMPT, folder / _FIX
        text = read_text(prompt).strip() if prompt.is_file() else ""
        if not text:
            files.notes.error(folder, 0, f"The task has no prompt. Write it in {_PROMPT}.")
        files.claimed += [prompt, fix]
        yield Task(
            id=storable(folder.name),
            prompt=text,
            tests=HiddenTests(files=_hidden_files(folder / _HIDDEN, files)),
            fix=_read_patch(fix) if fix.is_file() else "",
        )


def _read_patch(file: Path) -> str:
    """`read_text` would make plain the line ends that the patch of a CRLF file needs."""
    return _as_git_wrote(decode_source(file.read_bytes()) or "")


def _test_names(row: Row, column: str, files: "RowReader") -> tuple[str, ...]:
    """A name may hold commas, so only lines divide plain text."""
    value = row.cells.get(column, [])
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            value = unprinted(value.strip())
    if isinstance(value, str) and not value.startswith("["):
        value = split_lines(value)
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        files.notes.error(
            files.path, row.line, f'{column} must be a list, such as ["tests/test_a.py::test_b"].'
        )
        return ()
    return tuple(dict.fromkeys(storable(name).strip() for name in value if name.strip()))


def _corpus_of(row: Row, files: "RowReader") -> str:
    """SWE-bench's `owner/name` means the set's corpus `name`, if it has one."""
    name = row.text("repo").rpartition("/")[2]
    return row.text("corpus") or (name if name in files.corpora else DEFAULT_CORPUS)


def _from_row(row: Row, number: int, files: "RowReader") -> Task:
    def text(column: str) -> str:
        found = as_text(row.cells.get(column, ""))
        if found is None:
            files.notes.error(files.path, row.line, f"The {column} must be text.")
        return storable(found or "")

    hidden = {}
    if written := row.text("hidden"):
        files.claimed.append(resolve_path(files.path.parent, written))
        hidden = _hidden_files(files.claimed[-1], files)
    tests = HiddenTests(
        patch=_as_git_wrote(text("test_patch")),
        files=hidden,
        fail_to_pass=_test_names(row, "FAIL_TO_PASS", files),
        pass_to_pass=_test_names(row, "PASS_TO_PASS", files),
    )
    if "problem_statement" not in row.cells:
        files.notes.error(
            files.path, row.line, "This row has no problem_statement. Add one, or remove the row."
        )
    for header in row.other:
        if (hint := suggest(header, COLUMNS)).startswith("Did") and number == 1:
            files.notes.warn(files.path, row.line, f"The column '{one_line(header, 60)}' is not read. {hint}")
    return Task(
        id=text("instance_id").strip() or str(number),
        prompt=text("problem_statement"),
        title=text("title").strip(),
        category=text("category").strip(),
        corpus=_corpus_of(row, files),
        rev=text("base_commit").strip(),
        line=row.line,
        tests=tests if tests.patch or tests.files or tests.fail_to_pass else None,
        fix=_as_git_wrote(text("patch")),
        mined_from=row.text("mined_from"),
        reviewed=row.text("reviewed").lower() in ("true", "yes"),
    )


@dataclass
class RowReader:
    """Reads the rows of a file, which need not belong to a set yet."""

    path: Path
    notes: Notes
    corpora: Container[str] = ()
    claimed: list[Path] = field(default_factory=list)

    def tasks(self, rows: Iterable[Row]) -> list[Task]:
        return [_from_row(row, number, self) for number, row in enumerate(rows, 1)]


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
