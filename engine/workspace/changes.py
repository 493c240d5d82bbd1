"""A copy that an arm edits: the repository that it finds there, and the patch that it leaves.

The patch comes from the files alone, so nothing that the arm does to `.git` can change it.
"""

import contextlib
import hashlib
import os
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.core.errors import FatalError
from armlab.engine.core.events import Changed, Event, Note
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.corpus.git import GitError, git
from armlab.engine.corpus.patterns import Ignores, Patterns, is_ignored
from armlab.engine.system.links import real
from armlab.engine.system.overlays import Overlay
from armlab.engine.system.paths import remove_folder
from armlab.engine.text.strings import one_line, split_lines
from armlab.engine.workspace.copies import FILE_TIME
from armlab.engine.workspace.patches import NO_SETTINGS, PatchError, differing_paths, make_patch, with_part
from armlab.engine.workspace.place import Place

# What running a project leaves behind, whether or not it is ignored.
_LITTER = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", ".tox"),
    *("node_modules", ".venv", ".DS_Store"),
)
_AUTHOR = "[user]\n\tname = Developer\n\temail = developer@example.com\n"


def make_repository(folder: Path) -> None:
    """One commit of all that is there, the arm's own files too, so that `git status` starts clean."""
    remove_folder(folder / ".git")
    variables = NO_SETTINGS | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{FILE_TIME} +0000")
    try:
        git(folder, "init", "--quiet", "--template=", "--initial-branch=main", **variables)
        with (folder / ".git" / "config").open("a") as config:
            # In a sandbox the owner may differ, and git would read every file again for that.
            config.write("[core]\n\tcheckStat = minimal\n")
            config.write(f"{_AUTHOR}[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n")
        (folder / ".git" / "info").mkdir(exist_ok=True)
        (folder / ".git" / "info" / "exclude").write_text("\n".join(_LITTER) + "\n")
        git(folder, "-c", "core.compression=0", "add", "--all", **variables)
        git(folder, "commit", "--quiet", "--allow-empty", "--message=Start", **variables)
    except GitError as error:
        raise FatalError(f"Cannot make a repository of a working copy: {one_line(str(error), 300)}") from None


def _folders(snapshot: Snapshot) -> set[str]:
    return {path[:at] for path in snapshot.files for at, letter in enumerate(path) if letter == "/"}


def _paths(folder: Path, known: Snapshot, is_untouched: Callable[[str], bool]) -> Iterator[str]:
    """Its files, less the untouched, and the new ones that are litter or that `known` ignores."""
    known_folders = _folders(known)
    pending: list[tuple[str, Ignores, bool]] = [("", (), False)]
    while pending:
        prefix, ignores, only_known = pending.pop()
        if f"{prefix}.gitignore" in known.files:
            ignores = (
                (f"/{prefix}", Patterns(split_lines(known.text(f"{prefix}.gitignore") or ""))),
                *ignores,
            )
        with contextlib.suppress(OSError), os.scandir(folder / prefix) as entries:
            for entry in entries:
                path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
                if is_untouched(path):
                    continue
                if not is_folder and path in known.files:
                    yield path
                    continue
                unwanted = only_known or entry.name in _LITTER or entry.name.lower() == ".git"
                unwanted = unwanted or is_ignored(ignores, f"/{path}", is_folder)
                if not is_folder and not unwanted:
                    yield path
                elif path in known_folders:
                    pending.append((f"{path}/", ignores, unwanted))
                elif not unwanted and not os.path.lexists(f"{entry.path}/pyvenv.cfg"):
                    pending.append((f"{path}/", ignores, False))


def read_copy(folder: Path, known: Snapshot, overlay: Overlay | None = None) -> tuple[Snapshot, list[str]]:
    """A copy of `known` as it is now, and the paths that no snapshot can hold.

    As in any snapshot, a link to another file of the copy stands for that file.
    With its `overlay`, whose base `known` must have come from, only what was written is read.
    """
    untouched: list[str] = []

    def is_untouched(path: str) -> bool:
        if overlay is None or os.path.lexists(overlay.changes / path):
            return False
        untouched.append(f"{path}/")
        return True

    gone, files, executable, unusable = set(known.files), {}, [], []
    for path in _paths(folder, known, is_untouched):
        gone.discard(path)
        file = real(folder / path)
        try:
            found = file.stat()
            is_usable = path.isprintable() and file.is_relative_to(folder) and file.is_file()
            data = file.read_bytes() if is_usable and found.st_size <= limits.CORPUS_FILE_BYTES else None
        except OSError:
            data = None
        if data is None:
            unusable.append(path)
            continue
        can_run = bool(found.st_mode & 0o100)
        if (hashlib.sha256(data).hexdigest(), can_run) != (known.hashes.get(path), path in known.executable):
            files[path] = data
            executable += [path] if can_run else []
    kept = tuple(untouched)
    gone = {path for path in gone if not f"{path}/".startswith(kept)}
    return known.changed(EMPTY, [*gone, *files]).changed(Snapshot.of(files, executable)), unusable


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - 5:,} more" if len(paths) > 5 else ""
    return ", ".join(one_line(path, 80) for path in sorted(paths)[:5]) + more


class EditedCopy:
    """Both methods block."""

    def __init__(self, place: Place, base: Snapshot, given: Snapshot) -> None:
        """`base` is the corpus, and `given` is that with the arm's `files` and `remove`."""
        self._folder = place.files
        self._overlay = place.overlay
        self._base = base
        self._given = self._start = given
        self._unusable: list[str] = []

    def begin(self, *, was_set_up: bool) -> None:
        if was_set_up:
            self._start, self._unusable = read_copy(self._folder, self._given)
        if not self._overlay:  # Its base has one.
            make_repository(self._folder)

    def _is_the_arms_own(self, path: str, built_folders: set[str]) -> bool:
        base, given = self._base.hashes.get(path), self._given.hashes.get(path)
        if given is not None:
            return given != base
        return base is None and (path in self._start.files or posixpath.dirname(path) in built_folders)

    def end(self) -> list[Event]:
        """The patch against `base`, after notes of what it leaves out."""
        now, unusable = read_copy(self._folder, self._start, self._overlay)
        built_folders = _folders(self._start) - _folders(self._given)
        touched = differing_paths(self._start, now)
        own = {path for path in touched if self._is_the_arms_own(path, built_folders)}
        sizes = {path: len(now.files.get(path, b"")) for path in touched if path not in own}
        kept: list[str] = []
        left_out, room = list({*unusable} - {*self._unusable}), limits.PATCH_BYTES
        for path in sorted(sizes, key=sizes.__getitem__):
            room -= sizes[path]
            (kept if room >= 0 else left_out).append(path)
        events: list[Event] = []
        if own:
            events.append(Note("info", f"The patch leaves out the arm's own files: {_listed(list(own))}."))
        if left_out:
            events.append(Note("flag", f"Too large for the patch, or no plain file: {_listed(left_out)}."))
        try:
            return [*events, Changed(make_patch(self._base, with_part(self._base, now, kept)))]
        except PatchError as error:
            return [*events, Note("flag", f"Git could not make the patch: {error}."), Changed("")]
