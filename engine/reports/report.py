"""A report, before it is given a format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec

from armlab.engine.analysis.comparisons import Comparison, Finding, Side
from armlab.engine.analysis.discarded import discarded_data
from armlab.engine.analysis.task_classes import Classes, classify, tasks_by_class
from armlab.engine.core.blocks import Block
from armlab.engine.core.checks import Check
from armlab.engine.core.manifest import FORMAT_VERSION
from armlab.engine.core.metrics import Metric
from armlab.engine.kinds.base import Section
from armlab.engine.reports.figure_tables import Figures
from armlab.engine.reports.verdicts import verdict_blocks
from armlab.engine.store.records import Results, Run, SessionRecord

EXPLORATORY = "The primary metric is {}; every other comparison is exploratory."
# The JSON's keys are a promise, so a field that a record gains stays out until it is named here.
_RUN_KEYS = (
    *("kind", "status", "reason", "arms", "models"),
    *("planned", "finished", "created_at", "ended_at", "manifest_hash", "trial", "look", "stopped_early"),
)
_SESSION_KEYS = (
    *("id", "run", "task", "arm", "repetition", "attempt", "status", "reason", "answer"),
    *("grade", "graded_by", "judged", "blind", "estimated", "flags", "metrics", "patch"),
    *("reused_from", "worker"),
)


@dataclass(frozen=True, kw_only=True)
class Report:
    """Its blocks and data are made when first asked for, so that each format pays only for its own."""

    results: Results
    earlier: Results | None = None  # the baseline run, when two runs are compared
    title: str
    subtitle: str
    headline: str  # one line for each arm
    checks: tuple[Check, ...] = ()  # those that failed
    alerts: tuple[str, ...]  # the checks' messages first
    labels: tuple[str, ...]
    metrics: tuple[Metric, ...]  # the primary one first
    sides: tuple[Side, ...]
    pairs: tuple[tuple[Side, Side], ...]  # baseline and arm
    findings: tuple[Finding, ...]
    margin: float | None = None  # in points
    compared: bool = True  # False leaves the figures to the kind's section
    other_baseline: bool = False  # the arms are paired otherwise than was planned
    section: Section = field(default_factory=Section)
    closing: tuple[Block, ...] = ()

    @property
    def comparisons(self) -> list[Comparison]:
        planned = [finding.comparison for finding in self.findings]
        return (
            [msgspec.structs.replace(c, primary=False) for c in planned] if self.other_baseline else planned
        )

    @property
    def blocking(self) -> list[str]:
        """The alerts that stand above the headline."""
        return [check.message for check in self.checks if check.blocking]

    @property
    def other_alerts(self) -> list[str]:
        blocking = self.blocking
        return [alert for alert in self.alerts if alert not in blocking]

    @property
    def runs(self) -> tuple[Results, ...]:
        return (self.earlier, self.results) if self.earlier else (self.results,)

    @cached_property
    def classes(self) -> dict[Side, Classes]:
        tasks = self.results.manifest.tasks
        return {f.arm: classify(f, tasks) for f in self.findings if f.comparison.primary}

    @cached_property
    def _figures(self) -> Figures:
        return Figures(self.sides, self.results.manifest.tasks, self.metrics, self.classes)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """All that follows the headline, the alerts and the labels."""
        if not self.compared or not any(side.sessions for side in self.sides):
            return (*self.section.blocks, *self.closing)
        blocks: list[Block] = []
        for side, classes in self.classes.items():
            own = zip(self.findings, self.comparisons, strict=True)
            blocks += verdict_blocks([replace(f, comparison=c) for f, c in own if f.arm is side], classes)
        if self.section.leads:
            return (*self.section.blocks, *blocks, *self.closing)
        blocks += (self._figures.arm_table(), *self._figures.spread_table(), *self._figures.breakdown())
        return (*blocks, *self.section.blocks, *self.closing)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The JSON report, as plain dicts and lists."""
        listed = {key: list(v) if isinstance(v, Iterator) else v for key, v in self.stream().items()}
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(listed))
        return plain

    def stream(self) -> dict[str, Any]:
        """`data`, with its long lists as iterators and some values still typed."""
        manifest = self.results.manifest
        return {
            "format_version": FORMAT_VERSION,
            "run": _run_data(self.results.run),
            **({"baseline_run": _run_data(self.earlier.run)} if self.earlier else {}),
            "headline": self.headline,
            "checks": self.checks,
            "alerts": self.alerts,
            "labels": self.labels,
            "warnings": manifest.warnings,
            "limits": manifest.spec.limits,
            "timings": self.results.notes.get("timings", {}),
            "primary": self.metrics[0].name if self.metrics else None,
            "metrics": {metric.name: metric for metric in self.metrics},
            "amendment": manifest.amendment,
            "reuse": self.results.reuse,
            "commits": manifest.commits,
            "discarded": [entry for results in self.runs for entry in discarded_data(results)],
            "comparisons": self.comparisons,
            "classes": [self._classes_data(f) for f in self.findings if f.comparison.primary],
            **(self._figures.data() if self.compared else {}),
            **self.section.data,
            "sessions": (session_data(results, s) for results in self.runs for s in results.sessions),
        }

    def _classes_data(self, finding: Finding) -> dict[str, Any]:
        names = _fields(finding.comparison, ("metric", "baseline", "arm"))
        return names | tasks_by_class(self.classes[finding.arm])


def _fields(record: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def _run_data(run: Run) -> dict[str, Any]:
    return {"id": run.id, "set": run.set_name} | _fields(run, _RUN_KEYS) | {"reason": run.reason or None}


def session_data(results: Results, session: SessionRecord) -> dict[str, Any]:
    return _fields(session, _SESSION_KEYS) | {
        "reason": session.reason or None,
        "answer": results.answer(session),
    }
