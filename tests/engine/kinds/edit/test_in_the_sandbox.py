import json
import select
import socket
import sys

import pytest

from armlab.engine.core import events as ev
from armlab.engine.planning.set_check import check_set
from tests.support.edits import FILES, FIXED, FIXING, SOURCE, shell_arm, write_edit_set
from tests.support.programs import events_of, needs_sandbox, results_of
from tests.support.scripted import Say


@pytest.fixture(autouse=True)
def sandbox():
    needs_sandbox()


@pytest.mark.parametrize(("top", "reached"), [("", False), ('sandbox = "off"', True)])
async def test_code_under_test_reaches_no_server_and_no_file_of_the_set(top, reached, store, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        probe = (
            f"import contextlib, pathlib, socket\nsocket.socket().connect_ex({listening.getsockname()})\n"
            f"with contextlib.suppress(OSError):\n    pathlib.Path('{tmp_path}/demo/mark').touch()\n"
        )
        corpus = FILES | {"tests/__init__.py": "", "src/calc/probe.py": probe}
        corpus["src/sitecustomize.py"] = "import calc.probe\n"
        folder = write_edit_set(tmp_path, {"a": shell_arm(FIXING)}, corpus=corpus, top=top)
        checked = await check_set(str(folder), trust=True)
        [session] = (await results_of(store, folder)).sessions
        assert (checked.proved, session.grade) == (["calc-1"], "correct")
        assert (bool(select.select([listening], [], [], 0)[0]), (folder / "mark").exists()) == (
            reached,
            reached,
        )


async def test_an_arm_cannot_copy_the_fix_from_the_set_or_through_a_link(store, tmp_path):
    fixed = tmp_path / "demo" / "fixed.txt"
    arms = {"copies": shell_arm(f"cp {fixed} {SOURCE}; true"), "links": shell_arm(f"ln -sf {fixed} {SOURCE}")}
    results = await results_of(store, write_edit_set(tmp_path, arms, files={"fixed.txt": FIXED}))
    assert [(each.grade, "a + b" in each.patch) for each in results.sessions] == [("wrong", False)] * 2


async def test_the_own_agents_tools_share_one_confined_copy(store, server, tmp_path):
    calls = [
        ("edit", {"path": SOURCE, "old_text": " - ", "new_text": " + "}),
        ("bash", {"command": f"git status --short; echo kept > /tmp/note; ls {tmp_path}/demo; touch new.py"}),
        ("bash", {"command": "cat /tmp/note; git log --format=%s"}),
        ("ls", {"path": "."}),
    ]
    server.script = [Say(calls=calls), Say("Done.")]
    [session] = (await results_of(store, write_edit_set(tmp_path, {"a": {"shell": True}}), server)).sessions
    _, first, second, listed = server.requests[-1].tool_results
    assert f"M {SOURCE}" in first and "tasks.jsonl" not in first
    assert second.split() == ["kept", "Start"] and "new.py" in listed
    assert session.grade == "correct" and "new.py" in session.patch


async def test_the_patch_from_an_overlay_is_that_from_a_plain_copy(store, tmp_path):
    corpus = FILES | dict.fromkeys(
        ("a/b/c.txt", "a/d.txt", "e/f/g.txt", "e/h.txt", "i/j.txt", "k", "l"), "text\n"
    )
    script = "rm -r a; mkdir -p a/b; echo new > a/b/n; mv e/f e/moved; chmod +x i/j.txt"
    script += "; touch l; rm k; mkdir k; ls > k/m"
    patches = []
    for name in ("auto", "off"):
        folder = write_edit_set(
            tmp_path / name, {"a": shell_arm(script)}, corpus=corpus, top=f'sandbox = "{name}"'
        )
        patches += [each.patch for each in (await results_of(store, folder)).sessions]
    assert patches[0] == patches[1] and patches[0].count("diff --git") == 8


async def test_tests_see_what_prepare_built_but_not_the_copy_that_it_ran_in(store, tmp_path):
    build = f"{sys.executable} -m venv --without-pip .venv && pwd > .venv/origin"
    command = 'test -e "$(cat .venv/origin)/src" || .venv/bin/python {unittest} {junit} {tests}'
    table = f"prepare = {json.dumps(['sh', '-c', build])}"
    folder = write_edit_set(tmp_path, {"a": shell_arm(FIXING)}, command=("sh", "-c", command), table=table)
    [session] = (await results_of(store, folder)).sessions
    assert session.grade == "correct", events_of(store, session, ev.Evaluated)


async def test_with_no_bubblewrap_a_set_that_requires_it_proves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("armlab.engine.planning.sandboxing.why_no_sandbox", lambda: "there is none")
    folder = write_edit_set(tmp_path, {"a": shell_arm(FIXING)}, top='sandbox = "required"')
    checked = await check_set(str(folder), trust=True)
    assert not checked.proved and "requires a sandbox, but there is none" in checked.errors[0]
