"""`armlab mine`: a new set, or more tasks for one, from a repository."""

import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Protocol

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import digest
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.core.spec import DEFAULT_KIND, CorpusSpec
from armlab.engine.mining.candidates import Mined, MiningOptions
from armlab.engine.mining.edits.miner import EditMiner
from armlab.engine.mining.questions.miner import QuestionMiner
from armlab.engine.mining.repository import Repository
from armlab.engine.sets.loading import repo_folder
from armlab.engine.sets.scaffold import corpus_key
from armlab.engine.sets.set_file import read_set_file
from armlab.engine.system.paths import config_dir, resolve_path, write_atomically
from armlab.engine.text.strings import storable, suggest

DEFAULT_TASKS = 80


class Miner(Protocol):
    set_values: dict[str, str]  # for the template of set.toml

    async def mine(self) -> None:
        """Add tasks to the task file, also when cancelled, and fill in the `Mined` that it was given."""


@dataclass(frozen=True)
class MinedKind:
    miner: Callable[[Repository, Path, MiningOptions, Mined], Miner]
    task_file: str  # its usual name
    template: Path  # of set.toml


_HERE = Path(__file__).parent
_KINDS = {
    DEFAULT_KIND: MinedKind(QuestionMiner, "tasks.md", _HERE / "questions/set.toml.in"),
    "edit": MinedKind(EditMiner, "tasks.yaml", _HERE / "edits/set.toml.in"),
}


def mined_kinds() -> list[str]:
    return list(_KINDS)


def _words(command: str | Sequence[str]) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise InputError(f"The test command cannot be read: {error}.", "Check its quotes.") from None
    if words and ("=" in words[0] or {"&&", "||", "|", ";", ">"}.intersection(words)):
        raise InputError("The test command is not run by a shell.", "Write it as: sh -c 'COMMAND'")
    return words


def _command_file(folder: Path) -> Path:
    """Among the user's settings, since a set may come from anyone."""
    return config_dir() / "mined" / digest(storable(str(folder.resolve())))


def last_test_command(folder: Path) -> str:
    """The one that this user last mined the set with, if any."""
    try:
        return os.fsdecode(_command_file(folder).read_bytes())
    except OSError:
        return ""


class Mining:
    """Checks what it is given when it is made. `mined` tells what was written, also after an interrupt."""

    def __init__(
        self,
        folder: Path,
        repo: Path | None = None,
        *,
        kind: str = DEFAULT_KIND,
        tasks: int = DEFAULT_TASKS,
        test_command: str | Sequence[str] = (),
        seed: int = 0,
        trust: bool = False,
    ) -> None:
        if kind not in _KINDS:
            raise InputError(f"Tasks of the kind '{kind}' cannot be mined.", suggest(kind, _KINDS))
        if tasks < 1:
            raise InputError(f"Cannot mine {tasks} tasks.", "Ask for 1 or more.")
        folder = folder.expanduser().resolve()
        if any(each.exists() and not each.is_dir() for each in (folder, *folder.parents)):
            raise InputError(f"{folder} is not a folder.", "Name a new folder, or that of a set.")
        self.mined = Mined(path=folder)
        self._kind = _KINDS[kind]
        self._options = MiningOptions(tasks=tasks, seed=seed, test_command=_words(test_command), trust=trust)
        self._set_file = folder / "set.toml"
        self._task_file = folder / self._kind.task_file
        self._corpus = CorpusSpec()
        self._repo = repo_folder(repo or Path())
        if self._set_file.exists():
            self._follow_set(kind, is_repo_given=repo is not None)

    def _follow_set(self, kind: str, *, is_repo_given: bool) -> None:
        spec, folder = read_set_file(self._set_file)[0], self.mined.path
        fix = "Mine into a new folder."
        if spec.kind != kind:
            raise InputError(f"{folder} holds a set of the kind '{spec.kind}', not '{kind}'.", fix)
        own = resolve_path(folder, spec.corpus.path) if spec.corpus and spec.corpus.path else None
        if spec.corpus is None or own is None or (is_repo_given and own != self._repo):
            raise InputError(f"The corpus of the set in {folder} is not the folder {self._repo}.", fix)
        self._corpus, self._repo = spec.corpus, repo_folder(own)
        self._options = replace(self._options, spec=spec)
        usual = self._task_file
        self._task_file = resolve_path(folder, spec.tasks or usual.name)
        if self._task_file.suffix.lower() != usual.suffix:
            raise InputError(f"Mined tasks go in a {usual.suffix} file, and this set has {spec.tasks}.", fix)

    async def run(self, progress: Progress = no_progress) -> Mined:
        """Raises InputError if the set has no task at the end."""
        repository = Repository(self._repo, self._corpus, progress)
        self.mined.notes = repository.notes
        miner = self._kind.miner(repository, self._task_file, self._options, self.mined)
        if self._options.test_command or not self._set_file.exists():
            with suppress(OSError):
                command = shlex.join(self._options.test_command)
                write_atomically(_command_file(self.mined.path), os.fsencode(command))
        try:
            await miner.mine()
        finally:
            if self.mined.total and not self._set_file.exists():
                template = Template(self._kind.template.read_text("utf-8"))
                text = template.substitute(miner.set_values, corpus=corpus_key(self._repo, self.mined.path))
                write_atomically(self._set_file, text.encode())
        if not self.mined.total:
            reasons = [f"  {family}: {reason}" for family, reason in self.mined.skipped.items()]
            reasons += self.mined.left_out_lines()
            raise InputError(
                "\n".join([f"No task could be mined from {self._repo}.", *reasons, *self.mined.notes])
            )
        return self.mined
