"""Running every check, and withholding the verdicts that they block."""

import dataclasses
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from armlab.engine.analysis.checks import graders, model_server, pair_judges, reach, sample, tools, treatment
from armlab.engine.analysis.checks.evidence import Checker, Evidence
from armlab.engine.analysis.comparisons import Finding
from armlab.engine.analysis.tracing import fill_traces
from armlab.engine.core.checks import Check, first_block

CHECKERS: tuple[Checker, ...] = (
    *reach.CHECKERS,
    *model_server.CHECKERS,
    *tools.CHECKERS,
    *treatment.CHECKERS,
    *graders.CHECKERS,
    *pair_judges.CHECKERS,
    *sample.CHECKERS,
)


def failed_checks(evidence: Evidence, of_kind: Checker) -> tuple[Check, ...]:
    """Those that block come first."""
    for results in evidence.runs:
        fill_traces(evidence.store, results, evidence.overlays[results.run.id])
    found = dict.fromkeys(check for checker in (*CHECKERS, of_kind) for check in checker(evidence))
    return tuple(sorted(found, key=lambda check: not check.blocking))


def withhold(findings: Iterable[Finding], checks: Sequence[Check]) -> list[Finding]:
    """A blocked comparison keeps its figures, and loses its verdict."""
    kept = []
    for finding in findings:
        check = first_block(checks, finding.metric.name, finding.baseline.arm, finding.arm.arm)
        if check is None:
            kept.append(finding)
            continue
        comparison = replace(
            finding.comparison,
            verdict="unclear",
            withheld=check.message,
            tasks_needed=None,
            detectable=None,
            tasks_needed_range=None,
            margin_tasks=None,
            no_worse=None if finding.comparison.no_worse is None else False,
        )
        kept.append(dataclasses.replace(finding, comparison=comparison, blocked_by=check))
    return kept
