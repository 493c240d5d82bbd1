import subprocess
import tempfile

import msgspec

from armlab.engine.core.job import Job
from armlab.engine.core.manifest import stored_form
from armlab.engine.running.jobs import job_for
from tests.support.lab import ARMS, create, run_set, write_set
from tests.support.scripted import Say

EVERY_TYPE = (
    ARMS
    + """
[arms.outside]
agent = "command"
command = ["echo", "Three."]
setup = ["touch", "index"]
"""
)


async def test_a_job_is_plain_data_and_holds_no_expectation(tmp_path, store, server):
    manifest = store.runs.manifest(
        await create(store, write_set(tmp_path, arms=EVERY_TYPE), server, trust=True)
    )
    for arm in manifest.arms:
        job = job_for(manifest, manifest.tasks[0], arm)
        sent = msgspec.json.encode(job)
        assert msgspec.json.decode(sent, type=Job) == job
        assert b"client 1" in sent
        for expectation in (b"Canonically", b"retry.py", b"3 attempts"):
            assert expectation not in sent


async def test_a_manifest_names_no_temporary_folder(tmp_path, store, server, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    run = await create(store, write_set(tmp_path, arms=EVERY_TYPE), server, trust=True)
    assert b"/scratch" not in msgspec.json.encode(stored_form(store.runs.manifest(run)))


def commit(repository, attempts):
    (repository / "src/retry.py").write_text(f"MAX_ATTEMPTS = {attempts}\n")
    git = ["git", "-C", repository, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Change"]):
        subprocess.run([*git, *arguments], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


async def test_each_task_sees_its_own_revision_and_what_is_unchanged_is_stored_once(tmp_path, store, server):
    folder = write_set(tmp_path, top="", arms="[arms.only]")
    rows = [f"t{n},Revision {n}?,{n},{commit(folder / 'corpus', n)}\n" for n in range(4)]
    (folder / "tasks.csv").write_text("id,prompt,answer,rev\n" + "".join(rows))
    (folder / "set.toml").write_text((folder / "set.toml").read_text().replace("tasks.md", "tasks.csv"))
    (folder / "corpus/src/retry.py").write_text("MAX_ATTEMPTS = 'not committed'\n")
    server.script = [Say(calls=[("read", {"path": "src/retry.py"})]), Say("Read.")]
    run = await run_set(store, folder, server)
    for session in store.sessions.of_run(run):
        texts = [getattr(each.event, "text", "") for each in store.events.of_session(session.id)]
        assert f"MAX_ATTEMPTS = {session.task[1:]}" in "".join(texts)
    assert store.connection.value("select count(*) from blobs") == 4 + 1
    assert store.connection.value("select count(*) from folder_entries where name = 'retry.md'") == 1
