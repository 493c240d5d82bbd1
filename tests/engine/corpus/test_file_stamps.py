import os

import pytest

from armlab.engine.corpus import file_stamps, folder_snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.store.store import Store
from armlab.engine.system import content_pool, secrets
from tests.support.lab import wait_for

KEY = "sk-0123456789abcdefghijklmn"
FILES = {"a.py": "one", "b.py": KEY, ".env": "A=1"}


@pytest.fixture
def take(tmp_path, store, monkeypatch):
    """Takes and stores a snapshot, and says which files were opened."""
    (tmp_path / "repo").mkdir()
    for name, text in FILES.items():
        (tmp_path / "repo" / name).write_text(text)
    opened = []
    monkeypatch.setattr(secrets, "_known", {})
    monkeypatch.setattr(file_stamps, "FEWEST_FILES", 1)
    monkeypatch.setattr(file_stamps, "SETTLED_SECONDS", 0)
    monkeypatch.setattr(file_stamps, "keeps_change_times", lambda _: True)
    monkeypatch.setattr(
        folder_snapshot, "_open_plainly", lambda path, flags: opened.append(path) or os.open(path, flags)
    )

    def take(into=store):
        opened.clear()
        snapshot, warnings = take_snapshot(tmp_path / "repo", archive=into.snapshots)
        into.snapshots.add(snapshot)
        return dict(snapshot.files), warnings, [path.rpartition("/")[2] for path in opened]

    return take


def test_an_unchanged_file_is_not_read_again(take):
    files, warnings, _ = take()
    assert take() == (files, warnings, [".env"])


def test_a_change_is_seen_though_size_and_time_stamp_stay(take, tmp_path):
    take()
    file = tmp_path / "repo/a.py"
    before = file.stat()

    def rewritten_in_a_later_tick():
        file.write_text("two")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        return file.stat().st_ctime_ns != before.st_ctime_ns

    wait_for(rewritten_in_a_later_tick)
    files, _, opened = take()
    assert (files["a.py"], opened) == (b"two", [".env", "a.py"])


@pytest.mark.parametrize(
    ("name", "value"), [("SETTLED_SECONDS", 60), ("keeps_change_times", lambda _: False)]
)
def test_times_that_could_hide_a_change_are_not_trusted(take, monkeypatch, name, value):
    monkeypatch.setattr(file_stamps, name, value)
    take()
    assert take()[2] == sorted(FILES)


def test_a_new_key_is_looked_for_in_unchanged_files(take):
    assert "b.py" in take()[0]
    secrets.remember(KEY)
    assert "b.py" not in take()[0]


def test_another_store_gets_every_file(take, tmp_path):
    first = take()
    with Store(tmp_path / "other.sqlite") as other:
        assert take(other) == first


def test_the_nearest_mount_decides_whether_times_are_trusted(tmp_path, monkeypatch):
    mounts = tmp_path / "mounts"
    mounts.write_text("/dev/a / ext4 rw 0 0\nhost:/ /mnt/my\\040share nfs4 rw 0 0\n")
    monkeypatch.setattr(file_stamps, "_MOUNTS", mounts)
    assert file_stamps.keeps_change_times(tmp_path.joinpath("/mnt/my shared"))
    assert not file_stamps.keeps_change_times(tmp_path.joinpath("/mnt/my share/repo"))


def test_a_snapshot_too_large_for_memory_stays_as_it_was_taken(take, tmp_path, monkeypatch):
    monkeypatch.setattr(content_pool, "HELD_BYTES", 0)
    snapshot, _ = take_snapshot(tmp_path / "repo")
    (tmp_path / "repo/a.py").unlink()
    assert dict(snapshot.files) == take()[0] | {"a.py": b"one"}
