"""Grades from a spreadsheet."""

from dataclasses import dataclass
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.grading.gradable import require_graded
from armlab.engine.grading.rulings import ruling_named
from armlab.engine.store.records import SCORES, Grade, Ruling
from armlab.engine.store.store import Store
from armlab.engine.text.strings import one_line, plural
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import Row
from armlab.engine.userfiles.tables import read_rows

_COLUMNS = {
    "session": ("session id", "id"),
    "grade": ("ruling", "verdict", "label", "score"),
    "note": ("notes", "comment", "comments"),
    "graded_by": (),
    "score": (),
}
_BY_SCORE = {score: ruling for ruling, score in SCORES.items()}


@dataclass(frozen=True)
class Imported:
    added: int
    unchanged: int  # the store had these already
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        known = f" {self.unchanged:,} had been given already." if self.unchanged else ""
        return f"Imported {plural(self.added, 'grade')}.{known}"


def import_grades(store: Store, run_id: str, path: Path, grader: str) -> Imported:
    """All of the file's grades or none. They are not blind, since what the grader saw is unknown."""
    require_graded(run_id, store.runs.manifest(run_id))
    sessions = {session.id: session for session in store.sessions.of_run(run_id)}
    rows = [
        row for row in read_rows(path, columns=_COLUMNS, required=("session", "grade")) if row.text("grade")
    ]
    if not rows:
        raise InputError(
            at(path, 0, "No row has a grade."), "Write correct, partial or wrong beside a session."
        )
    notes = Notes()
    chosen: dict[str, tuple[Row, Ruling]] = {}
    for row in rows:
        session, ruling = sessions.get(row.text("session").lstrip("'").lower()), _ruling(row.text("grade"))
        if not session:
            notes.error(path, row.line, _unknown(store, run_id, row.text("session")))
        elif not ruling:
            given = one_line(row.text("grade"), 40)
            notes.error(path, row.line, f"'{given}' is no grade. Write correct, partial or wrong.")
        elif not session.has_result:
            notes.error(
                path, row.line, f"Session {session.id} is {session.status}, and has no answer to grade."
            )
        elif session.failed:
            if ruling != "wrong":
                notes.warn(path, row.line, f"Session {session.id} gave no answer, so it stays wrong.")
        else:
            first, earlier = chosen.setdefault(session.id, (row, ruling))
            if earlier != ruling:
                notes.error(path, row.line, f"Line {first.line} grades this session {earlier}. Keep one row.")
    notes.raise_errors()

    with store.atomic():
        own = {g.session: g for g in store.grades.standing(run_id) if g.grader == grader and g.by_person}
        new = [
            Grade(
                session=id,
                grader=grader,
                ruling=ruling,
                blind=False,
                note=row.text("note"),
                marks=own[id].marks if id in own else (),
                criteria=own[id].criteria if id in own else (),
            )
            for id, (row, ruling) in chosen.items()
            if not _known(row, ruling, store.grades.history(id), own.get(id))
        ]
        store.grades.add(*new)
    return Imported(len(new), len(chosen) - len(new), tuple(notes.warnings))


def _ruling(cell: str) -> Ruling | None:
    """A word, or a score. 2 and 3 are refused: scales differ on which end is best."""
    try:
        return _BY_SCORE.get(float(cell.replace(",", ".")))
    except ValueError:
        return ruling_named(cell)


def _known(row: Row, ruling: Ruling, history: list[Grade], own: Grade | None) -> bool:
    """An untouched row of an exported report is no new grade, however old the export is."""
    exported = (row.text("graded_by").lstrip("'"), ruling)
    # The export's score is left behind when a grade is edited, even back to an earlier one.
    edited = row.text("note") or _ruling(row.text("score")) not in (None, ruling)
    if not edited and any((grade.grader, grade.ruling) == exported for grade in history):
        return True
    return own is not None and own.ruling == ruling and row.text("note") in ("", own.note)


def _unknown(store: Store, run_id: str, cell: str) -> str:
    other = store.sessions.get(cell) if cell.isascii() else None
    if other and other.run != run_id:
        return f"Session {other.id} belongs to run {other.run}, not to {run_id}."
    if other:
        return f"Session {other.id} is an attempt that was cut off and run again."
    cause = f"Run {run_id} has no session '{one_line(cell, 40)}'." if cell else "This grade names no session."
    return f"{cause} List them with: armlab report {run_id} --format csv"
