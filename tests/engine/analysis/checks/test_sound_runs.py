from armlab.engine.core.events import ToolCalled, ToolReturned
from bench.checks import World, checks_of


def test_sound_runs_raise_nothing():
    assert [check for seed in range(25) for check in checks_of(seed)] == []


def test_the_simulation_raises_a_check_once_a_tool_is_broken(monkeypatch):
    def broken(world, tool, task, id):
        return [ToolCalled(id, tool, task), ToolReturned(id, tool, "Warming up")]

    monkeypatch.setattr(World, "_call", broken)
    assert {check.id for seed in range(8) for check in checks_of(seed)} == {"tool-not-ready"}
