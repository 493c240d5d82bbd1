"""Listing the sets, and finding one by its name or path. No task file is read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from armlab.engine.core.errors import ArmlabError, InputError
from armlab.engine.sets.set_file import read_set_file
from armlab.engine.system.paths import package_dir
from armlab.engine.text.strings import suggest
from armlab.engine.userfiles.files import missing_fix
from armlab.engine.userfiles.notes import at

SET_FILE = "set.toml"


@dataclass(frozen=True, kw_only=True)
class SetListing:
    name: str
    path: Path  # its folder, which `load_set` takes even where two sets share a name
    kind: str = ""
    description: str = ""
    bundled: bool = False
    error: str | None = None  # why its set.toml cannot be read


def _set_folders() -> Iterator[Path]:
    """The user's sets come first, so theirs wins a shared name."""
    for root in dict.fromkeys((Path("sets").resolve(), package_dir() / "sets")):
        yield from sorted(file.parent for file in root.glob(f"*/{SET_FILE}"))


def is_bundled(folder: Path) -> bool:
    return folder.parent == package_dir() / "sets"


def list_sets() -> list[SetListing]:
    """Those under ./sets, then the bundled ones. Reads only each set.toml."""
    found = []
    for folder in _set_folders():
        listing = SetListing(name=folder.name, path=folder, bundled=is_bundled(folder))
        try:
            spec, _ = read_set_file(folder / SET_FILE)
            found.append(replace(listing, kind=spec.kind, description=spec.description))
        except ArmlabError as error:
            found.append(replace(listing, error=str(error)))
    return found


def find_set(ref: str) -> Path:
    """The set file or task file that a name or a path stands for."""
    named = {folder.name: folder for folder in reversed(list(_set_folders()))}
    path = Path(ref).expanduser().absolute()
    try:
        if path.exists() and not path.is_dir():
            return path.parent.resolve() / path.name
        if (path / SET_FILE).exists():
            return path.resolve() / SET_FILE
    except OSError as error:
        raise InputError(at(path, 0, f"It cannot be read: {error.strerror}.")) from None
    if ref in named:  # before the folder, since ./httpx is likelier to be a checkout than a set
        return named[ref].resolve() / SET_FILE
    if path.is_dir():
        raise InputError(
            f"The folder {ref} has no {SET_FILE}.", "Name a task file, or make a set with `armlab init`."
        )
    if "/" in ref or path.suffix:
        raise InputError(f"There is no set or task file at {ref}.", missing_fix(path))
    raise InputError(f"There is no set named '{ref}'.", suggest(ref, sorted(named)))
