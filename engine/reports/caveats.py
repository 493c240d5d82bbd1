"""What a reader must know before trusting a run's figures."""

from collections import Counter
from collections.abc import Iterator, Sequence

from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.discarded import discarded_labels
from armlab.engine.analysis.figures import counted_sessions, left_out_tasks, some_names
from armlab.engine.analysis.looks import look_words, subset_words
from armlab.engine.analysis.planned_looks import STOPPED_EARLY, looks_taken
from armlab.engine.core.events import LEFT_OUT
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.task import Task
from armlab.engine.models.prices import how_to_price
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.planning.going_on import how_to_go_on
from armlab.engine.reports.wording import points
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.strings import one_line, plural

COST_ONLY = "Cost only: quality not measured."
NO_PREFERENCE = "Preference is left out: answers were compared only with their own run's planned baseline."
_FAILURES = {
    "timeout": "timed out",
    "turn_limit": "hit the turn limit",
    "context_overflow": "overflowed the context",
    "done": "gave no answer",
}
_MOST_FLAGS = 10


def labels(results: Results, *, graded: bool) -> Iterator[str]:
    """The caveats that travel with the figures into every format."""
    manifest, sessions = results.manifest, results.sessions
    given = list(dict.fromkeys((*manifest.spec.labels, *manifest.labels)))
    if manifest.cost_only and not any("quality not measured" in label.lower() for label in given):
        yield COST_ONLY
    yield from given
    yield from _mined_labels(manifest.tasks)
    if results.run.recording:
        yield "A recording that ships with armlab, not a run of yours."
    if subset := subset_words(results):
        yield f"The run takes a part of its set: {subset}."
    yield from _reuse_labels(results)
    if waiting := unfinished(results):
        ended = len(sessions) - waiting
        yield f"Unfinished: {ended:,} of {plural(len(sessions), 'session')} ended, so the figures may change."
    if graded:
        counted = [session for group in counted_sessions(results).values() for session in group]
        yield from _grade_labels(counted)
    if estimated := sum(session.estimated for session in sessions):
        yield (
            f"The provider gave no usage for some requests in {plural(estimated, 'session')}: "
            "their tokens and cost are a tiktoken estimate (~)."
        )
    if amendment := manifest.amendment:
        yield (
            f"Expectations were amended after answers existed, for {_tasks(amendment.tasks, None)}. "
            f"Reason: {one_line(amendment.reason, 1000)}"
        )
    if cancelled := left_out_tasks(results, {"cancelled"}):
        yield f"Left out of every arm's figures because a session was cancelled: {_tasks(cancelled, 200)}."
    skipped = left_out_tasks(results, {"skipped"})
    if results.run.stopped_early:
        if looks := looks_taken(results.notes):
            yield (
                f"Stopped early, at a planned look after {looks[-1].tasks:,} of {len(manifest.tasks):,} "
                "tasks. An estimate at an early stop runs high."
            )
        not_needed = {session.task for session in sessions if session.reason == STOPPED_EARLY}
        skipped = [task for task in skipped if task not in not_needed]
    if skipped:
        yield f"Skipped, and left out of every arm's figures: {_tasks(skipped, 200)}."
    if results.parallel != manifest.spec.parallel:
        change = f"{manifest.spec.parallel} to {results.parallel}"
        yield f"A resume changed the sessions at a time from {change}, which can change their times."
    if split := _split_over_workers(sessions):
        yield f"The arms of {_tasks(split, 20)} ran on different workers, so their times may not compare."
    if repeated := sum(session.attempt > 1 and session.has_result for session in sessions):
        yield f"{plural(repeated, 'session')} ran again after being cut off; only the last attempt counts."
    yield from discarded_labels(results)
    if load := results.notes.get("load"):
        yield str(load)


def _reuse_labels(results: Results) -> Iterator[str]:
    reuse = results.reuse
    if not reuse or not reuse.reused:
        return
    arms = some_names([f"{each.reused:,} of {each.arm}" for each in reuse.arms if each.reused], 6)
    yield (
        f"Reused from run {reuse.run}: {reuse.reused:,} of {plural(len(results.sessions), 'session')} "
        f"({arms}). They were not interleaved with this run's, so time gets no verdict."
    )
    yield from reuse.notes


def look_labels(results: Results) -> Iterator[str]:
    """These hold of the comparisons within a run, and not of those with another run."""
    sample = results.sample
    if look := look_words(results):
        earlier = some_names(sample.earlier_looks, 5)
        yield f"{look.capitalize()} at this comparison: the same arms met these tasks in {earlier}."
    if grown := [f"{looks} for {arm}" for arm, looks in sample.multipliers.items() if looks > 1]:
        yield f"It reuses sessions of an earlier look, so p is multiplied by the looks: {some_names(grown)}."
    if sample.dropped:
        dropped = plural(sample.dropped, "comparison")
        yield f"The correction for arms still counts {dropped} left out since the reused sessions ran."
    if sample.late_margin:
        yield "The run's margin was set after the reused sessions had their results."


def sample_remarks(runs: Sequence[Results]) -> list[str]:
    results = runs[-1]
    look = look_words(results) if len(runs) == 1 else ""
    reused = "reused sessions" if results.reuse and results.reuse.reused else ""
    return [words for words in (subset_words(results), look, reused) if words]


def graded_in_turn(store: Store, pairs: Sequence[tuple[Side, Side]]) -> Iterator[str]:
    """A queue that lacks one arm's answers hides less than it seems to."""
    reusing = [pair for pair in pairs if any(side.reuses for side in pair)]
    grades = store.grades.standing(reusing[0][0].run) if reusing else []
    graded_at = {grade.session: grade.at for grade in grades if grade.by_person}
    for pair in reusing:
        for old, new in (pair, pair[::-1]):
            earlier = [graded_at[session] for session in old.ids if session in graded_at]
            later = [session.ended_at or 0 for session in new.sessions if session.id in graded_at]
            if earlier and later and max(earlier) < min(later):
                yield (
                    f"People graded {old.name} before {new.name} had run, so they could tell that the later "
                    "answers were not its own. To grade them together, run both again."
                )


def preference_left_out(*runs: Results) -> Iterator[str]:
    """For a report that pairs the sessions in another way than their answers were compared."""
    if any(results.pairs for results in runs):
        yield NO_PREFERENCE


def margin_labels(margin: float | None, manifest: Manifest) -> Iterator[str]:
    if margin is not None and margin != manifest.spec.margin:
        written = f"has {points(manifest.spec.margin)}" if manifest.spec.margin else "has none"
        yield f"The margin of {points(margin)} was given with the report; the set {written}."


def unknown_prices(results: Results) -> Iterator[str]:
    manifest = results.manifest
    costless = {
        session.arm
        for session in results.sessions
        if session.metrics.get("total_tokens") and session.metrics.get("cost_usd") is None
    }
    models = (
        arm.model for name, arm in manifest.arms.items() if name in costless and not manifest.price(name)
    )
    for model in dict.fromkeys(models):
        if model and model.partition("/")[0] != EMBEDDED:
            yield f"No price is known for {model}. {how_to_price(model)} It applies to later runs."


def _mined_labels(tasks: Sequence[Task]) -> Iterator[str]:
    mined = [task for task in tasks if task.mined_from]
    if mined:
        reviewed = sum(task.reviewed for task in mined)
        share = {0: "none", len(mined): "all"}.get(reviewed, f"{reviewed:,} of them")
        yield f"{plural(len(mined), 'task')} mined from the repository; {share} reviewed by a person."
        yield "If the repository is public, a model may have seen its history, and so the answers."


def _split_over_workers(sessions: Sequence[SessionRecord]) -> list[str]:
    placed = {(s.task, s.repetition, s.worker): None for s in sessions if s.worker and s.has_result}
    workers = Counter((task, repetition) for task, repetition, _ in placed)
    return list(dict.fromkeys(task for (task, _), count in workers.items() if count > 1))


def unfinished(results: Results) -> int:
    """How many sessions have still to run."""
    return sum(not session.has_result and session.status not in LEFT_OUT for session in results.sessions)


def _tasks(tasks: Sequence[str], most: int | None) -> str:
    return f"{'task' if len(tasks) == 1 else 'tasks'} {some_names(tasks, most)}"


def _grade_labels(sessions: Sequence[SessionRecord]) -> Iterator[str]:
    graded = [session for session in sessions if session.grade]
    ruled = [session for session in graded if not session.failed]
    if len(graded) < len(sessions):
        failed = len(graded) - len(ruled)
        counting = f", counting {plural(failed, 'failed session')} as wrong" if failed else ""
        yield f"Grades are provisional: {len(graded)} of {len(sessions)} graded{counting}."
    if judges := Counter(session.graded_by or "" for session in ruled if session.judged):
        yield (
            f"{judges.total():,} of {plural(len(ruled), 'grade')} came from a judge "
            f"({some_names(list(judges))}): model-labelled."
        )
    if seen := sum(session.blind is False for session in ruled):
        yield f"{seen:,} of {plural(len(ruled), 'grade')} {'was' if seen == 1 else 'were'} not blind."


def alerts(results: Results, *, graded: bool) -> Iterator[str]:
    """What went wrong, for the top of the report."""
    run = results.run
    # With every session in, a run still stops for the rulings that it owes.
    if (unfinished(results) or run.status == "stopped") and not run.live:
        why = f" {one_line(run.reason, 1000)}" if run.reason else ""
        status = "stopped" if run.status in ("stopped", "done") else f"was {run.status}"
        yield f"The run {status}.{why} {how_to_go_on(run, results.manifest, results.notes)}".rstrip()
    if cut_off := [session for session in results.sessions if session.status == "provider_error"]:
        yield (
            f"{plural(len(cut_off), 'session')} lost to provider errors, and left out. "
            f"{one_line(cut_off[-1].reason, 300)}"
        ).strip()
    for arm, sessions in counted_sessions(results).items():
        if failures := Counter(session.status for session in sessions if session.failed):
            ways = ", ".join(f"{count:,} {_FAILURES[status]}" for status, count in failures.most_common())
            counting = " and count as wrong" if failures.total() > 1 else " and counts as wrong"
            share = f"{failures.total():,} of {plural(len(sessions), 'session')}"
            yield f"In {arm}, {share} failed{counting if graded else ''}: {ways}."
    yield from _flags(results.sessions)


def _flags(sessions: Sequence[SessionRecord]) -> Iterator[str]:
    flagged: dict[tuple[str, str], list[SessionRecord]] = {}
    for session in sessions:
        for flag in dict.fromkeys(session.flags):
            flagged.setdefault((session.arm, flag), []).append(session)
    for (arm, flag), group in list(flagged.items())[:_MOST_FLAGS]:
        tasks = _tasks(list(dict.fromkeys(session.task for session in group)), 10)
        yield f"Flagged in {plural(len(group), 'session')} of {arm} ({tasks}): {one_line(flag, 300)}"
    if len(flagged) > _MOST_FLAGS:
        yield f"{plural(len(flagged) - _MOST_FLAGS, 'more flag')}: see `flags` in the JSON or CSV report."
