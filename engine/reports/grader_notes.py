"""The report's part on what people noted and marked as they graded."""

from collections.abc import Sequence

from armlab.engine.analysis.comparisons import Side
from armlab.engine.core.blocks import Block, Cell, Table
from armlab.engine.grading.marks import marks_of
from armlab.engine.kinds.base import Section
from armlab.engine.store.records import Results
from armlab.engine.text.strings import one_line

_MOST_NOTES = 200  # in the table; the JSON and the CSV have them all


def notes_section(results: Results, sides: Sequence[Side]) -> Section:
    sessions = {session.id: session for session in results.sessions}
    grades = sorted(results.noted, key=lambda grade: sessions[grade.session].position)
    meanings = marks_of(results.manifest.spec)
    blocks: list[Block] = []

    def marked(mark: str, side: Side) -> Cell:
        own = {g.session: None for g in grades if mark in g.marks and sessions[g.session].arm == side.arm}
        return Cell(f"{len(own):,}", tuple(own))

    if used := dict.fromkeys(mark for grade in grades for mark in grade.marks):
        counts = tuple((Cell(meanings.get(mark, mark)), *(marked(mark, s) for s in sides)) for mark in used)
        columns = ("mark", *(side.name for side in sides))
        blocks.append(Table("Marks", columns, counts, note="Answers that a person marked so."))
    if noted := [grade for grade in grades if grade.note]:
        rows = tuple(
            (
                *(Cell(sessions[grade.session].task, (grade.session,)), sessions[grade.session].arm),
                *(grade.ruling or "", grade.grader, one_line(grade.note, 400)),
            )
            for grade in noted[:_MOST_NOTES]
        )
        rest = f"The JSON has {len(noted) - len(rows):,} more." if len(noted) > len(rows) else ""
        blocks.append(Table("Notes", ("task", "arm", "grade", "by", "note"), rows, text_columns=5, note=rest))
    data = [
        {
            "session": grade.session,
            "task": sessions[grade.session].task,
            "arm": sessions[grade.session].arm,
            "grader": grade.grader,
            "grade": grade.ruling,
            "note": grade.note,
            "marks": grade.marks,
        }
        for grade in grades
    ]
    return Section(blocks=tuple(blocks), data={"notes": data})
