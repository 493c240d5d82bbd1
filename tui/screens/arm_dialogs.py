"""The form of an arm."""

import asyncio
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path

from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.planning.arm_editing import NAME, ArmEdit
from armlab.tui.context import LabContext
from armlab.tui.widgets.fields import AGENT_NAMES, MODEL_NAMES, Field, Paths
from armlab.tui.widgets.forms import CheckedForm

FIELDS = {
    NAME: Field("Name"),
    "description": Field("About", hint="for lists and reports"),
    "mcp": Field("MCP", hint="a server's command, its URL, or a .mcp.json", suggester=Paths()),
    "setup": Field("Setup", hint="a command that builds its index, if it needs one"),
    "guide": Field("AGENTS.md", hint="a file that only this arm gets", suggester=Paths()),
    "skill": Field("Skill", hint="a folder with a SKILL.md", suggester=Paths()),
    "append_system": Field("Prompt", hint="added to the system prompt", shape="lines"),
    "model": Field("Model", hint="PROVIDER/NAME, or local", suggester=MODEL_NAMES),
    "base_url": Field("URL", hint="the provider's own"),
    "agent": Field("Agent", hint="claude, codex or pi; empty for armlab's own", suggester=AGENT_NAMES),
    "tools": Field("Tools", hint="read grep find ls"),
    "brief": Field("Brief", hint="its file", suggester=Paths()),
    "pipeline": Field("Pipeline", hint="a built-in one, or command"),
    "command": Field("Command", hint="where the agent or the pipeline is `command`"),
}
_FOR_MODELS = ("guide", "skill")


def free_name(wanted: str, taken: Collection[str]) -> str:
    names: Iterable[str] = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if name not in taken)


async def edit_arm(
    lab: LabContext, file: Path, options: RunOptions, *, like: str = "", replaces: str = ""
) -> str | None:
    """Gives the arm's name, once it is saved. Raises ArmlabError."""
    edit = await asyncio.to_thread(ArmEdit, file, options, like=like, replaces=replaces)
    values = edit.shown | {NAME: replaces or free_name(like or "candidate", edit.arms)}
    fields = {
        name: field._replace(value=values[name])
        for name, field in FIELDS.items()
        if name in values and (edit.calls_models or name not in _FOR_MODELS)
    }
    heading = f"Change the arm {replaces}" if replaces else f"Copy the arm {like}" if like else "Add an arm"
    text = "An empty field leaves the set's own value."
    typed = await lab.push_screen_wait(CheckedForm(heading, text, fields, edit.save))
    return typed[NAME] if typed else None
