"""Everything that defines a run. Stored as JSON: a field may be added with a default, never changed."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from armlab.engine.core.arms import Endpoint, ResolvedArm, resolve_arm
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.spec import DEFAULT_KIND, PriceSpec, SetSpec
from armlab.engine.core.task import Task

FORMAT_VERSION = 1

T = TypeVar("T")


class Price(Struct, frozen=True, omit_defaults=True):
    rates: PriceSpec
    source: str  # "set", or the price list and its version
    tiers: tuple[tuple[int, PriceSpec], ...] = ()  # rates for a request whose input is above a size


class Amendment(Struct, frozen=True):
    reason: str
    tasks: tuple[str, ...]


class Design(Struct, frozen=True, kw_only=True, dict=True):
    """What the set and the user's choices settle, before any corpus is read or program started."""

    format_version: int = FORMAT_VERSION
    set_name: str
    spec: SetSpec  # with the user's choices laid over it: only the chosen arms, with defaults, in order
    tasks: tuple[Task, ...]
    seed: int = 0
    primary: str = "grade"
    folder: str = ""  # the set's folder, for the paths in its commands
    endpoints: dict[str, Endpoint] = {}  # by arm
    baselines: dict[str, str] = {}  # by each arm that is compared; empty if all are compared with the first
    prices: dict[str, Price] = {}  # by model spec, or by `Usage.nested`
    labels: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    cost_only: bool = False
    tasks_left_out: int = 0  # by a trial, which reads only the corpus and revision of the task that it runs
    looks: tuple[int, ...] = ()  # the tasks done at each point where the run may stop; the last is its end
    first_tasks: tuple[str, ...] = ()  # with looks: those reused whole, and any lost among them; in order
    judge_endpoint: Endpoint | None = None  # of `spec.judge`, unless that is an external agent
    sandboxed: bool = False
    own_files: tuple[str, ...] = ()  # the set's, if there is a sandbox to hide them
    cluster: str = ""  # the address of the Dask scheduler whose workers run the sessions
    fills_cluster: bool = False  # no `parallel` was chosen, so every slot of every worker is used
    facts: dict[str, ArmFacts] = {}  # by arm; none is known until the manifest is made

    @cached_property
    def arms(self) -> dict[str, ResolvedArm]:
        return {
            name: resolve_arm(
                name,
                self.spec,
                folder=self.folder,
                endpoint=self.endpoints.get(name),
                facts=self.facts.get(name, ArmFacts()),
            )
            for name in self.spec.arms
        }

    @property
    def baseline(self) -> str:
        return next(iter(self.spec.arms))

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Each comparison's baseline and arm."""
        baselines = self.baselines or dict.fromkeys(list(self.spec.arms)[1:], self.baseline)
        return [(baseline, arm) for arm, baseline in baselines.items()]

    def baseline_of(self, arm: str) -> str:
        """A baseline is its own."""
        return self.baselines.get(arm, arm) if self.baselines else self.baseline

    def arms_called(self, name: str) -> list[str]:
        """The arm of this name, or else those that it became when it was crossed with models."""
        if name in self.spec.arms:
            return [name]
        endings = [ending for model in self.spec.models for ending in (model, model.partition("/")[2])]
        return [arm for arm in self.spec.arms if arm in (f"{name}+{ending}" for ending in endings)]

    @cached_property
    def task_by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}

    @cached_property
    def task_order(self) -> dict[str, int]:
        """Each task's place in the plan. With looks it is shuffled, so that the first are a fair sample."""
        ids, first = list(self.task_by_id), {task: place for place, task in enumerate(self.first_tasks)}
        if self.looks:
            ids.sort(key=lambda task: (first.get(task, len(first)), digest([self.seed, task])))
        return {task: place for place, task in enumerate(ids)}

    @property
    def called_endpoints(self) -> list[Endpoint]:
        return [*self.endpoints.values(), *filter(None, [self.judge_endpoint])]

    @property
    def endpoints_called_here(self) -> list[Endpoint]:
        """Workers call the arms' models, with keys of their own."""
        return [*filter(None, [self.judge_endpoint])] if self.cluster else self.called_endpoints

    def price(self, arm: str) -> Price | None:
        return self.prices.get(self.arms[arm].model or "")


class Manifest(Design, frozen=True, kw_only=True, dict=True):
    # By `Task.corpus_key`, with "@ARM" after it where an arm changes it, and by "~@ARM" for a home.
    snapshots: dict[str, str]
    kind_data: dict[str, Any] = {}  # what the kind settled beforehand, such as held-out archetypes
    amendment: Amendment | None = None
    commits: dict[str, str] = {}  # by corpus, in words: what it was taken from, where that is known
    set_hash: str = ""
    armlab_version: str = ""
    armlab_hash: str = ""
    hidden_keys: dict[str, str] = {}  # each variable that a `[key:VARIABLE]` names, and what it is the key of

    def snapshot_id(self, task: Task, arm: str) -> str:
        """The snapshot that an arm sees for a task."""
        return seen_by(arm, task.corpus_key, self.snapshots)


def seen_by(arm: str, corpus: str, snapshots: Mapping[str, T]) -> T:
    """`snapshots` has the keys of `Manifest.snapshots`."""
    return snapshots.get(f"{corpus}@{arm}") or snapshots[corpus]


def stored_form(manifest: Manifest) -> dict[str, Any]:
    """For JSON, where the kind's table goes under the kind's name, as in set.toml."""
    spec = msgspec.to_builtins(manifest.spec)
    spec[manifest.spec.kind] = spec.pop("settings", {})
    return msgspec.structs.asdict(manifest) | {"spec": spec}


def read_manifest(text: str) -> Manifest:
    parts = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    stored = msgspec.json.decode(parts["spec"])
    spec = {key: value for key, value in stored.items() if key in SetSpec.__struct_fields__}
    spec["settings"] = stored.get(stored.get("kind", DEFAULT_KIND), {})
    return msgspec.json.decode(msgspec.json.encode({**parts, "spec": spec}), type=Manifest)


def digest(value: object) -> str:
    """The SHA-256 of a value's JSON."""
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()
