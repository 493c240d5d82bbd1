"""A run as one file: a small store that holds it, with the corpus files that it read or cited."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from armlab.engine.core.errors import InputError, StoreError
from armlab.engine.core.events import Retrieved, ToolReturned
from armlab.engine.grading.citations import CorpusFiles
from armlab.engine.store.store import Store
from armlab.engine.store.transfer import copy_run, seal
from armlab.engine.system.paths import package_dir

RECORDING = package_dir() / "sets" / "pilot" / "recording.armlab"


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


def _is_working_database(file: Path) -> bool:
    """Stores are in WAL mode, which their header records; exports are not."""
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        header = opened.read(20)
    return header.startswith(b"SQLite format 3\0") and header.endswith(b"\2")


@contextmanager
def _replacing(file: Path, store: Store) -> Iterator[Path]:
    """A path to write, which becomes `file` only if all goes well."""
    try:
        if file.resolve() == store.path or _is_working_database(file):
            raise InputError(f"{file} is a store, and would be lost.", "Export to another file.")
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".armlab-") as folder:
            yield Path(folder, "export")
            Path(folder, "export").replace(file)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None


def export_run(store: Store, run: str, file: Path) -> None:
    paths = _used_paths(store, run)
    with _replacing(file, store) as partial, Store(partial) as target:
        copy_run(store, target, run, paths=paths)
        seal(target)


def export_jsonl(store: Store, run: str, file: Path, labels: Sequence[str] = ()) -> None:
    """The manifest, then each attempt's summary followed by its raw events: one JSON object a line."""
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

    with _replacing(file, store) as partial, partial.open("wb") as out:
        out.writelines(msgspec.json.encode(line) + b"\n" for line in lines())


def import_runs(store: Store, file: Path) -> dict[str, bool]:
    """Each run in an export, or in another store, and whether it brought anything new."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    if file.resolve() == store.path:
        raise InputError(f"{file} is the store itself.")
    if file.suffix.lower() == ".jsonl":
        fix = "Export the run again under another ending, such as run.armlab."
        raise InputError(f"{file} cannot be imported: JSONL is for reading elsewhere.", fix)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):  # A copy can be migrated, and the original stays as it was.
            if Path(f"{file}{suffix}").exists():
                shutil.copyfile(f"{file}{suffix}", Path(folder, f"import{suffix}"))
        try:
            with Store(Path(folder, "import")) as source, store.atomic():
                found = {run.id: copy_run(source, store, run.id) for run in reversed(source.runs.newest())}
        except StoreError as error:
            if folder not in error.cause:
                raise
            cause = error.cause.replace(str(Path(folder, "import").resolve()), str(file))
            fix = error.fix if "newer" in cause else "Import a file that `armlab export` wrote."
            raise InputError(cause, fix) from None
    if not found:
        raise InputError(f"{file} holds no run.", "Import a file that `armlab export` wrote.")
    return found


def add_recording(store: Store) -> str | None:
    """Put the shipped pilot run into a store, once, and give its id."""
    return next(iter(import_runs(store, RECORDING))) if RECORDING.exists() else None
