"""The kinds of set. This is the only module of the engine that imports one."""

from armlab.engine.core.errors import InputError
from armlab.engine.kinds.base import Kind
from armlab.engine.kinds.edit.kind import Edit
from armlab.engine.kinds.finder.kind import Finder
from armlab.engine.kinds.qa.kind import Qa
from armlab.engine.kinds.retrieval.kind import Retrieval
from armlab.engine.text.strings import suggest

KINDS: dict[str, Kind] = {kind.name: kind for kind in (Qa(), Retrieval(), Finder(), Edit())}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no kind of set '{name}'.", suggest(name, KINDS))
    return KINDS[name]
