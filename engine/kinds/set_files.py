"""The files that a set names, as its kind finds them."""

from dataclasses import dataclass, field
from pathlib import Path

from armlab.engine.core.spec import SetSpec
from armlab.engine.system.paths import resolve_path
from armlab.engine.userfiles.files import missing_fix
from armlab.engine.userfiles.notes import Notes
from armlab.engine.userfiles.toml_keys import KeyPath, Source

_USUAL_TASK_FILES = ("tasks.md", "queries.json")


@dataclass
class SetFiles:
    spec: SetSpec
    source: Source  # its set.toml
    folder: Path
    notes: Notes
    other_tasks: Path | None = None  # given in place of the set's own
    task_file: Path | None = None
    claimed: list[Path] = field(default_factory=list)  # hashed for the manifest, and kept from the arms

    def claim(self, keys: KeyPath, written: str | None) -> Path | None:
        """The file that a key names, which must exist."""
        if written is None:
            return None
        path = resolve_path(self.folder, written)
        if not path.is_file():
            raise self.source.error(keys, f"There is no file {path}.", missing_fix(path))
        self.claimed.append(path)
        return path

    @property
    def written_tasks(self) -> str | None:
        usual = (name for name in _USUAL_TASK_FILES if (self.folder / name).exists())
        return next(usual, None) if self.spec.tasks is None else self.spec.tasks

    def find_task_file(self) -> Path | None:
        if not self.other_tasks:
            self.task_file = self.claim(("tasks",), self.written_tasks)
        else:
            self.task_file = self.other_tasks
            if self.written_tasks:  # They are not run, but still hold answers.
                self.claimed.append(resolve_path(self.folder, self.written_tasks))
        return self.task_file

    def required_task_file(self) -> Path:
        found = self.find_task_file()
        if found is None:
            raise self.source.error((), "The set names no tasks.", 'Add tasks = "tasks.md" at the top.')
        return found
