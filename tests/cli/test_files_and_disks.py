import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from armlab.engine.system.scratch import temporary_folder
from tests.support.lab import ARMLAB, armlab, armlab_json, model_flags, write_set


@pytest.fixture
def folder(tmp_path, server):
    """That of a set which has been run."""
    folder = write_set(tmp_path)
    assert armlab("run", folder, *model_flags(server)).exit_code == 0
    return folder


@pytest.mark.parametrize("name", ["tasks.jsonl", "notes.md"])
def test_an_export_replaces_only_an_export_unless_forced(folder, name):
    Path(name).write_text(mine := '{"prompt": "Mine?"}\n')
    refused = armlab("export", "last", name)
    assert (refused.exit_code, "--force" in refused.stderr, Path(name).read_text()) == (2, True, mine)
    assert armlab("export", "last", name, "--force").exit_code == 0
    assert armlab("export", "last", name).exit_code == 0
    assert "is a store" in armlab("export", "last", "store.sqlite", "--force").stderr


def test_a_report_does_not_replace_the_task_file(folder):
    before = (folder / "tasks.md").read_text()
    assert armlab("report", "last", "--out", folder / "tasks.md").exit_code == 2
    assert (folder / "tasks.md").read_text() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "arguments", [["report", "last"], ["report", "last", "--out", "/dev/full"], ["runs"]]
)
def test_output_to_a_full_disk_exits_3_with_a_message(folder, arguments):
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run(
            [*ARMLAB, *arguments], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert (ran.returncode, "No space left" in ran.stderr, "Traceback" in ran.stderr) == (3, True, False)


@pytest.mark.parametrize(
    "arguments", [["import", "run.armlab", "--store", "other.sqlite"], ["export", "last", "b"]]
)
def test_an_import_or_export_without_room_exits_3_with_a_message(folder, arguments):
    armlab("export", "last", "run.armlab")
    armlab("import", "run.armlab", "--store", "other.sqlite")
    limited = ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh"]
    ran = subprocess.run([*limited, *ARMLAB, *arguments], capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr[:7], "Traceback" in ran.stderr) == (3, "Error: ", False)


def test_prune_removes_what_a_killed_import_left_and_nothing_in_use(tmp_path, folder, monkeypatch):
    armlab("export", "last", "run.armlab")
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    dying = """
import os, armlab.engine.exchange as exchange, armlab.cli.main as cli
exchange.copy_run = lambda *_: os.kill(os.getpid(), 9)
cli.main(["import", "run.armlab", "--store", "other.sqlite"])"""
    with temporary_folder() as in_use:
        subprocess.run([sys.executable, "-c", dying], check=False)
        [left] = set(temporary.iterdir()) - {in_use}
        (of_an_earlier_armlab := temporary / "armlab-setup-0123").mkdir()
        assert armlab_json("prune", "--dry-run")["freed_bytes"][str(left)] > 0
        assert left.exists() and of_an_earlier_armlab.exists()
        armlab("prune")
        assert list(temporary.iterdir()) == [in_use]
