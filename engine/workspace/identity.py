"""An arm's identity: all that makes it this arm, so that two runs can tell whether it is still the same."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.arms import BaseArm
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.manifest import digest

# These say where an arm stands, and not what it does.
_CIRCUMSTANCES = ("name", "folder", "originals", "servers_by_arm", "sources", "facts")


class Identity(Struct, frozen=True):
    keys: dict[str, Any]  # what the set says, with its defaults
    files: dict[str, str]  # the SHA-256 of each file that defines it, by its path from the set's folder
    found: dict[str, Any]  # what was found by starting it, such as a server's version and tools

    @property
    def hash(self) -> str:
        return digest(msgspec.json.encode(self, order="sorted").decode())


def arm_identity(arm: BaseArm) -> Identity:
    """While a run is being made, as when `setup` runs, `keys` and `files` are known and `found` is empty."""
    keys = msgspec.to_builtins(arm) | msgspec.to_builtins(arm.actor)
    for key in _CIRCUMSTANCES:
        keys.pop(key, None)
    return Identity(keys, arm.facts.sources, dict(_found(arm.facts)))


def _found(facts: ArmFacts) -> Iterator[tuple[str, Any]]:
    plain = msgspec.to_builtins(facts)
    plain.pop("sources", None)
    for server, described in plain.pop("mcp", {}).items():
        yield from ((f"{key} of the MCP server {server}", value) for key, value in described.items())
    if setups := plain.pop("setup", None):
        # How long it took differs each time, and is no part of any session.
        # Nor is the corpus that it ran on first, which follows from the choice of tasks.
        yield "setup", sorted({each for setup in setups.values() for each in setup["sha256"].items()})
    yield from plain.items()


def has_unseen_code(arm: BaseArm) -> bool:
    """Whether it runs a program or a function with no `sources`, so that an edit could leave no mark."""
    facts = arm.facts
    return not arm.sources and bool(
        arm.actor.command_words or facts.agent or facts.functions or facts.parameters
    )
