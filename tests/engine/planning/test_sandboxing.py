from dataclasses import replace

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.kinds.registry import KINDS
from armlab.engine.planning.draft import draft_run
from armlab.engine.planning.sandboxing import NO_SANDBOX
from armlab.engine.reports.build import build_report
from armlab.engine.running.runner import execute
from tests.support.lab import create, draft, run_set, write_set
from tests.support.programs import needs_sandbox


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """As where user namespaces are turned off."""
    program = tmp_path / "bin" / "bwrap"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    program.chmod(0o755)
    return lambda: monkeypatch.setenv("PATH", str(program.parent), prepend=":")


def test_required_refuses_and_says_why(broken, server, tmp_path):
    broken()
    with pytest.raises(InputError, match=r"requires a sandbox.*No permissions to create new namespace"):
        draft(write_set(tmp_path, top='sandbox = "required"'), server, trust=True)


async def test_auto_asks_for_trust_even_of_a_bundled_set_and_labels_the_run(broken, store, server, tmp_path):
    broken()
    folder = write_set(tmp_path, top='sandbox = "auto"')
    drafted = draft(folder, server)
    assert draft_run(replace(drafted.loaded, trusted=True), drafted.options).needs_trust
    with pytest.raises(InputError, match="with no sandbox, since bubblewrap does not work here"):
        await create(store, folder, server)
    assert NO_SANDBOX in build_report(store, await run_set(store, folder, server, trust=True)).labels


def test_the_kind_gives_the_default_and_turning_that_off_needs_trust(server, tmp_path, monkeypatch):
    needs_sandbox()
    plain, off = write_set(tmp_path), write_set(tmp_path, name="off", top='sandbox = "off"')
    assert not draft(plain, server).design.sandboxed and not draft(off, server).needs_trust
    monkeypatch.setattr(KINDS["qa"], "sandbox", "auto")
    assert draft(plain, server).design.sandboxed and not draft(plain, server).needs_trust
    assert draft(off, server).needs_trust and NO_SANDBOX in draft(off, server).design.labels


async def test_a_run_that_began_in_a_sandbox_does_not_go_on_without(broken, store, server, tmp_path):
    needs_sandbox()
    run = await create(store, write_set(tmp_path, top='sandbox = "auto"'), server)
    broken()
    await execute(store, run)
    assert "began in a sandbox" in store.runs.get(run).reason
    assert not server.requests
