"""mypy: each function gets one more required argument, and every call of it is then an error."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tree_sitter import Node

from armlab.engine.corpus.python_layout import import_root, import_roots
from armlab.engine.mining.candidates import Skipped
from armlab.engine.mining.functions import Function
from armlab.engine.mining.questions.checkers.base import SECONDS, Call, Checker, Insertion, edit_functions
from armlab.engine.mining.repository import Repository
from armlab.engine.system.processes import run_command
from armlab.engine.text.strings import one_line

# The project's settings could hide errors, and its installed packages may hold the project itself.
_OPTIONS = (
    *("--config-file=", "--no-site-packages", "--ignore-missing-imports", "--check-untyped-defs"),
    *("--explicit-package-bases", "--no-color-output", "--no-error-summary", f"--cache-dir={os.devnull}"),
)
_ERROR = re.compile(r'^(.+?):(\d+): error: Missing named argument "armlab_(\d+)"', re.MULTILINE)
_BLOCKER = re.compile(r"^(.+?\.py)(?::\d+)?: error:", re.MULTILINE)
_TRIES = 4


def _with_argument(number: int, definition: Node) -> Insertion | None:
    parameters = definition.child_by_field_name("parameters")
    assert parameters
    given = [each for each in parameters.named_children if each.type != "comment"]
    texts = [each.text or b"" for each in given]
    starred = any(text.startswith(b"*") and not text.startswith(b"**") for text in texts)
    argument = b"armlab_%d" % number if starred else b"*, armlab_%d" % number
    if not given:
        return parameters.start_byte + 1, argument
    if texts[-1].startswith(b"**"):
        return given[-1].start_byte, argument + b", "
    return given[-1].end_byte, b", " + argument


def _one_for_each_module(repository: Repository) -> list[str]:
    modules: dict[PurePosixPath, str] = {}
    for path in repository.sources(["python"]):
        root = import_root(path, repository.snapshot.files)
        modules.setdefault(PurePosixPath(path).relative_to(root), path)
    return list(modules.values())


async def _find_calls(
    repository: Repository, program: str, copy: Path, functions: Sequence[Function]
) -> list[Call]:
    numbers = {function: number for number, function in enumerate(functions)}
    edit_functions(repository, copy, functions, lambda each, node: _with_argument(numbers[each], node))
    paths = _one_for_each_module(repository)
    roots = os.pathsep.join(import_roots(paths, repository.snapshot.files))
    env = os.environ | {"MYPYPATH": roots, "PYTHONDONTWRITEBYTECODE": "1"}
    listing = copy.parent / "files.txt"
    for _ in range(_TRIES):
        listing.write_text("".join(f"./{path}\n" for path in paths), "utf-8")
        done = await run_command([program, *_OPTIONS, f"@{listing}"], cwd=copy, env=env, timeout=SECONDS)
        output = done.stdout.decode(errors="replace")
        if done.code in (0, 1) and (output or not done.code):
            found = _ERROR.findall(output)
            return [
                (functions[int(number)], os.path.normpath(path), int(line)) for path, line, number in found
            ]
        # One file that mypy cannot read stops it. Calls in that file then lack its vote.
        blockers = {os.path.normpath(path) for path in _BLOCKER.findall(output)}.intersection(paths)
        if not blockers:
            break
        paths = [path for path in paths if path not in blockers]
        for path in blockers:
            (copy / path).unlink()
    raise Skipped(f"mypy failed: {one_line(output or done.stderr or 'it did not end', 200)}")


MYPY = Checker("mypy", ("python",), "with one more required argument, reports", _find_calls)
