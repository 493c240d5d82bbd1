"""Mining questions: how many of each family a set gets, and writing them into it."""

import contextlib
import dataclasses
import random
from collections.abc import AsyncGenerator
from pathlib import Path

from armlab.engine.corpus.git import GitError
from armlab.engine.mining.candidates import Candidate, Mined, MiningOptions, Skipped
from armlab.engine.mining.function_changes import FunctionChanges
from armlab.engine.mining.history import History
from armlab.engine.mining.questions import absent, callers, impact, localization
from armlab.engine.mining.questions.selection import Selection
from armlab.engine.mining.repository import Repository
from armlab.engine.mining.task_file import TaskFile
from armlab.engine.mining.test_command import program_of
from armlab.engine.text.strings import one_line

HISTORY, IMPACT, CALLERS, ABSENT = localization.FAMILY, impact.FAMILY, callers.FAMILY, absent.FAMILY
_UNTESTED = "history without tests"
# Grep alone answers most questions on callers and absent names, so these stay a small part of a set.
_CALLERS_SHARE = 0.15
_ABSENT_SHARE = 0.1
_SMALL_SET = 20  # tasks, which a set reaches with weaker ones if it must
_NOTHING_NEW = {
    HISTORY: "Found no new change that edits one or two functions, and describes it without naming them.",
    IMPACT: "Found no new function that breaks only a few tests.",
    CALLERS: "Found no new function on whose callers the checker and the syntax tree agree.",
    ABSENT: "Found no new deleted function whose name is gone from every file.",
}


class QuestionMiner:
    """Families are generators, so that no more history is read and no more tests run than it takes."""

    def __init__(self, repository: Repository, file: Path, options: MiningOptions, mined: Mined) -> None:
        self._repository, self._file, self._options, self._mined = repository, file, options, mined
        self._selection = Selection(TaskFile(file))
        history = History(repository)
        self._changes = FunctionChanges(repository, history)
        self._most_changed: dict[int, str] = {}
        from_history = localization.Localization(repository, history, self._changes)
        command = options.test_command
        program = program_of(command, repository) if command else None
        beside = [Path(program).parent] if program else []
        self._families: dict[str, AsyncGenerator[Candidate]] = {
            HISTORY: from_history.candidates(self._chance(HISTORY), tested=True),
            _UNTESTED: from_history.candidates(self._chance(_UNTESTED), tested=False),
            IMPACT: impact.broken_tests(repository, command, self._selection.wants, self._chance(IMPACT)),
            CALLERS: callers.agreed_callers(repository, beside, self._chance(CALLERS)),
            ABSENT: absent.absent_names(repository, history, self._changes, self._chance(ABSENT)),
        }
        self.set_values: dict[str, str] = {}
        self._reasons: dict[str, str] = {}  # why a family has no more to give

    def _chance(self, family: str) -> random.Random:
        return random.Random(f"{self._options.seed} {family}")

    async def _take(self, family: str, count: float) -> None:
        new = self._selection.new
        goal = min(len(new) + round(count), self._options.tasks)
        try:
            while len(new) < goal and family not in self._reasons:
                candidate = await anext(self._families[family])
                if self._selection.wants(candidate):
                    self._selection.add(self._with_control(candidate))
        except StopAsyncIteration:
            self._reasons[family] = _NOTHING_NEW.get(family, "")
        except Skipped as skipped:
            self._reasons[family] = str(skipped)
        except GitError as error:
            said = one_line(str(error), 160)
            self._reasons[family] = f"git cannot read all of the history, as in a partial clone: {said}"

    def _with_control(self, candidate: Candidate) -> Candidate:
        if candidate.place not in self._most_changed:
            self._most_changed[candidate.place] = ""
            with contextlib.suppress(GitError):
                found = self._changes.most_changed(candidate.place + 1, candidate.rev)
                self._most_changed[candidate.place] = found
        return dataclasses.replace(candidate, most_changed=self._most_changed[candidate.place])

    async def _select(self) -> None:
        wanted, new, families = self._options.tasks, self._selection.new, self._selection.families
        main_share = 1 - _CALLERS_SHARE - _ABSENT_SHARE
        present = wanted - round(wanted * _ABSENT_SHARE)  # all but those on absent names
        small = _SMALL_SET * (1 - _ABSENT_SHARE)

        await self._take(HISTORY, wanted * main_share / 2)
        for family in (IMPACT, HISTORY):
            await self._take(family, wanted * main_share - len(new))
        await self._take(_UNTESTED, min(wanted * main_share - len(new), _SMALL_SET - families.total()))
        due = (families[HISTORY] + families[IMPACT]) / main_share * _CALLERS_SHARE - families[CALLERS]
        await self._take(CALLERS, min(max(due, small - families.total()), present - len(new)))
        for family in (HISTORY, IMPACT):
            await self._take(family, present - len(new))
        others = families.total() - families[ABSENT]
        await self._take(ABSENT, others * _ABSENT_SHARE / (1 - _ABSENT_SHARE) - families[ABSENT])
        for family in (HISTORY, IMPACT):
            await self._take(family, wanted - len(new))
        await self._take(CALLERS, _SMALL_SET - families.total())

    async def mine(self) -> None:
        """What was found is written even if the mining is interrupted."""
        try:
            await self._select()
        finally:
            self._write()
            for family in self._families.values():
                await family.aclose()

    def _write(self) -> None:
        file = TaskFile(self._file)  # The user may have edited it meanwhile.
        new = [each for each in self._selection.new if not file.has_mined(each.mined_from)]
        if new:
            file.add(new)
        self._mined.total = len(file.tasks)
        for family in _NOTHING_NEW:
            count = sum(each.family == family for each in new)
            reason = self._reasons.get(family)
            if family == ABSENT and not self._repository.head:
                reason = self._reasons.get(HISTORY)
            if count or not reason:
                self._mined.added[family] = count
            else:
                self._mined.skipped[family] = reason
        families = self._selection.families
        if families[CALLERS] + families[ABSENT] > families.total() / 2:
            self._mined.notes.append(
                "Most of these tasks ask for callers, which grep alone often finds. "
                "More history, or a test command, gives harder ones."
            )
