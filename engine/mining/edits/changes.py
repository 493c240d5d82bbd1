"""A change of the history as an edit task that is not proved yet. Nothing here runs the project's code."""

from dataclasses import dataclass
from pathlib import Path

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import HiddenTests, Task
from armlab.engine.hidden_tests.settings import EditSettings
from armlab.engine.hidden_tests.trees import protected_paths
from armlab.engine.mining import messages
from armlab.engine.mining.candidates import SHORT_HASH
from armlab.engine.mining.edits import fairness, prompts
from armlab.engine.mining.function_changes import MOST_FILES
from armlab.engine.mining.history import FileChange, History
from armlab.engine.mining.repository import Repository
from armlab.engine.text.diffs import diff_lines
from armlab.engine.text.strings import one_line, printable
from armlab.engine.workspace.patches import make_patch, with_part

FAMILY = "edit"
_MOST_LINES = 200  # of the fix
_NO_PART_OF_A_FIX = ("docs/", "doc/", ".github/", "AGENTS.md", "CLAUDE.md")

# Why a change is left out, to follow a count.
CHORE = "chores"
TOO_LARGE = "too large"
UNDESCRIBED = "described too briefly, or only by quoting the fix"
UNGUESSABLE = "with tests that need a name or text that only the real fix brings"


class LeftOut(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


@dataclass(frozen=True)
class Unproved:
    task: Task
    base: Snapshot
    in_fix: fairness.Vocabulary
    in_tests: fairness.Vocabulary


def mined_from(commit: str) -> str:
    return f"{FAMILY} {commit[:SHORT_HASH]}"


class ChangeReader:
    def __init__(
        self, repository: Repository, history: History, settings: EditSettings, scratch: Path
    ) -> None:
        self._repository, self._history, self._scratch = repository, history, scratch
        self._protected = protected_paths(settings)

    def _is_hidden(self, file: FileChange) -> bool:
        """Grading restores the tests' settings, so a change to them goes with the tests."""
        return file.is_test or self._protected.covers(file.path)

    def _sources(self, place: int) -> list[FileChange]:
        return [file for file in self._history.files(place) if file.is_source and not self._is_hidden(file)]

    def touches_source_and_tests(self, place: int) -> bool:
        has_tests = any(file.is_test and file.after for file in self._history.files(place))
        return has_tests and any(file.is_parsed for file in self._sources(place))

    def _description(self, place: int) -> list[str]:
        message = self._history.changes[place].message
        logs = [file for file in self._history.files(place) if prompts.is_changelog(file.path)]
        blobs = self._repository.blobs(blob for file in logs for blob in (file.before, file.after) if blob)
        texts = [(blobs.get(file.before, b""), blobs.get(file.after, b"")) for file in logs]
        return prompts.describe(message, [entry for pair in texts for entry in prompts.new_entries(*pair)])

    def read(self, place: int) -> Unproved:
        """The cheapest rules come first. Raises LeftOut."""
        change, files = self._history.changes[place], self._history.files(place)
        if messages.is_chore(change.message):
            raise LeftOut(CHORE)
        if len(self._sources(place)) > MOST_FILES:
            raise LeftOut(TOO_LARGE)
        description = self._description(place)
        if not description:
            raise LeftOut(UNDESCRIBED)

        hidden = [file.path for file in files if self._is_hidden(file)]
        others = (file.path for file in files if not self._is_hidden(file))
        fixed = [
            path
            for path in others
            if not prompts.is_changelog(path) and not path.startswith(_NO_PART_OF_A_FIX)
        ]
        base, after = (self._repository.at(each, self._scratch) for each in (change.parent, change.commit))
        fix = make_patch(base, with_part(base, after, fixed))
        if sum(role in ("added", "removed") for role, _ in diff_lines(fix)) > _MOST_LINES:
            raise LeftOut(TOO_LARGE)
        test_patch = make_patch(base, with_part(base, after, hidden))
        description = prompts.without_answer(description, fix, test_patch)
        if not prompts.is_specific(description):
            raise LeftOut(UNDESCRIBED)

        prompt = printable("\n\n".join([prompts.OPENING, *description]))
        in_fix = fairness.added_vocabulary(base, after, (file.path for file in self._sources(place)))
        in_tests = fairness.added_vocabulary(base, after, (file.path for file in files if file.is_test))
        if needed := fairness.unguessable(in_fix, in_tests, base, prompt):
            raise LeftOut(UNGUESSABLE, needed)
        task = Task(
            id=change.commit[:SHORT_HASH],
            title=one_line(description[0], 70),
            prompt=prompt,
            rev=change.parent,
            tests=HiddenTests(patch=test_patch),
            fix=fix,
            mined_from=mined_from(change.commit),
        )
        return Unproved(task, base, in_fix, in_tests)
