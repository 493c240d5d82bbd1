"""Mining edit tasks: each change that the rules let through is proved, and written at once."""

import asyncio
import contextlib
import dataclasses
import json
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.core.snapshot import EMPTY
from armlab.engine.core.task import Task
from armlab.engine.corpus.git import GitError
from armlab.engine.hidden_tests.environment import Environment, open_environment
from armlab.engine.hidden_tests.proof import Cause, proof_by_round
from armlab.engine.mining.candidates import Mined, MiningOptions
from armlab.engine.mining.edits import changes, fairness
from armlab.engine.mining.edits.changes import FAMILY, ChangeReader, LeftOut, Unproved
from armlab.engine.mining.edits.row_file import RowFile
from armlab.engine.mining.edits.settings import sandbox_for, settings_for
from armlab.engine.mining.history import BATCH, History
from armlab.engine.mining.repository import Repository
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.copies import scratch_folder

_REPEATED = "that repeat a task"
_UNFINISHED = "with tests that hang or crash"
_FAILS_AFTER = "with tests that do not pass with the real fix"
_ELSEWHERE = "with tests that do not load the copy's code"
_REASONS: dict[Cause, str] = {
    "patch": "with a fix that grading would undo",
    "fails after": _FAILS_AFTER,
    "passes before": "with tests that pass before the real fix",
    "elsewhere": _ELSEWHERE,
    "flaky": "with flaky tests",
}
_OF_THE_ENVIRONMENT = (_UNFINISHED, _FAILS_AFTER, _ELSEWHERE)
# Failures in a row, after which the environment is taken not to suit the code: at all, or from so long ago.
_PATIENCE = 15


class EditMiner:
    def __init__(self, repository: Repository, file: Path, options: MiningOptions, mined: Mined) -> None:
        self._repository, self._file, self._options, self._mined = repository, file, options, mined
        self._settings = settings_for(options, repository)
        self._sandbox = sandbox_for(options, repository, mined.path)
        self._history = History(repository)
        self._rows = RowFile(file)
        self._left_out: Counter[str] = Counter()
        self._failures: list[str] = []  # of the environment, since the last proof
        self._added = 0
        self.set_values = {
            "test_command": json.dumps(self._settings.test_command, ensure_ascii=False),
            "deadline": f"{self._settings.deadline:g}",
        }

    def _places(self) -> Iterator[int]:
        """Recent ones first, since they suit today's environment best."""
        chance, count = random.Random(f"{self._options.seed} {FAMILY}"), len(self._history.changes)
        for first in range(0, count, BATCH):
            places = list(range(first, min(first + BATCH, count)))
            chance.shuffle(places)
            yield from places

    async def _proved(self, unproved: Unproved, environment: Environment) -> Task:
        """Raises LeftOut, at the first round that shows why."""
        task = unproved.task
        assert task.tests
        count = f"{self._added:,} of {self._options.tasks:,} proved"
        self._repository.progress(f"{count}. Testing {task.id}: {task.title}")
        async with contextlib.aclosing(
            proof_by_round(unproved.base, task.tests, task.fix, environment)
        ) as rounds:
            async for proof, before in rounds:
                # Every test would count as mended by the fix, and each grading would wait for the deadline.
                if before and before.fault:
                    raise LeftOut(_UNFINISHED, proof.fault or f"Before the real fix, {before.trouble()}.")
                if proof.cause:
                    raise LeftOut(_REASONS[proof.cause], proof.fault)
                assert before
                errors = "\n".join(outcome.output for outcome in before.outcomes)
                if name := fairness.missing_name(errors, unproved.in_fix, unproved.in_tests, task.prompt):
                    raise LeftOut(changes.UNGUESSABLE, name)
        return replace(task, tests=proof.tests)

    async def _take(self, reader: ChangeReader, place: int, environment: Environment) -> None:
        unproved = reader.read(place)
        if any(task.prompt == unproved.task.prompt for task in self._rows.tasks):  # as a cherry-pick's does
            raise LeftOut(_REPEATED)
        run = RunContext(sandbox=self._sandbox)  # Its own, so that the copies of its commit go with it.
        async with run.stack:
            task = await self._proved(unproved, dataclasses.replace(environment, run=run))
        self._rows = RowFile(self._file)  # The user may have edited it meanwhile.
        if not self._rows.has_mined(task.mined_from):
            self._rows.add(task)
            self._added += 1
        self._failures.clear()

    async def _walk(self, reader: ChangeReader) -> str:
        """Gives why it found too few."""
        # A task that takes half of the deadline here would time out on a busier machine.
        hurried = replace(self._settings, deadline=self._settings.deadline / 2)
        corpus = self._repository.snapshot if hurried.prepare else EMPTY
        run = RunContext(progress=self._repository.progress, sandbox=self._sandbox)
        environment = await open_environment(hurried, self._mined.path, corpus, run)
        for done, place in enumerate(self._places(), 1):
            self._repository.progress(f"Reading change {done:,} of {len(self._history.changes):,}")
            await asyncio.sleep(0)  # lets an interrupt in
            is_known = self._rows.has_mined(changes.mined_from(self._history.changes[place].commit))
            if is_known or not reader.touches_source_and_tests(place):
                continue
            try:
                await self._take(reader, place, environment)
            except LeftOut as left_out:
                self._left_out[left_out.reason] += 1
                if left_out.reason in _OF_THE_ENVIRONMENT:
                    self._failures.append(left_out.detail)
            if self._added == self._options.tasks:
                return ""
            if len(self._failures) == _PATIENCE:
                return (
                    f"Stopped, since the tests of {len(self._failures)} changes in a row do not work in this "
                    f"environment. The last: {self._failures[-1]}"
                )
        if self._failures and not self._rows.tasks:
            return f"No change could be proved. The last: {self._failures[-1]}"
        return "The history has no further change to source and tests that makes a task."

    async def mine(self) -> None:
        shortfall = ""
        try:
            if not self._repository.head:
                shortfall = f"{self._repository.no_history}."
                return
            with scratch_folder() as scratch:
                shortfall = await self._walk(
                    ChangeReader(self._repository, self._history, self._settings, scratch)
                )
        except GitError as error:
            shortfall = (
                f"git cannot read all of the history, as in a partial clone: {one_line(str(error), 160)}"
            )
        finally:
            self._mined.total = len(self._rows.tasks)
            self._mined.left_out = dict(self._left_out.most_common())
            if shortfall and not self._added:
                self._mined.skipped[FAMILY] = shortfall
            else:
                self._mined.added[FAMILY] = self._added
                self._mined.notes += [shortfall] if shortfall else []
