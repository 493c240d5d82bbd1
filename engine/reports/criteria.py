"""The report's part on each criterion."""

from collections.abc import Sequence

from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.figures import ids, known, ruled_on
from armlab.engine.core.blocks import Cell, Table
from armlab.engine.kinds.base import Section
from armlab.engine.store.records import CRITERIA_MET, Results, SessionRecord
from armlab.engine.text.strings import one_line, plural


def _ticks(results: Results, sessions: Sequence[SessionRecord], index: int) -> list[bool]:
    """Whether each session that is ruled on meets a criterion. One that gave no answer does not."""
    ticks = [False for session in sessions if session.failed]
    grades = (results.ticked.get(session.id) for session in sessions if not session.failed)
    return ticks + [grade.criteria[index] for grade in grades if grade and index < len(grade.criteria)]


def criteria_section(results: Results, sides: Sequence[Side]) -> Section:
    sessions = ruled_on((session for side in sides for session in side.sessions), CRITERIA_MET)
    if not sessions:
        return Section()
    rows: list[tuple[Cell | str, ...]] = []
    data = []
    for task in results.manifest.tasks:
        for index, criterion in enumerate(task.criteria):
            cells = []
            for side in sides:
                own = side.on([task.id])
                ticks = _ticks(results, own, index)
                cells.append(Cell(f"{sum(ticks):,}/{len(ticks):,}" if ticks else "–", ids(own)))
                place = {"task": task.id, "number": index + 1, "criterion": criterion, "arm": side.arm}
                data.append(place | {"met": sum(ticks), "ruled": len(ticks)})
            if any(session.id in results.ticked for side in sides for session in side.on([task.id])):
                rows.append((task.id, one_line(criterion, 300), *cells))
    columns = ("task", "criterion", *(side.name for side in sides))
    note = "Sessions that meet it, of those ruled on. Criteria get figures, not verdicts."
    table = Table("Criteria", columns, tuple(rows), text_columns=2, note=note)
    labels = []
    ruled = len(known(sessions, CRITERIA_MET))
    if ruled < len(sessions):
        labels.append(
            f"Criteria are provisional: ruled on for {ruled:,} of {plural(len(sessions), 'session')}."
        )
    if judged := sum(grade.judge for grade in results.ticked.values()):
        labels.append(f"A judge ruled on the criteria of {plural(judged, 'answer')}: model-labelled.")
    return Section(labels=tuple(labels), blocks=(table,) if rows else (), data={"criteria": data})
