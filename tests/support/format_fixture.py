"""Write the fixture of a new format version: `python -m tests.support.format_fixture`."""

import gzip
import json
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from armlab.engine.store.connection import STORE_VERSION
from armlab.engine.store.store import Store
from armlab.engine.store.transfer import seal
from tests.support.lab import READ_THEN_ANSWER, armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Fail, Say, ScriptedServer, in_order

FORMATS = Path(__file__).parents[1] / "engine/store/formats"
VIEWS = ("v_runs", "v_sessions", "v_metrics", "v_events", "v_grades", "v_criteria", "v_preferences")
REPORT_KEYS = ("run", "sessions", "comparisons", "pipelines", "rows", "gate", "ranking", "k", "promoted")


def contents(path):
    """All that users can see of a store through its views and reports."""
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        views = {view: [dict(row) for row in db.execute(f"select * from {view}")] for view in VIEWS}
    reports = [armlab_json("report", row["run"], "--store", path) for row in views["v_runs"]]
    return {**views, "reports": [{key: each[key] for key in REPORT_KEYS if key in each} for each in reports]}


def _fill(folder):
    os.chdir(folder)
    os.environ |= {"ARMLAB_HOME": str(folder / "home"), "ARMLAB_GRADER": "ann"}
    with ScriptedServer(in_order(Fail(401))) as server:
        flags = model_flags(server)
        armlab("run", write_set(folder, top='[prices."openai/scripted"]\ninput = 1\noutput = 2'), *flags)
        server.script = READ_THEN_ANSWER
        session = armlab_json("resume", "last")["sessions"][0]["id"]
        (folder / "grades.csv").write_text(f"session,grade,note\n{session},partial,thin\n")
        armlab_json("grade", "last", "--import", "grades.csv")
        server.script = Say('{"reason": "It agrees.", "grade": "correct"}')
        armlab_json("judge", "last", *flags)
        server.script = Say("Nothing found.")
        for kind in ("retrieval", "finder"):
            armlab_json("init", kind, "--kind", kind)
        armlab_json("run", "retrieval")
        armlab_json("run", "finder", "--plants", 2, *flags)


def main():
    with tempfile.TemporaryDirectory() as name:
        _fill(Path(name))
        with Store() as store:
            store.connection.change("update manifests set json = replace(json, ?, '/example')", (name,))
            expected = contents(store.path)
            seal(store)
        FORMATS.mkdir(exist_ok=True)
        (FORMATS / f"v{STORE_VERSION}.sqlite.gz").write_bytes(gzip.compress(store.path.read_bytes()))
        (FORMATS / f"v{STORE_VERSION}.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    main()
