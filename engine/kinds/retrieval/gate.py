"""The budget gate: the median tokens of one pipeline against those of `ripgrep-full`."""

import statistics
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from armlab.engine.analysis.figures import counted_sessions, known, some_names
from armlab.engine.core.checks import first_block
from armlab.engine.kinds.retrieval.pipelines import BASELINE, STANDARD, SUBJECT, pipelines_of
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


def gated_arm(results: Results) -> str | None:
    chosen = retrieval_settings(results.manifest.spec).gate
    return chosen if chosen in results.manifest.arms else arm_of(results, chosen or SUBJECT)


def budget_gate(results: Results) -> BudgetGate:
    settings = retrieval_settings(results.manifest.spec)
    if settings.budget_ratio == 0:
        return BudgetGate("disabled", "the budget ratio is 0.")
    gate = _judge(results, settings.gate or SUBJECT, settings.budget_ratio)
    own = [arm for arm, pipeline in pipelines_of(results.manifest).items() if pipeline not in STANDARD]
    if own and not settings.gate:
        unjudged = f" It did not judge {some_names(own)}: choose with --gate, or `gate` under [retrieval]."
        return replace(gate, reason=gate.reason + unjudged)
    return gate


def _judge(results: Results, pipeline: str, most: float) -> BudgetGate:
    if check := first_block(results.checks, "tokens"):
        return BudgetGate("not_evaluated", f"the check {check.id} blocks it.")
    counted, medians = counted_sessions(results), []
    judged = gated_arm(results)
    for name, arm in ((pipeline, judged), (BASELINE, arm_of(results, BASELINE))):
        if arm is None:
            return BudgetGate("not_evaluated", f"{name} was not run.")
        planned = sum(session.arm == arm for session in results.sessions)
        if missing := planned - len(known(counted[arm], "tokens")):
            return BudgetGate("not_evaluated", f"{arm} has no figure for {plural(missing, 'session')}.")
        medians.append(median(counted[arm], "tokens") or 0)
    subject, baseline = medians
    if baseline == 0:
        return BudgetGate(
            "not_evaluated", f"the median of {BASELINE} is 0 tokens, since most queries match nothing."
        )
    if not median(counted[judged or ""], "files_returned"):
        return BudgetGate("not_evaluated", f"{judged} found nothing on most queries, which is no saving.")
    return BudgetGate(
        "failed" if subject > most * baseline else "passed",
        f"the median of {judged} is {subject:,.0f} tokens, {subject / baseline:.3g}× the {baseline:,.0f} of "
        f"{BASELINE}; the limit is {most:g}×.",
        subject / baseline,
    )
