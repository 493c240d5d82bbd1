"""A set can name commands and endpoints. The user agrees to each version of them once."""

from collections.abc import Sequence
from pathlib import Path

from armlab.engine.core.manifest import digest
from armlab.engine.system.paths import config_dir, write_atomically


def _mark(folder: Path, power: str) -> Path:
    return config_dir() / "trusted" / digest([str(folder), power])


def is_trusted(folder: Path, wanted: Sequence[str]) -> bool:
    return all(_mark(folder, power).exists() for power in wanted)


def remember_trust(folder: Path, wanted: Sequence[str]) -> None:
    for power in wanted:
        write_atomically(_mark(folder, power), b"")
