"""Taking the snapshots of a set's corpora, with the set's expectations out of reach."""

from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.corpus.sources import locate


def snapshot_corpora(
    loaded: LoadedSet, names: Iterable[str], progress: Progress, store: Path | None = None
) -> tuple[dict[str, Snapshot], list[str]]:
    """The snapshots by corpus name, and warnings of what was left out."""
    # What an arm adds to its own copy must not reach the others through the corpus.
    added = [
        (loaded.folder / source).resolve()
        for arm in loaded.spec.arms.values()
        for source in (*arm.files.values(), *arm.home.values())
    ]
    leave_out = [*loaded.own_files, *added, *([store] if store else [])]
    snapshots, warnings = {}, []
    for name in sorted(names):
        spec = loaded.spec.corpora[name]
        folder = locate(spec, loaded.folder, progress)
        progress(f"Taking a snapshot of {folder}")
        snapshots[name], found = take_snapshot(
            folder, include=spec.include, exclude=spec.exclude, leave_out=leave_out
        )
        if not snapshots[name].files:
            fix = "Name the folder that holds the code, with --repo or the set's `corpus`."
            raise InputError(f"The corpus {folder} has no files that a run may see.", fix)
        warnings += found
    return snapshots, warnings
