"""Two runs of one set, paired by task and arm: release over release."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Side, shared_tasks
from armlab.engine.analysis.figures import counted_sessions, ids, some_names
from armlab.engine.analysis.weighing import weigh
from armlab.engine.core.errors import InputError
from armlab.engine.core.task import Task, originals
from armlab.engine.kinds.base import Section
from armlab.engine.kinds.registry import kind_named
from armlab.engine.reports import caveats
from armlab.engine.reports.build import describe, exploratory, metrics_of, notices, qualify
from armlab.engine.reports.headline import headline
from armlab.engine.reports.report import Report
from armlab.engine.reports.run_changes import changes_between, changes_block, unseen_changes
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural

_WHEN = ("before", "after")
_LEFT_OUT = {
    "changed": "the prompt or the expectations changed",
    "removed": "only in the first run",
    "added": "only in the second run",
}


def compare_runs(store: Store, first: str, second: str, *, margin: float | None = None) -> Report:
    """The first run is the baseline of each arm's comparison."""
    if first == second:
        raise InputError(f"Both names mean run {first}.", "Name two runs; `armlab runs` lists them.")
    runs = before, after = store.results(first), store.results(second)
    for results in runs:
        if results.run.trial:
            cause = f"Run {results.run.id} is a trial, which is never part of a comparison."
            raise InputError(cause, "Name two runs made by `armlab run`.")
        kind_named(results.run.kind).check_pairable()
    shared, left_out = _pair_tasks(before, after)
    arms = _pair_arms(before, after)
    kind = kind_named(after.manifest.spec.kind)
    graded = kind.graded and not any(results.manifest.cost_only for results in runs)
    # The earlier run's choice was made before either result was known.
    metrics = metrics_of(kind, before.manifest, graded=graded)
    if not graded and before.manifest.primary != metrics[0].name:
        metrics = metrics_of(kind, after.manifest, graded=graded)

    def side(results: Results, arm: str, when: str) -> Side:
        sessions = [session for session in counted_sessions(results)[arm] if session.task in shared]
        return Side(arm, results.run.id, f"{arm} ({when})", sessions, originals(results.manifest.tasks))

    whole = [(side(before, old, "before"), side(after, new, "after")) for old, new in arms]
    pairs, repeated = _without_copies(whole, in_order=before.run.created_at <= after.run.created_at)
    sides = [side for pair in pairs for side in pair]
    planned = before.manifest if before.manifest.spec.margin else after.manifest
    margin = planned.spec.margin if margin is None else margin
    evidence = Evidence(store=store, runs=runs, sides=sides, pairs=pairs)
    finished = not any(map(caveats.unfinished, runs))
    findings, checks = weigh(evidence, metrics, kind.checks, margin, finished=finished)
    changes = list(changes_between(before.manifest, after.manifest, arms, shared))
    unseen = list(unseen_changes(before.manifest, after.manifest, arms))
    own = [kind.section(store, replace(results, checks=checks)) for results in runs]
    labels = [[*caveats.labels(r, graded=graded), *s.labels] for r, s in zip(runs, own, strict=True)]
    alerts = [[*caveats.alerts(r, graded=graded), *s.alerts] for r, s in zip(runs, own, strict=True)]
    data = {
        "left_out": left_out,
        "changes": [dict(zip(("setting", *_WHEN), change, strict=True)) for change in changes],
    }
    return Report(
        results=after,
        earlier=before,
        title=f"{after.run.set_name} · run {second} (after) against run {first} (before)",
        subtitle=f"Before: {describe(before)}. After: {describe(after)}.",
        headline=qualify(headline(findings), runs, sides, graded=graded),
        checks=checks,
        alerts=(
            *(check.message for check in checks),
            *_mismatches(before, after, arms, changes),
            *repeated,
            *_by_run(*alerts),
        ),
        labels=(
            *_by_run(*labels),
            *_pairing_labels(left_out, pairs, graded),
            *unseen,
            *caveats.preference_left_out(*runs),
            *caveats.margin_labels(margin, planned),
            *exploratory(findings),
        ),
        metrics=metrics,
        sides=tuple(sides),
        pairs=tuple(pairs),
        findings=tuple(findings),
        margin=margin,
        section=Section(blocks=(changes_block(changes, unseen),), data=data),
        closing=tuple(notices(after.manifest)),
    )


def _copies(older: Side, newer: Side) -> list[SessionRecord]:
    """A copy keeps the times of its original, through any number of runs."""
    times = {(session.started_at, session.ended_at) for session in older.sessions}
    return [each for each in newer.sessions if each.reused_from and (each.started_at, each.ended_at) in times]


def _without_copies(
    pairs: list[tuple[Side, Side]], *, in_order: bool
) -> tuple[list[tuple[Side, Side]], list[str]]:
    """A session ties with its copy, which would pass for evidence that nothing got worse."""
    kept, alerts = [], []
    for pair in pairs:
        older, newer = pair if in_order else pair[::-1]
        copies = _copies(older, newer)
        if not copies:
            kept.append(pair)
            continue
        copied = set(ids(copies))
        own = [session for session in newer.sessions if session.id not in copied]
        emptied = {session.task for session in copies} - {session.task for session in own}
        older = replace(older, sessions=[each for each in older.sessions if each.task not in emptied])
        newer = replace(newer, sessions=own)
        if shared_tasks(older, newer):
            kept.append((older, newer) if in_order else (newer, older))
            alerts.append(f"Left out of {newer.name}: {plural(len(copies), 'session')} that both runs hold.")
        else:
            alerts.append(f"Both runs hold the same sessions of {newer.arm}, which is left out.")
    if not kept:
        cause = (
            "Both runs hold the same sessions of the tasks that they share, so there is nothing to compare."
        )
        raise InputError(cause, "Run an arm again: leave out --reuse, or add --rerun ARM.")
    return kept, alerts


def _essence(task: Task) -> Task:
    """What must be the same for two answers to be compared."""
    bare = msgspec.structs.replace(task, title="", category="", line=0, verify=(), absent=())
    bare = msgspec.structs.replace(bare, mined_from="", evidence="", most_changed="", reviewed=False)
    return msgspec.structs.replace(bare, criteria=tuple(sorted(task.criteria)))


def _pair_tasks(before: Results, after: Results) -> tuple[set[str], dict[str, list[str]]]:
    old, new = before.manifest.task_by_id, after.manifest.task_by_id
    if any(results.manifest.cost_only for results in (before, after)):  # No answer is used.
        old, new = (
            {id: msgspec.structs.replace(task, answer=None, criteria=()) for id, task in tasks.items()}
            for tasks in (old, new)
        )
    same = {task for task in new if task in old and _essence(old[task]) == _essence(new[task])}
    left_out = {
        "changed": [task for task in new if task in old and task not in same],
        "removed": [task for task in old if task not in new],
        "added": [task for task in new if task not in old],
    }
    a, b = before.run, after.run
    # A copied or renamed set is still one set, if every task is the same.
    if a.kind != b.kind or (a.set_name != b.set_name and any(left_out.values())):
        cause = f"Run {a.id} is of the {a.kind} set '{a.set_name}', and {b.id} of the {b.kind} set"
        raise InputError(f"{cause} '{b.set_name}'.", "Name two runs of one set; `armlab runs` lists them.")
    if not same:
        cause = f"Runs {a.id} and {b.id} have no task with the same id, prompt and expectations."
        raise InputError(cause, "Run the same tasks in both.")
    return same, left_out


def _pair_arms(before: Results, after: Results) -> list[tuple[str, str]]:
    old, new = list(before.manifest.arms), list(after.manifest.arms)
    if shared := [(arm, arm) for arm in new if arm in old]:
        return shared
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    cause = f"The runs have no arm in common: one has {some_names(old)}, and the other {some_names(new)}."
    raise InputError(cause, "Give the arms the same names, or run one arm each time with --arms.")


def _mismatches(
    before: Results, after: Results, arms: list[tuple[str, str]], changes: list[tuple[str, str, str]]
) -> Iterator[str]:
    if before.run.set_name != after.run.set_name:
        yield f"The sets differ in name ({before.run.set_name}, {after.run.set_name}) but not in their tasks."
    if changes:
        changed = some_names([setting for setting, _, _ in changes], 8)
        yield f"Changed between the runs, so any of these may explain a difference: {changed}."
    paired = {arm for pair in arms for arm in pair}
    if alone := [arm for results in (before, after) for arm in results.manifest.arms if arm not in paired]:
        yield f"Only one run has {some_names(alone)}, which is left out."


def _by_run(before: list[str], after: list[str]) -> list[str]:
    """What holds of one run alone says which."""
    lines = [line if line in after else f"Before: {line}" for line in before]
    return list(dict.fromkeys(lines + [f"After: {line}" for line in after if line not in before]))


def _pairing_labels(
    left_out: dict[str, list[str]], pairs: list[tuple[Side, Side]], graded: bool
) -> Iterator[str]:
    for why, tasks in left_out.items():
        if tasks:
            yield f"{plural(len(tasks), 'task')} left out ({_LEFT_OUT[why]}): {some_names(tasks, 200)}."
    old, new = (
        sorted({s.graded_by for side in run for s in side.sessions if s.graded_by and not s.failed})
        for run in zip(*pairs, strict=True)
    )
    if graded and old and new and old != new:
        yield f"The runs had different graders: {some_names(old)} before, and {some_names(new)} after."
