"""A set as it was read, and the choices that a user lays over it."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from armlab.engine.core.spec import SetSpec
from armlab.engine.core.task import Task


@dataclass(frozen=True, kw_only=True)
class LoadedSet:
    """`spec.corpora` holds every corpus, the default one too, and each arm holds the top-level keys."""

    name: str
    folder: Path  # absolute; the set's paths are relative to it
    spec: SetSpec
    tasks: tuple[Task, ...]  # empty for a finder set, whose tasks are planted for each run
    task_file: Path | None = None
    own_files: tuple[Path, ...] = ()  # absolute: what it was read from. Hashed, and kept out of snapshots.
    input_files: dict[str, Path] = field(default_factory=dict)  # by `Input.source`
    warnings: tuple[str, ...] = ()
    trusted: bool = False  # bundled, or made from the user's own command line


class RunOptions(Struct, frozen=True, kw_only=True):
    """The flags of `armlab run`. None and empty leave the set's own value."""

    arms: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    model: str | None = None
    models: tuple[str, ...] = ()
    reuse: str | None = None  # a run whose unchanged sessions are taken over
    rerun: tuple[str, ...] = ()  # arms that take over none
    base_url: str | None = None
    repetitions: int | None = None
    parallel: int | None = None
    deadline: float | None = None
    max_cost: float | None = None
    seed: int | None = None
    amend: str | None = None
    cost_only: bool = False
    trust: bool = False
    agent: str | None = None
    mcp: str | None = None  # a server's command line, URL or .mcp.json, to compare with and without
    scorer: str | None = None
    plants: int | None = None
    setup: str | None = None  # a command line that builds the index of `mcp`
    fresh_setup: bool = False
    cluster: str | None = None
    judge: str | None = None
    stop_early: bool | None = None
    margin: float | None = None
