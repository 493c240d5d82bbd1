"""The report's part on names: each arm beside what needs no model."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from armlab.engine.analysis.figures import ByArm, grouped, ids, known, mean, some_names, total
from armlab.engine.core.blocks import Block, Cell, Paragraph, Table
from armlab.engine.kinds.base import Section
from armlab.engine.kinds.qa.names.scoring import INVENTED, NO_BLOCK
from armlab.engine.store.records import ANSWER_F1, Results, SessionRecord
from armlab.engine.text.strings import plural

_CONTROLS = {"most_changed": "the most changed function", "bm25": "BM25's top hit", "grep": "grep"}


def _task_scores(sessions: Sequence[SessionRecord]) -> dict[str, float]:
    by_task = grouped(sessions, lambda session: session.task)
    means = {task: mean(group, ANSWER_F1) for task, group in by_task.items()}
    return {task: score for task, score in means.items() if score is not None}


def _mean_of(scores: Mapping[str, float], tasks: Sequence[str]) -> str:
    values = [scores[task] for task in tasks if task in scores]
    return f"{fmean(values):.2f}" if values else "–"


def _table(
    arms: ByArm, controls: Mapping[str, Mapping[str, float]], groups: Mapping[str, list[str]]
) -> Table:
    rows: list[tuple[Cell | str, ...]] = []
    for arm, sessions in arms.items():
        scores = _task_scores(sessions)
        means = [Cell(_mean_of(scores, tasks), ids(sessions)) for tasks in groups.values()]
        counts = [
            Cell(f"{total(sessions, name) or 0:,.0f}", ids(s for s in sessions if s.metrics.get(name)))
            for name in (NO_BLOCK, INVENTED)
        ]
        rows.append((arm, *means, *counts))
    for control, label in _CONTROLS.items():
        if control in controls:
            means = [Cell(_mean_of(controls[control], tasks)) for tasks in groups.values()]
            rows.append((f"no model: {label}", *means, "", ""))
    columns = ("", *groups, "no answer block", "invented names")
    note = "Mean F1 over tasks. An answer with no block scores 0, whatever its prose says."
    return Table("Names", columns, tuple(rows), note=note)


def _alerts(arms: ByArm) -> Iterator[str]:
    for arm, sessions in arms.items():
        if missing := int(total(sessions, NO_BLOCK) or 0):
            answers = plural(len(known(sessions, ANSWER_F1)), "session")
            yield f"In {arm}, {missing:,} of {answers} gave an answer with no `answer` block, which scores 0."


def names_section(results: Results, arms: ByArm) -> Section:
    controls = results.manifest.kind_data.get("controls", {})
    finished = {task for sessions in arms.values() for task in _task_scores(sessions)}
    tasks = [task.id for task in results.manifest.tasks if task.id in finished]
    if not tasks:
        return Section()
    by_grep = [task for task in tasks if controls.get("grep", {}).get(task) == 1]
    groups = {"all tasks": tasks}
    if 0 < len(by_grep) < len(tasks):
        groups["where grep fails"] = [task for task in tasks if task not in by_grep]
    blocks: list[Block] = [_table(arms, controls, groups)]
    if by_grep:
        share = f"{len(by_grep):,} of {plural(len(tasks), 'task')}"
        blocks.append(Paragraph(f"Grep alone answers {share}: {some_names(by_grep, 60)}.", "note"))
    labels = []
    if overruled := sum(session.overruled for sessions in arms.values() for session in sessions):
        labels.append(
            f"A person overruled code on {plural(overruled, 'answer')}, whose F1 counts as 1, 0.5 or 0."
        )
    means = {
        name: fmean(scores[task] for task in tasks if task in scores)
        for name, scores in controls.items()
        if finished & scores.keys()
    }
    data = {
        "controls": means,
        "grep_answers": by_grep,
        "no_answer_block": {arm: int(total(sessions, NO_BLOCK) or 0) for arm, sessions in arms.items()},
    }
    return Section(alerts=tuple(_alerts(arms)), labels=tuple(labels), blocks=tuple(blocks), data=data)
