"""Giving disk space back."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from armlab.engine.store.store import Store, store_path
from armlab.engine.system.paths import cache_dir, remove_folder
from armlab.engine.system.scratch import WORK_PREFIX, abandoned_folders

_MODELS = "models"
_TEMPORARY = (WORK_PREFIX, "armlab-setup-")


def _size(path: Path) -> int:
    return sum(each.lstat().st_size for each in (path, *path.rglob("*")) if not each.is_dir())


def prune_cache(*, models: bool = False, dry_run: bool = False) -> dict[str, int]:
    """The bytes freed in each folder of the cache."""
    folders = [
        path for path in sorted(cache_dir().glob("*")) if path.is_dir() and (models or path.name != _MODELS)
    ]
    freed = {str(folder): _size(folder) for folder in folders}
    for folder in folders if not dry_run else ():
        remove_folder(folder)
    return freed


def prune_temporary(roots: Iterable[Path], *, dry_run: bool = False) -> dict[str, int]:
    """The bytes freed in each temporary folder that a killed process, or an earlier armlab, left."""
    freed = {}
    for root, prefix in itertools.product(roots, _TEMPORARY):
        for folder in abandoned_folders(root, prefix):
            freed[str(folder)] = _size(folder)
            if not dry_run:
                remove_folder(folder)
    return freed


def shrink_store(given: Path | None) -> dict[str, int]:
    """Return the pages of deleted runs to the disk, unless a run is writing."""
    if not (path := store_path(given)).exists():
        return {}
    before = path.stat().st_size
    with Store(path) as store:
        if not any(run.live for run in store.runs.newest()):
            store.connection.rows("vacuum")
    return {str(path): max(0, before - path.stat().st_size)}
