"""`setup` builds an index that works in every session, and builds it no more often than it must."""

import os
import tempfile
from pathlib import Path

import pytest

from armlab.engine.core.errors import InputError
from tests.support.lab import CORPUS, armlab, draft
from tests.support.programs import results_of, set_of, toy
from tests.support.scripted import Say

# Each way of keeping an index: how it is written, and how it is found again.
INDEXES = {
    "relative": ("echo found > .index", "cat .index"),
    "holds its path": ("pwd > .index", '[ "$(cat .index)" = "$(pwd)" ] && echo found'),
    "in the home": ("echo found > ~/$(pwd | cksum | tr -d ' ')", "cat ~/$(pwd | cksum | tr -d ' ')"),
    "temporary": (
        "echo found > $TMPDIR/$(pwd | cksum | tr -d ' ')",
        "cat $TMPDIR/$(pwd | cksum | tr -d ' ')",
    ),
}


@pytest.fixture(autouse=True)
def nothing_stays_in_the_temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("temporary")))
    yield
    assert not list(Path(tempfile.gettempdir()).iterdir())


def indexed(way, **keys):
    write, find = INDEXES[way]
    setup = ["sh", "-c", f'echo >> "$0"/builds; {write}', "{set}"]
    return {"agent": "command", "command": ["sh", "-c", find], "setup": setup, **keys}


def builds(folder):
    return len((folder / "builds").read_text())


@pytest.mark.parametrize("way", INDEXES)
async def test_an_index_is_found_in_every_session_though_they_run_at_once(store, tmp_path, way):
    folder = set_of(tmp_path, {"a": indexed(way)}, tasks=4)
    results = await results_of(store, folder, parallel=2)
    assert [session.answer for session in results.sessions] == ["found"] * 4
    assert builds(folder) == (1 if way == "relative" else 2)


async def test_arms_and_runs_share_a_build_until_it_is_pruned_or_asked_for_afresh(store, tmp_path):
    folder = set_of(tmp_path, {"a": indexed("in the home"), "b": indexed("in the home", prompt_prefix="B")})
    counts = []
    for options in ({}, {}, {"fresh_setup": True}, {}):
        results = await results_of(store, folder, **options)
        assert [session.answer for session in results.sessions] == ["found"] * 2
        counts.append(builds(folder))
    assert counts == [1, 1, 2, 2]
    assert "setups" in armlab("prune").stdout
    await results_of(store, folder)
    assert builds(folder) == 3


async def test_another_script_variable_or_corpus_is_built_anew(store, tmp_path, monkeypatch):
    arm = {"agent": "command", "command": ["cat", "made"], "setup": ["./make.sh"], "env": ["MODE"]}
    for word, mode, text in ("a11", "b11", "b21", "b22"):
        monkeypatch.setenv("MODE", mode)
        files = {"make.sh": f"#!/bin/sh\necho {word}$MODE$(cat n) > made\n"}
        folder = set_of(tmp_path, {"a": arm}, files=files, corpus=CORPUS | {"n": text})
        assert (await results_of(store, folder)).sessions[0].answer == word + mode + text


async def test_a_setup_that_fails_is_not_kept(store, tmp_path):
    arm = {"agent": "command", "command": ["echo", "ok"], "setup": ["test", "-e", "{set}/ready"]}
    folder = set_of(tmp_path, {"a": arm})
    for _ in range(2):
        with pytest.raises(InputError, match="code 1"):
            await results_of(store, folder)


async def test_a_shared_server_needs_one_build_however_many_sessions_run(store, server, tmp_path):
    server.script = [Say(calls=[("big", {})]), Say("Done.")]
    arm = {"setup": indexed("in the home")["setup"], "mcp": {"toy": toy(shared=True)}}
    folder = set_of(tmp_path, {"a": arm}, tasks=3)
    await results_of(store, folder, server, parallel=3)
    assert builds(folder) == 1


async def test_an_arm_without_setup_keeps_its_path_too_so_prompts_are_cached_alike(store, tmp_path):
    plain = {"agent": "command", "command": ["pwd"]}
    folder = set_of(tmp_path, {"a": plain, "b": plain | {"setup": ["true"]}}, tasks=2)
    paths = {(session.arm, session.answer) for session in (await results_of(store, folder)).sessions}
    assert len(paths) == 2 and len({len(path) for _, path in paths}) == 1


def test_the_setup_flag_goes_to_the_arm_with_the_server(tmp_path):
    folder = set_of(tmp_path, {"baseline": {}})
    arms = draft(folder, mcp="srv", setup="QUIET=1 srv index .").design.arms
    assert (arms["baseline"].setup, arms["mcp"].setup) == ((), ("env", "QUIET=1", "srv", "index", "."))
    with pytest.raises(InputError, match="goes with --mcp"):
        draft(folder, setup="srv index")
    with pytest.raises(InputError, match="--setup holds &&"):
        draft(folder, mcp="srv", setup="a && b")


async def test_a_change_in_the_arms_sources_is_built_anew(store, tmp_path):
    arm = indexed("relative", sources=["rules"])
    for rule, count in (("a", 1), ("a", 1), ("b", 2)):
        folder = set_of(tmp_path, {"a": arm}, files={"rules/one.txt": rule})
        await results_of(store, folder)
        assert builds(folder) == count


async def test_an_upgrade_of_the_program_is_built_anew_though_its_launcher_is_the_same(store, tmp_path):
    arm = {"agent": "command", "command": ["echo", "ok"], "setup": ["env", "A=1", "indexer", "{set}"]}
    files = {"../bin/indexer": '#!/bin/sh\necho >> "$1"/builds\n'}
    folder = set_of(tmp_path, {"a": arm | {"env": [f"PATH={tmp_path}/bin:/usr/bin:/bin"]}}, files=files)
    for installed_at, count in ((1, 1), (1, 1), (2, 2)):
        os.utime(tmp_path / "bin/indexer", (installed_at, installed_at))
        await results_of(store, folder)
        assert builds(folder) == count
