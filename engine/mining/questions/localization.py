"""Where would this change go: a change's message, asked of the code before it."""

import asyncio
import difflib
import random
from collections.abc import AsyncGenerator

from armlab.engine.mining import messages
from armlab.engine.mining.candidates import SHORT_HASH, Candidate, Skipped, listed
from armlab.engine.mining.function_changes import MOST_FILES, FunctionChanges
from armlab.engine.mining.functions import Function, code_tokens, tree_of
from armlab.engine.mining.history import BATCH, FileChange, History
from armlab.engine.mining.repository import Repository
from armlab.engine.text.strings import one_line

FAMILY = "history"
_MOST_LINES = 300
_MOST_FUNCTIONS = 2
_MOST_TOUCHED = 6  # functions whose text differs, if only in a comment
_SHOWN_LINES = 40
_CONSTRUCTORS = ("__init__", "__new__", "constructor", "new")
_OPENING = "This describes a change that has not been made yet:"
_QUESTION = (
    "Which existing functions or methods have to be edited for it? Leave out tests, "
    "and count a nested function as the one around it."
)


def _gives_away(prompt: str, function: Function) -> bool:
    names = [function.own_name]
    if function.own_name in _CONSTRUCTORS and function.owner:
        names.append(function.owner.rpartition(".")[2])
    file_name = function.path.rpartition("/")[2]
    return file_name.lower() in prompt.lower() or any(messages.says_name(prompt, name) for name in names)


def _diff(path: str, before: bytes, after: bytes) -> list[str]:
    old, new = (data.decode(errors="replace").splitlines() for data in (before, after))
    return [path, *list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:]]


class Localization:
    def __init__(self, repository: Repository, history: History, changes: FunctionChanges) -> None:
        self._repository, self._history, self._changes = repository, history, changes

    async def candidates(self, chance: random.Random, *, tested: bool) -> AsyncGenerator[Candidate]:
        """Recent ones first. A change that also changes tests is likelier to be one of behaviour."""
        if not self._repository.head:
            raise Skipped(f"{self._repository.no_history}.")
        count = len(self._history.changes)
        for first in range(0, count, BATCH):
            places = list(range(first, min(first + BATCH, count)))
            chance.shuffle(places)
            for done, place in enumerate(places, first + 1):
                self._repository.progress(f"Reading change {done:,} of {count:,}")
                await asyncio.sleep(0)  # lets an interrupt in
                if candidate := self._candidate(place, tested):
                    yield candidate

    def _candidate(self, place: int, tested: bool) -> Candidate | None:
        change = self._history.changes[place]
        description = messages.description(change.message)
        if not description or messages.is_chore(change.message) or messages.is_chore(description[0]):
            return None
        sources = self._changes.sources(place)
        if not 0 < len(sources) <= MOST_FILES:
            return None
        if not all(file.is_parsed and file.before and file.after for file in sources):
            return None
        tests = [file.path for file in self._history.files(place) if file.is_test]
        touched = self._changes.touched(place)
        tests += [each.full_name for each in (*touched.changed, *touched.added) if each.is_test]
        if bool(tests) != tested or not (tested or messages.is_fix(change.message)):
            return None
        changed = [each for each in touched.changed if not each.is_test]
        if not 0 < len(changed) <= _MOST_TOUCHED:
            return None
        if any(not each.is_test for each in (*touched.added, *touched.removed)):
            return None
        blobs = self._repository.blobs(blob for file in sources for blob in (file.before, file.after))
        edited = [each for file in sources for each in self._edited(file, changed, blobs)]
        prompt = (_OPENING, *description, _QUESTION)
        if not 0 < len(edited) <= _MOST_FUNCTIONS or any(_gives_away(" ".join(prompt), f) for f in edited):
            return None
        diff = [line for file in sources for line in _diff(file.path, blobs[file.before], blobs[file.after])]
        if sum(line.startswith(("+", "-")) for line in diff) > _MOST_LINES:
            return None
        names = tuple(each.full_name for each in edited)
        evidence = [
            f"Commit {change.commit}",
            "Subject: " + change.message.partition("\n")[0],
            f"Tests that it changed: {', '.join(tests[:5]) or 'none'}",
            *diff[:_SHOWN_LINES],
        ]
        if len(diff) > _SHOWN_LINES:
            evidence.append(f"... and {len(diff) - _SHOWN_LINES} more lines")
        return Candidate(
            family=FAMILY,
            subject=change.commit[:SHORT_HASH],
            category="Bug localization",
            title=one_line(description[0], 70),
            prompt=prompt,
            answer=f"The change was made in:\n\n{listed(names)}",
            names=names,
            rev=change.parent,
            files=tuple(dict.fromkeys(each.path for each in edited)),
            terms=messages.code_words(" ".join(description))[:3],
            evidence="\n".join(evidence),
            place=place,
        )

    def _edited(self, file: FileChange, changed: list[Function], blobs: dict[str, bytes]) -> list[Function]:
        """Those of the file's changed functions whose code differs, comments and annotations aside."""
        own = [each for each in changed if each.path == file.path]
        versions = []
        for blob in (file.before, file.after) if own else ():
            root = tree_of(file.path, blobs[blob])
            if root is None:
                return []
            functions = self._changes.functions(file.path, blob)
            versions.append(
                [
                    [code_tokens(root, each.start, each.end) for each in functions if each.name == one.name]
                    for one in own
                ]
            )
        return [each for each, before, after in zip(own, *versions, strict=True) if before != after]
