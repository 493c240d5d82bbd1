"""Go: the compiler's listing names the target of every static call.

An added argument would not do here, since the packages that import a broken one are not checked at all.
"""

import asyncio
import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from armlab.engine.mining.candidates import Skipped
from armlab.engine.mining.functions import Function
from armlab.engine.mining.questions.checkers.base import SECONDS, Call, Checker
from armlab.engine.mining.repository import Repository
from armlab.engine.system.processes import run_command, start_process
from armlab.engine.text.strings import one_line

_CALL = re.compile(r"\((.+?\.go):(\d+)[^\t]*\)\tCALL\t(.+)\(SB\)")
_OFFLINE = {"GOPROXY": "off", "GOTOOLCHAIN": "local"}
_DOWNLOAD = "If it lacks modules, run `go mod download` first."


def _plain(symbol: str) -> str:
    """`a/b.T.Name` from `a/b.(*T[int]).Name`."""
    return re.sub(r"\[.*\]|[(*)]", "", symbol).replace("%2e", ".")


async def _calls_in_module(
    program: str, copy: Path, module: Path, functions: Sequence[Function]
) -> list[Call]:
    env = os.environ | _OFFLINE | {"PWD": str(module)}
    listing = [program, "list", "-e", "-f", "{{.ImportPath}}\t{{.Dir}}", "./..."]
    listed = await run_command(listing, cwd=module, env=env, timeout=SECONDS)
    rows = (line.split("\t") for line in listed.stdout.decode(errors="replace").splitlines())
    packages = {Path(folder): name for name, folder in rows}
    symbols = {f"{packages.get((copy / each.path).parent)}.{each.name}": each for each in functions}
    # Each program's own functions are in `main`, and so are those of any package for an older compiler.
    local = {(posixpath.dirname(each.path), each.name): each for each in functions}
    build = [program, "build", "-trimpath=false", "-gcflags=-N -l -S", "-o", os.devnull, "./..."]
    calls, complaint = [], ""
    # The listing comes on standard error, and is far too long to keep.
    merged = ["sh", "-c", 'exec "$@" 2>&1', "sh", *build]
    async with start_process(merged, cwd=module, env=env, piped=False) as process, asyncio.timeout(SECONDS):
        async for data in process.lines():
            if not complaint and re.match(rb"go: |\S+\.go:\d+:", data):
                complaint = data.decode(errors="replace")
            found = _CALL.search(data.decode(errors="replace")) if b"\tCALL\t" in data else None
            if found:
                path, symbol = os.path.relpath(module / found[1], copy), _plain(found[3])
                package, _, name = symbol.partition(".")
                own = local.get((posixpath.dirname(path), name)) if package in ("main", '""') else None
                if function := own or symbols.get(symbol):
                    calls.append((function, path, int(found[2])))
        if await process.wait() and not calls:
            raise Skipped(f"`go build` failed ({one_line(complaint or listed.stderr, 200)}). {_DOWNLOAD}")
    return calls


async def _find_calls(
    repository: Repository, program: str, copy: Path, functions: Sequence[Function]
) -> list[Call]:
    modules = [(copy / path).parent for path in repository.snapshot.files if path.split("/")[-1] == "go.mod"]
    calls, failure = [], Skipped("There is no go.mod.")
    for module in modules:
        if not any((copy / each.path).is_relative_to(module) for each in functions):
            continue
        try:
            calls += await _calls_in_module(program, copy, module, functions)
        except Skipped as skipped:
            failure = skipped
        except TimeoutError:
            failure = Skipped(f"`go build` did not end in {SECONDS // 60} minutes.")
    if not calls:
        raise failure
    return calls


GO = Checker("go", ("go",), "compiles a call of it at", _find_calls)
