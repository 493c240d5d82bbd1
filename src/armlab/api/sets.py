"""Reading a set, adding arms to it, and mining one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from armlab.api.plumbing import typed, wait
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.spec import DEFAULT_KIND
from armlab.engine.mining.mine import DEFAULT_TASKS, Mining
from armlab.engine.sets import loading

Function = Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    category: str
    prompt: str
    answer: str | None
    files: tuple[str, ...]
    criteria: tuple[str, ...] = ()
    names: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Set:
    """A set that `load_set` read."""

    _loaded: LoadedSet = field(repr=False)
    _functions: Mapping[str, Function] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return self._loaded.name

    @property
    def kind(self) -> str:
        return self._loaded.spec.kind

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(self._loaded.spec.arms)

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(typed(Task, msgspec.structs.asdict(task)) for task in self._loaded.tasks)

    def with_arm(
        self,
        name: str,
        *,
        tools: Sequence[str | Function] | None = None,
        pipeline: str | Function | None = None,
        **keys: Any,
    ) -> "Set":
        """A copy with one more arm, or one replaced. `keys` are those of an arm in set.toml."""
        functions = dict(self._functions)

        def named(tool: str | Function) -> str:
            if isinstance(tool, str):
                return tool
            label = getattr(tool, "__name__", "")
            if not label.isidentifier() or functions.setdefault(label, tool) != tool:
                cause = f"Arm '{name}' has a function with no name of its own: {tool!r}."
                raise InputError(cause, "Define it with `def`, under a name that no other function here has.")
            return label

        if tools is not None:
            keys["tools"] = [named(tool) for tool in tools]
        if pipeline is not None:
            keys["pipeline"] = named(pipeline)
        return Set(loading.with_arm(self._loaded, name, keys), functions)


@dataclass(frozen=True, kw_only=True)
class Mined:
    """What `mine` did."""

    path: Path  # of the set, which `run` takes
    added: Mapping[str, int]  # new tasks, by family
    total: int
    skipped: Mapping[str, str]  # why a family gave none
    notes: Sequence[str]
    left_out: Mapping[str, int]  # changes that made no edit task, by reason


def load_set(reference: str | Path, *, repo: str | Path | None = None) -> Set:
    """Read a set by its name, its folder or a task file. `repo` replaces its corpus."""
    return Set(loading.load_set(str(reference), repo=None if repo is None else Path(repo)))


def mine(
    folder: str | Path,
    *,
    repo: str | Path | None = None,
    kind: str = DEFAULT_KIND,
    tasks: int = DEFAULT_TASKS,
    test_command: str | Sequence[str] = (),
    seed: int = 0,
    trust: bool = False,
) -> Mined:
    """Write a set from a repository, or add tasks to one, as `armlab mine` does."""
    source = None if repo is None else Path(repo)
    mining = Mining(
        Path(folder), source, kind=kind, tasks=tasks, test_command=test_command, seed=seed, trust=trust
    )
    return Mined(**vars(wait(mining.run())))
