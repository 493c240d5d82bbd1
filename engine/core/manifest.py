"""Everything that defines a run. Stored as JSON: a field may be added with a default, never changed."""

import hashlib
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.spec import ArmSpec, PriceSpec, Protocol, SetSpec
from armlab.engine.core.task import Task

FORMAT_VERSION = 1


class Endpoint(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A model, resolved to where and how it is called. It names the key's variable, never the key."""

    spec: str  # PROVIDER/NAME
    provider: str
    name: str
    protocol: Protocol = "chat"
    dialect: str = ""
    base_url: str | None = None  # None for the embedded model, which gets a port when it starts
    key_env: str | None = None
    key_required: bool = False


class Price(Struct, frozen=True, omit_defaults=True):
    rates: PriceSpec
    source: str  # "set", or the price list and its version
    tiers: tuple[tuple[int, PriceSpec], ...] = ()  # rates for a request whose input is above a size


class Amendment(Struct, frozen=True):
    reason: str
    tasks: tuple[str, ...]


class Manifest(Struct, frozen=True, kw_only=True, dict=True):
    format_version: int = FORMAT_VERSION
    set_name: str
    spec: SetSpec  # with the user's choices laid over it: only the chosen arms, resolved, in order
    tasks: tuple[Task, ...]
    snapshots: dict[str, str]  # by corpus name, "CORPUS@ARM" where an arm changes it, and "~@ARM" for a home
    seed: int = 0
    primary: str = "grade"
    folder: str = ""  # the set's folder, for the paths in its commands
    endpoints: dict[str, Endpoint] = {}  # by arm
    prices: dict[str, Price] = {}  # by model spec, or by `Usage.nested`
    facts: dict[str, dict[str, Any]] = {}  # by arm: versions, tool lists and hashes found at the start
    kind_data: dict[str, Any] = {}  # what the kind settled beforehand, such as held-out archetypes
    labels: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    cost_only: bool = False
    amendment: Amendment | None = None
    set_hash: str = ""
    armlab_version: str = ""
    armlab_hash: str = ""

    @property
    def arms(self) -> dict[str, ArmSpec]:
        return self.spec.arms

    @property
    def baseline(self) -> str:
        return next(iter(self.spec.arms))

    @cached_property
    def task_by_id(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}

    def snapshot_id(self, corpus: str, arm: str) -> str:
        """The snapshot that an arm sees of a corpus."""
        return self.snapshots.get(f"{corpus}@{arm}") or self.snapshots[corpus]

    def price(self, arm: str) -> Price | None:
        endpoint = self.endpoints.get(arm)
        return self.prices.get(endpoint.spec if endpoint else self.arms[arm].model or "")


def digest(value: object) -> str:
    """The SHA-256 of a value's JSON."""
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()
