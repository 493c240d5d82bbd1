"""What arms would run and whom they would contact, to be shown before they do."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from armlab.engine.core.arms import BaseArm, Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import ArmSpec, McpSpec, SetSpec
from armlab.engine.models.providers import URL_VARIABLES, is_gateway
from armlab.engine.system import secrets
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
    elif arm.shell:
        yield f"run any command that the model writes{_given(arm.env)}"
    for server in arm.mcp.values():
        yield power_of(server, arm.env)
    if arm.base_url:
        yield f"send corpus text, and the model's key if one is set, to {arm.base_url}"
    if arm.scorer and (arm.scorer.base_url or arm.scorer.key_env):
        yield f"send corpus text to {arm.scorer.base_url or arm.scorer.name}{_given([arm.scorer.key_env])}"


def _providers_named(arms: Iterable[ArmSpec]) -> set[str]:
    return {(arm.model or "").partition("/")[0] for arm in arms}


def powers(
    spec: SetSpec, written: Mapping[str, ArmSpec], final: Mapping[str, ArmSpec], *, others_call: bool
) -> Iterator[str]:
    """In sentences. It takes the keys as the set wrote them, since the user's own flags need no trust.

    An address that those flags displaced from the `final` arms gets nothing, unless `others_call` a model.
    """
    for name, arm in written.items():
        if name in final:
            yield from _powers_of(
                arm if arm.base_url == final[name].base_url else replace(arm, base_url=None)
            )
    displaced = _providers_named(written.values()) - _providers_named(final.values())
    for name, provider in spec.providers.items():
        if name not in displaced or others_call:
            variables = [provider.key_env, *header_variables(provider.headers)]
            yield f"send corpus text to {provider.base_url or name}{_given(variables)}"


def _route(arm: ExternalArm) -> Endpoint:
    from armlab.engine.arms.external.drivers import driver_of

    try:
        return driver_of(arm.agent).route(arm)
    except InputError:  # The run will refuse it, and say why.
        return Endpoint(spec="", provider="", name="", base_url=arm.base_url)


def notices(arm: BaseArm) -> Iterator[str]:
    """What the user may not expect of the arm's server."""
    endpoint = _route(arm.actor) if isinstance(arm.actor, ExternalArm) else arm.endpoint
    if endpoint is None:
        return
    if is_gateway(endpoint):
        key = f", with the key in {endpoint.key_env}" if secrets.read(endpoint.key_env) else ""
        yield f"{URL_VARIABLES[endpoint.provider]} is set, so requests go to {endpoint.base_url}{key}."
    if endpoint.dialect == "ollama":
        yield (
            "Ollama's context is 4k tokens on most machines, and it drops what overflows in silence. "
            "Start it with OLLAMA_CONTEXT_LENGTH=32768 or more."
        )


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
        yield _route(arm.actor).base_url or f"whichever host {program} calls"
    if arm.ranks:
        from armlab.engine.tools.scorers.choice import endpoint_of

        scorer = endpoint_of(arm.scorer)
        yield scorer.base_url if scorer else None
    for server in arm.mcp.values():
        yield server.url and _address(server.url)
