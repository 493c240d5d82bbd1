"""Which candidates a set takes: none twice, and few that share an answer."""

from collections import Counter
from collections.abc import Iterable

from armlab.engine.core.task import Task
from armlab.engine.mining.candidates import Candidate
from armlab.engine.mining.task_file import TaskFile

_SAME_ANSWER = 2  # tasks of a family with the very same names
_SAME_NAME = 3  # tasks of a family whose answers hold one name


def _shared(family: str, names: Iterable[str]) -> list[tuple[str, ...]]:
    """What a task counts toward. Paths are left out, since files move."""
    bare = sorted(name.partition("::")[2] for name in names)
    return [(family, "answer", *bare), *((family, "name", name) for name in bare)] if bare else []


def _words(prompt: str) -> tuple[str, ...]:
    return tuple(prompt.lower().split())


class Selection:
    def __init__(self, file: TaskFile) -> None:
        self.new: list[Candidate] = []
        self.families: Counter[str] = Counter()  # the set's mined tasks, old and new
        self._file = file
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._prompts: set[tuple[str, ...]] = set()
        for task in file.tasks:
            self._count_task(task)

    def _count_task(self, task: Task) -> None:
        if task.mined_from:
            self._count(task.mined_from.split()[0], task.prompt, task.names or ())

    def _count(self, family: str, prompt: str, names: Iterable[str]) -> None:
        self.families[family] += 1
        self._counts.update(_shared(family, names))
        self._prompts.add(_words(prompt))

    def wants(self, candidate: Candidate) -> bool:
        if self._file.has_mined(candidate.mined_from) or _words(" ".join(candidate.prompt)) in self._prompts:
            return False
        return all(
            self._counts[key] < (_SAME_ANSWER if key[1] == "answer" else _SAME_NAME)
            for key in _shared(candidate.family, candidate.names)
        )

    def add(self, candidate: Candidate) -> None:
        self.new.append(candidate)
        self._count(candidate.family, " ".join(candidate.prompt), candidate.names)
