"""The tools that an arm was given beyond its agent's own."""

from collections.abc import Sequence

from armlab.engine.analysis.figures import ByArm
from armlab.engine.analysis.tracing import BASIC_TOOLS
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.manifest import Manifest
from armlab.engine.store.records import SessionRecord


def named_after(sessions: Sequence[SessionRecord], prefix: str) -> list[str]:
    """What follows the prefix in the names of the sessions' metrics."""
    names: dict[str, object] = {}
    for session in sessions:
        names.update(session.metrics)
    return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]


def tools_under_test(manifest: Manifest, arm: str, arms: ByArm) -> list[list[str]]:
    """One group for each MCP server, and one for the rest."""
    own, baseline = manifest.arms[arm], manifest.arms[manifest.baseline_of(arm)]
    served = [list(server.tools) for server in own.facts.mcp.values()]
    offered = named_after(arms[arm], "offered.")
    left_out = {*BASIC_TOOLS, *(tool for group in served for tool in group)}
    if isinstance(own, ExternalArm):  # An external agent's own tools are not under test.
        same = isinstance(baseline, ExternalArm) and baseline.agent == own.agent and arms.get(baseline.name)
        left_out.update(named_after(arms[baseline.name], "offered.") if same else offered)
    return [group for group in (*served, [tool for tool in offered if tool not in left_out]) if group]
