"""A run over 50 revisions against one over a single revision: peak memory, and what the store holds.

python -m bench.revisions REPOSITORY
"""

import csv
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from armlab.engine.store.store import Store
from tests.support.lab import ARMLAB, model_flags
from tests.support.scripted import Say, ScriptedServer

TASKS = 50
SET = """
tasks = "tasks.csv"
[arms.baseline]
[arms.symbols]
tools = ["read", "grep", "search_symbols"]
"""
SCRIPT = [Say(calls=[("grep", {"pattern": "return"})]), Say("```answer\nnone\n```")]


def measure(repository, revisions, server):
    """Megabytes of memory and of store, the files stored, and the distinct files of the snapshots."""
    with tempfile.TemporaryDirectory() as name:
        folder, store = Path(name), Path(name, "store.sqlite")
        (folder / "set.toml").write_text(SET)
        with (folder / "tasks.csv").open("w") as file:
            rows = [(f"Who calls `f{number}`?", "none", rev) for number, rev in enumerate(revisions)]
            csv.writer(file).writerows([("prompt", "names", "rev"), *rows])
        command = [*ARMLAB, "run", name, "--repo", repository, "--store", store, *model_flags(server)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, env=os.environ | {"ARMLAB_HOME": f"{name}/home"}, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        with Store(store) as opened:
            ids = opened.runs.manifest(opened.runs.find("last")).snapshots.values()
            distinct = {content for id in ids for content in opened.snapshots.load(id).hashes.values()}
        with closing(sqlite3.connect(store)) as db:
            (stored,) = db.execute("select count(*) from blobs").fetchone()
        return usage.ru_maxrss / 1024, store.stat().st_size / 1e6, stored, len(distinct)


def main(repository):
    log = ["git", "-C", repository, "rev-list", "--first-parent", f"--max-count={TASKS * 10}", "HEAD"]
    revisions = subprocess.check_output(log, text=True).split()[::10]
    print("| Revisions | Peak memory | Store | Files stored | Distinct files |\n|--:|--:|--:|--:|--:|")
    with ScriptedServer(SCRIPT, keep=False) as server:
        for chosen in ([revisions[0]] * len(revisions), revisions):
            memory, size, stored, distinct = measure(repository, chosen, server)
            print(f"| {len(set(chosen))} | {memory:.0f} MB | {size:.1f} MB | {stored:,} | {distinct:,} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
