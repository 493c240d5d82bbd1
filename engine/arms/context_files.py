"""The guides and skills that agents load by themselves."""

import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path

from armlab.engine.core.arms import AgentArm, BaseArm, ExternalArm
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import GUIDES, ArmSpec
from armlab.engine.corpus.patterns import Patterns

# Of each group an agent loads the first that there is. "~/" is its home, and a folder ends in "/".
_LOADED = {
    "claude": (
        ("CLAUDE.md", "AGENTS.md"),
        *(("CLAUDE.local.md",), (".claude/",), ("~/.claude/",)),
    ),
    "codex": (
        ("AGENTS.override.md", "AGENTS.md"),
        *((".agents/skills/",), (".codex/",), ("~/.agents/skills/",), ("~/.codex/",)),
    ),
    "pi": (GUIDES, (".pi/",), (".agents/skills/",), ("~/.pi/",), ("~/.agents/skills/",)),
}


def is_guide(path: str) -> bool:
    return posixpath.basename(path) in (*GUIDES, "AGENTS.override.md", "CLAUDE.local.md", "GEMINI.md")


def _first_of(group: Iterable[str], files: Collection[str]) -> str | None:
    return next((name for name in group if name in files), None)


def guide_text(snapshot: Snapshot) -> str:
    name = _first_of(GUIDES, snapshot.files)
    text = (snapshot.text(name) or "").strip() if name else ""
    return f"Instructions for this project, from {name}:\n\n{text}" if text else ""


def any_changes_a_guide(arms: Iterable[ArmSpec], folder: Path) -> bool:
    """`folder` is the set's."""
    for arm in arms:
        if arm.remove and any(map(Patterns(arm.remove, "remove").covers, GUIDES)):
            return True
        for target, written in arm.files.items():
            place, source = posixpath.normpath(target.replace("\\", "/")), folder / Path(written).expanduser()
            holds_one = source.name in GUIDES or any((source / name).is_file() for name in GUIDES)
            if place in GUIDES or (place == "." and holds_one):
                return True
    return False


def loads_itself(arm: BaseArm, path: str, files: Collection[str]) -> bool:
    """Whether an agent loads this file unasked, when it has these files, and leaves no trace of that."""
    if isinstance(arm, AgentArm) and arm.context_files and arm.setup:  # Its text is in no snapshot.
        return path == _first_of(GUIDES, files)
    if not isinstance(arm, ExternalArm) or path not in files:
        return False
    for group in _LOADED.get(arm.agent, ()):
        if group[0].endswith("/") and path.startswith(group[0]):
            return True
        if path == _first_of(group, files):
            return True
    return False


def shadowed_by(arm: BaseArm, path: str, files: Collection[str]) -> str | None:
    """The guide that the agent reads in place of this one."""
    groups = _LOADED.get(arm.agent, ()) if isinstance(arm, ExternalArm) else (GUIDES,)
    first = next((name for group in groups if path in group for name in group if name in files), path)
    return None if first == path else first


def runs_programs(arm: BaseArm) -> bool:
    """Whether something besides the model could read a file or a variable without a trace."""
    by_agent = isinstance(arm, ExternalArm) and (arm.shell or arm.extensions or arm.args or arm.command)
    has_shell = isinstance(arm, AgentArm) and arm.shell
    return bool(by_agent or has_shell or arm.mcp or arm.setup)
