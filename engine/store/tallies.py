"""How far a run has come: each arm's totals, and the next answer that awaits a grade."""

from typing import NamedTuple

from armlab.engine.store.connection import RUN_KEY
from armlab.engine.store.records import CODE
from armlab.engine.store.store import Store


class Total(NamedTuple):
    value: float | None
    known: int  # how many sessions gave a figure


class ArmTally(NamedTuple):
    results: int
    correct: int
    partial: int
    wrong: int
    estimated: bool
    score: Total
    tokens: Total
    cost: Total


def arm_tallies(
    store: Store, run: str, score: str, tokens: str, *, until: float | None = None, together: bool = False
) -> dict[str, ArmTally]:
    """Over the sessions that had a result by `until`: with `together`, seconds from each one's own start."""
    rows = store.connection.rows(
        f"""select arm, count(*), sum(grade is 'correct'), sum(grade is 'partial'), sum(grade is 'wrong'),
            max(estimated), sum(score), count(score), sum(tokens), count(tokens), sum(cost), count(cost)
        from (
            select arm, grade, estimated, json_extract(metrics, ?) as score,
                json_extract(metrics, ?) as tokens, json_extract(metrics, '$.cost_usd') as cost
            from graded_sessions where run = {RUN_KEY} and counts and (status = 'done' or failed)
                and coalesce(ended_at - iif(?, started_at, 0) <= ?, 1)
        ) group by arm""",
        (f'$."{score}"', f'$."{tokens}"', run, together, until),
    )
    return {
        arm: ArmTally(
            results,
            correct,
            partial,
            wrong,
            bool(estimated),
            Total(*sums[:2]),
            Total(*sums[2:4]),
            Total(*sums[4:]),
        )
        for arm, results, correct, partial, wrong, estimated, *sums in rows
    }


def next_ungraded(store: Store, run: str, start: int, grader: str | None = None) -> int | None:
    """The first position from `start` on. With `grader`, only their grades and those by code count."""
    position: int | None = store.connection.value(
        f"""select position from graded_sessions
        where run = {RUN_KEY} and position >= ? and +status = 'done' and counts and not failed
            and (grade is null or graded_by not in (coalesce(?, graded_by), ?))
        order by position limit 1""",
        (run, start, grader, CODE),
    )
    return position
