"""Edit tasks from rows with SWE-bench's fields."""

import json
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.task import DEFAULT_CORPUS, HiddenTests, Task
from armlab.engine.system.paths import resolve_path
from armlab.engine.tasks.columns import COLUMNS as USUAL
from armlab.engine.tasks.columns import as_text, unprinted
from armlab.engine.text.diffs import untrimmed
from armlab.engine.text.strings import one_line, split_lines, storable, suggest
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import Columns, Row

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
_LITTER = {"__pycache__", ".pytest_cache", ".DS_Store"}


def hidden_files(folder: Path, notes: Notes, claimed: list[Path]) -> dict[str, bytes]:
    found = {}
    for file in sorted(folder.rglob("*")):
        path = file.relative_to(folder)
        if file.is_file() and _LITTER.isdisjoint(path.parts):
            try:
                found[path.as_posix()] = file.read_bytes()
            except OSError as error:
                raise InputError(at(file, 0, f"It cannot be read: {error.strerror}.")) from None
            claimed.append(file)
    if not found:
        fix = "Put them there at the paths that they would have in the project."
        notes.error(folder, 0, f"There are no hidden tests here. {fix}")
    return found


def as_git_wrote(patch: str) -> str:
    """An editor may end every line with CRLF. In the patch of a CRLF file, git's own lines have none."""
    if patch.count("\r\n") == patch.count("\n"):
        patch = patch.replace("\r\n", "\n")
    return untrimmed(patch)


def _test_names(row: Row, column: str, reader: "RowReader") -> tuple[str, ...]:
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
        reader.notes.error(
            reader.path, row.line, f'{column} must be a list, such as ["tests/test_a.py::test_b"].'
        )
        return ()
    return tuple(dict.fromkeys(storable(name).strip() for name in value if name.strip()))


def _corpus_of(row: Row, reader: "RowReader") -> str:
    """SWE-bench's `owner/name` means the set's corpus `name`, if it has one."""
    name = row.text("repo").rpartition("/")[2]
    return row.text("corpus") or (name if name in reader.corpora else DEFAULT_CORPUS)


def _from_row(row: Row, number: int, reader: "RowReader") -> Task:
    def text(column: str) -> str:
        found = as_text(row.cells.get(column, ""))
        if found is None:
            reader.notes.error(reader.path, row.line, f"The {column} must be text.")
        return storable(found or "")

    hidden = {}
    if written := row.text("hidden"):
        reader.claimed.append(resolve_path(reader.path.parent, written))
        hidden = hidden_files(reader.claimed[-1], reader.notes, reader.claimed)
    tests = HiddenTests(
        patch=as_git_wrote(text("test_patch")),
        files=hidden,
        fail_to_pass=_test_names(row, "FAIL_TO_PASS", reader),
        pass_to_pass=_test_names(row, "PASS_TO_PASS", reader),
    )
    if "problem_statement" not in row.cells:
        reader.notes.error(
            reader.path, row.line, "This row has no problem_statement. Add one, or remove the row."
        )
    for header in row.other:
        if (hint := suggest(header, COLUMNS)).startswith("Did") and number == 1:
            reader.notes.warn(
                reader.path, row.line, f"The column '{one_line(header, 60)}' is not read. {hint}"
            )
    return Task(
        id=text("instance_id").strip() or str(number),
        prompt=text("problem_statement"),
        title=text("title").strip(),
        category=text("category").strip(),
        corpus=_corpus_of(row, reader),
        rev=text("base_commit").strip(),
        line=row.line,
        tests=tests if tests.patch or tests.files or tests.fail_to_pass else None,
        fix=as_git_wrote(text("patch")),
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
