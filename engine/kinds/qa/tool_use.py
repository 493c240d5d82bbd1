"""Which tools each arm called, and whether the tool under test had any chance to matter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from armlab.engine.analysis.figures import ByArm, known, some_names
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.blocks import Block, Cell, Table
from armlab.engine.core.manifest import Manifest
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import plural


@dataclass
class ToolUse:
    arm: str
    tool: str
    extra: bool = False  # offered beyond the file tools
    calls: int = 0
    errors: int = 0  # invalid calls among them
    sessions: list[str] = field(default_factory=list)  # those that called it

    def data(self) -> dict[str, Any]:
        return vars(self) | {"sessions": len(self.sessions)}


def _named(sessions: Sequence[SessionRecord], prefix: str) -> list[str]:
    names = dict.fromkeys(name for session in sessions for name in session.metrics)
    return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]


def _extra_tools(manifest: Manifest, arm: str, arms: ByArm) -> list[str]:
    own, baseline = manifest.arms[arm], manifest.arms[manifest.baseline]
    served = [tool for server in own.facts.mcp.values() for tool in server.tools]
    offered = _named(arms[arm], "offered.")
    if isinstance(own, ExternalArm):  # An external agent's own tools are not under test.
        same = isinstance(baseline, ExternalArm) and baseline.agent == own.agent and arms[baseline.name]
        built_in = _named(arms[baseline.name], "offered.") if same else offered
        offered = [tool for tool in offered if tool not in built_in]
    return [*served, *offered]


def tool_uses(manifest: Manifest, arms: ByArm) -> list[ToolUse]:
    """An arm whose calls cannot be seen, such as a bare command, has none."""
    found: list[ToolUse] = []
    for arm, sessions in arms.items():
        if not known(sessions, "tool_calls"):
            continue
        extra = _extra_tools(manifest, arm, arms)
        for tool in dict.fromkeys((*sorted(_named(sessions, "calls.")), *extra)):
            use = ToolUse(arm, tool, tool in extra)
            calls_key, errors_key = f"calls.{tool}", f"errors.{tool}"
            for session in sessions:
                if calls := session.metrics.get(calls_key):
                    use.calls += int(calls)
                    use.errors += int(session.metrics.get(errors_key) or 0)
                    use.sessions.append(session.id)
            found.append(use)
    return found


def alerts(uses: Sequence[ToolUse], arms: ByArm) -> Iterator[str]:
    for arm, sessions in arms.items():
        extra = [use for use in uses if use.arm == arm and use.extra]
        if idle := [use.tool for use in extra if not use.calls]:
            text = f"{arm} never called {some_names(idle)} in {plural(len(sessions), 'session')}"
            untested = "it returns" if len(idle) == 1 else "they return"
            yield (
                f"{text}, so this run does not test what {untested}."
                if len(idle) == len(extra)
                else f"{text}."
            )
        for use in extra:
            if use.calls and use.errors >= use.calls:
                yield f"In {arm}, every call to {use.tool} failed ({use.calls:,} of {use.calls:,})."


def blocks(uses: Sequence[ToolUse], arms: ByArm) -> Iterator[Block]:
    def row(use: ToolUse) -> tuple[Cell | str, ...]:
        behind, sessions = tuple(use.sessions), len(arms[use.arm])
        figures = (use.calls, f"{use.calls / sessions:.1f}", use.errors, f"{len(behind):,} of {sessions:,}")
        return (use.arm, use.tool, *(Cell(f if isinstance(f, str) else f"{f:,}", behind) for f in figures))

    if uses:
        columns = ("arm", "tool", "calls", "per session", "failed", "sessions that used it")
        yield Table("Tools", columns, tuple(map(row, uses)), 2, "Failed calls include invalid ones.")
