"""Proving a set's tasks for `armlab check`, and settling their required tests before a run."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.hidden_tests.environment import Environment, open_environment
from armlab.engine.hidden_tests.grading import grade_patch
from armlab.engine.hidden_tests.proof import prove
from armlab.engine.hidden_tests.settings import EditSettings
from armlab.engine.hidden_tests.trees import tree_for
from armlab.engine.kinds.base import Inspection, Preparation, Prepared
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.patches import PatchError


@asynccontextmanager
async def tests_context(stage: Inspection | Preparation) -> AsyncIterator[RunContext]:
    run = RunContext(progress=stage.progress, sandbox=stage.sandbox)
    async with run.stack:
        yield run


async def _environment(
    task: Task, settings: EditSettings, folder: Path, snapshots: Mapping[str, Snapshot], run: RunContext
) -> Environment:
    corpus = snapshots[task.corpus if settings.prepare else task.corpus_key]
    return await open_environment(settings, folder, corpus, run)


def _patch_fault(task: Task, base: Snapshot, settings: EditSettings) -> str:
    """What can be known without running any of the set's commands."""
    assert task.tests
    for owner, patch in (("The patch of its hidden tests", ""), ("Its real fix", task.fix)):
        try:
            tree = tree_for(base, task.tests, patch, settings)
        except PatchError as error:
            return f"{owner} does not apply: {error}."
    if not tree.test_files and any("{tests}" in word for word in settings.test_command):
        return "None of its hidden files is a test to give as {tests}."
    return ""


async def _fault(task: Task, inspection: Inspection, settings: EditSettings, run: RunContext) -> str:
    assert task.tests
    base = inspection.snapshots[task.corpus_key]
    fault = await asyncio.to_thread(_patch_fault, task, base, settings)
    if fault or not inspection.trusted:
        return fault
    folder, progress = inspection.loaded.folder, inspection.progress
    environment = await _environment(task, settings, folder, inspection.snapshots, run)
    progress(f"Proving task {task.id}")
    if not task.fix:
        unchanged = await grade_patch(base, task.tests, "", "", environment)
        return "" if unchanged.ruling else unchanged.summary
    proof = await prove(base, task.tests, task.fix, environment)
    if not proof.fault:
        inspection.proved.append(task.id)
    return proof.fault


async def check_tasks(
    inspection: Inspection, settings: EditSettings, powers: list[str], run: RunContext
) -> None:
    loaded, notes = inspection.loaded, inspection.notes
    if not inspection.trusted:
        notes.warn(None, 0, f"No task was proved, since that would {' and '.join(powers)}. Pass --trust.")
    for task in loaded.tasks:
        place = loaded.task_file, task.line
        if task.tests and task.corpus_key in inspection.snapshots:
            try:
                fault = await _fault(task, inspection, settings, run)
            except InputError as error:  # The environment cannot be built, for this task or any other.
                notes.error(None, 0, str(error))
                return
            if fault:
                notes.error(*place, f"Task {task.id}: {fault}")
            elif not task.fix:
                notes.warn(
                    *place, f"Task {task.id} has no real fix, so nothing shows that its tests can pass."
                )


async def settle_tests(preparation: Preparation, settings: EditSettings, run: RunContext) -> Prepared:
    """Build the environment, and measure the lists that tasks lack, before any session is paid for."""
    tasks, warnings = [], []
    snapshots, progress = preparation.snapshots, preparation.progress
    for task in preparation.design.tasks:
        assert task.tests
        environment = await _environment(task, settings, preparation.loaded.folder, snapshots, run)
        if task.fix and not task.tests.fail_to_pass:
            progress(f"Finding the tests that the real fix of task {task.id} passes")
            proof = await prove(snapshots[task.corpus_key], task.tests, task.fix, environment, rounds=1)
            warnings += (
                [f"Task {task.id} was not proved before the run. {proof.fault}"] if proof.fault else []
            )
            task = replace(task, tests=proof.tests)
        tasks.append(task)
    return Prepared(tasks=tuple(tasks), warnings=tuple(warnings))
