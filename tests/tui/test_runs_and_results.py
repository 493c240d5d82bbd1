import json

from armlab.engine.core.events import Piece, Retrieved
from armlab.engine.store.records import Grade
from tests.support.lab import run_set, write_set
from tests.support.screens import LARGE, open_lab
from tests.support.scripted import ScriptedServer
from tests.support.staged import EPOCH, finished_run, stage


async def test_an_empty_store_says_what_to_do(store):
    async with open_lab(store) as user:
        await user.press("b")
        await user.sees("no runs yet", "Press S to pick a set")


async def test_runs_are_filtered_and_their_answers_and_calls_searched(store, tmp_path, run):
    other = await stage(store, write_set(tmp_path, name="billing"), EPOCH + 999)
    other.play(0, "The Zanzibar ledger decides.")
    other.finish("cancelled")
    async with open_lab(store) as user:
        await user.press("b")
        await user.sees("billing", "demo")
        await user.press("f", "f", "f")
        await user.sees("Runs · done")
        assert "billing" not in user.text
        await user.press("/")
        await user.type('retry.py" (path')
        await user.sees("─ 5 ─")
        await user.press("escape", "/")
        await user.type("zanzi")
        await user.sees("The Zanzibar ledger")
        assert "baseline" not in user.text  # it has yet to be graded blind
        await user.press("enter", "enter")
        await user.sees("1.1 baseline · ● done")
    assert store.grades.exposed(other.records[0].id, "tester")


async def test_enter_on_a_figure_opens_the_sessions_behind_it(store, run):
    store.grades.add(
        *(Grade(session=s.id, grader="ann", ruling="correct") for s in store.sessions.of_run(run))
    )
    async with open_lab(store, size=LARGE) as user:
        await user.press("b")
        await user.sees(run)
        await user.press("enter")
        await user.sees("candidate against baseline")
        await user.press("f", "j", "l", "enter")
        await user.sees("Sessions behind this figure")
        assert user.text.count("candidate") == 2 and "baseline" not in user.text
        await user.press("enter")
        await user.sees("1.1 candidate · ✓ correct", "correct ann")
        await user.press("]")
        await user.sees("1.2 candidate")
        await user.press("escape", "escape")
        await user.sees("candidate against baseline")


async def test_the_report_is_copied_and_saved_without_replacing_a_file_unasked(store, run, tmp_path):
    (tmp_path / "out.json").write_text("mine")
    async with open_lab(store, "grade", run) as user:
        await user.press("r")
        await user.sees("Export")
        await user.press("y")
        assert "# demo" in user.lab.clipboard
        await user.press("e")
        user.lab.focused.clear()
        await user.type("out.json")
        await user.press("enter")
        await user.sees("It exists")
        assert (tmp_path / "out.json").read_text() == "mine"
        await user.press("y")
        await user.until(lambda: "Saved" in user.told)
    assert json.loads((tmp_path / "out.json").read_text())["run"]["id"] == run


async def test_two_runs_are_compared_from_the_browser(store, folder, run):
    later = await finished_run(store, folder, epoch=EPOCH + 999)
    async with open_lab(store, size=LARGE) as user:
        await user.press("b")
        await user.sees(later)
        await user.press("j", "c", "k", "c")
        await user.sees("baseline (before)", "candidate (after)", run, later)


async def test_retrieved_pieces_show_their_stages_scores_and_lines(store, folder):
    staged = await stage(store, folder)
    staged.begin(0, 0)
    pool = Piece("docs/retry.md", 1, 3, score=0.25, detail={"confidence": 0.9})
    staged.say(0, Retrieved((pool,), "pool"), Retrieved((Piece("src/retry.py", 2, 2, 6, score=4.5),)), at=1)
    staged.end(0, "", 2)
    staged.finish()
    async with open_lab(store, "watch", staged.run, LARGE) as user:
        await user.sees("1 ✓ src/retry.py:2")
        await user.press("enter")
        await user.sees("pool 1 piece", "score   4.500")
        assert "0.250" not in user.text
        await user.press("o")
        await user.sees("score   0.250", "confidence 0.9", "2 BACKOFF = 2.0", "3 Three attempts.")


async def test_a_retrieval_run_uses_the_same_screens(store, tmp_path):
    folder = write_set(tmp_path, top='kind = "retrieval"', arms='[arms.symbols]\npipeline = "symbols"\n')
    (folder / "set.toml").write_text((folder / "set.toml").read_text().replace('system = "Cite."', ""))
    run = await run_set(store, folder)
    async with open_lab(store, "watch", run, LARGE) as user:
        await user.sees("query-blind", "NDCG@10", "result")
        await user.press("g")
        await user.sees("nothing to grade")
        await user.press("r")
        await user.sees("Recall against the token budget", "● symbols")


async def test_a_finder_run_shows_each_plants_diff_afterwards(store, tmp_path):
    code = "".join(
        f"def f{n}(low, high, items):\n    if not items:\n        return low\n"
        f"    return max(low, high - {n}) + 1\n\n\n"
        for n in range(12)
    )
    folder = write_set(tmp_path, corpus={"src/a.py": code})
    (folder / "one.md").write_text("Look closely.")
    (folder / "two.md").write_text("Look twice.")
    (folder / "set.toml").write_text(
        'kind = "finder"\ncorpus = "corpus"\n[finder]\ntask_class = "review"\nplants = 4\n'
        '[arms.one]\nbrief = "one.md"\n[arms.two]\nbrief = "two.md"\n'
    )
    with ScriptedServer("src/a.py:4 looks wrong") as server:
        run = await run_set(store, folder, server, seed=1)
    plant = next(plant for task in store.runs.manifest(run).tasks for plant in task.plants)
    added = next(
        line for line in plant.diff.split("\n") if line[:1] in "+-" and line[:3] not in ("+++", "---")
    )
    async with open_lab(store, "watch", run, LARGE) as user:
        await user.sees("synthetic plants caught", "looks wrong")
        await user.press("r")
        await user.sees("◇ no promotion")
        await user.press("enter")
        await user.sees("Findings, as scored", plant.archetype)
        await user.press("escape", "f")
        await user.until(lambda: added in getattr(user.lab.focused, "text", ""))
        assert "no promotion" in user.lab.focused.text.lower()
