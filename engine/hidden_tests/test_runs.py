"""One run of the tests on a tree. Every test process starts here."""

import asyncio
import dataclasses
import os
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.hidden_tests.environment import Environment
from armlab.engine.hidden_tests.junit import Outcome, Outcomes, read_junit
from armlab.engine.hidden_tests.trees import Tree
from armlab.engine.system.processes import Finished
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.copies import disk_errors, to_the_end
from armlab.engine.workspace.overlaid_copies import copy_of
from armlab.engine.workspace.place import Place

_OUTPUT = 4000  # characters kept from the end of the runner's output, and of each test's


@dataclass(frozen=True)
class TestRun:
    __test__ = False  # to pytest

    outcomes: tuple[Outcome, ...] = ()
    fault: str = ""  # why there are none, as in "the tests did not end within 60 s"
    output: str = ""
    code: int | None = None

    @cached_property
    def _by_name(self) -> Outcomes:
        return Outcomes(self.outcomes)

    def of(self, name: str) -> Outcome:
        return self._by_name.of(name)

    @property
    def tests(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.whole_file]

    @property
    def passed(self) -> list[str]:
        return [outcome.name for outcome in self.tests if outcome.status == "passed"]

    def trouble(self, outcome: Outcome | None = None) -> str:
        """Why a test did not pass, or why none ran, for the end of a sentence."""
        unloaded = next((each for each in self.outcomes if each.whole_file and each.status != "passed"), None)
        if self.fault or outcome is None:
            what, said = self.fault or "no test ran", unloaded.output if unloaded else self.output
        elif outcome.status == "missing":
            what, said = f"{outcome.name} is not in the report", unloaded.output if unloaded else self.output
        else:
            what = f"{outcome.name} {'failed' if outcome.status == 'failed' else 'was skipped'}"
            said = outcome.output
        return f"{what} ({one_line(said.strip()[-240:], 240)})" if said.strip() else what


def _variables(place: Place, tree: Tree, environment: Environment) -> dict[str, str]:
    env = {"PYTHONHASHSEED": "0", "NO_COLOR": "1"} | place.env
    # Ahead of an editable install, which would import another checkout's files.
    roots = [os.path.normpath(place.corpus / root) for root in tree.python_roots]
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, env.get("PYTHONPATH")]))
    return env | {"PATH": environment.search_path(env["PATH"])}


async def _start(place: Place, tree: Tree, environment: Environment, report: Path) -> Finished:
    env, written = _variables(place, tree, environment), environment.settings.test_command
    values = {"junit": str(report), "tests": shlex.join(tree.test_files)}  # as inside `sh -c "..."`
    env = {name: value.replace("{junit}", str(report)) for name, value in env.items()}
    command: list[str] = []
    words = environment.command(written, place, env["PATH"], **values)
    for word, filled in zip(written, words, strict=True):
        command += tree.test_files if word == "{tests}" else [filled]
    confined = dataclasses.replace(
        place, sandbox=await asyncio.to_thread(environment.sandbox_for, words, place)
    )
    return await confined.run(command, env, timeout=environment.settings.deadline)


def _ending(text: str, place: Place) -> str:
    text = place.relative(text).strip()
    return text if len(text) <= _OUTPUT else f"…{text[-_OUTPUT:]}"


def _read(done: Finished, place: Place, tree: Tree, report: Path, seconds: float) -> TestRun:
    output = _ending(f"{done.stdout[-4 * _OUTPUT :].decode(errors='replace')}\n{done.stderr}", place)
    if done.code is None:
        fault = "printed too much" if done.cut else f"did not end within {seconds:g} s"
        return TestRun((), f"the tests {fault}", output)
    # Some runners write a folder of reports.
    files = [file for file in (report, *sorted(report.glob("**/*.xml"))) if file.is_file()]
    if not files:
        return TestRun((), f"the tests ended with code {done.code} and wrote no report", output, done.code)
    if sum(file.stat().st_size for file in files) > limits.STREAM_BYTES:
        return TestRun((), f"the report is over {limits.STREAM_BYTES // limits.MIB} MiB", output, done.code)
    try:
        outcomes = [each for file in files for each in read_junit(file.read_bytes(), tree.test_files)]
    except ValueError as error:
        return TestRun((), f"the report is not JUnit XML: {error}", output, done.code)
    kept = tuple(replace(each, output=_ending(each.output, place)) for each in outcomes)
    return TestRun(kept, "", output, done.code)


async def run_tests(tree: Tree, environment: Environment) -> TestRun:
    """In a fresh copy, with a clean home. Whatever goes wrong with the tests is in the result."""
    async with copy_of(environment.run, tree.snapshot) as (root, overlay):
        place = Place(root, environment.folder, environment.settings.env, overlay=overlay)
        report = root / "tmp" / "junit.xml"
        with disk_errors():
            await to_the_end(lambda: environment.lend_to(place.files))
        try:
            done = await _start(place, tree, environment, report)
        except InputError as error:
            return TestRun((), "the tests could not start", error.cause)
        return await asyncio.to_thread(_read, done, place, tree, report, environment.settings.deadline)
