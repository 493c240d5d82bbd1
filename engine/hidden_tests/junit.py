"""Reading JUnit XML, and finding a test in it by the name that its own runner gives it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal
from xml.etree import ElementTree

from msgspec import Struct

Status = Literal["passed", "failed", "skipped", "missing"]
_WORST_FIRST = ("failed", "skipped", "passed")
_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)")  # as in "test_add (tests.test_cart.CartTests)"
_NODE_CLASS = "test"  # Node gives every test this class, and nests suites in its place.


class Outcome(Struct, frozen=True):
    name: str
    status: Status
    output: str = ""
    whole_file: bool = False  # it stands for a file that did not load, or that ran no test


def _modules(test_files: Sequence[str]) -> dict[str, str]:
    """Each Python file by the names that a report may give it, which start at the runner's root folder."""
    found: dict[str, str] = {}
    for path in test_files:
        parts = path.removesuffix(".py").split("/") if path.endswith(".py") else []
        found |= {".".join(parts[start:]): path for start in range(len(parts))}
    return found | {path.removesuffix(".py").replace("/", "."): path for path in test_files}


def _name(case: ElementTree.Element, suites: tuple[str, ...], modules: dict[str, str]) -> str:
    """`path::Class::test` where the file is known, as pytest and SWE-bench write it."""
    name, owner = case.get("name", ""), case.get("classname", "")
    parts = owner.split(".")
    for count in range(len(parts), 0, -1):
        if path := modules.get(".".join(parts[:count])):
            return "::".join([path, *parts[count:], name])
    owners = suites if owner == _NODE_CLASS else (owner,)
    return "::".join([*(each for each in owners if each and each != name), name])


def _cases(root: ElementTree.Element) -> Iterator[tuple[ElementTree.Element, tuple[str, ...]]]:
    pending: list[tuple[ElementTree.Element, tuple[str, ...]]] = [(root, ())]
    while pending:
        element, suites = pending.pop()
        if element.tag == "testcase":
            yield element, suites
            continue
        inner = (*suites, element.get("name", "")) if element.tag == "testsuite" else suites
        pending += [(child, inner) for child in reversed(element)]


def _status(case: ElementTree.Element) -> Status:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags or case.get("status") in ("notrun", "disabled") else "passed"


def _output(case: ElementTree.Element) -> str:
    texts = ((child.text or "").strip() or child.get("message", "") for child in case)
    return "\n".join(filter(None, texts))


def _outcome(case: ElementTree.Element, suites: tuple[str, ...], modules: dict[str, str]) -> Outcome:
    written = case.get("name", "")
    if not written:  # pytest writes this for the test during which it was stopped.
        return Outcome("(a test that did not finish)", "failed")
    file = next((path for path in modules.values() if f"/{written}".endswith(f"/{path}")), None)
    if not case.get("classname"):
        file = file or modules.get(written)
    return Outcome(file or _name(case, suites, modules), _status(case), _output(case), bool(file))


def _worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=lambda outcome: _WORST_FIRST.index(outcome.status))


def read_junit(data: bytes, test_files: Sequence[str]) -> tuple[Outcome, ...]:
    """A name that is reported twice gets its worse result. Raises ValueError."""
    try:
        # A runner copies its tests' output in, which may hold what XML forbids.
        text = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", data.decode("utf-8-sig", "replace"))
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    modules = _modules(test_files)
    by_name = defaultdict(list)
    for case, suites in _cases(root):
        outcome = _outcome(case, suites, modules)
        by_name[outcome.name].append(outcome)
    return tuple(map(_worst, by_name.values()))


def _parts(name: str) -> list[str]:
    if found := _UNITTEST.fullmatch(name):
        name = f"{found[2].removesuffix(f'.{found[1]}')}.{found[1]}"
    head, bracket, parameters = name.partition("[")
    *owners, last = re.split(r"\.py::|::|[./]| > ", head)
    return [*owners, last + bracket + parameters]


class Outcomes:
    """A test may be named in full, by the end of its name, or in unittest's way."""

    def __init__(self, outcomes: Iterable[Outcome]) -> None:
        self._exact = {outcome.name: outcome for outcome in outcomes if not outcome.whole_file}
        self._by_ending: dict[tuple[str, ...], list[Outcome]] = defaultdict(list)
        for outcome in self._exact.values():
            parts = _parts(outcome.name)
            if " " in parts[-1].partition("[")[2]:  # SWE-bench cuts such a name at its first space.
                self._by_ending[(*parts[:-1], parts[-1].split(" ")[0])].append(outcome)
            for start in range(len(parts)):
                self._by_ending[tuple(parts[start:])].append(outcome)

    def of(self, name: str) -> Outcome:
        """If several tests fit the name, all must have passed."""
        if name in self._exact:
            return self._exact[name]
        found = self._by_ending.get(tuple(_parts(name)))
        if not found:
            return Outcome(name, "missing")
        worst = _worst(found)
        return Outcome(name, worst.status, worst.output)
