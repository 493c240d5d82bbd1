"""Grading one patch: plain data in, and an event out.

Each ruling has a control, run in the same environment. A patch is wrong only if the real fix passes there,
and correct only if the unchanged code fails. Otherwise the environment is broken, and there is no ruling.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence

from armlab.engine.core.events import Detail, Evaluated
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import HiddenTests
from armlab.engine.hidden_tests.environment import Environment
from armlab.engine.hidden_tests.junit import Outcome
from armlab.engine.hidden_tests.proof import prove, why_not_passed
from armlab.engine.hidden_tests.test_runs import TestRun, run_tests
from armlab.engine.hidden_tests.trees import Tree, tree_for
from armlab.engine.text.strings import plural
from armlab.engine.workspace.patches import PatchError

TESTS_REQUIRED = "tests_required"
TESTS_PASSED = "tests_passed"
TEST_EDITS = "test_edits"  # the files of tests and their settings that a patch touched
_PASSES_UNCHANGED = "The tests pass with no change at all, so they may not be running the copy's code."


def _every_test(run: TestRun, unchanged: TestRun) -> list[Outcome]:
    """With no list to go by: all that either run knows of, but for those that both skipped."""
    names = dict.fromkeys(each.name for each in (*unchanged.tests, *run.tests))
    results = [
        run.of(name) for name in names if {run.of(name).status, unchanged.of(name).status} != {"skipped"}
    ]
    results += [Outcome(each.name, "failed", each.output) for each in run.outcomes if each.whole_file]
    if all(each.status == "passed" for each in results) and (run.code != 0 or not results):
        results.append(Outcome("the test command", "failed", run.output))
    return results


def _all_passed(results: Sequence[Outcome]) -> bool:
    return all(each.status == "passed" for each in results)


def _ruling(results: Sequence[Outcome], run: TestRun, tree: Tree) -> Evaluated:
    counts = Counter(each.status for each in results)
    passed = counts.pop("passed", 0)
    summary = f"{passed:,} of {plural(len(results), 'required test')} passed"
    if counts:
        summary += f": {run.fault or ', '.join(f'{count:,} {status}' for status, count in counts.items())}"
    details = [Detail(path, False, "was restored before the tests ran") for path in tree.restored]
    if "missing" in counts:
        details.append(Detail("the test command", False, "output", run.output))
    failures_first = sorted(results, key=lambda each: each.status == "passed")
    details += [
        Detail(each.name, each.status == "passed", each.status, each.output) for each in failures_first
    ]
    undone = f" Its edits to {plural(len(tree.restored), 'test file')} were undone." if tree.restored else ""
    figures = {TESTS_REQUIRED: len(results), TESTS_PASSED: passed, TEST_EDITS: float(len(tree.restored))}
    return Evaluated("wrong" if counts else "correct", f"{summary}.{undone}", tuple(details), figures)


async def _grade(
    base: Snapshot, tests: HiddenTests, fix: str, patch: str, environment: Environment
) -> Evaluated:
    async def tested(change: str) -> tuple[Tree, TestRun]:
        tree = await asyncio.to_thread(tree_for, base, tests, change, environment.settings)
        return tree, await run_tests(tree, environment)

    tree, run = await tested(patch)
    results = [run.of(name) for name in tests.required]
    if fix and not _all_passed(results):
        failure = why_not_passed((await tested(fix))[1], tests.required)
        return (
            Evaluated(None, f"Even with the real fix, {failure}.") if failure else _ruling(results, run, tree)
        )
    _, unchanged = await tested("")
    before = [unchanged.of(name) for name in tests.required]
    if not tests.fail_to_pass:
        results, before = results + _every_test(run, unchanged), _every_test(unchanged, unchanged)
    if _all_passed(before):
        return Evaluated(None, _PASSES_UNCHANGED)
    if not _all_passed(results):
        # With no real fix, all that can be asked is that the tests run, and that those which passed still do.
        failure = why_not_passed(unchanged, tests.pass_to_pass) if unchanged.outcomes else unchanged.trouble()
        if failure:
            return Evaluated(None, f"Even with no change, {failure}.")
    return _ruling(results, run, tree)


async def grade_patch(
    base: Snapshot, tests: HiddenTests, fix: str, patch: str, environment: Environment
) -> Evaluated:
    if fix and not tests.fail_to_pass:
        proof = await prove(base, tests, fix, environment, rounds=1)
        if proof.fault:
            return Evaluated(None, proof.fault)
        tests = proof.tests
    try:
        return await _grade(base, tests, fix, patch, environment)
    except PatchError as error:  # An arm's patch was made from `base`, so this is never its fault.
        return Evaluated(None, f"A patch does not apply: {error}.")
