"""Proving a task: its tests fail before the real fix and pass after it, every time."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import structs

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import HiddenTests
from armlab.engine.hidden_tests.environment import Environment
from armlab.engine.hidden_tests.test_runs import TestRun, run_tests
from armlab.engine.hidden_tests.trees import Tree, tree_for
from armlab.engine.workspace.patches import PatchError

ROUNDS = 3
Cause = Literal["patch", "fails after", "passes before", "elsewhere", "flaky"]


@dataclass(frozen=True)
class Proof:
    tests: HiddenTests  # with its lists measured, if it had none
    cause: Cause | None = None
    fault: str = ""  # a sentence; empty if the task is proved


def _measured(tests: HiddenTests, before: Sequence[TestRun], after: Sequence[TestRun]) -> HiddenTests:
    """A test that the real fix fails, or that is not steady, is in neither list."""
    steady = [name for name in after[0].passed if all(run.of(name).status == "passed" for run in after)]
    passes = {name: sum(run.of(name).status == "passed" for run in before) for name in steady}
    return structs.replace(
        tests,
        fail_to_pass=tuple(name for name in steady if passes[name] == 0),
        pass_to_pass=tuple(name for name in steady if passes[name] == len(before)),
        measured=True,
    )


def why_not_passed(run: TestRun, names: Sequence[str]) -> str:
    """Empty if every one of them ran and passed."""
    unmet = next((each for each in map(run.of, names) if each.status != "passed"), None)
    return run.trouble(unmet) if unmet else ""


async def _passes_before(tests: HiddenTests, name: str, fixed: Tree, environment: Environment) -> Proof:
    """If it still passes with the fix's files ruined, it never loads them."""
    ruined = fixed.snapshot.changed(Snapshot.of(dict.fromkeys(fixed.changed, b"}) not a program\n")))
    if (await run_tests(replace(fixed, snapshot=ruined), environment)).of(name).status != "passed":
        return Proof(tests, "passes before", f"{name} passes before the real fix.")
    fault = (
        f"{name} passes even with {fixed.changed[0]} ruined, so the code under test is not the copy's. "
        "Look for an installed version of the project in the tests' environment."
    )
    return Proof(tests, "elsewhere", fault)


async def _judge(
    given: HiddenTests, before: list[TestRun], after: list[TestRun], fixed: Tree, environment: Environment
) -> Proof:
    tests = given if given.fail_to_pass else _measured(given, before, after)
    if given.pass_to_pass:
        tests = structs.replace(tests, pass_to_pass=given.pass_to_pass)
    failure = why_not_passed(after[-1], tests.required)
    early = [name for name in tests.fail_to_pass if before[-1].of(name).status == "passed"]
    if len(after) > 1 and (failure or early or not tests.fail_to_pass):
        what = failure or (f"{early[0]} passed without the fix" if early else "no test did the same again")
        return Proof(given, "flaky", f"Its tests are flaky: in round {len(after)}, {what}.")
    if not tests.fail_to_pass:
        unmet = next((each for each in after[0].tests if each.status != "passed"), None)
        if unmet or not after[0].passed:
            failure = after[0].trouble(unmet)
        else:
            early = after[0].passed
    if failure:
        return Proof(given, "fails after", f"With the real fix, {failure}.")
    if early:
        return await _passes_before(given, early[-1], fixed, environment)
    return Proof(tests)


async def proof_by_round(
    base: Snapshot, tests: HiddenTests, fix: str, environment: Environment, rounds: int = ROUNDS
) -> AsyncGenerator[tuple[Proof, TestRun | None]]:
    """The proof so far and the run before the fix, up to the first round that goes wrong."""
    trees = []
    for owner, patch in (("The patch of the hidden tests", ""), ("The real fix", fix)):
        try:
            trees.append(await asyncio.to_thread(tree_for, base, tests, patch, environment.settings))
        except PatchError as error:
            yield Proof(tests, "patch", f"{owner} does not apply: {error}."), None
            return
    unfixed, fixed = trees
    if not fixed.changed:
        fault = "The real fix changes only tests and their settings, which grading restores. See `protect`."
        yield Proof(tests, "patch", fault), None
        return
    before: list[TestRun] = []
    after: list[TestRun] = []
    proof = Proof(tests)
    while len(after) < rounds and not proof.fault:
        after.append(await run_tests(fixed, environment))
        before.append(after[-1] if after[-1].fault else await run_tests(unfixed, environment))
        proof = await _judge(tests, before, after, fixed, environment)
        yield proof, before[-1]


async def prove(
    base: Snapshot, tests: HiddenTests, fix: str, environment: Environment, rounds: int = ROUNDS
) -> Proof:
    """The two trees differ only in the copy's files, so a proof also shows that those are what is tested.

    The fix is treated as an arm's patch would be.
    """
    proofs = [proof async for proof, _ in proof_by_round(base, tests, fix, environment, rounds)]
    return proofs[-1]
