"""Every look counts: what the store has already seen of a run's tasks and of its comparisons."""

from collections import Counter
from collections.abc import Iterator

from armlab.engine.analysis.figures import GRADE_METRICS
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.sample import Sample
from armlab.engine.core.task import Task
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.reuse import Matching
from armlab.engine.store.store import Store
from armlab.engine.workspace.identity import arm_identity

_RUNS_SEARCHED = 200  # the newest of a kind, since each costs a reading of its manifest


def sample_of(store: Store, manifest: Manifest, set_tasks: int, reuse: Matching | None = None) -> Sample:
    questions = {task.question for task in manifest.tasks}
    asked = {_asked(manifest, task) for task in manifest.tasks}
    identities = _identities(manifest)
    looks = {arm: 1 for _, arm in manifest.pairs}
    fresh_looks: Counter[str] = (
        Counter()
    )  # Runs of an older armlab, or another store, did not count each other.
    seen, earlier_runs, others_ran = set(), [], False
    reused = [reuse.summary.run] if reuse else []
    for run in dict.fromkeys([*store.runs.looked_at(manifest.spec.kind, _RUNS_SEARCHED), *reused]):
        earlier = store.runs.manifest(run)
        if questions.isdisjoint(task.question for task in earlier.tasks):
            others_ran |= earlier.set_name == manifest.set_name
            continue
        finished = [earlier.task_by_id[task] for task in store.sessions.tasks_with_results(run)]
        seen |= {task.question for task in finished}
        if asked.isdisjoint(_asked(earlier, task) for task in finished):
            continue
        if earlier.cost_only and manifest.primary in GRADE_METRICS:  # It showed nothing of grades.
            continue
        if repeated := list(_repeated_pairs(manifest, identities, _identities(earlier))):
            earlier_runs.append(run)
            # Each run carries its count, so the looks of runs that were deleted are not forgotten.
            before = store.runs.sample(run)
            for arm, old_pair in repeated:
                if before.multipliers.keys().isdisjoint(old_pair):
                    fresh_looks[arm] += 1
                counted = max(before.looks.get(name, 1) for name in old_pair)
                looks[arm] = max(looks[arm], 1 + counted, 1 + fresh_looks[arm])
            if questions < {task.question for task in earlier.tasks}:  # The others were deleted since.
                set_tasks = max(set_tasks, len(earlier.tasks))
    multipliers, dropped, late_margin = {}, 0, False
    if reuse:
        before = store.runs.sample(reuse.summary.run)
        for arm, unchanged in _reused_pairs(manifest, reuse):
            # The very same sessions give the very same p, which is no further chance of a false verdict.
            if unchanged:
                looks[arm] = max(before.looks.get(name, 1) for name in unchanged)
                multipliers[arm] = max(before.multipliers.get(name, 1) for name in unchanged)
            else:
                multipliers[arm] = looks[arm]
        if multipliers and kind_named(manifest.spec.kind).compared:
            # Or keeping the best of many arms would turn its luck into a verdict.
            dropped = max(0, len(reuse.earlier.pairs) + before.dropped - len(manifest.pairs))
            late_margin = before.late_margin or manifest.spec.margin != reuse.earlier.spec.margin
    return Sample(
        set_tasks=set_tasks,
        run_before=sum(task.question in seen for task in manifest.tasks),
        only_tasks_run=seen == questions and not others_ran,
        earlier_looks=tuple(reversed(earlier_runs)),
        looks=looks,
        multipliers=multipliers,
        dropped=dropped,
        late_margin=late_margin and manifest.spec.margin is not None,
    )


def _repeated_pairs(
    manifest: Manifest, identities: dict[str, str], earlier: dict[str, str]
) -> Iterator[tuple[str, list[str]]]:
    """Each arm that met its baseline in an earlier run, with the names that the two had there."""
    for baseline, arm in manifest.pairs:
        wanted = Counter((identities[baseline], identities[arm]))
        if wanted <= Counter(earlier.values()):
            yield arm, [name for name, identity in earlier.items() if identity in wanted]


def _reused_pairs(manifest: Manifest, reuse: Matching) -> Iterator[tuple[str, list[str]]]:
    """Each arm that reuses sessions, as does its baseline. With it, their old names if all is as it was."""
    taken = Counter(arm for _, arm, _ in reuse.taken)
    old_names = {arm: old.arm for (_, arm, _), old in reuse.taken.items()}
    planned = len(manifest.tasks) * manifest.spec.repetitions
    same_size = planned == len(reuse.earlier.tasks) * reuse.earlier.spec.repetitions
    same_test = same_size and _test_of(manifest) == _test_of(reuse.earlier)
    old_pairs = {frozenset(pair) for pair in reuse.earlier.pairs}
    for pair in manifest.pairs:
        if all(taken[arm] for arm in pair):
            # Planned looks already allow for the sessions that a stop left out.
            is_open = manifest.looks and not reuse.lost
            whole = [reuse.finished[old_names[arm]] if is_open else planned for arm in pair]
            old_pair = [old_names[arm] for arm in pair]
            was_tested = same_test and frozenset(old_pair) in old_pairs
            yield pair[1], old_pair if was_tested and [taken[arm] for arm in pair] == whole else []


def _test_of(manifest: Manifest) -> object:
    """What a run tests, and if it may stop early, when."""
    if not manifest.looks:
        return manifest.primary
    questions = [manifest.task_by_id[task].question for task in manifest.task_order]
    return manifest.looks, manifest.primary, questions


def _asked(manifest: Manifest, task: Task) -> tuple[object, ...]:
    return *task.question, manifest.snapshots.get(task.corpus_key)


def _identities(manifest: Manifest) -> dict[str, str]:
    return {name: arm_identity(arm).hash for name, arm in manifest.arms.items()}
