"""The user agrees once to each version of a set's commands and endpoints."""

from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import digest
from armlab.engine.core.spec import SetSpec
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.sandboxing import unconfined_power
from armlab.engine.system.paths import config_dir, write_atomically
from armlab.engine.system.secrets import redact


def _marks(loaded: LoadedSet, commands: Iterable[str]) -> list[Path]:
    return [config_dir() / "trusted" / digest([str(loaded.folder), each]) for each in commands]


def is_trusted(loaded: LoadedSet, commands: Iterable[str]) -> bool:
    """With no sandbox, even a bundled set may run a model's code as you."""
    if loaded.trusted and not unconfined_power(loaded.spec):
        return True
    return all(mark.exists() for mark in _marks(loaded, commands))


def kind_powers(spec: SetSpec) -> list[str]:
    """What must be trusted to run the commands of the set's kind."""
    return [*kind_named(spec.kind).powers(spec), *filter(None, [unconfined_power(spec)])]


def grant_trust(loaded: LoadedSet, commands: Iterable[str]) -> None:
    for mark in _marks(loaded, commands):
        write_atomically(mark, b"")


def untrusted(set_name: str, commands: Iterable[str]) -> InputError:
    listed = redact("".join(f"\n  - {command}" for command in commands))
    cause = f"The set '{set_name}' is not yet trusted. It would:{listed}\n"
    return InputError(cause, "Pass --trust if you agree.")
