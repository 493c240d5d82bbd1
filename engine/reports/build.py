"""The report of one run. It reads sessions' stored metrics and traces, never their events."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Finding, Side
from armlab.engine.analysis.differences import differences
from armlab.engine.analysis.figures import GRADE, GRADE_METRICS, figure, known, mean, ruled_on
from armlab.engine.analysis.weighing import weigh
from armlab.engine.core.blocks import Block, Heading, Paragraph, Table
from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, format_figure
from armlab.engine.grading.agreement import judge_section
from armlab.engine.grading.telling_masks import telling_masks
from armlab.engine.kinds.base import Kind, Section
from armlab.engine.kinds.registry import kind_named
from armlab.engine.reports import caveats, wording
from armlab.engine.reports.criteria import criteria_section
from armlab.engine.reports.grader_notes import notes_section
from armlab.engine.reports.headline import headlines
from armlab.engine.reports.looks import looks_section
from armlab.engine.reports.pairing import OTHER_BASELINE, with_baseline
from armlab.engine.reports.pairs import pairs_section
from armlab.engine.reports.report import EXPLORATORY, Report
from armlab.engine.reports.skill_use import skills_section
from armlab.engine.reports.trial import trial_report
from armlab.engine.store.records import CRITERIA_MET, PREFERENCE, Results
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural


def build_report(
    store: Store, run_id: str, *, lean: bool = False, margin: float | None = None, baseline: str | None = None
) -> Report:
    """A `lean` report leaves prose answers in the store until its format writes them.

    `margin`, in points, replaces the set's, and `baseline` the arm that the others are compared with.
    """
    if store.runs.get(run_id).trial:
        return trial_report(store, run_id)
    kind = kind_named(store.runs.manifest(run_id).spec.kind)
    planned = store.results(run_id, answers=not (lean and kind.graded))
    if baseline is not None and not kind.compared:
        raise InputError(f"A run of kind {kind.name} ranks its arms, so --baseline does not apply.")
    results = planned if baseline is None else with_baseline(planned, baseline)
    manifest, other_baseline = results.manifest, results is not planned
    graded = kind.graded and not manifest.cost_only
    is_paired = bool(results.pairs) or (manifest.primary == PREFERENCE and not other_baseline)
    metrics = metrics_of(kind, manifest, graded=graded, paired=is_paired)
    evidence = Evidence.of_run(store, results)
    sides, pairs = evidence.sides, evidence.pairs
    margin = manifest.spec.margin if margin is None else margin
    compared, finished = metrics if kind.compared else (), not caveats.unfinished(results)
    findings, checks = weigh(evidence, compared, kind.checks, margin, finished=finished)
    checks += tuple(telling_masks(evidence))  # only ever a warning
    results = replace(results, checks=checks)
    section = kind.section(store, results).joined(skills_section(evidence))
    if manifest.looks:
        section = looks_section(results, other_baseline=other_baseline).joined(section)
    if manifest.spec.ranking_set:
        section = section.joined(_ranking_beside(store, manifest.spec.ranking_set))
    if kind.graded:
        section = section.joined(criteria_section(results, sides))
        section = section.joined(pairs_section(store, results, pairs))
        section = section.joined(notes_section(results, sides))
        section = section.joined(judge_section(store, results))
    labels = [*caveats.labels(results, graded=graded), *caveats.look_labels(results), *section.labels]
    labels += caveats.graded_in_turn(store, pairs) if graded else []
    labels += caveats.margin_labels(margin, manifest)
    labels += [OTHER_BASELINE.format(baseline)] if other_baseline else exploratory(findings)
    labels += caveats.preference_left_out(planned) if other_baseline else []
    remarks = ["exploratory pairing"] if other_baseline else []
    return Report(
        results=results,
        title=f"{manifest.set_name} · run {run_id} · {results.run.status}",
        subtitle=describe(results),
        headline=section.headline or _headline(results, sides, metrics, findings, remarks),
        other_baseline=other_baseline,
        checks=checks,
        alerts=(
            *(check.message for check in checks),
            *caveats.alerts(results, graded=graded),
            *section.alerts,
        ),
        labels=tuple(dict.fromkeys(labels)),
        metrics=metrics,
        sides=tuple(sides),
        pairs=tuple(pairs),
        findings=tuple(findings),
        margin=margin,
        compared=kind.compared,
        section=section,
        closing=(
            *(_differences(manifest) if kind.compared else ()),
            *_timings(results),
            *(Paragraph(line, "note") for line in caveats.unknown_prices(results)),
            *notices(manifest),
            *(_next_step(run_id, sides) if graded else ()),
            *(_pairs_step(results) if manifest.cost_only or is_paired else ()),
        ),
    )


def metrics_of(kind: Kind, manifest: Manifest, *, graded: bool, paired: bool = False) -> tuple[Metric, ...]:
    """Those to compare, the primary one first."""
    absent = {*(() if graded else GRADE_METRICS), *(() if paired else (PREFERENCE,))}
    metrics = [metric for metric in kind.metrics_for(manifest.tasks) if metric.name not in absent]
    return tuple(sorted(metrics, key=lambda metric: metric.name != manifest.primary))


def exploratory(findings: Sequence[Finding]) -> list[str]:
    if all(finding.comparison.primary for finding in findings):
        return []
    return [EXPLORATORY.format(findings[0].metric.label)]


def describe(results: Results) -> str:
    manifest = results.manifest
    shape = {"task": len(manifest.tasks), "arm": len(manifest.arms), "repetition": manifest.spec.repetitions}
    started = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(results.run.created_at))
    return " · ".join(
        [" × ".join(plural(n, noun) for noun, n in shape.items()), *results.run.models, started]
    )


def qualify(
    text: str, runs: Sequence[Results], sides: Sequence[Side], *, graded: bool, also: Sequence[str] = ()
) -> str:
    """An arm's line is often quoted alone, so each carries the caveats that could overturn it."""
    sessions = [session for side in sides for session in side.sessions]
    done = len(known(sessions, GRADE))
    remarks = list(also)
    if any(results.manifest.cost_only for results in runs):
        remarks.append("quality not measured")
    if graded and done < len(sessions):
        remarks.append(f"provisional: {done} of {len(sessions)} graded")
    due, ticked = len(ruled_on(sessions, CRITERIA_MET)), len(known(sessions, CRITERIA_MET))
    if graded and runs[0].manifest.primary == CRITERIA_MET and ticked < due:
        remarks.append(f"provisional: criteria ruled on for {ticked} of {due}")
    counted = {session.id for session in sessions}
    pairs = [pair for pair in runs[0].pairs if pair.arm_session in counted] if len(runs) == 1 else []
    if waiting := sum(pair.score is None for pair in pairs):
        remarks.append(f"provisional: {len(pairs) - waiting} of {len(pairs)} pairs compared")
    if any(caveats.unfinished(results) for results in runs):
        remarks.append("unfinished run")
    remarks += caveats.sample_remarks(runs)
    if any(session.estimated for session in sessions):
        remarks.append("tokens estimated")
    ending = f" [{'; '.join(remarks)}]" if remarks else ""
    return "\n".join(line + ending for line in text.split("\n"))


def _headline(
    results: Results,
    sides: Sequence[Side],
    metrics: Sequence[Metric],
    findings: Sequence[Finding],
    remarks: Sequence[str],
) -> str:
    if not any(side.sessions for side in sides):
        return "No session has a result yet." if results.run.live else "No session has a result."
    graded = any(metric.name == GRADE for metric in metrics)
    if not findings:
        return qualify(_alone(sides, metrics), [results], sides, graded=graded, also=remarks)
    lines = []
    arms = (finding.arm.arm for finding in findings if finding.comparison.primary)
    for arm, line in zip(arms, headlines(findings), strict=True):
        # A new arm beside an old one is at its first look.
        run = structs.replace(results.run, look=results.sample.looks.get(arm, results.run.look))
        lines.append(qualify(line, [replace(results, run=run)], sides, graded=graded, also=remarks))
    return "\n".join(lines)


def _alone(sides: Sequence[Side], metrics: Sequence[Metric]) -> str:
    if len(sides) > 1:
        return f"{plural(sum(len(side.sessions) for side in sides), 'session')} in {len(sides)} arms."
    sessions = sides[0].sessions
    means = [
        f"{metric.label} {figure(value, metric, sessions)}"
        for metric in metrics
        if (metric is metrics[0] or metric.name == wording.TOKENS)
        and (value := mean(sessions, metric.name)) is not None
    ]
    figures = f" Means over its {plural(len(sessions), 'session')}: {', '.join(means)}." if means else ""
    return f"Only {sides[0].name} ran, so there is nothing to compare.{figures}"


def _ranking_beside(store: Store, set_name: str) -> Section:
    for run in store.runs.newest(set_name=set_name, status="done"):
        if run.trial:
            continue
        if summary := kind_named(run.kind).summary(store.results(run.id)):
            return summary
        break
    hint = Paragraph(f"To see the ranking stage beside these results: armlab run {set_name}", "note")
    return Section(blocks=(hint,), data={"ranking_run": None})


def _differences(manifest: Manifest) -> Iterator[Block]:
    # An arm named after its pipeline says that difference by itself.
    changes = [c for c in differences(manifest) if (c.key, c.value) != ("pipeline", c.arm)]
    if rows := tuple((change.arm, change.summary) for change in changes):
        baselines = {baseline for baseline, _ in manifest.pairs}
        called = min(baselines) if len(baselines) == 1 else "each model's baseline"
        yield Table(f"What differs from {called}", ("arm", "difference"), rows, text_columns=2)


def _timings(results: Results) -> Iterator[Block]:
    if timings := results.notes.get("timings"):
        rows = tuple((label, format_figure(seconds, "seconds")) for label, seconds in timings.items())
        yield Table("One-time work", ("work", "time"), rows, note="No session's time includes it.")


def _next_step(run_id: str, sides: Sequence[Side]) -> Iterator[Block]:
    answers = (session for side in sides for session in side.sessions if session.patch is None)
    if waiting := sum(session.grade is None for session in answers):
        yield Paragraph(
            f"{plural(waiting, 'answer')} still to grade: `armlab grade {run_id}`, "
            f"or `armlab judge {run_id} --model SPEC`."
        )


def _pairs_step(results: Results) -> Iterator[Block]:
    run = results.run.id
    is_waiting = not results.pairs or any(pair.score is None for pair in results.pairs)
    if is_waiting and len(results.manifest.arms) > 1:
        yield Paragraph(
            f"To see which arm's answers are preferred: `armlab grade {run} --pairs`, "
            f"or `armlab judge {run} --pairs --model SPEC`."
        )


def notices(manifest: Manifest) -> Iterator[Block]:
    for title, lines in (("Warnings", manifest.warnings), ("Limits of this set", manifest.spec.limits)):
        if lines:
            yield Heading(title)
            yield from (Paragraph(line, "note") for line in lines)
