"""`--fail-if-worse`: a gate that passes only when it could have failed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from msgspec import Struct

from armlab.engine.analysis.checks.registry import withhold
from armlab.engine.analysis.cold_cache import WARM_CACHE, cold_estimate
from armlab.engine.analysis.comparisons import (
    COUNTED_DIFFERENTLY,
    NOT_INTERLEAVED,
    Finding,
    compare_sides,
    counted_differently,
    schedule_of,
    task_means,
)
from armlab.engine.analysis.figures import GRADE
from armlab.engine.analysis.margins import missing_figures, with_margin
from armlab.engine.core.errors import InputError
from armlab.engine.kinds.registry import kind_named
from armlab.engine.reports import caveats, wording
from armlab.engine.reports.headline import sentence
from armlab.engine.reports.report import Report
from armlab.engine.reports.trial import TRIAL
from armlab.engine.stats.power import fewest_tasks
from armlab.engine.stats.signflip import ALPHA
from armlab.engine.stats.thresholds import MIN_TASKS
from armlab.engine.store.records import PREFERENCE
from armlab.engine.text.strings import plural, suggest


class Gate(Struct, frozen=True):
    metric: str
    status: Literal["passed", "failed", "not_evaluated"]
    reason: str

    def __str__(self) -> str:
        return f"Gate on {self.metric}: {self.status.replace('_', ' ')}. {self.reason}"


def with_gates(report: Report, metrics: Sequence[str]) -> tuple[Report, list[Gate]]:
    """The gates, and the report with them in its labels and its JSON."""
    gates = [check_gate(report, name) for name in dict.fromkeys(metrics)]
    if not gates:
        return report, gates
    section = replace(report.section, data=report.section.data | {"gates": gates})
    return replace(report, section=section, labels=(*map(str, gates), *report.labels)), gates


def check_gate(report: Report, name: str) -> Gate:
    """Fails if any arm is `worse`, and is not evaluated while evidence for any arm is missing."""
    manifest = report.results.manifest
    offered = {metric.name: metric for metric in kind_named(manifest.spec.kind).metrics_for(manifest.tasks)}
    if name not in offered:
        raise InputError(f"This set compares no metric '{name}'.", suggest(name, offered))
    if report.results.run.trial:
        return Gate(name, "not_evaluated", TRIAL)
    if offered[name] not in report.metrics:
        return Gate(name, "not_evaluated", _why_absent(report, name))
    if not report.pairs:
        return Gate(name, "not_evaluated", "Only one arm ran.")
    findings = [finding for finding in report.findings if finding.metric.name == name] or compare_sides(
        report.pairs, offered[name], primary=offered[name] is report.metrics[0]
    )
    if report.margin is not None and not report.findings:
        findings = with_margin(findings, report.margin, finished=True)
    findings = withhold(findings, report.checks)
    # A loss that is real, and shown to be smaller than the margin, is one that the user said does not matter.
    if worse := [f for f in findings if f.comparison.verdict == "worse" and not f.comparison.no_worse]:
        return Gate(name, "failed", " ".join(map(sentence, worse)))
    for finding in findings:
        if finding.blocked_by:
            return Gate(name, "not_evaluated", finding.blocked_by.message)
    if waiting := sum(caveats.unfinished(results) for results in report.runs):
        return Gate(name, "not_evaluated", f"{plural(waiting, 'session')} did not finish.")
    if gap := _gap(findings):
        return Gate(name, "not_evaluated", gap)
    if margin := findings[0].comparison.margin:
        if unshown := [finding for finding in findings if not finding.comparison.no_worse]:
            return Gate(name, "not_evaluated", " ".join(map(sentence, unshown)))
        return Gate(name, "passed", f"Every arm is no worse by {wording.points(margin)}.")
    if why := _could_not_fail(findings):
        return Gate(name, "not_evaluated", f"It could not have failed: {why}.")
    return Gate(name, "passed", "No arm is detectably worse.")


def _why_absent(report: Report, name: str) -> str:
    if name == PREFERENCE and (report.earlier or report.other_baseline):
        return caveats.NO_PREFERENCE
    if name == PREFERENCE:
        return f"No pair is compared: armlab judge {report.results.run.id} --pairs"
    if any(results.manifest.cost_only for results in report.runs):
        return caveats.COST_ONLY
    return "No task that the runs share has it."


def _gap(findings: Sequence[Finding]) -> str | None:
    metric = findings[0].metric
    if missing := {session for finding in findings for session in missing_figures(finding)}:
        lacking = "no grade" if metric.name == GRADE else "no known figure"
        return f"{plural(len(missing), 'session')} {'has' if len(missing) == 1 else 'have'} {lacking}."
    for finding in findings:
        c = finding.comparison
        if c.verdict == "too_few_tasks":
            return f"A verdict takes {MIN_TASKS} tasks or more, and {finding.arm.name} has {c.tasks}."
        if c.withheld == NOT_INTERLEAVED:
            return f"For {finding.arm.name}, {NOT_INTERLEAVED}."
        if counted_differently(metric, finding.baseline, finding.arm):
            return f"For {finding.arm.name}, {COUNTED_DIFFERENTLY}."
        if c.withheld == WARM_CACHE and sum(cold_estimate(finding).differences) >= 0:
            return sentence(finding)
    return None


def _could_not_fail(findings: Sequence[Finding]) -> str | None:
    """Why an arm would not be `worse` even if it lost every task that it could."""
    comparisons = len(findings) + findings[0].arm.dropped
    opening = f"with {comparisons} comparisons " if comparisons > 1 else ""
    for finding in findings:
        if finding.comparison.verdict == "better":
            continue
        metric, arm = finding.metric, finding.arm
        paired = task_means(finding.baseline, arm, metric.name)
        schedule = schedule_of(paired, arm)
        spent = schedule[-1][1] if schedule else 1  # An early stop has only a share of the error rate.
        needed = fewest_tasks(ALPHA * spent / comparisons / arm.looks)
        takes = f"{opening}a verdict takes {needed} tasks that differ"
        if finding.comparison.tasks < needed:
            return f"{takes}, and {arm.name} has {finding.comparison.tasks} in all"
        if metric.unit == "score" and metric.better == "higher" and metric.name != PREFERENCE:
            scored = {arm.originals.get(task, task) for task in paired if paired[task][0] > 0}
            if len(scored) < needed:
                return f"{takes}, and {finding.baseline.name} scored on only {len(scored)}"
    return None
