"""Who calls this function: asked only where a type checker and the syntax tree agree."""

import random
import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path

from armlab.engine.corpus.index.roles import Role
from armlab.engine.mining import messages
from armlab.engine.mining.candidates import Candidate, Skipped, listed
from armlab.engine.mining.functions import Function, function_at
from armlab.engine.mining.questions.call_sites import CallSite, CallSites
from armlab.engine.mining.questions.checkers.base import Checker
from armlab.engine.mining.questions.checkers.go import GO
from armlab.engine.mining.questions.checkers.mypy import MYPY
from armlab.engine.mining.questions.checkers.tsc import TSC
from armlab.engine.mining.questions.wording import caller_question
from armlab.engine.mining.repository import Repository

FAMILY = "callers"
CHECKERS = (MYPY, TSC, GO)
_MOST_CALLERS = 8
_MOST_CHECKED = 2000  # functions that one run of a checker is asked about


def _is_askable(function: Function, sites: list[CallSite], called_aside: set[bytes]) -> bool:
    callers = {site.caller for site in sites}
    if not 0 < len(callers) <= _MOST_CALLERS or None in callers or function in callers:
        return False
    # The language itself calls `__len__`. An example that calls it is a caller that neither oracle saw.
    return not function.own_name.endswith("__") and function.own_name.encode() not in called_aside


def _called_aside(repository: Repository, checker: Checker) -> set[bytes]:
    checked = set(repository.sources(checker.languages))
    others = (path for path, role in repository.code.items() if role is not Role.TEST and path not in checked)
    files = repository.snapshot.files
    return {name for path in others for name in re.findall(rb"\b(\w++)\(", files[path])}


def _candidate(
    repository: Repository, checker: Checker, function: Function, sites: list[CallSite], checked: list[str]
) -> Candidate:
    names = tuple(dict.fromkeys(site.caller.full_name for site in sites if site.caller))
    lines = [
        f"{site.path}:{site.line}: {repository.snapshot.lines(site.path)[site.line - 1].strip()}"
        for site in sites[:20]
    ]
    evidence = [
        f"{checker.program} {checker.method}: {', '.join(checked[:20])}",
        "The syntax tree has:",
        *lines,
    ]
    return caller_question(
        function,
        family=FAMILY,
        rev=repository.head,
        answer=f"It is called by:\n\n{listed(names)}",
        names=names,
        evidence="\n".join(evidence),
    )


async def _agreed(
    repository: Repository, checker: Checker, program: str, chance: random.Random
) -> list[Candidate]:
    repository.progress("Finding calls in the syntax trees")
    syntax = CallSites(repository, repository.sources(checker.languages))
    called_aside = _called_aside(repository, checker)
    sites = {each: syntax.of(each) for functions in syntax.functions.values() for each in functions}
    askable = [each for each in sites if _is_askable(each, sites[each], called_aside)]
    asked = chance.sample(askable, min(_MOST_CHECKED, len(askable)))
    if not asked:
        return []
    repository.progress(f"Asking {checker.program} who calls {len(asked):,} functions")
    with repository.copy() as copy:
        calls = await checker.find_calls(repository, program, copy, asked)
    checked: dict[Function, list[tuple[str, int]]] = defaultdict(list)
    for function, path, line in sorted(set(calls), key=lambda call: call[1:]):
        checked[function].append((path, line))
    found = []
    for function in asked:
        callers = {function_at(syntax.functions.get(path, []), line) for path, line in checked[function]}
        if callers == {site.caller for site in sites[function]}:
            places = [f"{path}:{line}" for path, line in checked[function]]
            found.append(_candidate(repository, checker, function, sites[function], places))
    return found


def _gives_away(candidate: Candidate) -> bool:
    callers = (re.split(r"[.:]", name)[-1] for name in candidate.names)
    return any(messages.says_name(candidate.prompt[0], caller) for caller in callers)


async def agreed_callers(
    repository: Repository, beside: Sequence[Path], chance: random.Random
) -> AsyncGenerator[Candidate]:
    """`beside` holds further folders in which to look for a checker."""
    found: list[Candidate] = []
    failures = []
    checkers = [checker for checker in CHECKERS if repository.sources(checker.languages)]
    if not checkers:
        raise Skipped("It takes Python with mypy, TypeScript with tsc, or Go.")
    for checker in checkers:
        program = repository.program(checker.program, *beside)
        if program is None:
            failures.append(f"{checker.program} is neither in the project nor on the PATH.")
            continue
        try:
            found += await _agreed(repository, checker, program, chance)
        except Skipped as skipped:
            failures.append(str(skipped))
    if failures and not found:
        raise Skipped(" ".join(failures))
    repository.notes += [f"Some callers were not mined. {failure}" for failure in failures]
    chance.shuffle(found)
    # One with a single caller is mostly one line of grep's output.
    for candidate in sorted(found, key=lambda each: len(each.names) == 1):
        if not _gives_away(candidate):
            yield candidate
