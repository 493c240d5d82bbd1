"""A set can name commands and endpoints. The user agrees to each version of them once."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from armlab.engine.core.manifest import digest
from armlab.engine.core.spec import ArmSpec, SetSpec
from armlab.engine.system.paths import config_dir, write_atomically


def _given(variables: Sequence[str | None]) -> str:
    names = [name for name in variables if name]
    return f", given {' '.join(names)}" if names else ""


def _powers_of(arm: ArmSpec) -> Iterator[str]:
    if arm.setup:
        yield f"run {shlex.join(arm.setup)}{_given(arm.env)}"
    if arm.agent or arm.command:
        program = shlex.join([*(arm.command or [arm.agent or ""]), *arm.args])
        extras = [*arm.extensions, *(f"~/{path}" for path in arm.home), *arm.files]
        extras += ["a shell"] * arm.shell + ["writes"] * arm.write
        yield f"run {program}{_given(arm.env)}" + (f", with {', '.join(extras)}" if extras else "")
    for server in arm.mcp.values():
        if server.command:
            yield f"run {shlex.join([server.command, *server.args])}{_given([*arm.env, *server.env])}"
        else:
            yield f"call {server.url}{_given([server.key_env])}"
    if arm.base_url:
        yield f"send corpus text, and the model's key if one is set, to {arm.base_url}"
    if arm.scorer and (arm.scorer.base_url or arm.scorer.key_env):
        yield f"send corpus text to {arm.scorer.base_url or arm.scorer.name}{_given([arm.scorer.key_env])}"


def powers(spec: SetSpec, arms: Mapping[str, ArmSpec]) -> list[str]:
    """What these arms, as the set wrote them, would run and contact."""
    found = [power for arm in arms.values() for power in _powers_of(arm)]
    found += [
        f"send corpus text to {each.base_url}{_given([each.key_env])}" for each in spec.providers.values()
    ]
    if spec.finder.test_command:
        found.append(f"run {shlex.join(spec.finder.test_command)}")
    return list(dict.fromkeys(found))


def _mark(folder: Path, power: str) -> Path:
    return config_dir() / "trusted" / digest([str(folder), power])


def is_trusted(folder: Path, wanted: Sequence[str]) -> bool:
    return all(_mark(folder, power).exists() for power in wanted)


def remember_trust(folder: Path, wanted: Sequence[str]) -> None:
    for power in wanted:
        write_atomically(_mark(folder, power), b"")
