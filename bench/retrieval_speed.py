"""The symbol index on Django 5.2.5: time and memory, beside semble's lexical index and `rg -l`.

    python -m bench.retrieval_speed [--semble PYTHON] [--repeats 3] [--scale 10]

Every index is built in a new process, from the folder, with the reading of its files counted.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.retrieval_data import fetch
from bench.retrieval_semble import ask_semble

QUESTIONS = [
    "QuerySet",
    "get_object_or_404",
    "how are pending migrations ordered before they are applied",
    "where is the CSRF token compared with the cookie",
    "password hashing iterations",
    "What decides whether a deletion can skip loading related objects, and how do signals affect that?",
    "How does the template engine resolve a dotted variable when the attribute is a callable?",
    "Where does a ModelForm leave fields out of model validation, and what happens to unique constraints?",
    "Why does a prefetch with a custom queryset run one more query when the result is filtered again?",
    "Which middleware sets the Vary header for sessions, and under what conditions is the cookie deleted?",
]


def timed(work, *arguments, **keywords) -> float:
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


def measure(corpus: Path, copies: int, edit: bool) -> dict:
    """Each copy's text differs, so that the cache cannot share the work between copies."""
    from armlab.engine.core.snapshot import Snapshot
    from armlab.engine.corpus.folder_snapshot import take_snapshot
    from armlab.engine.corpus.index.index import build_index
    from armlab.engine.tools.symbols import SearchArguments, search_symbols

    started, cpu, files = time.perf_counter(), time.process_time(), {}
    for copy in range(copies):
        taken = take_snapshot(corpus)[0].files
        files |= (
            {f"copy{copy}/{path}": data + b"\n" * copy for path, data in taken.items()} if copy else taken
        )
    if edit:
        files["django/db/models/query.py"] += b"\ndef added(): ...\n"
    index = build_index(Snapshot.of(files))
    reply = {"index_s": time.perf_counter() - started, "index_cpu_s": time.process_time() - cpu}
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    reply["index_cpu_s"] += children.ru_utime + children.ru_stime
    asked = [SearchArguments(question) for question in QUESTIONS * 5]
    reply["query_s"] = [timed(search_symbols, index, arguments, 50_000) for arguments in asked]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # The workers end before the peak.
    return reply | {"memory_mb": memory, "parsed": index.parsed}


def ask_armlab(corpus: Path, home: str, copies: int = 1, edit: bool = False) -> dict:
    command = [
        sys.executable,
        "-m",
        "bench.retrieval_speed",
        "--one",
        json.dumps([str(corpus), copies, edit]),
    ]
    return json.loads(subprocess.check_output(command, env=os.environ | {"ARMLAB_HOME": home}))


def show(name: str, replies: list[dict]) -> dict[str, float]:
    row = {key: statistics.median(r[key] for r in replies) for key in ("index_s", "index_cpu_s", "memory_mb")}
    row["query_s"] = statistics.median(seconds for reply in replies for seconds in reply["query_s"])
    print(
        f"{name:32} index {row['index_s']:6.2f} s ({row['index_cpu_s']:6.2f} s of CPU)  "
        f"question {row['query_s'] * 1000:6.1f} ms  peak {row['memory_mb']:6.0f} MB",
        flush=True,
    )
    return row


def judge(name: str, figure: float, most: float) -> None:
    print(f"{name}: {figure:.3g}, target at most {most:g}: {'met' if figure <= most else 'MISSED'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--semble", metavar="PYTHON")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=int, default=10, help="0 leaves out the larger corpus")
    parser.add_argument("--one", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(measure(Path(options.one[0]), *options.one[1:])))
        return
    corpus, cold, edited, peer, greps = fetch("pypi django==5.2.5"), [], [], [], []
    for _ in range(options.repeats):
        for question in QUESTIONS:
            command = ["rg", "-l", "-F", "-e", question, "."]
            greps.append(timed(subprocess.run, command, cwd=corpus, capture_output=True))
        with tempfile.TemporaryDirectory() as home:
            cold.append(ask_armlab(corpus, home))
            edited.append(ask_armlab(corpus, home, edit=True))
        if options.semble:
            peer.append(ask_semble(options.semble, corpus, QUESTIONS, 10))
    own, grep = show("armlab, cold", cold), statistics.median(greps)
    show(f"armlab, {edited[0]['parsed']} file edited", edited)
    print(f"{'rg -l':32} question {grep * 1000:.1f} ms")
    if peer:
        judge("cold index / semble's", own["index_s"] / show("semble, lexical half", peer)["index_s"], 0.6)
    judge("question / rg -l", own["query_s"] / grep, 0.1)
    judge("peak memory, GB", own["memory_mb"] / 1024, 1)
    if options.scale:
        with tempfile.TemporaryDirectory() as home:
            large = show(f"armlab, cold, {options.scale} copies", [ask_armlab(corpus, home, options.scale)])
        for key, figure in large.items():
            judge(f"{key} at {options.scale} times the size / at once", figure / own[key], options.scale)


if __name__ == "__main__":
    main()
