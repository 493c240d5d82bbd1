"""What a sandboxed program sees: the system, its own copy and the programs that it was given."""

import os
import pwd
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from armlab.engine.corpus.git import GitError, git
from armlab.engine.system.bubblewrap import Access, View, isolation
from armlab.engine.system.links import detours_to, links_to, real
from armlab.engine.system.paths import cache_dir, config_dir, data_dir
from armlab.engine.system.processes import SCRIPTS, find_program
from armlab.engine.system.scratch import temporary_roots
from armlab.engine.workspace import installations
from armlab.engine.workspace.source_files import code_beside

# /run holds the sockets of Docker, D-Bus and SSH agents, which a read-only mount would leave open.
_PERSONAL = ("/home", "/root", "/mnt", "/media", "/run", "/var/run")
_SYSTEM = frozenset(map(Path, ("/", "/usr", "/usr/local", "/usr/lib", "/etc", "/var", "/dev", "/proc")))
_NETWORK_FILES = ("/etc/resolv.conf", "/etc/hosts")  # often links into /run
_WRITABLE = ("corpus", "home", "tmp")


def _repositories(folder: Path) -> Iterator[Path]:
    """The repository that a folder lies in, with its other checkouts, which share its history."""
    tops = [each for each in (folder, *folder.parents) if os.path.exists(each / ".git")]  # noqa: PTH110 (never raises)
    yield from tops
    if not tops or not folder.is_dir() or not shutil.which("git"):
        return
    try:
        yield real(folder / os.fsdecode(git(folder, "rev-parse", "--git-common-dir")).removesuffix("\n"))
        for line in os.fsdecode(git(folder, "worktree", "list", "--porcelain")).split("\n"):
            if line.startswith("worktree "):
                yield real(line.removeprefix("worktree "))
    except GitError:
        return


def _personal_folders() -> set[Path]:
    homes = [str(Path.home()), *(user.pw_dir for user in pwd.getpwall() if user.pw_uid == os.getuid())]
    return {
        *map(real, [*_PERSONAL, *homes]),
        *map(real, [cache_dir(), config_dir(), data_dir()]),
        *temporary_roots(),
    }


@dataclass(frozen=True)
class Sandbox:
    """Making one and showing it programs both read the disk, so do that once, and off the event loop."""

    hidden: frozenset[Path]  # real paths
    projects: frozenset[Path]  # those of them that hold the set or an original corpus
    secrets: frozenset[Path]  # the files that are never shown
    view: View = field(default_factory=View)
    network: bool = True
    stand_ins: dict[Path, Path] = field(default_factory=dict)

    @classmethod
    def hiding(cls, projects: Iterable[Path], secrets: Iterable[Path]) -> "Sandbox":
        """`projects` are the folders of the set and its corpora; `secrets` are its files and the store."""
        folders, files, personal = {*map(real, projects)}, {*map(real, secrets)}, _personal_folders()
        # A secret's folder goes too: it holds a store's journal, and a task file's backups.
        around = {file.parent for file in files}
        outermost = {each for each in around if (around | folders).isdisjoint(each.parents)}
        folders |= {found for folder in folders | outermost for found in _repositories(folder)}
        hidden = (folders | files | around | personal) - _SYSTEM
        sandbox = cls(frozenset(hidden), frozenset(folders - personal - _SYSTEM), frozenset(files))
        return sandbox._with([*map(Path, _NETWORK_FILES), *sandbox._on_the_path()])

    def hiding_too(self, project: Path) -> "Sandbox":
        further = {real(project)}
        return replace(self, hidden=self.hidden | further, projects=self.projects | further)._with([])

    def _with(self, paths: Iterable[Path]) -> "Sandbox":
        found = set(filter(os.path.exists, paths))
        rules: dict[Path, Access] = dict.fromkeys(map(real, found), "read")
        rules |= self.view.rules | dict.fromkeys(self.hidden, "hidden")
        links = self.view.links | {link: target for path in found for link, target in links_to(path).items()}
        detours = self.view.detours.union(*map(detours_to, found))
        return replace(self, view=View(rules, links, detours).simplified())

    def _in_a_project(self, path: Path) -> bool:
        return not self.projects.isdisjoint((path, *path.parents))

    def _on_the_path(self) -> Iterator[Path]:
        """No one named these, so of a project they show only the packages that are installed there."""
        view = View(dict.fromkeys(self.hidden, "hidden"))
        found: set[Path] = set()
        for folder in {Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry)}:  # noqa: PTH117
            found.update([folder, *installations.installation(real(folder))])
            for program in folder.glob("*") if os.access(folder, os.R_OK | os.X_OK) else ():
                if view.access(real(program)) == "hidden" or view.access(real(folder)) == "hidden":
                    found.update(installations.needs_of(program))
        for path in found:
            if not self._in_a_project(real(path)) or installations.holds_only_packages(real(path)):
                yield path

    def showing(self, words: Iterable[str], folder: Path) -> "Sandbox":
        """With what the words of a set's commands name. `folder` is the set's.

        Never pass a task's text: a prompt that is a path would open that path.
        """
        parts = {part for word in words for part in (word, *word.rpartition("=")[2].split(os.pathsep))}
        return self._with(path for part in parts for path in self._named(part, folder))

    def _named(self, word: str, folder: Path) -> Iterator[Path]:
        if "\0" in word or not word:
            return
        path = folder / os.path.expanduser(word.replace("{set}", str(folder)))  # noqa: PTH111 (never raises)
        is_path = "/" in word or word.endswith((*SCRIPTS, "{set}"))
        if program := None if is_path else shutil.which(word):
            path = Path(program).absolute()
        elif not is_path or not os.path.exists(path):  # noqa: PTH110
            return
        elif os.path.isdir(path) and not word.startswith(("/", "~", "../", "{set}")):  # noqa: PTH112
            return  # It means a folder of the copy.
        yield path
        needs = [*installations.needs_of(path)]
        yield from needs
        for environment in set(needs):
            editable = installations.editable_projects(environment)
            yield from (project for project in editable if not self._in_a_project(real(project)))
        if real(path) == real(folder):  # as in PYTHONPATH={set}
            yield from self._code(real(folder))
        elif real(path).suffix in SCRIPTS and os.path.isfile(path):  # noqa: PTH113
            yield from self._code(real(path).parent)
            for found in installations.packages_of(real(path)):
                yield from (found, *installations.needs_of(found / "bin" / "python"))

    def _code(self, folder: Path) -> Iterator[Path]:
        kept = {each for path in self.secrets | self.projects for each in (path, *path.parents)}
        return (entry for entry in code_beside(folder) if real(entry) not in kept)

    def shown_folders(self) -> list[Path]:
        return [path for path, access in self.view.rules.items() if access == "read" and path.is_dir()]

    def command(self, command: Sequence[str], root: Path, cwd: Path) -> list[str]:
        """`root` holds the copy. It is read-only itself, so no part of it can be swapped for a link."""
        tmp = root / "system-tmp"
        tmp.mkdir(exist_ok=True)
        own: dict[Path, Access] = {root: "read", **{root / part: "write" for part in _WRITABLE}}
        view = replace(self.view, rules=self.view.rules | own, stand_ins=self.stand_ins, tmp=tmp)
        options = [*isolation(network=self.network), *view.arguments(), "--chdir", str(cwd)]
        return [find_program("bwrap") or "bwrap", *options, "--", *command]
