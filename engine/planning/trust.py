"""The user agrees once to each version of a set's commands and endpoints."""

from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import digest
from armlab.engine.system.paths import config_dir, write_atomically
from armlab.engine.system.secrets import redact


def _marks(loaded: LoadedSet, commands: Iterable[str]) -> list[Path]:
    return [config_dir() / "trusted" / digest([str(loaded.folder), each]) for each in commands]


def was_granted(loaded: LoadedSet, commands: Iterable[str]) -> bool:
    return all(mark.exists() for mark in _marks(loaded, commands))


def is_trusted(loaded: LoadedSet, commands: Iterable[str]) -> bool:
    return loaded.trusted or was_granted(loaded, commands)


def grant_trust(loaded: LoadedSet, commands: Iterable[str]) -> None:
    for mark in _marks(loaded, commands):
        write_atomically(mark, b"")


def untrusted(set_name: str, commands: Iterable[str]) -> InputError:
    listed = redact("".join(f"\n  - {command}" for command in commands))
    cause = f"The set '{set_name}' is not yet trusted. It would:{listed}\n"
    return InputError(cause, "Pass --trust if you agree.")
