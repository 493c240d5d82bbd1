"""The files that arms add to, change in or remove from a corpus and their homes."""

from collections.abc import Callable

from armlab.engine.core.errors import StoreError
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task

HOME = "~/"  # before the path of a file in an arm's home
_MOST_MARKS = 50
_SHORTEST_MARK = 8

Changes = dict[str, str | None]  # each path's new hash, or None if it is removed


class Overlays:
    """It reads no snapshot unless an arm changes one."""

    def __init__(self, manifest: Manifest, load: Callable[[str], Snapshot]) -> None:
        self._manifest = manifest
        self._load = load
        self._changes: dict[tuple[str, str], Changes] = {}
        self._marks: dict[tuple[str, str], dict[str, str]] = {}

    def changes(self, task: Task, arm: str) -> Changes:
        key = task.corpus_key, arm
        if key not in self._changes:
            snapshots, found = self._manifest.snapshots, {}
            if own := snapshots.get(f"{task.corpus_key}@{arm}"):
                old, new = self._load(snapshots[task.corpus_key]).hashes, self._load(own).hashes
                found = {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}
            self._changes[key] = found | self._home(arm) | self._setup_guides(arm)
        return self._changes[key]

    def _home(self, arm: str) -> dict[str, str]:
        home = self._manifest.snapshots.get(f"~@{arm}")
        return {HOME + path: content for path, content in self._load(home).hashes.items()} if home else {}

    def _setup_guides(self, arm: str) -> dict[str, str]:
        """What `setup` writes is in no snapshot."""
        setups = self._manifest.arms[arm].facts.setup.values()
        return {name: content for setup in setups for name, content in setup.guides.items()}

    def files(self, task: Task, arm: str) -> dict[str, str]:
        """The hash of every file that the arm has for this task."""
        corpus = self._load(self._manifest.snapshot_id(task, arm))
        return corpus.hashes | self._home(arm) | self._setup_guides(arm)

    def marks(self, task: Task, arm: str) -> dict[str, str]:
        """For each file that any arm changes, a line by which to know this arm's version, or else ""."""
        key = task.corpus_key, arm
        if key not in self._marks:
            paths = dict.fromkeys(path for each in self._manifest.arms for path in self.changes(task, each))
            own = [path for path in paths if self.changes(task, arm).get(path, "") is not None]
            marks = dict.fromkeys(own, "")
            if own:
                corpus = self._load(self._manifest.snapshot_id(task, arm))
                home = self._load(self._manifest.snapshots.get(f"~@{arm}", ""))
                for path in own[:_MOST_MARKS]:
                    holder = home if path.startswith(HOME) else corpus
                    marks[path] = _longest_line(holder, path.removeprefix(HOME))
            self._marks[key] = marks
        return self._marks[key]


def _longest_line(snapshot: Snapshot, path: str) -> str:
    try:
        lines = snapshot.lines(path) if path in snapshot.files else []
    except StoreError:  # An imported run has only the files that it used.
        return ""
    longest = max((line.strip() for line in lines), key=len, default="")
    return longest[:200] if len(longest) >= _SHORTEST_MARK else ""
