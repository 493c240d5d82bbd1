"""Which tools each arm called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from armlab.engine.analysis.figures import ByArm, known
from armlab.engine.analysis.tools_under_test import named_after, tools_under_test
from armlab.engine.core.blocks import Block, Cell, Table
from armlab.engine.core.manifest import Manifest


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


def tool_uses(manifest: Manifest, arms: ByArm) -> list[ToolUse]:
    """An arm whose calls cannot be seen, such as a bare command, has none."""
    found: list[ToolUse] = []
    for arm, sessions in arms.items():
        if not known(sessions, "tool_calls"):
            continue
        extra = [tool for group in tools_under_test(manifest, arm, arms) for tool in group]
        for tool in dict.fromkeys((*sorted(named_after(sessions, "calls.")), *extra)):
            use = ToolUse(arm, tool, tool in extra)
            calls_key, errors_key = f"calls.{tool}", f"errors.{tool}"
            for session in sessions:
                if calls := session.metrics.get(calls_key):
                    use.calls += int(calls)
                    use.errors += int(session.metrics.get(errors_key) or 0)
                    use.sessions.append(session.id)
            found.append(use)
    return found


def blocks(uses: Sequence[ToolUse], arms: ByArm) -> Iterator[Block]:
    def row(use: ToolUse) -> tuple[Cell | str, ...]:
        behind, sessions = tuple(use.sessions), len(arms[use.arm])
        figures = (use.calls, f"{use.calls / sessions:.1f}", use.errors, f"{len(behind):,} of {sessions:,}")
        return (use.arm, use.tool, *(Cell(f if isinstance(f, str) else f"{f:,}", behind) for f in figures))

    if uses:
        columns = ("arm", "tool", "calls", "per session", "failed", "sessions that used it")
        yield Table("Tools", columns, tuple(map(row, uses)), 2, "Failed calls include invalid ones.")
