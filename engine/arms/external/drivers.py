"""The external agents by name."""

from armlab.engine.arms.external.claude import Claude
from armlab.engine.arms.external.codex import Codex
from armlab.engine.arms.external.command import CommandDriver
from armlab.engine.arms.external.driver import Driver
from armlab.engine.arms.external.pi import Pi
from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import suggest

DRIVERS = {"claude": Claude(), "pi": Pi(), "codex": Codex(), "command": CommandDriver()}


def driver_of(agent: str) -> Driver:
    if agent not in DRIVERS:
        raise InputError(f"Unknown agent '{agent}'.", suggest(agent, DRIVERS))
    return DRIVERS[agent]
