"""A run as one file: a small store that holds it, with the corpus files that it read or cited."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from armlab.engine.core.errors import DiskError, InputError, StoreError
from armlab.engine.core.events import Retrieved, ToolReturned
from armlab.engine.corpus.private import is_store
from armlab.engine.grading.citations import CorpusFiles
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.store import Store
from armlab.engine.store.transfer import copy_run, seal
from armlab.engine.system.scratch import WORK_PREFIX, temporary_folder
from armlab.engine.text.strings import suggest

_JSONL_START = b'{"record":"manifest",'


def _used_paths(store: Store, run: str) -> set[str]:
    manifest = store.runs.manifest(run)
    files = {snapshot: CorpusFiles(store, snapshot) for snapshot in manifest.snapshots.values()}
    paths = set()
    for record in store.sessions.of_run(run, every_attempt=True):
        corpus = files[manifest.snapshot_id(manifest.task_by_id[record.task], record.arm)]
        paths |= {citation.span.path for citation in corpus.citations(record.answer)}
        for stored in store.events.of_session(record.id):
            if isinstance(stored.event, ToolReturned):
                paths |= {span.path for span in (*stored.event.opened, *stored.event.shown)}
            elif isinstance(stored.event, Retrieved):
                paths |= {piece.path for piece in stored.event.pieces}
    return paths


@contextmanager
def _folder_for_a_store(root: Path | None = None, prefix: str = WORK_PREFIX) -> Iterator[Path]:
    """Opening a store locks its folder, so it cannot lie in the temporary folder itself, which is locked."""
    with temporary_folder(root, prefix) as folder:
        (folder / "store").mkdir()
        yield folder / "store"


def _check_replaceable(file: Path, store: Store, force: bool) -> None:
    # The open store is never read here: closing a second handle would drop its locks.
    is_own = file.samefile(store.path) or str(file.resolve()).startswith(f"{store.path}-")
    head = b""
    if not is_own:
        with file.open("rb") as opened:
            head = opened.read(100)
    # Stores are in WAL mode, which their header records; exports are not.
    if is_own or (is_store(head) and head[19] == 2):
        raise InputError(f"{file} is a store, and would be lost.", "Export to another file.")
    if head and not (force or is_store(head) or head.startswith(_JSONL_START)):
        fix = "Export to another file, or pass --force to replace it."
        raise InputError(f"{file} exists, and is not an export.", fix)


@contextmanager
def _replacing(file: Path, store: Store, force: bool) -> Iterator[Path]:
    """A path to write, which becomes `file` only if all goes well."""
    try:
        if file.is_file():
            _check_replaceable(file, store, force)
        elif file.exists():
            raise InputError(f"{file} is not a regular file.", "Export to another file.")
        with _folder_for_a_store(file.parent, ".armlab-export-") as folder:
            yield folder / "export"
            (folder / "export").replace(file)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from error


def export_run(store: Store, run: str, file: Path, *, force: bool = False) -> None:
    """A run with patches takes all of its corpus along, so that they can be tested again."""
    has_patches = kind_named(store.runs.get(run).kind).edits
    paths = None if has_patches else _used_paths(store, run)
    with _replacing(file, store, force) as partial, Store(partial) as target:
        copy_run(store, target, run, paths=paths)
        seal(target)


def export_jsonl(
    store: Store, run: str, file: Path, labels: Sequence[str] = (), *, force: bool = False
) -> None:
    """The manifest, each attempt's summary and raw events, then the rulings: one JSON object a line."""
    manifest = store.runs.manifest(run)
    hashes = {name: store.snapshots.load(snapshot).hashes for name, snapshot in manifest.snapshots.items()}

    def lines() -> Iterator[dict[str, object]]:
        head = {"format_version": manifest.format_version, "run": store.runs.get(run), "labels": labels}
        stored_manifest = msgspec.Raw(store.runs.manifest_json(run))
        yield {"record": "manifest", **head, "manifest": stored_manifest, "files": hashes}
        for record in store.sessions.of_run(run, every_attempt=True):
            yield {"record": "session", **msgspec.structs.asdict(record)}
            for stored in store.events.of_session(record.id):
                event = msgspec.to_builtins(stored.event)
                yield {"record": "event", "session": record.id, "at": stored.at, **event}
        for grade in store.grades.standing(run):
            yield {"record": "grade", **msgspec.structs.asdict(grade)}
        for preference in store.preferences.standing(run):
            yield {"record": "preference", **msgspec.structs.asdict(preference)}

    with _replacing(file, store, force) as partial, partial.open("wb") as out:
        out.writelines(msgspec.json.encode(line) + b"\n" for line in lines())


def export_predictions(
    store: Store, run: str, file: Path, arm: str, repetition: int = 1, *, force: bool = False
) -> None:
    """One arm's patches as SWE-bench predictions, which have room for one to a task."""
    results = store.results(run)
    if not kind_named(results.run.kind).edits:
        raise InputError(f"Run {run} is of the kind '{results.run.kind}', which has no patches.")
    if arm not in results.run.arms:
        raise InputError(f"Run {run} has no arm '{arm}'.", suggest(arm, results.run.arms))
    rows = [
        {"instance_id": session.task, "model_name_or_path": arm, "model_patch": session.patch or ""}
        for session in results.sessions
        if (session.arm, session.repetition) == (arm, repetition) and session.has_result
    ]
    if not rows:
        raise InputError(f"Arm '{arm}' of run {run} has no result in repetition {repetition}.")
    with _replacing(file, store, force) as partial:
        encode = msgspec.json.encode if file.suffix == ".json" else msgspec.json.Encoder().encode_lines
        partial.write_bytes(encode(rows))


def import_runs(store: Store, file: Path) -> dict[str, bool]:
    """Each run in an export, or in another store, and whether it brought anything new."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    if file.resolve() == store.path:
        raise InputError(f"{file} is the store itself.")
    if file.suffix.lower() == ".jsonl":
        fix = "Export the run again under another ending, such as run.armlab."
        raise InputError(f"{file} cannot be imported: JSONL is for reading elsewhere.", fix)
    with _folder_for_a_store() as folder:
        for suffix in ("", "-wal"):  # A copy can be migrated, and the original stays as it was.
            if Path(f"{file}{suffix}").exists():
                shutil.copyfile(f"{file}{suffix}", Path(folder, f"import{suffix}"))
        try:
            with Store(Path(folder, "import")) as source, store.atomic():
                found = {run.id: copy_run(source, store, run.id) for run in reversed(source.runs.newest())}
        except StoreError as error:
            if isinstance(error, DiskError) or str(folder) not in error.cause:
                raise
            cause = error.cause.replace(str(Path(folder, "import").resolve()), str(file))
            fix = error.fix if "newer" in cause else "Import a file that `armlab export` wrote."
            raise InputError(cause, fix) from None
    if not found:
        raise InputError(f"{file} holds no run.", "Import a file that `armlab export` wrote.")
    return found
