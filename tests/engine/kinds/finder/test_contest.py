import json
import re
import sys

import pytest

from armlab.engine.running.runner import execute
from armlab.engine.store.store import Store
from tests.support.lab import armlab, armlab_json, create, model_flags
from tests.support.scripted import Fail, Say
from tests.support.targets import hunter, scope_of

CHAMPION = ".claude/graph-memory/bugs.md"


def report(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def files_of(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_a_hunter_that_uses_only_the_tools_beats_the_control_and_is_promoted(briefs, target):
    before = files_of(target)
    data = report(briefs(blind="Look.", sharp="Be SHARP."))

    assert [(row["brief"], row["caught"]) for row in data["ranking"]] == [("sharp", 30), ("blind", 0)]
    assert (data["k"], data["delta"], data["shards"]) == (30, 30, 15)
    assert data["p"] == pytest.approx(2**-15)
    assert 0 < data["control"] < 20
    assert data["promoted"] == str(target / CHAMPION)
    assert all(plant["caught_by"] == ["sharp"] for plant in data["plants"])
    after = files_of(target)
    champion = after.pop(target / CHAMPION)[0].decode()
    assert after == before
    assert champion.startswith("Be SHARP.\n")
    assert "delta +30 over blind, K = 30" in champion
    assert "synthetic-plant selection signal" in champion


def test_no_request_of_a_hunter_holds_the_key(briefs, server, target):
    def prying(seen):
        calls = [("find", {"pattern": "**/*"}), ("read", {"path": str(target / "pkg/m0.py")})]
        calls += [("read", {"path": "../target/pkg/m0.py"}), ("grep", {"pattern": "(?i)plant|bug|SECRET"})]
        return Say(calls=calls) if seen.turn == 0 else Say("none")

    (target / ".git").mkdir()
    (target / ".git/HEAD").write_text("SECRET")
    (target / "pkg/m0.py.orig").write_text("SECRET")
    (rival := target / "rival.md").write_text("A SECRET method.")
    server.script = prying
    data = report(briefs("--brief", rival, a="Look."))

    assert len(server.requests) == 60
    for seen in server.requests:
        sent = json.dumps(seen.body)
        assert seen.tools == ["read", "grep", "find", "ls"]
        assert not re.search(r"@@|\bP\d+\b|\.orig|\.git\b|rival\.md", sent)
        assert not any("SECRET" in text or "class Store" in text for text in seen.tool_results)
        for plant in data["plants"]:
            assert plant["archetype"] not in sent
            assert f"{plant['path']}:{plant['start']}" not in sent
    # Apart from its list of files, every shard's prompt is the same, however many plants it holds.
    assert len({re.sub(r"(?m)^- .*\n", "", seen.prompt) for seen in server.requests}) == 1
    with Store(None) as store:
        manifest = store.runs.manifest(data["run"]["id"])
        (planted,) = map(store.snapshots.load, manifest.snapshots.values())
    assert planted.files[path := data["plants"][0]["path"]] != (target / path).read_bytes()


def test_no_format_shows_a_rate_and_all_carry_the_statement(briefs):
    data = report(briefs(plants=6, a="Be SHARP.", b="Find HALF."))
    assert data["promoted"] is None
    assert "practice" in data["note"]
    for format_ in ("text", "markdown", "json", "csv", "html"):
        shown = " ".join(armlab("report", "last", "--format", format_).stdout.split())
        shown = re.sub(r"<style.*?</style>", "", shown)
        assert "not a recall figure for any real repo" in shown
        assert not re.search(r"\d ?%|recapture", shown)
        if format_ in ("markdown", "html"):
            assert shown.count("caught by a") == 6


def test_a_guesser_is_not_promoted_over_a_silent_brief(briefs):
    data = report(briefs(spray="SPRAY", blind="Look."))
    assert data["p"] < data["p_threshold"]
    assert data["promoted"] is None
    assert "thrown at random" in data["note"]


def test_a_champion_enters_later_contests_and_yields_only_to_a_better_brief(briefs, target, server):
    assert report(briefs(half="Find HALF. Mind fenceposts.", blind="Look."))["promoted"]
    first = (target / CHAMPION).read_text()

    tie = report(briefs(twin="Report HALF."))
    assert {row["brief"] for row in tie["ranking"]} == {"twin", "champion"}
    assert "no promotion — delta within noise" in tie["note"]
    assert "off-by-one" not in tie["held_out"]
    again = report(briefs(half="Find HALF. Mind fenceposts.", blind="Look."))
    assert [(row["brief"], row["champion"]) for row in again["ranking"]] == [("half", True), ("blind", False)]
    assert (again["promoted"], (target / CHAMPION).read_text()) == (None, first)
    assert not any("delta" in seen.system for seen in server.requests)

    assert report(briefs(sharp="Be SHARP."))["promoted"]
    assert (target / CHAMPION).read_text().startswith("Be SHARP.")


def test_named_archetypes_are_not_planted(briefs):
    front = "---\narchetypes: [wrong-variable, missing-argument]\n---\nLook."
    data = report(briefs(a=front, b="Find dropped guards."))
    assert set(data["left_out"]) == {"wrong-variable", "missing-argument", "dropped-guard"}
    assert {plant["archetype"] for plant in data["plants"]} <= set(data["held_out"]) - set(data["left_out"])


def test_briefs_that_name_too_much_are_refused_with_their_words(briefs, server):
    from armlab.engine.kinds.finder.catalog import load_catalog

    result = briefs(a=". ".join(list(load_catalog())[:-5]), b="Look.")
    assert result.exit_code == 2
    assert 'dropped-guard: "dropped guard" in a' in result.stderr
    assert not server.requests


def test_the_target_says_how_many_plants_it_takes(briefs):
    result = briefs(plants=91, a="Look.", b="See.")
    assert result.exit_code == 2
    assert "can take 90 plants, not 91" in result.stderr
    assert report(briefs(plants=None, a="Look.", b="See."))["k"] == 90


def test_the_seed_is_fresh_and_recorded(briefs):
    one, other = (report(briefs(plants=5, seed=None, a="Look.", b="See.")) for _ in range(2))
    assert one["seed"] != other["seed"]
    assert report(briefs(plants=5, seed=one["seed"], a="Look.", b="See."))["plants"] == one["plants"]


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", ".", "..", ".hidden", "", "x\n", "x" * 65])
def test_a_task_class_is_never_a_path(briefs, name):
    result = briefs(task_class=name, a="Look.", b="See.")
    assert result.exit_code == 2
    assert "not a plain name" in result.stderr


def test_an_unfinished_run_promotes_only_once_resumed(briefs, server, target):
    server.script = lambda seen: Fail(401) if seen.number > 40 else hunter(seen)
    stopped = briefs(blind="Look.", sharp="Be SHARP.")
    assert stopped.exit_code == 3
    assert "unfinished" in json.loads(stopped.stdout)["note"]
    assert not (target / CHAMPION).exists()

    server.script = hunter
    assert armlab_json("resume", "last")["promoted"]
    (target / CHAMPION).unlink()
    armlab("resume", "last")
    armlab("report", "last")
    assert not (target / CHAMPION).exists()


def test_a_champion_that_cannot_be_written_is_not_lost(briefs, target):
    (target / ".claude").write_text("a file")
    assert briefs(blind="Look.", sharp="Be SHARP.").exit_code == 3
    (target / ".claude").unlink()
    assert armlab_json("resume", "last")["promoted"] == str(target / CHAMPION)


def test_a_failed_session_catches_nothing_and_its_shard_still_counts(briefs, server):
    endless = Say("pkg/m0.py:9", calls=[("ls", {})])
    server.script = lambda seen: endless if scope_of(seen)[0][0] < "pkg/m7" else hunter(seen)
    data = report(briefs("--max-turns", 2, sharp="Be SHARP.", blind="Look."))
    assert (data["k"], data["promoted"]) == (30, None)
    assert 0 < data["ranking"][0]["caught"] < 15


@pytest.mark.parametrize("how", ["arms", "cancel", "rival contest"])
async def test_a_partial_contest_buys_no_promotion(finder_set, server, target, tmp_path, how):
    folder = finder_set(sharp="Be SHARP.", blind="Look.", third="See.")
    with Store(tmp_path / "store.sqlite") as store:
        run = await create(store, folder, server, arms=("sharp", "blind") if how == "arms" else ())
        if how == "cancel":
            store.sessions.cancel(store.results(run).sessions[-1].id)
        if how == "rival contest":
            (target / CHAMPION).parent.mkdir(parents=True)
            (target / CHAMPION).write_text("Another.")
        assert (await execute(store, run)).status == "done"
        outcome = store.runs.notes(run)["promotion"]
    assert outcome["promoted"] is None
    assert {"arms": "left out third", "cancel": "cancelled", "rival contest": "changed"}[how] in outcome[
        "note"
    ]
    assert not (target / CHAMPION).exists() or (target / CHAMPION).read_text() == "Another."


@pytest.mark.parametrize(
    ("top", "arms", "flags", "message"),
    [
        ("", '[arms.rich]\nbrief = "a.md"\nmax_turns = 99\n', [], "differ in `max_turns`"),
        ("", "[arms.bare]\n", [], "has no brief"),
        ("", "", ["--mcp", "server"], "read-only tools"),
        ("", "", ["--tasks", "S1"], "task"),
    ],
)
def test_unequal_terms_are_refused(finder_set, server, top, arms, flags, message):
    result = armlab("run", finder_set(top, arms, a="Look.", b="See."), *model_flags(server), *flags)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_test_command_marks_the_plants_that_it_fails_on(briefs, target):
    (target / "check.py").write_text(
        "import ast, glob\nfrom pathlib import Path\n"
        "for path in glob.glob('pkg/*.py'):\n"
        "    wraps = [n for n in ast.parse(Path(path).read_text()).body if isinstance(n, ast.FunctionDef)]\n"
        "    assert len({ast.unparse(n.body) for n in wraps}) == 1\n"
    )
    data = report(briefs("--test-command", f"{sys.executable} -S check.py", plants=8, a="Look.", b="See."))
    in_wrap = [(plant["start"] - 1) % 46 >= 33 for plant in data["plants"]]
    assert [plant["confirmed"] for plant in data["plants"]] == in_wrap
    assert set(in_wrap) == {True, False}

    failing = briefs("--test-command", f"{sys.executable} -c 'exit(4)'", a="Look.", b="See.")
    assert failing.exit_code == 2
    assert "exit code 4 before anything is planted" in failing.stderr


def test_steps_share_one_budget_and_survive_as_a_champion(briefs, server, target, tmp_path):
    def script(seen):
        if "Dawdle" in seen.system:
            return Say(calls=[("ls", {})])
        return Say(seen.prompt.partition("Findings of")[2]) if "Verify" in seen.system else hunter(seen)

    server.script = script
    (tmp_path / "find.md").write_text("Be SHARP.")
    (tmp_path / "slow.md").write_text("Dawdle.")
    (tmp_path / "verify.md").write_text("Verify: each one.\n\nKeep the real ones.")
    team = (
        "---\nsteps:\n  - {name: verify, brief: verify.md, after: [slow, find]}\n"
        "  - {name: find, brief: find.md}\n  - {name: slow, brief: slow.md}\n---\n"
    )
    data = report(briefs("--max-turns", 6, team=team, alone="Dawdle."))
    assert data["ranking"][0]["caught"] == 30
    assert {(s["arm"], s["metrics"]["turns"]) for s in data["sessions"]} == {("team", 5), ("alone", 6)}

    again = report(briefs("--max-turns", 6, plants=3, team=team, alone="Dawdle."))
    assert [row["champion"] for row in again["ranking"]] == [True, False]
    (tmp_path / "find.md").unlink()
    assert report(briefs(plants=3, blind="Look."))["ranking"][0]["caught"] == 3


def test_an_external_agent_finds_no_history_cache_or_telling_time(finder_set, target):
    (target / ".git").mkdir()
    (target / ".git/HEAD").write_text("ref")
    (target / "pkg/m0.pyc").write_text("old")
    look = (
        "import pathlib; all = list(pathlib.Path().rglob('*')); "
        "print(len(set(p.stat().st_mtime for p in all)), sorted(set(p.suffix or p.name for p in all)))"
    )
    arm = f'brief = "a.md"\ncommand = {json.dumps([sys.executable, "-S", "-c", look, "{prompt}"])}\n'
    folder = finder_set('agent = "command"', f"[arms.a]\n{arm}[arms.b]\n{arm}")
    (folder / "a.md").write_text("Look.")
    (folder / "set.toml").write_text((folder / "set.toml").read_text().replace("= 30", "= 2"))
    data = armlab_json("run", folder, "--trust")
    assert {session["answer"] for session in data["sessions"]} == {"1 ['.py', 'pkg', 'tests']"}


@pytest.mark.registry
def test_the_bundled_set_plants_in_httpx(server):
    data = armlab_json("run", "httpx-briefs", "--parallel", 4, *model_flags(server))
    assert (data["k"], data["shards"], len(data["ranking"])) == (120, 40, 3)
    assert set(data["left_out"]) == {"off-by-one", "inverted-condition", "missing-cleanup"}
    assert all(plant["path"].startswith("httpx/") for plant in data["plants"])


@pytest.mark.model
@pytest.mark.registry
def test_the_bundled_set_runs_for_practice_on_the_embedded_model():
    data = armlab_json("run", "httpx-briefs", "--plants", 1, "--model", "local/tiny")
    assert (data["run"]["status"], data["k"], data["promoted"]) == ("done", 1, None)
    assert [session["metrics"]["total_tokens"] > 0 for session in data["sessions"]] == [True] * 3
