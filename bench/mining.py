"""What mining yields and costs, and what its tasks give away to a method with no model.

    python -m bench.mining FOLDER FOLDER=TEST_COMMAND ... [--sample 30]
    python -m bench.mining FOLDER=TEST_COMMAND ... --edits 30 15 [--sample 20]

The controls are those that reports show. `--edits` mines edit tasks, with a target for each folder.
`--sample` prints a seeded sample, to be read for fairness.
"""

import argparse
import os
import random
import statistics
import tempfile
from pathlib import Path

import armlab
from armlab.engine.core.protocols import no_progress
from armlab.engine.kinds.qa.names.controls import score_controls
from armlab.engine.planning.corpora import snapshot_corpora
from armlab.engine.sets.loading import load_set

MOST_SECONDS, HIGHEST_CONTROL = 60, 0.45
FEWEST_TASKS, FEWEST_WITH_TESTS = 20, 60


def controls(loaded):
    snapshots, _ = snapshot_corpora(loaded, loaded.tasks, no_progress)
    scores = score_controls(loaded.tasks, snapshots, no_progress)
    means = {name: statistics.mean(by_task.values()) for name, by_task in scores.items()}
    return means | {"none": statistics.mean(not task.names for task in loaded.tasks)}


def cpu_seconds():
    """With those of git, the checkers and the tests."""
    return sum(os.times()[:4])


def measure(folder, command, into):
    started = cpu_seconds()
    mined = armlab.mine(into, repo=folder, test_command=command)
    seconds = cpu_seconds() - started
    loaded = load_set(str(into))
    scores = controls(loaded)
    enough = (
        mined.total >= FEWEST_WITH_TESTS
        if command
        else mined.total >= FEWEST_TASKS and seconds < MOST_SECONDS
    )
    met = enough and max(scores.values()) <= HIGHEST_CONTROL
    label = f"{folder} with tests" if command else folder
    print(f"{label}: {mined.total} tasks {mined.added}, {seconds:.0f} s of CPU")
    print(
        "  " + ", ".join(f"{name} {score:.2f}" for name, score in scores.items()),
        "met" if met else "MISSED",
        flush=True,
    )
    return loaded.tasks, met


def measure_edits(folder, command, into, target):
    started = cpu_seconds()
    mined = armlab.mine(into, repo=folder, kind="edit", test_command=command, tasks=target)
    met = mined.total >= target
    print(
        f"{folder}: {mined.total} proved, {cpu_seconds() - started:.0f} s of CPU,", "met" if met else "MISSED"
    )
    print(f"  left out: {mined.left_out}", *mined.notes, flush=True)
    return load_set(str(into)).tasks, met


def what_is_expected(task):
    if task.tests:
        return "\n".join([*task.tests.fail_to_pass, task.fix, task.tests.patch])
    return f"{', '.join(task.names) or 'none'}\n{task.evidence}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", metavar="FOLDER[=TEST_COMMAND]")
    parser.add_argument("--sample", type=int, default=0)
    parser.add_argument("--edits", type=int, nargs="+", metavar="TARGET")
    parser.add_argument("--keep", type=Path, help="a new folder for the sets")
    options = parser.parse_args()
    targets = options.edits or [0] * len(options.repositories)
    tasks, missed = [], False
    for number, (given, target) in enumerate(zip(options.repositories, targets, strict=True)):
        folder, _, command = given.partition("=")
        with tempfile.TemporaryDirectory() as scratch:
            into = (options.keep or Path(scratch)) / str(number)
            found, met = (
                measure_edits(folder, command, into, target) if target else measure(folder, command, into)
            )
        tasks += [(folder, task) for task in found]
        missed = missed or not met
    for folder, task in random.Random(0).sample(tasks, min(options.sample, len(tasks))):
        print(f"\n== {folder} {task.id}\n{task.prompt}\n-> {what_is_expected(task)}")
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
