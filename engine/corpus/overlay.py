"""What a task adds to the corpus, and what an arm changes in its copy and its home."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from armlab.engine.core import limits
from armlab.engine.core.arms import BaseArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.core.task import Task
from armlab.engine.corpus import private
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.corpus.patterns import Patterns
from armlab.engine.system.paths import is_inside


def input_snapshots(
    tasks: Iterable[Task], found: Mapping[str, Path], leave_out: Iterable[Path]
) -> dict[str, Snapshot]:
    """The inputs of each task that has some, by its `corpus_key`. `found` has their files, by source."""
    snapshots, own = {}, tuple(leave_out)
    for key, task in {task.corpus_key: task for task in tasks if task.inputs}.items():
        files = {each.path: str(found[each.source]) for each in task.inputs if each.source in found}
        texts = {each.path: each.text.encode() for each in task.inputs if not each.source}
        snapshots[key] = _gather(f"`inputs` of task {task.id}", files, Path(), own).changed(
            Snapshot.of(texts)
        )
    return snapshots


def with_inputs(task: Task, corpus: Snapshot, inputs: Snapshot) -> Snapshot:
    return _writable(f"task {task.id}", corpus.changed(inputs))


def arm_snapshots(
    arm: BaseArm,
    corpora: Mapping[str, Snapshot],
    leave_out: Iterable[Path] = (),
    inputs: Mapping[str, Snapshot] | None = None,
) -> dict[str, Snapshot]:
    """Under "CORPUS@ARM" each corpus that the arm changes, and under "~@ARM" its home, if it has one.

    `leave_out` is as for `take_snapshot`: an arm cannot add those files either. Nor can it remove or replace
    `inputs`, from `input_snapshots`.
    """
    name, folder, own = arm.name, Path(arm.folder), tuple(leave_out)
    added = _gather(f"`files` of arm '{name}'", arm.files, folder, own)
    removing = Patterns(arm.remove, "remove")
    snapshots = {}
    for corpus, snapshot in corpora.items():
        removed = [path for path in snapshot.files if removing.covers(path)] if removing else []
        if added.files or removed:
            changed = snapshot.changed(added.changed((inputs or {}).get(corpus, EMPTY)), removed)
            snapshots[f"{corpus}@{name}"] = _writable(f"arm '{name}'", changed)
    for pattern in arm.remove:
        one = Patterns([pattern.removeprefix("!")])
        if not any(one.covers(path) for snapshot in corpora.values() for path in snapshot.files):
            raise InputError(
                f"Arm '{name}' removes '{pattern}', which matches no file of the corpus.",
                "Correct the pattern, or take it out of `remove`.",
            )
    if arm.home:
        home = {path.removeprefix("~/"): source for path, source in arm.home.items()}
        snapshots[f"~@{name}"] = _writable(
            f"arm '{name}'", _gather(f"`home` of arm '{name}'", home, folder, own)
        )
    return snapshots


def _gather(key: str, entries: Mapping[str, str], folder: Path, own: tuple[Path, ...]) -> Snapshot:
    gathered = EMPTY
    for target, written in entries.items():
        source = Path(os.path.realpath(folder / os.path.expanduser(written)))  # noqa: PTH111 (never raises)
        place = posixpath.normpath(target.replace("\\", "/"))
        if not source.exists():
            raise InputError(
                f"{key} names {written}, which does not exist.", "Paths are relative to set.toml."
            )
        if source.is_dir():
            taken, _ = take_snapshot(source, include=["*", "!__pycache__/"], leave_out=own)
            paths = {path: posixpath.normpath(f"{place}/{path}") for path in taken.files}
        else:
            taken = _one_file(key, written, source, own)
            into_folder = place == "." or target.endswith("/")
            paths = {source.name: posixpath.normpath(f"{place}/{source.name}") if into_folder else place}
        if not all(map(is_inside, paths.values())):
            raise InputError(f"{key} puts a file at {target}, outside its folder.", "Use a relative path.")
        files = {paths[path]: data for path, data in taken.files.items()}
        gathered = gathered.changed(Snapshot.of(files, (paths[path] for path in taken.executable)))
    return gathered


def _one_file(key: str, written: str, source: Path, own: tuple[Path, ...]) -> Snapshot:
    if any(path.exists() and source.samefile(path) for path in own):
        raise InputError(
            f"{key} names {written}, which holds expectations or answers, or is one task's input.",
            "Take it out.",
        )
    if not source.is_file() or source.stat().st_size > limits.CORPUS_FILE_BYTES:
        most = limits.CORPUS_FILE_BYTES // limits.MIB
        raise InputError(
            f"{key} names {written}, which is not a file of up to {most} MiB.",
            "Have the arm's `setup` command install it.",
        )
    try:
        data = source.read_bytes()
    except OSError as error:
        raise InputError(f"{key} names {written}, which cannot be read: {error.strerror}.") from None
    if private.is_secret(source.as_posix().lstrip("/"), data):
        raise InputError(
            f"{key} names {written}, a likely secret, and such files are kept in the store.",
            'Pass the secret in a variable: env = ["NAME"].',
        )
    return Snapshot.of({source.name: data}, [source.name] if os.access(source, os.X_OK) else [])


def _writable(owner: str, snapshot: Snapshot) -> Snapshot:
    for folder in {str(parent) for path in snapshot.files for parent in PurePosixPath(path).parents}:
        if folder in snapshot.files:
            raise InputError(
                f"In {owner}, {folder} would be both a file and a folder.",
                "Put the added files elsewhere, or list what is in the way under `remove` or `exclude`.",
            )
    return snapshot
