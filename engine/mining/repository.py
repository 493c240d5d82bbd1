"""The repository that is mined. It is only ever read: whatever runs, runs in a copy."""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import CorpusSpec
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.corpus.git import GitError, git
from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.roles import Role, roles_of
from armlab.engine.corpus.patterns import Patterns
from armlab.engine.corpus.sources import check_out
from armlab.engine.mining.functions import Function, functions_in
from armlab.engine.system.processes import find_program
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.copies import scratch_folder, write_snapshot

_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")


class Repository:
    """A folder of code at its last commit, or as it is if it has no history."""

    def __init__(self, folder: Path, corpus: CorpusSpec, progress: Progress) -> None:
        self.folder, self.progress = folder, progress
        self.excluded = Patterns(corpus.exclude, "exclude")
        self.notes: list[str] = []  # what the user should know of this mining
        self.head = ""
        self.no_history = ""  # why it has none
        self._corpus = corpus
        self._functions: dict[str, list[Function]] = {}
        try:
            self.git("rev-parse", "--verify", "HEAD:./")
            self.head = self.git("rev-parse", "HEAD").decode().strip()
        except GitError as error:
            self.no_history = f"{folder} has no git history ({one_line(str(error), 100)})"
        else:
            self._note_limits()

    def _note_limits(self) -> None:
        if self.git("rev-parse", "--is-shallow-repository").strip() == b"true":
            self.notes.append(
                "This is a shallow clone, so most of its history cannot be mined. "
                "Run `git fetch --unshallow`, and mine again."
            )
        with contextlib.suppress(GitError):  # A bare repository has no working files.
            if self.git("status", "--porcelain", "--untracked-files=no", "--", "."):
                self.notes.append("Uncommitted changes were left out: each task sees a commit.")

    def git(self, *arguments: str, feed: str = "") -> bytes:
        # Otherwise `status` would rewrite the index, and a partial clone would fetch what it lacks.
        return git(self.folder, *arguments, feed=feed, GIT_OPTIONAL_LOCKS="0", GIT_ALLOW_PROTOCOL="")

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """By their hash or `REVISION:./path`. Those that the repository lacks are left out."""
        wanted = list(dict.fromkeys(names))
        if not wanted:
            return {}
        output = io.BytesIO(self.git("cat-file", "--batch", feed="".join(f"{name}\n" for name in wanted)))
        found = {}
        for name in wanted:
            size = output.readline().split()[-1]
            if size.isdigit():
                found[name] = output.read(int(size) + 1)[:-1]
        return found

    @cached_property
    def snapshot(self) -> Snapshot:
        """What an arm will see of today's code."""
        with scratch_folder() as scratch:
            return self.at(self.head, scratch)

    def at(self, commit: str, scratch: Path) -> Snapshot:
        """What an arm will see of a commit. Using the same `scratch` again saves writing most files."""
        folder = check_out(self.folder, commit, scratch) if commit else self.folder
        return take_snapshot(folder, include=self._corpus.include, exclude=self._corpus.exclude)[0]

    @cached_property
    def code(self) -> dict[str, Role]:
        """The snapshot's files that can be parsed, and what each is for."""
        paths = list(self.snapshot.files)
        roles = zip(paths, roles_of(paths), strict=True)
        return {path: role for path, role in roles if language_of(path) in GRAMMARS}

    def sources(self, languages: Sequence[str] = tuple(GRAMMARS)) -> list[str]:
        """The product's own code: neither tests nor examples."""
        own = (path for path, role in self.code.items() if role is Role.SOURCE)
        return [path for path in own if language_of(path) in languages]

    def functions(self, path: str) -> list[Function]:
        if path not in self._functions:
            self._functions[path] = functions_in(path, self.snapshot.files.get(path, b""))
        return self._functions[path]

    @contextlib.contextmanager
    def copy(self) -> Iterator[Path]:
        """A disposable folder with today's code. Change its files with `rewrite`."""
        with scratch_folder() as scratch:
            if self.head:
                yield check_out(self.folder, self.head, scratch)
            else:
                write_snapshot(self.snapshot, scratch / "tree")
                yield scratch / "tree"

    def program(self, name: str, *beside: Path) -> str | None:
        """The project's own copy of a program, or else the one on the PATH."""
        folders = [*beside, *(self.folder / folder for folder in _PROGRAM_FOLDERS)]
        return find_program(name, path=os.pathsep.join(map(str, folders))) or find_program(name)


def rewrite(file: Path, data: bytes) -> None:
    """Replace a file of a copy. If it is a link, its target, which may lie outside, stays as it is."""
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(data)
    file.chmod(mode)
