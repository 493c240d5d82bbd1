"""`--reuse`: which of an earlier run's sessions a new run takes over, and why the others run."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from msgspec import json
from msgspec.structs import replace

from armlab.engine.analysis.figures import some_names
from armlab.engine.analysis.planned_looks import STOPPED_EARLY
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import FILE_CHANGED, LEFT_OUT
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.core.manifest import Design, Manifest
from armlab.engine.core.reuse import ArmReuse, Reuse
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.amendments import same_expectations
from armlab.engine.planning.fingerprints import Fingerprints
from armlab.engine.planning.plan import plan
from armlab.engine.store.records import last_graded_under
from armlab.engine.store.reusing import Finished, cut_off_sessions, finished_sessions
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural, suggest
from armlab.engine.workspace.identity import has_unseen_code

Slot = tuple[str, str, int]  # a task, an arm and a repetition

_OLDER = "an older armlab stored that run, without all that defines an arm"


@dataclass(frozen=True)
class Matching:
    earlier: Manifest
    taken: dict[Slot, Finished]
    summary: Reuse
    finished: Counter[str]  # the earlier run's sessions, by arm
    lost: frozenset[str]  # its tasks that a provider error, a skip or a cancellation left incomplete
    retried: dict[Slot, Finished]  # the sessions that run because it was cut off in them

    def whole_tasks(self, design: Design) -> tuple[str, ...]:
        """Those of which nothing is left to run."""
        counts = Counter(task for task, _, _ in self.taken)
        return tuple(
            task for task, count in counts.items() if count == len(design.arms) * design.spec.repetitions
        )


def check_reuse_options(design: Design, options: RunOptions) -> None:
    if options.rerun and not options.reuse:
        raise InputError("--rerun goes with --reuse.", "Without --reuse, every arm runs anyway.")
    if options.reuse and not design.tasks:
        raise InputError("This set's tasks are drawn anew for each run, so --reuse does not apply.")
    for name in options.rerun:
        if not design.arms_called(name):
            raise InputError(
                f"--rerun names '{name}', which is no arm of this run.", suggest(name, design.arms)
            )


def run_to_reuse(store: Store, reference: str, design: Design) -> str:
    run = store.runs.get(store.runs.find(reference, trials=False))
    if run.trial or run.recording:
        what = "a trial" if run.trial else "a recording"
        raise InputError(
            f"Run {run.id} is {what}, which is never reused.", "Name a run made by `armlab run`."
        )
    if run.kind != design.spec.kind:
        cause = f"Run {run.id} is of kind {run.kind}, and this set of kind {design.spec.kind}."
        raise InputError(cause, "List the runs with: armlab runs")
    return run.id


def same_settings(earlier: Manifest, manifest: Manifest) -> bool:
    """As JSON, since a stored tuple is read as a list."""
    before, after = (json.encode(each.spec.settings, order="sorted") for each in (earlier, manifest))
    return before == after


def _as_last_graded(store: Store, run: str) -> Manifest:
    manifest = store.runs.manifest(run)
    settings = last_graded_under(manifest, store.runs.notes(run))
    return replace(manifest, spec=replace(manifest.spec, settings=settings))


def keeps_grades(earlier: Manifest, old_task: str, manifest: Manifest, task: str) -> bool:
    """A grade holds only under the expectations that it was given by."""
    if earlier.cost_only or manifest.cost_only:
        return False
    now = manifest.task_by_id[task]
    by_code = kind_named(manifest.spec.kind).grades_by_code(now)
    if by_code and not same_settings(earlier, manifest):
        return False
    return same_expectations(earlier.task_by_id[old_task], now)


def _pair_up(
    prints: Fingerprints, wanted: Iterable[Slot], finished: Collection[Finished]
) -> dict[Slot, Finished]:
    """Each old session serves once, or twin arms and copied tasks would agree by construction."""
    slots = [(slot, (prints.of(*slot[:2]), slot[2])) for slot in wanted]
    places = {arm: place for place, arm in enumerate(prints.arms)}
    slots.sort(key=lambda each: places[each[0][1]])  # so that one twin gets them all
    free: dict[tuple[str | None, int], list[Finished]] = {}
    for old in finished:
        free.setdefault((old.fingerprint, old.repetition), []).append(old)
    taken: dict[Slot, Finished] = {}
    for names_alike in (2, 1, 0):  # What kept its name comes before what was renamed.
        for slot, key in slots:
            for old in () if slot in taken else free.get(key, ()):
                if (old.task == slot[0]) + (old.arm == slot[1]) >= names_alike:
                    free[key].remove(old)
                    taken[slot] = old
                    break
    return taken


def match_sessions(store: Store, run: str, manifest: Manifest, rerun: Collection[str]) -> Matching:
    earlier, kind = _as_last_graded(store, run), kind_named(manifest.spec.kind)
    prints, old_prints = Fingerprints(manifest), Fingerprints(earlier)
    finished = finished_sessions(store.connection, run)
    is_older = any(old.fingerprint is None for old in finished)
    served = {(old.fingerprint, old.repetition) for old in finished}
    forced = {arm for name in rerun for arm in manifest.arms_called(name)}
    found = _pair_up(prints, plan(manifest), finished)
    sessions = store.sessions.without_answers(run)
    of_other_code = {old.id for old in sessions if any(flag.endswith(FILE_CHANGED) for flag in old.flags)}
    change = functools.cache(lambda task, arm: prints.change(task, arm, old_prints))

    def why_it_runs(slot: Slot) -> str:
        task, arm, repetition = slot
        if arm in forced:
            return "--rerun names the arm"
        if slot in found and found[slot].id in of_other_code:
            return "the arm's code was edited while that run went on"
        if slot in found:
            by_code = kind.grades_by_code(manifest.task_by_id[task]) and not manifest.cost_only
            # A patch is kept, and tested again.
            if by_code and not kind.edits and not keeps_grades(earlier, found[slot].task, manifest, task):
                return "code grades a session as it ends, and its expectations changed"
            return ""
        if is_older:
            return _OLDER
        if reason := change(task, arm):
            return reason
        if (prints.of(task, arm), repetition) in served:
            return "it is a copy of another arm or task"
        return (
            "the repetition is new" if repetition > earlier.spec.repetitions else "that run did not finish it"
        )

    reasons = {arm: Counter[str]() for arm in manifest.arms}
    taken = {}
    for slot in plan(manifest):
        if reason := why_it_runs(slot):
            reasons[slot[1]][reason] += 1
        else:
            taken[slot] = found[slot]
    reused = Counter(arm for _, arm, _ in taken)
    summary = Reuse(
        run=run,
        reused=len(taken),
        to_run=sum(counts.total() for counts in reasons.values()),
        arms=tuple(ArmReuse(arm, reused[arm], dict(counts)) for arm, counts in reasons.items()),
        notes=tuple(_notes(earlier, manifest, taken)),
    )
    incomplete = (old for old in sessions if old.status in ("provider_error", *LEFT_OUT))
    lost = frozenset(session.task for session in incomplete if session.reason != STOPPED_EARLY)
    unfinished = (slot for slot in plan(manifest) if slot not in found and slot[1] not in forced)
    retried = _pair_up(prints, unfinished, cut_off_sessions(store.connection, run))
    return Matching(earlier, taken, summary, Counter(old.arm for old in finished), lost, retried)


def _notes(earlier: Manifest, manifest: Manifest, taken: dict[Slot, Finished]) -> Iterator[str]:
    arms = {arm for _, arm, _ in taken}
    if unseen := [name for name, arm in manifest.arms.items() if name in arms and has_unseen_code(arm)]:
        yield (
            f"armlab cannot see inside all the code of {some_names(unseen)}, such as a package or a "
            f"remote server. If that changed, pass --rerun {','.join(unseen)}, or list it under `sources`."
        )
    if taken and earlier.armlab_hash != manifest.armlab_hash:
        yield "The reused sessions ran on another build of this version of armlab."
    if kind_named(manifest.spec.kind).graded and not (earlier.cost_only or manifest.cost_only):
        tasks = dict.fromkeys((old.task, task) for (task, _, _), old in taken.items())
        if amended := [task for old, task in tasks if not keeps_grades(earlier, old, manifest, task)]:
            yield (
                f"The expectations of {plural(len(amended), 'task')} changed, so their sessions are reused "
                f"without their old grades: {some_names(amended)}."
            )
