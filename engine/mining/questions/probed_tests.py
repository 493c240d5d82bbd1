"""A project's pytest suite, run in a copy whose functions tell when they are called and can be made to raise.

Only the copy holds the probes, so a hit proves that the tests ran its code and not an installed one.
"""

import os
import shlex
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tree_sitter import Node

from armlab.engine.corpus.python_layout import import_roots
from armlab.engine.mining.candidates import Skipped
from armlab.engine.mining.functions import Function, is_docstring
from armlab.engine.mining.questions.checkers.base import Insertion, edit_functions
from armlab.engine.mining.repository import Repository
from armlab.engine.mining.test_command import add_built_files, command_in_copy
from armlab.engine.system.processes import Finished, run_command
from armlab.engine.text.strings import one_line

_LONGEST = 1800  # seconds, for the suite with nothing broken


@dataclass
class SuiteRun:
    reached: dict[Function, set[str]] = field(default_factory=lambda: defaultdict(set))  # "" is no one test
    events: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # tests, by outcome

    @property
    def failed(self) -> set[str]:
        return self.events["failed"]

    @property
    def passed(self) -> set[str]:
        return self.events["passed"] - self.failed

    @property
    def finished(self) -> bool:
        return bool(self.events["finished"])


def _probe(number: int, definition: Node) -> Insertion | None:
    body = definition.child_by_field_name("body")
    assert body
    statements = [each for each in body.named_children if each.type != "comment"]
    if not statements:
        return None
    first, call = statements[0], b"__import__('armlab_probe').hit(%d)" % number
    if is_docstring(first):
        return first.end_byte, b"; " + call
    line_start = first.start_byte - first.start_point[1] - definition.start_byte
    indent = (definition.text or b"")[max(0, line_start) : first.start_byte - definition.start_byte]
    return first.start_byte, call + (b"\n" + indent if indent.isspace() else b"; ")


class ProbedTests:
    def __init__(self, repository: Repository, copy: Path, command: Sequence[str]) -> None:
        self.shown = shlex.join(command)
        self._copy = copy
        self._command = command_in_copy(command, repository, copy)
        self._log = copy.parent / "probe.log"
        self._seconds: float = _LONGEST
        paths = repository.sources(["python"])
        self._functions = [function for path in paths for function in repository.functions(path)]
        self._numbers = {function: number for number, function in enumerate(self._functions)}
        edit_functions(
            repository, copy, self._functions, lambda each, node: _probe(self._numbers[each], node)
        )
        add_built_files(repository, copy)
        probes = copy.parent / "probes"
        probes.mkdir()
        for file in Path(__file__).with_name("probe").glob("*.in"):
            shutil.copyfile(file, probes / file.stem)
        # Ahead of an editable install, which would import the repository's own files.
        roots = [probes, *(copy / root for root in import_roots(paths, repository.snapshot.files))]
        self._env = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, [*map(str, roots), os.environ.get("PYTHONPATH")])),
            "PYTEST_PLUGINS": ",".join(filter(None, ["armlab_plugin", os.environ.get("PYTEST_PLUGINS")])),
            "PYTHONPYCACHEPREFIX": str(copy.parent / "bytecode"),  # not into the project's environment
            "PYTHONHASHSEED": "0",
            "PWD": str(copy),
            "ARMLAB_PROBE_ROOT": str(copy),
            "ARMLAB_PROBE_LOG": str(self._log),
        }

    async def _run(self, broken: Iterable[Function]) -> tuple[SuiteRun, Finished]:
        self._log.write_bytes(b"")
        env = self._env | {"ARMLAB_PROBE_BREAK": " ".join(str(self._numbers[each]) for each in broken)}
        finished = await run_command(self._command, cwd=self._copy, env=env, timeout=self._seconds)
        run = SuiteRun()
        for line in self._log.read_text("utf-8", "replace").split("\n")[:-1]:
            event, _, rest = line.partition("\t")
            test, _, number = rest.rpartition("\t")
            if event == "hit":
                run.reached[self._functions[int(number)]].add(test)
            else:
                run.events[event].add(test)
        if finished.code is None:
            run.events["finished"].clear()
        return run, finished

    async def with_broken(self, broken: Iterable[Function]) -> SuiteRun:
        return (await self._run(broken))[0]

    async def as_they_are(self) -> SuiteRun:
        """Raises Skipped if nothing can be learnt from them."""
        started = time.monotonic()
        run, finished = await self._run(())
        self._seconds = 20 + 4 * (time.monotonic() - started)
        output = f"{finished.stdout.decode(errors='replace')}\n{finished.stderr}".strip()
        said = one_line(output[-300:], 300) or "nothing"
        if finished.code is None:
            raise Skipped(f"`{self.shown}` did not end in {_LONGEST // 60} minutes.")
        if not run.events["started"] and finished.code == 0:
            raise Skipped(f"`{self.shown}` did not run pytest in the environment that it was given.")
        # What a file that cannot be imported would reach is unknown, so any answer might lack its tests.
        if not run.finished or run.events["uncollected"] or len(run.passed) <= len(run.failed):
            raise Skipped(f"`{self.shown}` fails with exit code {finished.code}. It said: {said}")
        if not run.reached:
            raise Skipped(
                f"`{self.shown}` ran none of the code of its copy of the repository, so it tests code that "
                "is installed elsewhere. Use a command that respects PYTHONPATH, such as `python -m pytest`."
            )
        return run
