from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.overlaid_copies import copy_of
from armlab.engine.workspace.sandbox import Sandbox
from tests.support.programs import needs_sandbox


async def test_a_copy_on_another_snapshots_base_holds_only_its_own_files():
    needs_sandbox()
    first = Snapshot.of(dict.fromkeys(("same", "run", "gone/deep/a", "swap/b", "turn"), b"1"), ["run"])
    second = Snapshot.of({"same": b"1", "run": b"1", "swap": b"2", "turn/c": b"2"}, ["swap"])
    run = RunContext(sandbox=Sandbox.hiding([], []))
    async with run.stack:
        for snapshot in (first, second, first):
            async with copy_of(run, snapshot) as (_, overlay):
                assert take_snapshot(overlay.files)[0].id == snapshot.id
                assert (overlay.files / "gone").exists() == (snapshot is first)
                assert not (overlay.changes / "same").exists()
