"""tsc: each function gets more required arguments, and every call of it is then an error."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tree_sitter import Node

from armlab.engine.corpus.index.roles import Role
from armlab.engine.mining.candidates import Skipped
from armlab.engine.mining.functions import Function
from armlab.engine.mining.questions.checkers.base import SECONDS, Call, Checker, Insertion, edit_functions
from armlab.engine.mining.repository import Repository
from armlab.engine.system.processes import run_command
from armlab.engine.text.strings import one_line

_LANGUAGES = ("typescript", "tsx")
# An error gives a place and a number of arguments. That number tells apart functions of one name.
_STEP = 20
_ERROR = re.compile(r"^(.+?)\((\d+),(\d+)\): error TS255[45]: Expected (?:at least )?(\d+)", re.MULTILINE)
_NAME = re.compile(r"#?[\w$]+")
_NO_OUTPUT = {
    **dict.fromkeys(("composite", "incremental", "emitDeclarationOnly", "noCheck"), False),
    "noEmit": True,
    "skipLibCheck": True,
    "tsBuildInfoFile": None,
    "rootDir": ".",
}
_PLAIN = {
    "target": "esnext",
    "module": "esnext",
    "moduleResolution": "bundler",
    "jsx": "preserve",
    "types": [],
}


def _with_arguments(count: int, definition: Node) -> Insertion | None:
    parameters = definition.child_by_field_name("parameters")
    assert parameters
    is_accessor = any(child.type in ("get", "set") for child in definition.children)
    if is_accessor or re.match(rb"\(\s*this\b", parameters.text or b""):
        return None
    return parameters.start_byte + 1, b"".join(b"armlab_%d: any, " % number for number in range(count))


def _configurations(repository: Repository) -> list[dict[str, Any]]:
    """The project's own, and a plain one in case that cannot be used."""
    declared = [path for path, role in repository.code.items() if role is Role.ASIDE and ".d." in path]
    files = {"files": [*repository.sources(_LANGUAGES), *declared], "include": []}
    plain = {**files, "compilerOptions": _PLAIN | _NO_OUTPUT}
    own = {**files, "compilerOptions": _NO_OUTPUT, "extends": "./tsconfig.json"}
    return [own, plain] if "tsconfig.json" in repository.snapshot.files else [plain]


async def _find_calls(
    repository: Repository, program: str, copy: Path, functions: Sequence[Function]
) -> list[Call]:
    named: dict[str, list[Function]] = defaultdict(list)
    for function in functions:
        named[function.own_name].append(function)

    def edit(function: Function, definition: Node) -> Insertion | None:
        return _with_arguments(_STEP * (named[function.own_name].index(function) + 1), definition)

    edit_functions(repository, copy, functions, edit)
    packages = repository.folder / "node_modules"
    if packages.is_dir() and not (copy / "node_modules").exists():
        (copy / "node_modules").symlink_to(packages)
    for configuration in _configurations(repository):
        (copy / "armlab.tsconfig.json").write_text(json.dumps(configuration))
        command = [program, "--project", "armlab.tsconfig.json", "--pretty", "false", "--locale", "en"]
        done = await run_command(command, cwd=copy, timeout=SECONDS)
        output = done.stdout.decode(errors="replace")
        calls = []
        for path, line, column, expected in _ERROR.findall(output):
            lines = (copy / path).read_text("utf-8-sig", "replace").split("\n")
            name = _NAME.match("".join(lines[int(line) - 1 : int(line)]), int(column) - 1)
            place = int(expected) // _STEP - 1
            if name and 0 <= place < len(named[name[0]]):
                calls.append((named[name[0]][place], path, int(line)))
        if calls or done.code == 0:
            return calls
    raise Skipped(f"tsc failed: {one_line(output or done.stderr or 'it did not end', 200)}")


TSC = Checker("tsc", _LANGUAGES, "with more required arguments, reports", _find_calls)
