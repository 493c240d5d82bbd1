"""Which functions each change of a history touched."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from armlab.engine.mining.functions import Function, functions_in
from armlab.engine.mining.history import FileChange, History
from armlab.engine.mining.repository import Repository

MOST_FILES = 5  # of source, in a change that is about one thing
_WINDOW = 50  # earlier changes among which the most changed function is found


@dataclass
class Touched:
    """Functions whose text differs. Those that were added are as they are after, and the rest as before."""

    changed: list[Function] = field(default_factory=list)
    added: list[Function] = field(default_factory=list)
    removed: list[Function] = field(default_factory=list)


def _by_name(functions: Iterable[Function]) -> dict[str, list[Function]]:
    """Overloads share a name."""
    named: dict[str, list[Function]] = {}
    for function in functions:
        named.setdefault(function.name, []).append(function)
    return named


class FunctionChanges:
    def __init__(self, repository: Repository, history: History) -> None:
        self._repository, self._history = repository, history
        self._functions: dict[tuple[str, str], list[Function]] = {}
        self._touched: dict[int, Touched] = {}

    def sources(self, place: int) -> list[FileChange]:
        return [file for file in self._history.files(place) if file.is_source]

    def functions(self, path: str, blob: str) -> list[Function]:
        self._parse([(path, blob)])
        return self._functions[path, blob]

    def _parse(self, versions: list[tuple[str, str]]) -> None:
        new = [version for version in dict.fromkeys(versions) if version not in self._functions]
        blobs = self._repository.blobs(blob for _, blob in new if blob)
        for path, blob in new:
            self._functions[path, blob] = functions_in(path, blobs.get(blob, b""))

    def _parse_changes(self, places: Iterable[int]) -> None:
        files = [file for place in places for file in self.sources(place) if file.is_parsed]
        self._parse([(file.path, blob) for file in files for blob in (file.before, file.after)])

    def touched(self, place: int) -> Touched:
        if place not in self._touched:
            self._parse_changes([place])
            found = self._touched[place] = Touched()
            for file in (file for file in self.sources(place) if file.is_parsed):
                before = _by_name(self.functions(file.path, file.before))
                after = _by_name(self.functions(file.path, file.after))
                for name in before | after:
                    old, new = before.get(name, []), after.get(name, [])
                    if len(new) > len(old):
                        found.added.append(new[-1])
                    elif len(new) < len(old):
                        found.removed.append(old[-1])
                    elif [each.digest for each in old] != [each.digest for each in new]:
                        found.changed.append(old[0])
        return self._touched[place]

    def most_changed(self, first: int, revision: str) -> str:
        """The function of a revision that the changes from the place `first` on touched most often."""
        places = []
        for place in range(first, len(self._history.changes)):
            if 0 < len(self.sources(place)) <= MOST_FILES:
                places.append(place)
            if len(places) == _WINDOW:
                break
        self._parse_changes(places)
        touched = (function for place in places for function in self.touched(place).changed)
        counts = Counter((each.path, each.name) for each in touched if not each.is_test)
        for (path, name), _ in counts.most_common(10):
            if any(each.name == name for each in self.functions(path, f"{revision}:./{path}")):
                return f"{path}::{name}"
        return ""
