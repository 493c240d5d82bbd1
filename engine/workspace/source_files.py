"""The files that define an arm: what it takes from the set's folder, its scripts' code, its `sources`."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from armlab.engine.core.arms import BaseArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.facts import Hashes
from armlab.engine.corpus import private
from armlab.engine.corpus.file_stamps import Stamp, stamp_of
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.system.processes import SCRIPTS, named_variables
from armlab.engine.system.variables import expand
from armlab.engine.text.strings import storable

_INSTALLED = ("node_modules/", ".venv/", "venv/", "__pycache__/")
_CODE = (*SCRIPTS, ".tsx", ".jsx")
_ONLY_CODE = ("*", "!*/", *(f"!*{suffix}" for suffix in _CODE))

Found = Iterator[tuple[Path, str]]


def source_hashes(arm: BaseArm, leave_out: Iterable[Path] = ()) -> Hashes:
    """By each file's path from the set's folder. `leave_out` holds the set's own files and the store."""
    folder = Path(os.path.realpath(arm.folder))
    own = [*leave_out]
    corpora = [_real(folder, path) for path in arm.originals]
    found: dict[Path, str] = {}
    for written in arm.sources:
        hashed = dict(_hashes(_real(folder, written), own))
        if not hashed:
            cause = f"`sources` of arm '{arm.name}' names {written}, where there is no file to read."
            raise InputError(cause, "Name a file, or a folder no larger than a corpus, relative to set.toml.")
        found |= hashed
    for written in (*arm.files.values(), *arm.home.values()):
        found.update(_hashes(_real(folder, written), own, include=["*"]))
    for path in _named_paths(arm, folder):
        if os.path.isfile(path) and path.suffix in _CODE:  # noqa: PTH113 (never raises)
            found.update(_code_in(path.parent, own, corpora))
        elif path == folder:  # as in PYTHONPATH={set}; reports and notes lie there too
            found.update(_code_in(folder, own, corpora))
        elif path.is_relative_to(folder) and path not in corpora:
            found.update(_hashes(path, own))
    return {storable(os.path.relpath(path, folder)): found[path] for path in sorted(found)}


def named_scripts(arms: Iterable[BaseArm]) -> Hashes:
    """By path, the scripts and the files of the set that the arms' commands name, if they are here."""
    found: dict[Path, str] = {}
    for arm in arms:
        folder = Path(os.path.realpath(arm.folder))
        for path in _named_paths(arm, folder):
            if os.path.isfile(path) and (path.suffix in _CODE or path.is_relative_to(folder)):  # noqa: PTH113
                found.update(_hashes(path, ()))
    return {storable(str(path)): content for path, content in found.items()}


class ProgramFiles:
    """The files that define an arm and are in no snapshot, so that its programs read them as they are now."""

    def __init__(self, arm: BaseArm) -> None:
        folder = Path(os.path.realpath(arm.folder))
        frozen = {_real(folder, written) for written in (*arm.files.values(), *arm.home.values())}
        listed = {_real(folder, written) for written in arm.sources}
        self.recorded: dict[Path, str] = {}
        for name, content in arm.facts.sources.items():
            path = Path(os.path.normpath(folder / name))
            within = (path, *path.parents)
            # Any other file that a command names may be a log or an index, which it writes itself.
            if frozen.isdisjoint(within) and (path.suffix in _CODE or not listed.isdisjoint(within)):
                self.recorded[path] = content
        self._unchanged: dict[Path, Stamp] = {}  # as each was when it was last read

    def changed(self) -> Path | None:
        """The first that is not as the manifest records it. A worker need not have them all."""
        for path, content in self.recorded.items():
            with contextlib.suppress(OSError), path.open("rb") as file:
                stamp = stamp_of(os.fstat(file.fileno()))
                if self._unchanged.get(path) != stamp:
                    if hashlib.file_digest(file, "sha256").hexdigest() != content:
                        return path
                    self._unchanged[path] = stamp
        return None


def named_words(arm: BaseArm) -> Iterator[str]:
    """All that may name a file which its programs need, with the user's variables filled in."""
    servers = arm.mcp.values()
    for word in (*arm.actor.command_words, *(server.cwd for server in servers)):
        with contextlib.suppress(InputError):  # The server will say which variable it lacks.
            yield expand(word, "")
    yield from named_variables([*arm.env, *(entry for server in servers for entry in server.env)]).values()
    yield from (f"{arm.folder}/{path}" if path[:1] not in "~/" else path for path in arm.sources)


def _real(folder: Path, written: str) -> Path:
    return Path(os.path.realpath(folder / os.path.expanduser(written.replace("\\", "/"))))  # noqa: PTH111 (never raises)


def _named_paths(arm: BaseArm, folder: Path) -> Iterator[Path]:
    """A program runs in a copy of the corpus, so a bare word names nothing of the set's."""
    for word in arm.actor.command_words:
        path = word.rpartition("=")[2].replace("{set}", str(folder))
        if ("/" in path or path.endswith(SCRIPTS)) and "\0" not in path:
            yield _real(folder, path)


def _hashes(
    path: Path, own: Sequence[Path], *, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Found:
    """Nothing for what cannot be read: the program that needs it will say so."""
    try:
        if path.is_dir():
            taken, _ = take_snapshot(path, include=include, exclude=[*exclude, *_INSTALLED], leave_out=own)
            yield from ((path / name, content) for name, content in taken.hashes.items())
        elif path.is_file() and path not in own and not _is_open_database(path):
            with path.open("rb") as file:
                yield path, hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, InputError):
        return


def _is_open_database(path: Path) -> bool:
    return private.is_open_database(path.name, {each.name for each in path.parent.iterdir()})


def _code_in(folder: Path, own: Sequence[Path], corpora: Sequence[Path]) -> Found:
    for entry in code_beside(folder):
        if entry not in corpora:
            yield from _hashes(entry, own, exclude=_ONLY_CODE)


def code_beside(folder: Path) -> Iterator[Path]:
    """The code in a folder, and the folders of code that this code names: a script may lie in a home."""
    words: set[bytes] = set()
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return
    for entry in entries:
        if entry.suffix in _CODE and os.path.isfile(entry) and os.access(entry, os.R_OK):  # noqa: PTH113 (never raises)
            words.update(re.findall(rb"[\w-]+", entry.read_bytes()))
            yield entry
    for entry in entries:
        is_named = os.fsencode(entry.name) in words and f"{entry.name}/" not in _INSTALLED
        if is_named and any(name.endswith(_CODE) for _, _, names in os.walk(entry) for name in names):
            yield entry
