"""Which files of a folder may belong in a snapshot, told from their names and sizes alone."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.corpus import private
from armlab.engine.corpus.file_stamps import Stamp, stamp_of
from armlab.engine.corpus.patterns import Ignores, Patterns, inherited, is_ignored, with_file

_LITTER = frozenset({"__pycache__", ".DS_Store"})  # would make two copies of one corpus differ
_UNUSABLE_NAME = re.compile("[\x00-\x1f\ud800-\udfff]")
_NARROW = "Point the corpus at a smaller folder, or list what it does not need under `exclude`."


class Walk:
    def __init__(self, root: Path, include: Patterns, exclude: Patterns, leave_out: Iterable[Path]) -> None:
        self.root = root
        self.include = include
        self.exclude = exclude
        self.skipped: dict[str, list[str]] = defaultdict(list)
        self.files: dict[str, Stamp] = {}  # a folder's in sorted order, before those of its folders
        self.executable: set[str] = set()
        self.links: list[str] = []
        self.base = root.as_posix().rstrip("/") + "/"  # Making a Path costs as much as reading a file.
        self._count = self._bytes = 0
        self._own_names: dict[str, set[str]] = defaultdict(set)
        self._own_inodes: set[tuple[int, int]] = set()  # catches hard links and other spellings
        for given in leave_out:
            for path in (Path(os.path.realpath(given)), Path(os.path.realpath(given.parent), given.name)):
                self._own_names[path.parent.as_posix().rstrip("/") + "/"].add(path.name)
            if given.exists() and (found := given.stat()).st_ino:
                self._own_inodes.add((found.st_dev, found.st_ino))

    def run(self) -> None:
        pending = [("", inherited(self.root), False)]
        while pending:
            pending += self._folder(*pending.pop())

    def _folder(self, prefix: str, ignores: Ignores, ignored: bool) -> list[tuple[str, Ignores, bool]]:
        """List a folder's files, and return its folders."""
        base = self.base + prefix
        try:
            with os.scandir(base) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            self.skipped["unreadable"].append(prefix or ".")
            return []
        if ".gitignore" in entries:
            ignores = with_file(ignores, Path(base))
        own = self._own_names.get(base, set())
        databases = {name for name in entries if private.is_open_database(name, entries)}
        withheld = own | databases
        folders = []
        for name, entry in sorted(entries.items()):
            path = prefix + name
            if private.is_hidden(path):
                continue
            if withheld and any(name == of or private.is_companion(name, of) for of in withheld):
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
                else:
                    self._file(path, found)
            except OSError:
                self.skipped["unreadable"].append(path)
        return folders

    def _file(self, path: str, found: os.stat_result) -> None:
        if stat.S_ISLNK(found.st_mode):
            self.links.append(path)
        elif not stat.S_ISREG(found.st_mode):
            self.skipped["not a regular file"].append(path)
        else:
            self.files[path] = stamp_of(found)
            if found.st_mode & stat.S_IXUSR:
                self.executable.add(path)
            if found.st_size <= limits.CORPUS_FILE_BYTES:
                self.count(found.st_size)

    def count(self, size: int) -> None:
        """One more file. Raises InputError if that is past a limit."""
        self._count += 1
        self._bytes += size
        if self._count > limits.CORPUS_FILES:
            raise InputError(
                f"The corpus {self.root} is over the limit of {limits.CORPUS_FILES:,} files.", _NARROW
            )
        if self._bytes > limits.CORPUS_BYTES:
            most = limits.CORPUS_BYTES // limits.MIB
            raise InputError(f"The corpus {self.root} is over the limit of {most:,} MiB.", _NARROW)
