"""What mining yields and costs, and what its tasks give away to a method with no model.

    python -m bench.mining FOLDER FOLDER=TEST_COMMAND ... [--sample 30]

The controls are generous: grep is told whether to look in the tests, and is credited with the functions
around the lines that it finds. `--sample` prints a seeded sample of all the tasks, to be read for fairness.
"""

import argparse
import os
import random
import re
import statistics
import tempfile
from pathlib import Path

import armlab
from armlab.engine.core.protocols import no_progress
from armlab.engine.corpus.index.index import build_index
from armlab.engine.corpus.index.ranking import search
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.mining.functions import function_at, functions_in
from armlab.engine.planning.corpora import snapshot_corpora
from armlab.engine.sets.loading import load_set

MOST_SECONDS, HIGHEST_CONTROL = 60, 0.45
FEWEST_TASKS, FEWEST_WITH_TESTS = 20, 60


def f1(given, expected):
    return 2 * len(given & expected) / (len(given) + len(expected)) if given or expected else 1.0


def role_asked_for(task):
    return Role.TEST if task.mined_from.startswith("impact") else Role.SOURCE


def grep(task, snapshot):
    if not task.terms:
        return {"a question with no word to search for gets no answer"}
    word = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(task.terms[0].encode()))
    found = set()
    for path, data in snapshot.files.items():
        if role_of(path) is role_asked_for(task) and word.search(data):
            functions = functions_in(path, data)
            lines = (number for number, line in enumerate(data.split(b"\n"), 1) if word.search(line))
            found |= {function_at(functions, line) for line in lines}
    return {each.full_name for each in found if each and each.own_name != task.terms[0]}


def top_hit(task, index):
    """The best function of armlab's own search, which builds on BM25."""
    question = " ".join(task.prompt.split("\n\n")[1:-1]) or task.prompt
    hits = search(index, question, 20, among=index.roles == role_asked_for(task))
    functions = [hit.symbol for hit in hits if hit.symbol.kind in ("function", "method")]
    return {f"{each.span.path}::{each.name}" for each in functions[:1]}


def controls(loaded):
    snapshots, _ = snapshot_corpora(loaded, loaded.tasks, no_progress)
    scores = {"most changed": [], "search": [], "grep": [], "none": []}
    for key, snapshot in snapshots.items():
        index = build_index(snapshot)
        for task in (task for task in loaded.tasks if task.corpus_key == key):
            answers = ({task.most_changed}, top_hit(task, index), grep(task, snapshot), set())
            for control, answer in zip(scores.values(), answers, strict=True):
                control.append(f1(answer, set(task.names)))
    return {name: statistics.mean(each) for name, each in scores.items()}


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", metavar="FOLDER[=TEST_COMMAND]")
    parser.add_argument("--sample", type=int, default=0)
    options = parser.parse_args()
    tasks, missed = [], False
    for given in options.repositories:
        folder, _, command = given.partition("=")
        with tempfile.TemporaryDirectory() as scratch:
            found, met = measure(folder, command, Path(scratch))
        tasks += [(folder, task) for task in found]
        missed = missed or not met
    for folder, task in random.Random(0).sample(tasks, min(options.sample, len(tasks))):
        print(
            f"\n== {folder} {task.id}\n{task.prompt}\n-> {', '.join(task.names) or 'none'}\n{task.evidence}"
        )
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
