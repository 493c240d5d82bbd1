"""Running the target's own tests on each plant alone."""

import shlex
import time
from collections.abc import Sequence
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.finder.key import Change, applied
from armlab.engine.system.processes import Finished, find_program, run_command
from armlab.engine.text.strings import printable
from armlab.engine.workspace.copies import working_copy

_LONGEST = 1800  # seconds, for the tests without a plant


class Tests:
    def __init__(self, command: Sequence[str], folder: Path, target: Snapshot, progress: Progress) -> None:
        # A script of the target's own must run from the copy. Any other path is the set's, as a venv is.
        own = command[0].removeprefix("./") in target.files
        self._command = [command[0] if own else find_program(command[0], folder) or command[0], *command[1:]]
        self._target = target
        self._progress = progress
        self._seconds: float = _LONGEST

    async def _run(self, snapshot: Snapshot) -> Finished:
        async with working_copy(snapshot) as folder:  # A fresh copy, so that no cache hides a change.
            return await run_command(self._command, cwd=folder, timeout=self._seconds)

    async def check_they_pass(self) -> None:
        self._progress("Running the tests without a plant")
        started = time.monotonic()
        finished = await self._run(self._target)
        if finished.code != 0:
            output = f"{finished.stdout[-600:].decode(errors='replace')}\n{finished.stderr[-600:]}".strip()
            how = "does not end" if finished.code is None else f"fails with exit code {finished.code}"
            raise InputError(
                f"`{shlex.join(self._command)}` {how} before anything is planted.\n{printable(output)}\n",
                "Its copy lacks likely secrets, and ignored files that a set's `include` does not list.",
            )
        self._seconds = 10 + 5 * (time.monotonic() - started)

    async def confirmed(self, changes: Sequence[Change]) -> list[bool]:
        """Whether they fail, or hang, on each."""
        failed = []
        for number, change in enumerate(changes, 1):
            self._progress(f"Running the tests on plant {number} of {len(changes)}")
            finished = await self._run(self._target.changed(Snapshot.of(applied([change]))))
            failed.append(finished.code != 0)
        return failed
