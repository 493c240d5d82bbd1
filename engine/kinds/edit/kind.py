"""The `edit` kind."""

import asyncio
import dataclasses
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from armlab.engine.analysis.session_metrics import COST_METRICS
from armlab.engine.core.checks import Check
from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.core.events import Changed, Evaluated, Event
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metric, Metrics
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.core.spec import SetSpec
from armlab.engine.core.task import Task
from armlab.engine.hidden_tests.settings import EditSettings
from armlab.engine.kinds.base import Evaluation, Inspection, Kind, Preparation, Prepared, Section
from armlab.engine.kinds.set_files import SetFiles
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.text.diffs import diff_lines
from armlab.engine.userfiles.notes import at

if TYPE_CHECKING:
    from armlab.engine.analysis.checks.evidence import Evidence

# A bug report alone reads as a question, which an agent may answer in words.
INSTRUCTION = "Make this change in the project's files. It will be checked by tests that you cannot see."
_TRIES = 3
_PYTEST = 'test_command = ["python", "-m", "pytest", "--junitxml={junit}", "{tests}"]'


class Edit(Kind):
    name = "edit"
    table = EditSettings
    graded = True
    edits = True
    sandbox = "auto"
    metrics = (Metric("grade", "grade", "score", "higher"), *COST_METRICS)

    def settings(self, spec: SetSpec) -> EditSettings:
        return msgspec.convert(spec.settings, EditSettings)

    def prompt(self, task: Task) -> str:
        return f"{task.prompt.rstrip()}\n\n{INSTRUCTION}"

    def grades_by_code(self, task: Task) -> bool:
        return True

    def read_tasks(self, files: SetFiles) -> tuple[Task, ...]:
        from armlab.engine.corpus.patterns import Patterns
        from armlab.engine.kinds.edit.task_rows import read_edit_tasks

        settings, keys = self.settings(files.spec), ("edit", "test_command")
        if not settings.test_command:
            raise files.source.error(keys, "The set has no test command.", f"Under [edit], add {_PYTEST}")
        if not any("{junit}" in word for word in (*settings.test_command[1:], *settings.env)):
            cause = "The test command is not told where to write its JUnit XML."
            raise files.source.error(keys, cause, f"Put {{junit}} in it, as in {_PYTEST}")
        if not settings.prepare and any("{env}" in word for word in settings.test_command):
            raise files.source.error(keys, "Nothing builds {env}.", "Add a `prepare` command under [edit].")
        Patterns(settings.protect, "protect")
        return read_edit_tasks(files)

    def example(self, corpus: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
        from armlab.engine.kinds.edit.example import example_files

        return {}, example_files(corpus)

    async def check_tasks(self, inspection: Inspection) -> None:
        from armlab.engine.kinds.edit.proving import check_tasks, tests_context

        spec = inspection.loaded.spec
        async with tests_context(inspection) as run:
            await check_tasks(inspection, self.settings(spec), self.powers(spec), run)

    def adjust(self, loaded: LoadedSet, options: RunOptions) -> LoadedSet:
        chosen = (task for task in loaded.tasks if not options.tasks or task.id in options.tasks)
        bare = next((task for task in chosen if not task.tests), None)
        if bare and not options.cost_only:
            raise InputError(
                at(loaded.task_file, bare.line, f"Task {bare.id} has no hidden tests."),
                "Give it `test_patch` or `hidden`, or pass --cost-only to measure cost alone.",
            )
        arms = {name: replace(arm, write=arm.write is not False) for name, arm in loaded.spec.arms.items()}
        return dataclasses.replace(loaded, spec=replace(loaded.spec, arms=arms))

    def needs_whole_corpora(self, spec: SetSpec) -> bool:
        return bool(self.settings(spec).prepare)

    def powers(self, spec: SetSpec) -> list[str]:
        settings = self.settings(spec)
        given = f", given {' '.join(settings.env)}" if settings.env else ""
        powers = [f"run {shlex.join(settings.prepare)}{given}"] if settings.prepare else []
        return [*powers, f"run {shlex.join(settings.test_command)} on changed code{given}"]

    async def prepare(self, preparation: Preparation) -> Prepared:
        from armlab.engine.kinds.edit.proving import settle_tests, tests_context

        if preparation.design.cost_only:
            return Prepared()
        async with tests_context(preparation) as run:
            return await settle_tests(preparation, self.settings(preparation.design.spec), run)

    async def evaluate(self, evaluation: Evaluation) -> None:
        from armlab.engine.hidden_tests.environment import open_environment
        from armlab.engine.hidden_tests.grading import grade_patch

        manifest, task = evaluation.manifest, evaluation.task
        assert task.tests
        settings = self.settings(manifest.spec)
        base = await asyncio.to_thread(evaluation.load, manifest.snapshots[task.corpus_key])
        corpus = EMPTY
        if settings.prepare:  # A run that is graded under a mended set may not have frozen the whole corpus.
            whole = manifest.snapshots.get(task.corpus)
            corpus = await asyncio.to_thread(evaluation.load, whole) if whole else base
        # A control shows nothing unless it ran in the same build as the patch.
        for _ in range(_TRIES):
            environment = await open_environment(settings, Path(manifest.folder), corpus, evaluation.run)
            stamp = environment.build_stamp()
            try:
                evaluated = await grade_patch(base, task.tests, task.fix, evaluation.patch, environment)
            except (OSError, ArmlabError):
                if stamp and environment.build_stamp() != stamp:
                    continue
                raise
            if environment.build_stamp() == stamp:
                evaluation.emit(evaluated)
                return
        evaluation.emit(Evaluated(None, "What `prepare` built was removed each time that the tests ran."))

    def measure(self, manifest: Manifest, task: Task, arm: str, events: Sequence[Event]) -> Metrics:
        from armlab.engine.kinds.edit.section import LINES_CHANGED

        patch = next((event.patch for event in events if isinstance(event, Changed)), "")
        return {LINES_CHANGED: sum(role in ("added", "removed") for role, _ in diff_lines(patch))}

    def checks(self, evidence: "Evidence") -> Iterable[Check]:
        from armlab.engine.kinds.edit.section import broken_environment

        return broken_environment(evidence)

    def section(self, store: Store, results: Results) -> Section:
        from armlab.engine.kinds.edit.section import edit_section

        return edit_section(results)
