import subprocess
import sys
from pathlib import Path

import pytest

from armlab.engine.core.arms import AgentArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.overlay import arm_snapshots
from armlab.engine.workspace.copies import scratch_folder, working_copy, write_snapshot

CORPUS = Snapshot.of({"docs/a.md": b"a", "run.sh": b"b", "src/deep/c.py": b"c"}, ["run.sh"])


async def test_a_working_copy_has_one_time_on_everything_and_is_removed():
    async with working_copy(CORPUS) as folder:
        assert len({path.stat().st_mtime for path in (folder, *folder.rglob("*"))}) == 1
        assert (folder / "run.sh").stat().st_mode & 0o100
        (folder / "src").chmod(0o500)
    assert not folder.parent.exists()


def test_a_snapshot_cannot_write_outside_its_folder(tmp_path):
    with pytest.raises(InputError):
        write_snapshot(Snapshot.of({"../x": b""}), tmp_path / "copy")


def test_a_killed_processs_folder_is_removed_later_and_a_live_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    start = "from armlab.engine.workspace.copies import *\nwith scratch_folder() as f: print(f, flush=True); "
    with scratch_folder() as live:
        killed = subprocess.run(
            [sys.executable, "-c", start + "os.kill(os.getpid(), 9)"], capture_output=True
        )
        left = Path(killed.stdout.decode().strip())
        assert left.name.startswith("armlab-work-") and left.exists()
        subprocess.run([sys.executable, "-c", start], check=True, capture_output=True)
        assert live.exists() and not left.exists()


@pytest.fixture
def changed(tmp_path):
    for path in ("notes.md", "skill/SKILL.md", "tasks.md", ".env"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(path)
    return lambda **keys: arm_snapshots(
        AgentArm(name="b", folder=str(tmp_path), **keys), {"c": CORPUS}, [tmp_path / "tasks.md"]
    )


def test_an_arm_adds_and_removes_files(changed):
    made = changed(
        files={"AGENTS.md": "notes.md", "src/": "notes.md"}, remove=("docs/",), home={"~/s": "skill"}
    )
    assert list(made["c@b"].files) == ["AGENTS.md", "run.sh", "src/deep/c.py", "src/notes.md"]
    assert made["~@b"].files == {"s/SKILL.md": b"skill/SKILL.md"}
    assert changed() == {}
    assert list(changed(home={".": "."})["~@b"].files) == ["notes.md", "skill/SKILL.md"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"files": {"a": "missing"}}, "does not exist"),
        ({"files": {"../a": "notes.md"}}, "outside"),
        ({"home": {"/etc/a": "notes.md"}}, "outside"),
        ({"files": {"a": "tasks.md"}}, "expectations"),
        ({"home": {"a": ".env"}}, "likely secret"),
        ({"files": {"src": "notes.md"}}, "both a file and a folder"),
        ({"remove": ("AGENT.md",)}, "matches no file"),
    ],
)
def test_a_change_that_cannot_be_meant_is_refused(changed, keys, said):
    with pytest.raises(InputError, match=said):
        changed(**keys)
