"""From a planned session to its job. This is where a task's expectations are left behind."""

import hashlib

from armlab.engine.core.job import Job
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.task import Task
from armlab.engine.kinds.registry import kind_named


def session_seed(seed: int, task: str, repetition: int) -> int:
    """The same for every arm, and different for each task and repetition."""
    return int.from_bytes(hashlib.sha256(f"{seed}\0{task}\0{repetition}".encode()).digest()[:4]) >> 1


def job_for(manifest: Manifest, task: Task, arm: str, repetition: int = 1) -> Job:
    prefix = manifest.arms[arm].prompt_prefix
    kind = kind_named(manifest.spec.kind)
    prompt = kind.prompt(task)
    if unnamed := [each.path for each in task.inputs if each.path not in task.prompt]:
        prompt += f"\n\nInput files: {', '.join(unnamed)}"
    return Job(
        arm=manifest.arms[arm],
        prompt=f"{prefix.strip()}\n\n{prompt}" if prefix else prompt,
        terms=task.terms,
        scope=task.scope,
        corpus=task.corpus_key,
        snapshot=manifest.snapshot_id(task, arm),
        home=manifest.snapshots.get(f"~@{arm}"),
        base=manifest.snapshots[task.corpus_key] if kind.edits else None,
        seed=session_seed(manifest.seed, task.id, repetition),
        deadline=manifest.spec.deadline,
    )
