"""Every look counts: what the store has already seen of a run's tasks and of its comparison."""

from armlab.engine.core.manifest import Manifest
from armlab.engine.core.sample import Sample
from armlab.engine.core.task import Task
from armlab.engine.store.store import Store
from armlab.engine.workspace.identity import arm_identity

_RUNS_SEARCHED = 200  # the newest of a kind, since each costs a reading of its manifest


def sample_of(store: Store, manifest: Manifest, set_tasks: int) -> Sample:
    questions = {task.question for task in manifest.tasks}
    asked = {_asked(manifest, task) for task in manifest.tasks}
    baseline, *others = _identities(manifest)
    seen, looks = set(), []
    for run in store.runs.looked_at(manifest.spec.kind, _RUNS_SEARCHED):
        earlier = store.runs.manifest(run)
        if questions.isdisjoint(task.question for task in earlier.tasks):
            continue
        finished = [earlier.task_by_id[task] for task in store.sessions.tasks_with_results(run)]
        seen |= {task.question for task in finished}
        if asked.isdisjoint(_asked(earlier, task) for task in finished):
            continue
        arms = _identities(earlier)
        # A run that measured only cost showed nothing of grades.
        if baseline in arms and (manifest.cost_only or not earlier.cost_only):
            arms.remove(baseline)
            if any(arm in arms for arm in others):
                looks.append(run)
                if questions < {task.question for task in earlier.tasks}:  # The others were deleted since.
                    set_tasks = max(set_tasks, len(earlier.tasks))
    return Sample(
        set_tasks=set_tasks,
        run_before=sum(task.question in seen for task in manifest.tasks),
        earlier_looks=tuple(reversed(looks)),
    )


def _asked(manifest: Manifest, task: Task) -> tuple[object, ...]:
    return *task.question, manifest.snapshots.get(task.corpus_key)


def _identities(manifest: Manifest) -> list[str]:
    return [arm_identity(arm).hash for arm in manifest.arms.values()]
