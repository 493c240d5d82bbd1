"""Freezing a folder into a snapshot."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus import private
from armlab.engine.corpus.patterns import Ignores, Patterns, inherited, is_ignored, with_file
from armlab.engine.system.links import real
from armlab.engine.text.strings import one_line, plural

_LITTER = frozenset({"__pycache__", ".DS_Store"})  # would make two copies of one corpus differ
_UNUSABLE_NAME = re.compile("[\x00-\x1f\ud800-\udfff]")
_NARROW = "Point the corpus at a smaller folder, or list what it does not need under `exclude`."


def take_snapshot(
    folder: Path,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    leave_out: Iterable[Path] = (),
    pool: dict[str, bytes] | None = None,
) -> tuple[Snapshot, list[str]]:
    """The folder's files, and a warning for each kind of file that a user might miss.

    `include` takes ignored files all the same. It brings back nothing else: not the files and
    folders of `leave_out`, a store, a saved report, history or a likely secret.
    `pool` is as for `Snapshot.of`.
    """
    root = real(folder)
    if not root.is_dir():
        problem = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"The corpus {folder} {problem}.", "Point `corpus` or --repo at a folder of code.")
    walk = _Walk(root, Patterns(include, "include"), Patterns(exclude, "exclude"), leave_out)
    snapshot = walk.run(pool)
    warnings = [left_out_warning(reason, sorted(paths)) for reason, paths in sorted(walk.skipped.items())]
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


class _Walk:
    def __init__(self, root: Path, include: Patterns, exclude: Patterns, leave_out: Iterable[Path]) -> None:
        self.root = root
        self.include = include
        self.exclude = exclude
        self.skipped: dict[str, list[str]] = defaultdict(list)
        self._files: dict[str, bytes] = {}
        self._executable: set[str] = set()
        self._links: list[str] = []
        self._bytes = 0
        self._own_names: dict[Path, set[str]] = defaultdict(set)
        self._own_inodes: set[tuple[int, int]] = set()  # catches hard links and other spellings
        for given in leave_out:
            for path in (Path(os.path.realpath(given)), Path(os.path.realpath(given.parent), given.name)):
                self._own_names[path.parent].add(path.name)
            if given.exists() and (found := given.stat()).st_ino:
                self._own_inodes.add((found.st_dev, found.st_ino))

    def run(self, pool: dict[str, bytes] | None) -> Snapshot:
        pending = [("", inherited(self.root), False)]
        while pending:
            pending += self._folder(*pending.pop())
        for link in self._links:
            self._link(link)
        return Snapshot.of(self._files, self._executable, pool)

    def _folder(self, prefix: str, ignores: Ignores, ignored: bool) -> list[tuple[str, Ignores, bool]]:
        """Take a folder's files, and return its folders."""
        folder = self.root / prefix
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            self.skipped["unreadable"].append(prefix or ".")
            return []
        if ".gitignore" in entries:
            ignores = with_file(ignores, folder)
        own = self._own_names.get(folder, set())
        databases = {name for name in entries if private.is_open_database(name, entries)}
        withheld = own | databases
        base = folder.as_posix().rstrip("/") + "/"
        folders = []
        for name, entry in sorted(entries.items()):
            path = prefix + name
            if private.is_hidden(path) or any(
                name == of or private.is_companion(name, of) for of in withheld
            ):
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if self.exclude.decide(path, is_folder):
                continue
            passed_over = ignored or name in _LITTER or is_ignored(ignores, base + name, is_folder)
            if passed_over and not (self.include if is_folder else self.include.covers(path)):
                continue
            try:
                found = entry.stat(follow_symlinks=False)
                if (found.st_dev, found.st_ino) in self._own_inodes:
                    continue
                if _UNUSABLE_NAME.search(name):
                    self.skipped["name is not plain text"].append(path)
                elif is_folder:
                    folders.append((path + "/", ignores, passed_over))
                elif self._file(path, entry.path, found):
                    withheld.add(name)  # Sorted order puts its companions after it.
            except OSError:
                self.skipped["unreadable"].append(path)
        return folders

    def _file(self, path: str, on_disk: str, found: os.stat_result) -> bool:
        """Take a file, or note why not. Says whether it is a store."""
        if stat.S_ISLNK(found.st_mode):
            self._links.append(path)
            return False
        if not stat.S_ISREG(found.st_mode):
            self.skipped["not a regular file"].append(path)
            return False
        too_large = found.st_size > limits.CORPUS_FILE_BYTES
        with open(on_disk, "rb") as file:  # noqa: PTH123 (a Path for each file costs as much as the read)
            data = file.read(4096 if too_large else found.st_size)
        if private.is_store(data):
            return True
        if private.is_report(data[:4096]):
            self.skipped["saved by armlab, and may hold answers"].append(path)
        elif too_large:
            most = limits.CORPUS_FILE_BYTES // limits.MIB
            self.skipped[f"over the limit of {most} MiB a file"].append(path)
        elif private.is_secret(path, data):
            self.skipped["likely secret"].append(path)
        else:
            self._add(path, data, bool(found.st_mode & stat.S_IXUSR))
        return False

    def _link(self, path: str) -> None:
        """A link stands for its target only if that is in the snapshot, so no link gets round a rule."""
        target = real(self.root / path)
        if not target.is_relative_to(self.root):
            self.skipped["link that leaves the folder"].append(path)
        elif (name := target.relative_to(self.root).as_posix()) in self._files:
            if private.is_secret(path, self._files[name]):
                self.skipped["likely secret"].append(path)
            else:
                self._add(path, self._files[name], name in self._executable)

    def _add(self, path: str, data: bytes, executable: bool) -> None:
        self._files[path] = data
        self._bytes += len(data)
        if executable:
            self._executable.add(path)
        if len(self._files) > limits.CORPUS_FILES:
            raise InputError(
                f"The corpus {self.root} is over the limit of {limits.CORPUS_FILES:,} files.", _NARROW
            )
        if self._bytes > limits.CORPUS_BYTES:
            most = limits.CORPUS_BYTES // limits.MIB
            raise InputError(f"The corpus {self.root} is over the limit of {most:,} MiB.", _NARROW)
