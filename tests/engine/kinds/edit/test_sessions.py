import json
import subprocess

import pytest

from armlab.engine.core import events as ev
from armlab.engine.grading.masking import MASK
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.reports.build import build_report
from armlab.engine.reports.render import render
from armlab.engine.workspace.patches import apply_patch
from tests.support.edits import FILES, FIXED, FIXING, SOURCE, shell_arm, write_edit_set, write_files
from tests.support.programs import events_of, results_of
from tests.support.scripted import Say


async def test_a_silent_fix_is_graded_by_its_patch_and_doing_nothing_is_wrong(store, tmp_path):
    arms = {"idle": shell_arm("echo Done."), "silent": shell_arm(FIXING), "mute": shell_arm("true")}
    results = await results_of(store, write_edit_set(tmp_path, arms))
    report = build_report(store, results.run.id)
    found = {s["arm"]: (s["grade"], s["graded_by"], bool(s["patch"])) for s in report.data["sessions"]}
    assert found == {
        "idle": ("wrong", "code", False),
        "silent": ("correct", "code", True),
        "mute": ("wrong", "rule", False),
    }
    silent = next(session for session in results.sessions if session.arm == "silent")
    assert (silent.reason, silent.metrics["lines_changed"]) == ("", 2) and silent.metrics["grading_s"] > 0
    page = render(build_report(store, results.run.id, lean=True), "html", store)
    assert page.count('<span class="added">+    return a + b') == 2 and "The real fix" in page


async def test_the_copy_is_a_clean_repository_of_one_commit_with_no_expectation_in_it(store, tmp_path):
    look = "git rev-list --all --count; git status --short; grep -rl zz_sum . || true"
    arms = {"a": shell_arm(look, files={"AGENTS.md": "notes.md"}, setup=["touch", "index"])}
    folder = write_edit_set(tmp_path, arms, files={"notes.md": "Be brief.", **FILES})
    (folder / "set.toml").write_text((folder / "set.toml").read_text().replace('"corpus"', '"."'))
    [session] = (await results_of(store, folder)).sessions
    assert (session.answer, session.patch) == ("1", "")


AWKWARD = {
    "gone.txt": b"old\n",
    "dos.txt": b"one\r\ntwo\r\n",
    "latin.txt": b"caf\xe9\n",
    "logo.png": b"\x89PNG\0\1",
    "becomes/folder": b"a file\n",
    ".gitattributes": b"* text=auto\n*.txt eol=lf\n",
    ".gitignore": b"*.log\n",
}
EDITS = (
    r"rm gone.txt; printf 'one\r\n2\r\n' > dos.txt; printf 'caf\351s\n' > latin.txt;"
    r"printf '\0\2' >> logo.png;"
    r"rm becomes/folder; mkdir becomes/folder; printf x > 'becomes/folder/new é file'; : > empty;"
    "echo run > go.sh; chmod +x go.sh; echo x > run.log; mkdir __pycache__; echo x > __pycache__/a.pyc;"
)


@pytest.mark.parametrize(
    "then",
    ["git add -A; git commit -qm mine", "rm -rf .git", "echo '*' > .git/info/exclude; git init -q becomes"],
)
async def test_the_patch_holds_every_byte_whatever_became_of_git(then, store, tmp_path):
    results = await results_of(
        store, write_edit_set(tmp_path, {"a": shell_arm(EDITS + then)}, corpus=FILES | AWKWARD)
    )
    [session] = results.sessions
    base = store.snapshots.load(results.manifest.snapshots["default"])
    expected = {path: data for path, data in base.files.items() if path not in ("gone.txt", "becomes/folder")}
    expected |= {"dos.txt": b"one\r\n2\r\n", "latin.txt": b"caf\xe9s\n", "logo.png": b"\x89PNG\0\1\0\2"}
    expected |= {"becomes/folder/new é file": b"x", "empty": b"", "go.sh": b"run\n"}
    patched = apply_patch(base, session.patch)
    assert (dict(patched.files), patched.executable) == (expected, {"go.sh"})


async def test_the_patch_leaves_out_what_the_arm_put_there_even_if_the_agent_changed_it(store, tmp_path):
    setup = ["sh", "-c", "mkdir .index; echo 1 > .index/a; echo 1 > tags"]
    script = f"{FIXING}; echo more | tee -a AGENTS.md tags .index/a .index/b"
    arm = shell_arm(script, files={"AGENTS.md": "notes.md"}, setup=setup, remove=["pyproject.toml"])
    results = await results_of(store, write_edit_set(tmp_path, {"a": arm}, files={"notes.md": "Be brief."}))
    [session] = results.sessions
    assert (session.patch, session.grade) == (results.manifest.tasks[0].fix, "correct")


async def test_a_timeout_keeps_its_patch_and_counts_as_wrong(store, tmp_path):
    folder = write_edit_set(tmp_path, {"a": shell_arm(f"{FIXING}; sleep 60")})
    [session] = (await results_of(store, folder, deadline=2)).sessions
    assert (session.status, session.grade) == ("timeout", "wrong") and "+    return a + b" in session.patch


async def test_a_swe_bench_row_is_run_at_its_own_commit(store, tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *words]
        return subprocess.run(
            command, cwd=folder / "corpus", check=True, capture_output=True, text=True
        ).stdout

    folder = write_edit_set(
        tmp_path, {"idle": shell_arm("git log --oneline | wc -l"), "b": shell_arm(FIXING)}
    )
    git("init"), git("add", "."), git("commit", "-m", "Start")
    row = json.loads((folder / "tasks.jsonl").read_text())
    row |= {"base_commit": git("rev-parse", "HEAD").strip(), "repo": "shop/calc", "hints_text": "Use +."}
    write_files(folder, {"tasks.jsonl": json.dumps(row), f"corpus/{SOURCE}": FIXED})
    git("commit", "-am", "Fix")
    results = await results_of(store, folder)
    assert {s.arm: (s.answer, s.grade) for s in results.sessions} == {
        "idle": ("1", "wrong"),
        "b": ("", "correct"),
    }
    assert results.manifest.warnings == ()


async def test_the_own_agent_edits_and_its_other_tools_see_the_edits(store, server, tmp_path):
    calls = [
        ("edit", {"path": SOURCE, "old_text": "a - b", "new_text": "a + b"}),
        ("grep", {"pattern": "return a"}),
        ("write", {"path": "lib/new.py", "content": "def fresh_name():\n    pass\n"}),
        ("get_symbol_source", {"symbol": "fresh_name"}),
        ("bash", {"command": "mv lib/new.py lib/moved.py; echo oops >&2; exit 3"}),
        ("ls", {"path": "lib"}),
        ("edit", {"path": "dos.txt", "old_text": "one\ntwo", "new_text": "1\n2"}),
        ("write", {"path": "../outside.txt", "content": "x"}),
        ("edit", {"path": SOURCE, "old_text": "a", "new_text": "c"}),
    ]
    server.script = [Say(calls=calls), Say("")]
    arm = {"tools": ["grep", "ls", "get_symbol_source"], "shell": True}
    folder = write_edit_set(tmp_path, {"a": arm}, corpus=FILES | {"dos.txt": "one\r\ntwo\r\n"})
    [session] = (await results_of(store, folder, server)).sessions
    said = [result.text for result in events_of(store, session, ev.ToolReturned)]
    assert "return a + b" in said[1] and "def fresh_name" in said[3]
    assert said[4:6] == ["oops\n[exit code 3]", "moved.py"]
    assert "outside the corpus" in said[7] and "3 times" in said[8]
    assert session.grade == "correct" and "+1\r\n+2\r\n" in session.patch
    assert not any("zz_sum" in json.dumps(request.body) for request in server.requests)


async def test_arms_may_write_unless_they_say_otherwise(store, server, tmp_path):
    server.script = Say("Done.")
    await results_of(store, write_edit_set(tmp_path, {"a": {}, "b": {"write": False}}), server)
    offered = sorted(request.tools[4:] for request in server.requests)
    assert offered == [[], ["edit", "write"]]


async def test_a_person_sees_the_patch_blind_and_overrules_the_tests(store, tmp_path):
    arm = shell_arm(f"{FIXING}; echo '# As zebra-guide asks.' >> {SOURCE}")
    results = await results_of(store, write_edit_set(tmp_path, {"zebra-guide": arm}))
    queue = GradingQueue(store, results.run.id)
    card = queue.current
    assert f"+# As {MASK} asks." in card.patch and card.code.ruling == "correct"
    assert [detail.passed for detail in card.details] == [True, True]
    queue.rule("wrong")
    report = build_report(store, results.run.id)
    assert report.data["sessions"][0]["grade"] == "wrong"
    assert "A person overruled the tests on 1 patch." in report.labels
