"""Running the Verify lines of tasks, to show that the tools can reproduce each answer."""

import json
from collections.abc import Mapping
from contextlib import AsyncExitStack

from msgspec.structs import replace

from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.messages import ToolCall
from armlab.engine.core.protocols import Progress
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ArmSpec
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.registry import MODULES, open_tools
from armlab.engine.userfiles.notes import Notes
from armlab.engine.workspace.context import RunContext

_ARM = "verify"  # with none of the set's keys, so that no command runs and no endpoint is called


def _shows(output: str, text: str) -> bool:
    """Markdown wraps a long line, so any run of spaces matches any other."""
    return " ".join(text.split()) in " ".join(output.split())


async def run_verify_lines(
    loaded: LoadedSet, snapshots: Mapping[str, Snapshot], notes: Notes, progress: Progress
) -> int:
    """Notes each call that fails, and returns the number that passed."""
    tasks = tuple(task for task in loaded.tasks if task.verify and task.corpus in snapshots)
    calls = [(task, call) for task in tasks for call in task.verify]
    names = tuple(dict.fromkeys(call.tool for _, call in calls if call.tool in MODULES))
    manifest = Manifest(
        set_name=loaded.name, spec=replace(loaded.spec, arms={_ARM: ArmSpec()}), tasks=tasks, snapshots={}
    )
    has_servers = any(arm.mcp for arm in loaded.spec.arms.values())
    file, passed = loaded.task_file, 0
    async with AsyncExitStack() as stack:
        context = RunContext(manifest=manifest, snapshots=snapshots, stack=stack, progress=progress)
        tools = await open_tools(context, _ARM, names)
        for task, call in calls:
            about = f"Task {task.id}: Verify with `{call.tool}`"
            if call.tool not in tools:
                if has_servers:
                    notes.warn(file, call.line, f"{about} was not run: check starts no MCP server.")
                else:
                    notes.error(
                        file, call.line, f"{about} names an unknown tool. {suggest(call.tool, MODULES)}"
                    )
                continue
            session = Session(
                prompt=task.prompt,
                snapshot=snapshots[task.corpus],
                emit=lambda _: None,
                corpus=task.corpus,
                terms=task.terms,
            )
            result = await call_tool(
                tools, ToolCall("verify", call.tool, json.dumps(call.arguments)), session
            )
            missing = [text for text in call.shows if not _shows(result.text, text)]
            if result.outcome != "ok":
                notes.error(
                    file, call.line, f"{about} failed. {one_line(result.text.removeprefix('Error: '), 200)}"
                )
            elif missing:
                cause = f"{about} does not show `{one_line(missing[0])}`. Correct the answer or the call."
                notes.error(file, call.line, f"{cause} It gives: {one_line(result.text, 160)}")
            elif not call.shows:
                notes.warn(file, call.line, f"{about} expects nothing. Add: shows `text`.")
            else:
                passed += 1
    return passed
