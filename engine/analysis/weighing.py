"""From a run's evidence to its findings. A report and a planned look both come this way, so they agree."""

from collections.abc import Sequence
from dataclasses import replace

from armlab.engine.analysis.checks.evidence import Checker, Evidence
from armlab.engine.analysis.checks.registry import failed_checks, withhold
from armlab.engine.analysis.cold_cache import unless_warm
from armlab.engine.analysis.comparisons import Finding, compare_sides
from armlab.engine.analysis.margins import with_margin
from armlab.engine.core.checks import Check
from armlab.engine.core.metrics import Metric


def weigh(
    evidence: Evidence, metrics: Sequence[Metric], of_kind: Checker, margin: float | None, *, finished: bool
) -> tuple[list[Finding], tuple[Check, ...]]:
    """The first metric is the primary one. `of_kind` gives the kind's own checks."""
    findings = [
        unless_warm(finding)
        for metric in metrics
        for finding in compare_sides(evidence.pairs, metric, primary=metric is metrics[0])
    ]
    findings = with_margin(findings, margin, finished=finished)
    checks = failed_checks(replace(evidence, findings=findings), of_kind)
    return withhold(findings, checks), checks
