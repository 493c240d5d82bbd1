"""The budget gate: the median tokens of `symbols` against those of `ripgrep-full`."""

import statistics
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from armlab.engine.analysis.figures import counted_sessions, known
from armlab.engine.core.checks import first_block
from armlab.engine.kinds.retrieval.pipelines import BASELINE, SUBJECT, pipelines_of
from armlab.engine.kinds.retrieval.settings import retrieval_settings
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.text.strings import plural


class BudgetGate(Struct, frozen=True):
    status: Literal["passed", "failed", "disabled", "not_evaluated"]
    reason: str
    ratio: float | None = None

    def __str__(self) -> str:
        return f"Gate {self.status.replace('_', ' ')}: {self.reason}"


def median(sessions: Sequence[SessionRecord], metric: str) -> float | None:
    values = known(sessions, metric)
    return statistics.median(values) if values else None


def arm_of(results: Results, pipeline: str) -> str | None:
    """The first arm that is this pipeline, whatever the set calls it."""
    return next((arm for arm, its in pipelines_of(results.manifest).items() if its == pipeline), None)


def budget_gate(results: Results) -> BudgetGate:
    most = retrieval_settings(results.manifest.spec).budget_ratio
    if most == 0:
        return BudgetGate("disabled", "the budget ratio is 0.")
    if check := first_block(results.checks, "tokens"):
        return BudgetGate("not_evaluated", f"the check {check.id} blocks it.")
    counted, medians = counted_sessions(results), []
    for pipeline in (SUBJECT, BASELINE):
        if (arm := arm_of(results, pipeline)) is None:
            return BudgetGate("not_evaluated", f"{pipeline} was not run.")
        planned = sum(session.arm == arm for session in results.sessions)
        if missing := planned - len(known(counted[arm], "tokens")):
            return BudgetGate("not_evaluated", f"{pipeline} has no figure for {plural(missing, 'session')}.")
        medians.append(median(counted[arm], "tokens") or 0)
    subject, baseline = medians
    if baseline == 0:
        return BudgetGate(
            "not_evaluated", f"the median of {BASELINE} is 0 tokens, since most queries match nothing."
        )
    return BudgetGate(
        "failed" if subject > most * baseline else "passed",
        f"the median of {SUBJECT} is {subject:,.0f} tokens, {subject / baseline:.3g}× the {baseline:,.0f} of "
        f"{BASELINE}; the limit is {most:g}×.",
        subject / baseline,
    )
