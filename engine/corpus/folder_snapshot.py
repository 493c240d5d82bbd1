"""Freezing a folder into a snapshot."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import Archive, Snapshot
from armlab.engine.corpus import private
from armlab.engine.corpus.file_stamps import FileStamps
from armlab.engine.corpus.folder_walk import Walk
from armlab.engine.corpus.patterns import Patterns
from armlab.engine.system.content_pool import ContentPool
from armlab.engine.system.links import real
from armlab.engine.text.strings import one_line, plural


def take_snapshot(
    folder: Path,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    leave_out: Iterable[Path] = (),
    pool: ContentPool | None = None,
    archive: Archive | None = None,
) -> tuple[Snapshot, list[str]]:
    """The folder's files, and a warning for each kind of file that a user might miss.

    `include` takes ignored files all the same. It brings back nothing else: not the files and
    folders of `leave_out`, a store, a saved report, history or a likely secret.
    Snapshots that are given the same `pool` keep each distinct content once. A file that is unchanged
    since `archive` got it is not read: the snapshot has it from there.
    """
    root = real(folder)
    if not root.is_dir():
        problem = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"The corpus {folder} {problem}.", "Point `corpus` or --repo at a folder of code.")
    stamps = FileStamps(root)
    walk = Walk(root, Patterns(include, "include"), Patterns(exclude, "exclude"), leave_out)
    walk.run()
    reader = _Reader(walk, ContentPool() if pool is None else pool, archive)
    snapshot = reader.run(stamps.unchanged(walk.files, archive) if archive else {})
    stamps.keep(walk.files, snapshot.hashes)
    warnings = reader.warnings()
    if not snapshot.files:
        raise InputError(
            " ".join([f"The corpus {folder} has no files that an arm may see.", *warnings]),
            "Check the path. To take files that a .gitignore names, list them under `include`.",
        )
    return snapshot, warnings


def left_out_warning(reason: str, paths: list[str]) -> str:
    names = ", ".join(one_line(path, 80) for path in paths[:5])
    more = f" and {len(paths) - 5:,} more" if len(paths) > 5 else ""
    return f"Left {plural(len(paths), 'path')} out of the corpus ({reason}): {names}{more}."


class _Reader:
    """Takes those files of a walk whose content allows it."""

    def __init__(self, walk: Walk, pool: ContentPool, archive: Archive | None) -> None:
        self._walk = walk
        self._pool = pool
        self._hashes: dict[str, str] = {}
        self._stores: list[tuple[str, str]] = []  # each one's folder, with a slash, and its name

        def contents(content: str) -> bytes:  # Not a method, which would keep the walk alive.
            return pool[content] if content in pool or archive is None else archive.content(content)

        self._contents = contents

    def run(self, unchanged: dict[str, str]) -> Snapshot:
        for path in self._walk.files:
            if self._stores and self._belongs_to_a_store(path):
                continue
            if path in unchanged:
                self._hashes[path] = unchanged[path]
                continue
            try:
                self._file(path)
            except OSError:
                self._walk.skipped["unreadable"].append(path)
        for link in self._walk.links:
            if not self._belongs_to_a_store(link):
                self._link(link)
        return Snapshot(self._hashes, self._contents, self._walk.executable)

    def warnings(self) -> list[str]:
        warnings = []
        for reason, paths in sorted(self._walk.skipped.items()):
            if missed := sorted(path for path in paths if not self._belongs_to_a_store(path)):
                warnings.append(left_out_warning(reason, missed))
        return warnings

    def _belongs_to_a_store(self, path: str) -> bool:
        """As its journal or its lease folder does. Sorted order puts those after the store."""
        return any(
            path.startswith(folder) and private.is_companion(path[len(folder) :].partition("/")[0], name)
            for folder, name in self._stores
        )

    def _file(self, path: str) -> None:
        """Take a file, or note why not. It may have become a link or a pipe since the walk."""
        skipped = self._walk.skipped
        with open(self._walk.base + path, "rb", opener=_open_plainly) as file:
            size = os.fstat(file.fileno()).st_size
            too_large = size > limits.CORPUS_FILE_BYTES
            data = file.read(4096 if too_large else size)
        if private.is_store(data):
            folder, slash, name = path.rpartition("/")
            self._stores.append((folder + slash, name))
        elif private.is_report(data[:4096]):
            skipped["saved by armlab, and may hold answers"].append(path)
        elif too_large:
            skipped[f"over the limit of {limits.CORPUS_FILE_BYTES // limits.MIB} MiB a file"].append(path)
        elif private.is_secret(path, data):
            skipped["likely secret"].append(path)
        else:
            self._hashes[path] = hashlib.sha256(data).hexdigest()
            self._pool.add(self._hashes[path], data)

    def _link(self, path: str) -> None:
        """A link stands for its target only if that is in the snapshot, so no link gets round a rule."""
        walk = self._walk
        target = real(walk.root / path)
        if not target.is_relative_to(walk.root):
            walk.skipped["link that leaves the folder"].append(path)
        elif (name := target.relative_to(walk.root).as_posix()) in self._hashes:
            data = self._contents(self._hashes[name])
            if private.is_secret(path, data):
                walk.skipped["likely secret"].append(path)
                return
            walk.count(len(data))
            self._hashes[path] = self._hashes[name]
            if name in walk.executable:
                walk.executable.add(path)


def _open_plainly(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
