"""Ten copies of Django as one corpus: memory, a second start, the store and `grep`, beside a baseline.

    python -m bench.large BASELINE_ENV/bin/armlab

Each text file of each copy ends in a line of its own, so that no copy shares its text with another.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from armlab.engine.corpus.file_stamps import SETTLED_SECONDS
from bench.overhead import ARMLAB, Cost, cost_of, show
from bench.retrieval_data import fetch
from tests.support.lab import write_set
from tests.support.scripted import scripted_process

CHANGED = "copy0/django/db/models/query.py"
RESTARTS = 5
FILE_CALLS = {
    "read": {"path": CHANGED, "offset": 2700},
    "grep": {"pattern": "def bulk_create"},
    "ls": {"path": "copy0/django"},
}
SYMBOL_CALLS = {
    "search_symbols": {"query": "how are related objects prefetched"},
    "get_symbol_source": {"symbol": "QuerySet.bulk_create"},
    "find_usages": {"symbol": "prefetch_one_level"},
    "grep": {"pattern": "def bulk_create"},
}
GREPS = [
    {"pattern": "def bulk_create"},
    {"pattern": "import"},
    {"pattern": "csrf_exempt", "glob": "*.txt"},
    {"pattern": r"class \w+Paginator\("},
    {"pattern": "prefetch_one_level|get_prefetcher"},
    {"pattern": "deferredattribute", "ignoreCase": True},
    {"pattern": r"^\d{40}$"},
]
# Run by each program's own Python. CPU time, since the clock would count whatever else the machine does.
TIME_GREPS = """
import json, sys, time, types, msgspec
from armlab.engine.store.store import Store
from armlab.engine.tools import grep
from armlab.engine.tools.listing import listing_of

grep.SECONDS = 600
with Store(sys.argv[1]) as store:
    (name,) = set(store.runs.manifest(store.runs.find("last")).snapshots.values())
    session = types.SimpleNamespace(snapshot=store.snapshots.load(name), tool_bytes=50_000)
    listing_of(session.snapshot).decode_all()
    for given in json.loads(sys.argv[2]):
        seconds = []
        for _ in range(3):
            started = time.process_time()
            text = grep.grep(msgspec.convert(given, grep.GrepArguments), session).text
            seconds.append(time.process_time() - started)
        print(json.dumps([min(seconds), text]))
"""


@dataclass
class Measured:
    first: Cost
    again: Cost  # the median restart
    growth: float  # of the store for each restart, in MB
    symbols: Cost
    greps: list[float]
    results: list[str]


def write_corpus(folder, copies):
    source = fetch("pypi django==5.2.5")
    for file in filter(Path.is_file, source.rglob("*")):
        data, path = file.read_bytes(), file.relative_to(source)
        for copy in range(copies):
            target = folder / f"copy{copy}" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data if b"\0" in data[:8192] else data + f"\n# copy {copy}\n".encode())


def run(program, folder, corpus, calls):
    """Two tasks in two arms. Each session makes every call once."""
    arms = f"[arms.a]\ntools = {list(calls)}\n[arms.b]\ntools = {list(calls)}\nappend_system = 'Be brief.'"
    script = [word for name, given in calls.items() for word in ("--call", name, json.dumps(given))]
    with scripted_process(*script) as url:
        command = [program, "run", write_set(folder, arms=arms), "--repo", corpus, "--parallel", 1]
        return cost_of([*command, "--model", "openai/scripted", "--base-url", url], folder)


def results_in(store):
    query = "select json from v_events where type = 'tool_result' order by event"
    with closing(sqlite3.connect(store)) as db:
        results = [json.loads(text) for (text,) in db.execute(query)]
    assert results and all(result.get("outcome", "ok") == "ok" for result in results), results
    return [result["text"] for result in results]


def measure(program, folder, corpus):
    folder.mkdir()
    store, original = folder / "store.sqlite", (corpus / CHANGED).read_bytes()
    time.sleep(max(0, corpus.stat().st_mtime + SETTLED_SECONDS - time.time()))
    first = run(program, folder, corpus, FILE_CALLS)
    size, restarts = store.stat().st_size, []
    for number in range(RESTARTS):
        (corpus / CHANGED).write_bytes(original + f"def added_{number}(): ...\n".encode())
        restarts.append(run(program, folder, corpus, FILE_CALLS))
    again = sorted(restarts, key=lambda cost: cost.cpu)[RESTARTS // 2]
    growth = (store.stat().st_size - size) / RESTARTS / 1e6
    print(program, first, again, growth, flush=True)
    command = [Path(program).with_name("python"), "-c", TIME_GREPS, store, json.dumps(GREPS)]
    timed = subprocess.check_output(command, cwd=folder, env={"HOME": str(folder)})
    seconds, texts = zip(*map(json.loads, timed.splitlines()), strict=True)
    symbols = run(program, folder, corpus, SYMBOL_CALLS)
    (corpus / CHANGED).write_bytes(original)
    return Measured(first, again, growth, symbols, list(seconds), [*results_in(store), *texts])


def compare(ours, theirs):
    for what, most in (("first", 500), ("again", 500), ("symbols", 1500)):
        own, other = getattr(ours, what), getattr(theirs, what)
        megabytes = [cost.megabytes * 1.024**2 for cost in (own, other)]
        print(f"{what}: {megabytes[0]:.0f} MB against {megabytes[1]:.0f} (at most {most});", end=" ")
        print(f"{own.cpu:.1f} s of CPU against {other.cpu:.1f}")
    print(f"growth of the store: {ours.growth:.2f} MB against {theirs.growth:.2f} (at most 0.5)")
    show("CPU after one file changed", ours.again.cpu, theirs.again.cpu, "s", 0.3)
    for given, own, other in zip(GREPS, ours.greps, theirs.greps, strict=True):
        show(" ".join(map(str, given.values())), own * 1000, other * 1000, "ms", 1)
    assert ours.results == theirs.results, "a tool's result differs"
    print(f"All {len(ours.results)} tool results are the same.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baseline", help="another armlab's command, in its own environment")
    parser.add_argument("--copies", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        corpus = Path(name, "corpus")
        write_corpus(corpus, options.copies)
        os.utime(corpus)
        theirs = measure(options.baseline, Path(name, "theirs"), corpus)
        compare(measure(ARMLAB, Path(name, "ours"), corpus), theirs)


if __name__ == "__main__":
    main()
