"""Reading set.toml, whose keys are the shared ones and those of every kind."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from armlab.engine.core.spec import DEFAULT_KIND, ArmSpec, SetKeys, SetSpec
from armlab.engine.kinds.base import Kind
from armlab.engine.kinds.registry import KINDS
from armlab.engine.sets.rules import misplaced_key
from armlab.engine.userfiles.toml_keys import Homes, Source, convert_keys, read_keys


@functools.cache
def _file_type(*kinds: Kind) -> Any:
    names: Any = Literal[tuple(kind.name for kind in kinds)]
    tables = [(kind.name, kind.table, kind.table()) for kind in kinds]
    fields = [("kind", names, DEFAULT_KIND), *tables]
    return msgspec.defstruct("SetFile", fields, bases=(SetKeys,), frozen=True, kw_only=True)


def _homes() -> Homes:
    return {
        _file_type(*KINDS.values()): "at the top of the file, before any [table]",
        ArmSpec: "under [arms.NAME]",
        **{kind.table: f"under [{kind.name}]" for kind in KINDS.values()},
    }


def read_set_file(file: Path, text: str | None = None) -> tuple[SetSpec, Source]:
    written, source = read_keys(file, _file_type(*KINDS.values()), _homes(), text)
    keys = msgspec.structs.asdict(written)
    tables = {name: msgspec.to_builtins(keys.pop(name)) for name in KINDS}
    for name, table in tables.items():
        if table and name != written.kind:
            raise misplaced_key(source, (name,), written.kind, name)
    return SetSpec(**keys, settings=tables[written.kind]), source


def read_arm(name: str, keys: Mapping[str, Any]) -> ArmSpec:
    """From keys that were given in code."""
    return convert_keys(dict(keys), ArmSpec, ("arms", name), _homes())
