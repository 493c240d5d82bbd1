"""Running the Verify lines of tasks, to show that the tools can reproduce each answer."""

import json
from functools import partial

from armlab.engine.core.arms import AgentArm
from armlab.engine.core.messages import ToolCall
from armlab.engine.core.session import Session
from armlab.engine.core.task import Task, Verify
from armlab.engine.kinds.base import Inspection
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.registry import BUILT_IN, open_tools
from armlab.engine.workspace.context import AnyContext, ArmContext, RunContext


def _shows(output: str, text: str) -> bool:
    """Markdown wraps a long line, so any run of spaces matches any other."""
    return " ".join(text.split()) in " ".join(output.split())


async def _passes(task: Task, call: Verify, context: AnyContext, inspection: Inspection) -> bool:
    loaded, notes = inspection.loaded, inspection.notes
    about = f"Task {task.id}: Verify with `{call.tool}`"
    warn, error = (partial(note, loaded.task_file, call.line) for note in (notes.warn, notes.error))
    if call.tool not in BUILT_IN:
        if any(arm.mcp for arm in loaded.spec.arms.values()):
            warn(f"{about} was not run: check starts no MCP server.")
        else:
            error(f"{about} names an unknown tool. {suggest(call.tool, BUILT_IN)}")
        return False
    session = Session(prompt=task.prompt, snapshot=context.snapshot, emit=lambda _: None, terms=task.terms)
    tools = await open_tools(context, (call.tool,))
    result = await call_tool(tools, ToolCall("verify", call.tool, json.dumps(call.arguments)), session)
    missing = [text for text in call.shows if not _shows(result.text, text)]
    if result.outcome != "ok":
        error(f"{about} failed. {one_line(result.text.removeprefix('Error: '), 200)}")
    elif missing:
        cause = f"{about} does not show `{one_line(missing[0])}`. Correct the answer or the call."
        error(f"{cause} It gives: {one_line(result.text, 160)}")
    elif not call.shows:
        warn(f"{about} expects nothing. Add: shows `text`.")
    else:
        return True
    return False


async def run_verify_lines(inspection: Inspection) -> int:
    """Notes each call that fails, and returns the number that passed."""
    passed = 0
    for key, snapshot in inspection.snapshots.items():
        # An arm with none of the set's keys, so that no command runs and no endpoint is called.
        context = ArmContext(arm=AgentArm(), snapshot=snapshot, run=RunContext(progress=inspection.progress))
        for task in inspection.loaded.tasks:
            for call in task.verify if task.corpus_key == key else ():
                passed += await _passes(task, call, context, inspection)
    return passed
