"""The hashes of a folder's files as they were last read, so that an unchanged file is not read again.

A file counts as unchanged only if its size, inode, modification time and change time all are. A program
can set the first three as it likes; the system alone sets the last, on every write.
"""

import os
import re
import time
from pathlib import Path

import msgspec

from armlab.engine.core.manifest import digest
from armlab.engine.core.snapshot import Archive
from armlab.engine.corpus import private
from armlab.engine.system.cache_entries import read_entry, write_entry
from armlab.engine.system.paths import cache_dir

Stamp = tuple[int, int, int, int, int]  # device, inode, size, and the two times

FEWEST_FILES = 200  # Fewer are read as soon as they are looked up.
# Two writes in one tick of the clock get one time. So do writes to a mapped file until the system has
# flushed it, which takes about half a minute. A file that changed more lately than this is always read.
SETTLED_SECONDS = 60
# FAT has no change time, tmpfs misses writes to mapped files, and a network or FUSE mount reports late.
_RELIABLE = frozenset({"ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay"})
_MOUNTS = Path("/proc/self/mounts")
_MAC_USERS = Path("/System/Volumes/Data/Users")
_OCTAL = re.compile(r"\\([0-7]{3})")


class _Record(msgspec.Struct, array_like=True):
    rules: str  # a digest of the code that passed these files
    keys: set[str]  # digests of the keys that none of them holds
    files: dict[str, tuple[Stamp, str]]


_DECODER = msgspec.msgpack.Decoder(_Record)


def stamp_of(found: os.stat_result) -> Stamp:
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def keeps_change_times(folder: Path) -> bool:
    if not _MOUNTS.exists():
        return _MAC_USERS.exists() and _MAC_USERS.stat().st_dev == folder.stat().st_dev
    types = {}
    for line in os.fsdecode(_MOUNTS.read_bytes()).splitlines():
        _, place, type, *_ = line.split(" ")
        types[_OCTAL.sub(lambda match: chr(int(match[1], 8)), place)] = type
    nearest = next((str(place) for place in (folder, *folder.parents) if str(place) in types), "")
    return types.get(nearest) in _RELIABLE


class FileStamps:
    """Make it before the files are looked at. It holds only files that an arm may see."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._path = str(cache_dir() / "stamps" / digest(os.fsencode(root))[:32])
        self._settled = time.time_ns() - int(SETTLED_SECONDS * 1e9)
        self._record: _Record | None = None

    def unchanged(self, stamps: dict[str, Stamp], archive: Archive) -> dict[str, str]:
        """The hashes of those files that are as they were, and whose content the archive has."""
        if len(stamps) < FEWEST_FILES or not keeps_change_times(self._root):
            return {}
        rules = digest(Path(private.__file__).read_bytes())
        keys = {digest([self._path, key]) for key in private.long_keys()}
        record = read_entry(self._path, _DECODER)
        if record is None or record.rules != rules or not keys <= record.keys:
            record = _Record(rules, keys, {})
        self._record = _Record(rules, keys, record.files)
        same = {path: content for path, (stamp, content) in record.files.items() if stamps.get(path) == stamp}
        lacking = set(archive.lacking(same.values()))
        return {path: content for path, content in same.items() if content not in lacking}

    def keep(self, stamps: dict[str, Stamp], hashes: dict[str, str]) -> None:
        """`stamps` are from before the files were read, so a write since then makes them differ."""
        if self._record is None:
            return
        device, settled = self._root.stat().st_dev, self._settled
        files = {
            path: (stamp, hashes[path])
            for path, stamp in stamps.items()
            if path in hashes and stamp[0] == device and stamp[4] < settled
        }
        if not files.items() <= self._record.files.items():
            write_entry(self._path, _Record(self._record.rules, self._record.keys, files))
