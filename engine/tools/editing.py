"""The tools that change a session's copy. After each, the session's snapshot is the copy as it then is."""

import asyncio
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from armlab.engine.core.errors import InputError, InvalidCall, ToolError
from armlab.engine.core.protocols import Tool, ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.system.links import real
from armlab.engine.system.processes import Finished, find_program
from armlab.engine.text.decoding import encoding_of
from armlab.engine.text.strings import plural, split_lines, storable
from armlab.engine.tools.base import Arguments, TypedTool
from armlab.engine.tools.listing import hand_on_texts
from armlab.engine.workspace.changes import read_copy
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.workspace import Workspace

NEEDS = {"edit": "write", "write": "write", "bash": "shell"}  # the key of an arm that gives each tool
_BASH_SECONDS = 120
_CUT_BYTES = 120  # kept free for the lines that say what was cut, and how it ended


class WriteArguments(Arguments):
    path: str
    content: str


class EditArguments(Arguments):
    path: str
    old_text: Annotated[str, Meta(min_length=1, description="Exact text, without line numbers")]
    new_text: str
    replace_all: bool = False


class BashArguments(Arguments):
    command: str
    timeout: Annotated[int, Meta(ge=1, le=86400, description=f"Seconds; {_BASH_SECONDS} by default")] = (
        _BASH_SECONDS
    )


def _locate(place: Place, given: str) -> tuple[Path, str]:
    if not given.isprintable():
        raise InvalidCall("The path holds a control character.")
    file = real(place.outside(place.corpus / given.strip().replace("\\", "/")))
    if not file.is_relative_to(place.files) or ".git" in file.relative_to(place.files).parts:
        raise ToolError(f"{given} is outside the corpus. Paths are relative to its top folder.")
    if file.exists() and not file.is_file():
        raise ToolError(f"{given} is not a file.")
    return file, file.relative_to(place.files).as_posix()


def _replaced(text: str, arguments: EditArguments, path: str) -> tuple[str, int]:
    """`read` shows plain line ends, so a model writes those for a file that has CRLF."""
    old, new = storable(arguments.old_text), storable(arguments.new_text)
    if "\r\n" in text and (old not in text or "\n" not in old or old.startswith("\n")):
        old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
    count = text.count(old)
    if count == 0:
        raise ToolError(f"old_text is not in {path}. Read the file, and copy the text exactly.")
    if count > 1 and not arguments.replace_all:
        raise ToolError(f"old_text is in {path} {count} times. Give more of it, or set replace_all.")
    return text.replace(old, new), count


def _look_at(session: Session, snapshot: Snapshot) -> None:
    hand_on_texts(session.snapshot, snapshot)
    session.snapshot = snapshot


def _save(session: Session, file: Path, path: str, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    _look_at(session, session.snapshot.changed(Snapshot.of({path: data})))


def _write(place: Place, arguments: WriteArguments, session: Session) -> ToolOutput:
    try:
        file, path = _locate(place, arguments.path)
        _save(session, file, path, storable(arguments.content).encode())
    except OSError as error:
        raise ToolError(f"Cannot write {arguments.path}: {error.strerror}.") from None
    return ToolOutput(f"Wrote {plural(len(split_lines(arguments.content)), 'line')} to {path}.")


def _edit(place: Place, arguments: EditArguments, session: Session) -> ToolOutput:
    try:
        file, path = _locate(place, arguments.path)
        data = file.read_bytes()
        encoding = "utf-8" if data.isascii() else encoding_of(data)
        text, count = _replaced(data.decode(encoding), arguments, path)
        _save(session, file, path, text.encode(encoding))
    except OSError as error:
        raise ToolError(f"Cannot edit {arguments.path}: {error.strerror}.") from None
    except UnicodeError:
        raise ToolError(f"{arguments.path} is binary, or its encoding cannot hold new_text.") from None
    return ToolOutput(f"Replaced {plural(count, 'place')} in {path}.")


async def run_shell(place: Place, command: str, seconds: float) -> Finished:
    """Every call of `bash` starts here."""
    shell = find_program("bash") or "/bin/sh"
    words = [shell, "-c", f"exec 2>&1; {storable(command)}"]
    return await place.run(words, place.env, timeout=seconds)


async def _bash(place: Place, arguments: BashArguments, session: Session) -> ToolOutput:
    try:
        done = await run_shell(place, arguments.command, arguments.timeout)
    except InputError as error:
        raise ToolError(error.cause) from None
    with session.waiting("startup"):
        _look_at(
            session, (await asyncio.to_thread(read_copy, place.files, session.snapshot, place.overlay))[0]
        )
    # The end is kept, since that is where a test runner sums up.
    output = place.relative(done.stdout.decode(errors="replace") + done.stderr).rstrip().encode()
    cut = max(0, len(output) - (session.tool_bytes - _CUT_BYTES))
    lines = [f"[cut: the first {cut:,} bytes]" if cut else "", output[cut:].decode(errors="ignore")]
    if done.code is None:
        lines.append("[stopped: too much output]" if done.cut else f"[stopped after {arguments.timeout} s]")
    elif done.code:
        lines.append(f"[exit code {done.code}]")
    return ToolOutput("\n".join(filter(None, lines)) or "[no output]", cut_bytes=cut)


def editing_tools(workspace: Workspace, *, write: bool, shell: bool) -> dict[str, Tool]:
    async def place_of(session: Session) -> Place:
        return workspace.at(await session.workspace())

    async def call_edit(arguments: EditArguments, session: Session) -> ToolOutput:
        return await asyncio.to_thread(_edit, await place_of(session), arguments, session)

    async def call_write(arguments: WriteArguments, session: Session) -> ToolOutput:
        return await asyncio.to_thread(_write, await place_of(session), arguments, session)

    async def call_bash(arguments: BashArguments, session: Session) -> ToolOutput:
        return await _bash(await place_of(session), arguments, session)

    tools: list[Tool] = []
    if write:
        tools.append(TypedTool("edit", "Replace text that occurs once in a file.", EditArguments, call_edit))
        tools.append(TypedTool("write", "Create a file, or replace all of it.", WriteArguments, call_write))
    if shell:
        tools.append(TypedTool("bash", "Run a command in the top folder.", BashArguments, call_bash))
    return {tool.spec.name: tool for tool in tools}
