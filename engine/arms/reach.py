"""What arms would run and whom they would contact, to be shown before they do."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence

from armlab.engine.core.arms import BaseArm, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import ArmSpec, McpSpec, SetSpec
from armlab.engine.system.headers import header_variables
from armlab.engine.system.variables import expand, variables_in


def _given(variables: Sequence[str | None]) -> str:
    names = [name for name in variables if name]
    return f", given {' '.join(names)}" if names else ""


def power_of(server: McpSpec, arm_env: Sequence[str]) -> str:
    if server.command:
        where = f" in {server.cwd}" if server.cwd else ""
        power = f"run {shlex.join([server.command, *server.args])}{where}{_given([*arm_env, *server.env])}"
        if server.expand and variables_in(power):
            power += ", with your variables filled in"
    else:
        power = f"call {server.url}{_given([server.key_env, *header_variables(server.headers)])}"
    if server.warmup:
        power += f", and call its tool {server.warmup.tool} with {json.dumps(server.warmup.arguments)}"
    return power


def _powers_of(arm: ArmSpec) -> Iterator[str]:
    if arm.setup:
        yield f"run {shlex.join(arm.setup)}{_given(arm.env)}"
    if arm.agent or arm.command:
        program = shlex.join([*(arm.command or [arm.agent or ""]), *arm.args])
        extras = [*arm.extensions, *(f"~/{path}" for path in arm.home), *arm.files]
        extras += [power for power, has in (("a shell", arm.shell), ("writes", arm.write)) if has]
        yield f"run {program}{_given(arm.env)}" + (f", with {', '.join(extras)}" if extras else "")
    for server in arm.mcp.values():
        yield power_of(server, arm.env)
    if arm.base_url:
        yield f"send corpus text, and the model's key if one is set, to {arm.base_url}"
    if arm.scorer and (arm.scorer.base_url or arm.scorer.key_env):
        yield f"send corpus text to {arm.scorer.base_url or arm.scorer.name}{_given([arm.scorer.key_env])}"


def powers(spec: SetSpec, arms: Iterable[ArmSpec]) -> Iterator[str]:
    """In sentences. It takes the keys as the set wrote them, since the user's own flags need no trust."""
    for arm in arms:
        yield from _powers_of(arm)
    for provider in spec.providers.values():
        yield f"send corpus text to {provider.base_url}{_given([provider.key_env])}"


def _address(url: str) -> str:
    """A variable may hold the host. One that is not set is reported when the server starts."""
    try:
        return expand(url, "")
    except InputError:
        return f"whichever host {' '.join(variables_in(url))} leads to"


def destinations(arm: BaseArm) -> Iterator[str | None]:
    """The URL of each server that receives corpus text, or words for one that is not known."""
    if arm.endpoint:
        yield arm.endpoint.base_url
    if isinstance(arm.actor, ExternalArm):
        program = arm.actor.command[0] if arm.actor.command else arm.actor.agent
        yield arm.actor.base_url or f"whichever host {program} calls"
    if arm.ranks:
        from armlab.engine.tools.scorers.choice import endpoint_of

        scorer = endpoint_of(arm.scorer)
        yield scorer.base_url if scorer else None
    for server in arm.mcp.values():
        yield server.url and _address(server.url)
