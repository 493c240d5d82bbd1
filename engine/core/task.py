"""A task: one prompt, with its expectations written beforehand."""

import hashlib
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, json

DEFAULT_CORPUS = "default"
_TESTS_NAMED = 5


class Span(Struct, frozen=True, omit_defaults=True):
    """Lines `start` to `end` of a corpus file, counted from 1, both included."""

    path: str
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.path == other.path and self.start <= other.end and other.start <= self.end

    def __str__(self) -> str:
        return f"{self.path}:{self.start}" + (f"-{self.end}" if self.end != self.start else "")


class Verify(Struct, frozen=True, omit_defaults=True):
    """A tool call whose result must show each of some texts."""

    tool: str
    arguments: dict[str, Any]
    shows: tuple[str, ...] = ()
    line: int = 0


class Plant(Struct, frozen=True):
    """One planted defect: an entry of a contest's answer key."""

    id: str
    archetype: str
    span: Span
    diff: str
    confirmed: bool | None = None  # whether the target's tests fail on it; None if they did not run


class Input(Struct, frozen=True, omit_defaults=True):
    """A file or folder that every arm gets for one task."""

    path: str  # where the arms find it
    source: str = ""  # as its task file names it; empty if the task file holds its `text`
    text: str = ""


class HiddenTests(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an edit is graded by."""

    patch: str = ""  # SWE-bench's `test_patch`
    files: dict[str, bytes] = {}  # laid over the corpus, by path
    fail_to_pass: tuple[str, ...] = ()
    pass_to_pass: tuple[str, ...] = ()
    measured: bool = False  # the lists come from running the real fix, and not from the task's author

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.fail_to_pass, *self.pass_to_pass)))


class Task(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    prompt: str
    title: str = ""
    category: str = ""
    corpus: str = DEFAULT_CORPUS
    rev: str = ""  # the commit of its corpus that it sees; empty for the corpus as the set names it
    terms: tuple[str, ...] = ()  # fixed search terms, for pipelines
    scope: tuple[Span, ...] = ()  # the shard that a hunter is given
    inputs: tuple[Input, ...] = ()
    line: int = 0  # where the task starts in its file

    # Expectations. None of these reaches an arm: see `Job`.
    answer: str | None = None
    criteria: tuple[str, ...] = ()  # statements that a good answer meets
    names: tuple[str, ...] | None = None  # each `path::Qualified.name`; empty if the right answer is none
    files: tuple[str, ...] = ()
    spans: tuple[Span, ...] = ()
    fact_checks: tuple[str, ...] = ()
    verify: tuple[Verify, ...] = ()
    absent: tuple[str, ...] = ()  # names in the answer that are meant not to exist in the corpus
    plants: tuple[Plant, ...] = ()
    tests: HiddenTests | None = None
    fix: str = ""  # the real fix, as a unified diff

    # Where a task came from. These reach no arm either.
    mined_from: str = ""  # its family and its commit or function, as in "history 3f2a9c1d0b7e"
    evidence: str = ""  # what its oracles showed
    most_changed: str = ""  # the `path::name` that the changes before its revision touched most often
    reviewed: bool = False  # a person has read it and kept it

    @property
    def revision_key(self) -> str:
        return f"{self.corpus}:{self.rev}" if self.rev else self.corpus

    @property
    def corpus_key(self) -> str:
        """The name of its snapshot in a manifest."""
        if not self.inputs:
            return self.revision_key
        return f"{self.revision_key}+inputs-{hashlib.sha256(json.encode(self.inputs)).hexdigest()[:12]}"

    @property
    def reference(self) -> str:
        """What graders compare an answer with. Empty if nothing says what a good answer is."""
        parts = [self.answer] if self.answer else []
        if self.criteria:
            parts.append("\n- ".join(("A correct answer meets each of these criteria:", *self.criteria)))
        if self.names:
            parts.append("\n- ".join(("A correct answer names these, and no others:", *self.names)))
        elif self.names is not None:
            parts.append("A correct answer says that there is none to name.")
        if self.tests and self.tests.fail_to_pass:
            names = [name.rpartition("::")[2] for name in self.tests.fail_to_pass]
            more = f" and {len(names) - _TESTS_NAMED:,} more" if len(names) > _TESTS_NAMED else ""
            parts.append(f"A correct change makes these tests pass: {', '.join(names[:_TESTS_NAMED])}{more}.")
        elif self.tests:
            parts.append("A correct change passes the hidden tests.")
        return "\n\n".join(parts)

    @property
    def question(self) -> tuple[object, ...]:
        """What two copies of a task share. Letter case matters only if it leads to other files."""
        words = "".join(self.prompt.casefold().split()).rstrip("?.")
        return words, self.corpus_key, self.terms, self.scope, frozenset(self.files)


def first_tasks(tasks: Iterable[Task]) -> list[Task]:
    """The first task of each corpus."""
    first: dict[str, Task] = {}
    for task in tasks:
        first.setdefault(task.corpus, task)
    return list(first.values())


def originals(tasks: Iterable[Task]) -> dict[str, str]:
    """For each task that asks the same as an earlier one, of the same code, that earlier one's id."""
    first: dict[object, str] = {}
    found = {}
    for task in tasks:
        original = first.setdefault(task.question, task.id)
        if original != task.id:
            found[task.id] = original
    return found
