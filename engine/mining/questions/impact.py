"""Which tests break if this function does: traced in one run of the suite, and confirmed in another."""

import random
import re
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence

from armlab.engine.mining.candidates import Candidate, Skipped, listed
from armlab.engine.mining.functions import Function
from armlab.engine.mining.questions.probed_tests import ProbedTests, SuiteRun
from armlab.engine.mining.repository import Repository
from armlab.engine.text.strings import plural

FAMILY = "impact"
_MOST_TESTS = 6
_MOST_RUNS = 16  # of the suite, to confirm
_HARD_FOR_EASY = 4  # tasks that grep does not answer, for each that it does
_GROUP = 16  # functions that are broken in one run


def _candidate(repository: Repository, function: Function, tests: set[str], passed: int) -> Candidate:
    names = tuple(sorted(tests))
    prompt = (
        f"Suppose that `{function.name}` in `{function.path}` raised an exception whenever it was called. "
        "Which test functions would then fail?"
    )
    evidence = (
        f"Of {plural(passed, 'test')} that pass, a traced run showed that only these call it.",
        "In a run of the whole suite with the function made to raise, exactly these failed:",
        *names,
    )
    return Candidate(
        family=FAMILY,
        subject=function.full_name,
        category="Impact analysis",
        title=f"Tests that depend on `{function.name}`",
        prompt=(prompt,),
        answer=f"These tests fail:\n\n{listed(names)}",
        names=names,
        rev=repository.head,
        files=tuple(dict.fromkeys(name.partition("::")[0] for name in names)),
        terms=(function.own_name,),
        evidence="\n".join(evidence),
    )


def _askable(repository: Repository, traced: SuiteRun) -> list[Function]:
    """Reached by a few tests that pass and that an answer can name, and not while a module is imported."""
    passed = traced.passed
    files = {test.partition("::")[0] for test in passed}
    nameable = passed & {each.full_name for path in files for each in repository.functions(path)}
    found = [
        each for each, tests in traced.reached.items() if len(tests) <= _MOST_TESTS and tests <= nameable
    ]
    # A property's getter and setter have one name.
    return [
        each
        for each in found
        if sum(other.name == each.name for other in repository.functions(each.path)) == 1
    ]


def _names_a_test(function: Function, tests: set[str]) -> bool:
    """`test_parse_date` for `parse_date`, and no other: the prompt would spell its own answer."""
    return all(test.endswith(f"test_{function.own_name.strip('_')}") for test in tests)


def _is_spelled_out(repository: Repository, function: Function, tests: set[str]) -> bool:
    """Whether half of its tests or more hold its name, so that grep finds them."""
    word = re.compile(rf"\b{re.escape(function.own_name)}\b")
    spelling = set()
    for path in {test.partition("::")[0] for test in tests}:
        lines = repository.snapshot.lines(path)
        own = (each for each in repository.functions(path) if each.full_name in tests)
        spelling |= {each for each in own if any(map(word.search, lines[each.start - 1 : each.end]))}
    return 2 * len(spelling) >= len(tests)


def _mixed(repository: Repository, functions: list[Function], traced: SuiteRun) -> list[Function]:
    """Those that grep answers are spread thin. To drop them would favour the tools that compete with it."""
    easy = [each for each in functions if _is_spelled_out(repository, each, traced.reached[each])]
    places = {each: place for place, each in enumerate(each for each in functions if each not in easy)}
    places |= {each: (place + 1) * _HARD_FOR_EASY for place, each in enumerate(easy)}
    return sorted(functions, key=places.__getitem__)


def _next_group(waiting: list[Function], traced: SuiteRun) -> list[Function]:
    """Takes functions that share no test, so that one run can confirm them all."""
    group: list[Function] = []
    taken: set[str] = set()
    for function in list(waiting):
        if len(group) < _GROUP and taken.isdisjoint(traced.reached[function]):
            group.append(function)
            taken |= traced.reached[function]
            waiting.remove(function)
    return group


def _confirmed(group: list[Function], traced: SuiteRun, broken: SuiteRun) -> list[Function] | None:
    """None if the run cannot be read: it hung, or a test failed that called no broken function."""
    reached = set().union(*(broken.reached[each] for each in group))
    if not broken.finished or traced.passed - broken.passed - reached:
        return None
    return [each for each in group if traced.reached[each] == broken.reached[each] <= broken.failed]


async def broken_tests(
    repository: Repository,
    command: Sequence[str],
    is_wanted: Callable[[Candidate], bool],
    chance: random.Random,
) -> AsyncGenerator[Candidate]:
    """`is_wanted` spares the runs for tasks that would not be taken."""
    if not repository.sources(["python"]):
        raise Skipped("It takes a Python project that is tested with pytest.")
    if not command:
        raise Skipped('It needs a test command, such as --test-command "python -m pytest".')
    with repository.copy() as copy:
        tests = ProbedTests(repository, copy, command)
        repository.progress(f"Running `{tests.shown}` in a copy")
        traced = await tests.as_they_are()
        if traced.failed:
            repository.notes.append(
                f"`{tests.shown}` fails {plural(len(traced.failed), 'test')} with nothing broken, such as "
                f"{min(traced.failed)}. The functions that failing tests call were left out."
            )
        passed = len(traced.passed)
        candidates = {
            each: _candidate(repository, each, traced.reached[each], passed)
            for each in sorted(_askable(repository, traced), key=lambda each: each.full_name)
            if not _names_a_test(each, traced.reached[each])
        }
        waiting = _mixed(repository, chance.sample(list(candidates), len(candidates)), traced)
        halves: deque[list[Function]] = deque()
        for number in range(1, _MOST_RUNS + 1):
            waiting = [each for each in waiting if is_wanted(candidates[each])]
            group = _next_group(waiting, traced) or (halves.popleft() if halves else [])
            if not group:
                return
            repository.progress(
                f"Running the tests with {plural(len(group), 'function')} broken (run {number})"
            )
            confirmed = _confirmed(group, traced, await tests.with_broken(group))
            if confirmed is None and len(group) > 2:
                halves += [group[::2], group[1::2]]
            for function in confirmed or ():
                yield candidates[function]
