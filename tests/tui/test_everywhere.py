import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from textual import events

from armlab.engine.core import events as ev
from armlab.engine.core.errors import StoreError
from armlab.engine.store.grades import Grades
from armlab.engine.store.records import Grade
from armlab.engine.userfiles.settings import settings_path
from armlab.tui.choices import Choices, load_choices
from armlab.tui.drawing import rows
from armlab.tui.drawing.states import STATES
from armlab.tui.keys import ACTIONS
from tests.support.lab import write_set
from tests.support.screens import LARGE, open_lab
from tests.support.staged import finished_run, stage

MARKUP = "[/INST] a[/ x[i] [bold]b[/bold] [@click=app.quit]c[/]"
HOSTILE = f"{MARKUP} \x1b[2J \x00 \ud800 <b>d</b> __init__ 漢字"
SHOWN = f"{MARKUP} ␛[2J ␀ \ufffd <b>d</b> __init__ 漢字"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def configure(text):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_text(text)


async def test_text_stays_text_on_every_screen(store, tmp_path):
    top = f'description = "{MARKUP} \\u001b[2J"\nlabels = ["{MARKUP}"]'
    folder = write_set(tmp_path / "sets", name="set[bold]", tasks=1, top=top, answer=MARKUP)
    tasks = folder / "tasks.md"
    tasks.write_text(tasks.read_text().replace("How many", MARKUP).replace("Retries", "a[/] x[i]"))
    staged = await stage(store, folder)
    for position in (0, 1):
        staged.begin(position, 0)
        calls = ev.ToolCalled("c", "[/x]\x1b", HOSTILE), ev.ToolReturned("c", "[/x]", HOSTILE)
        staged.say(position, ev.Reasoning(HOSTILE), *calls, ev.Note("flag", HOSTILE), ev.Text(HOSTILE), at=1)
        staged.end(position, HOSTILE, 2)
    staged.finish("stopped", HOSTILE)
    store.grades.add(Grade(session=staged.records[0].id, grader="[/b]", ruling="wrong", note=HOSTILE))

    async with open_lab(store, size=(300, 50), notifications=True) as user:

        async def shows(text, *keys):
            await user.press(*keys)
            await user.sees(text)
            assert not CONTROLS.search(user.text)

        await shows("[@click=app.quit]c[/] ␛[2J")
        await shows(f"1.1 {MARKUP}")
        await shows(SHOWN, "g")
        await shows("a[/] x[i]", "y")
        assert user.lab.clipboard == SHOWN
        await shows(f"{SHOWN} Press s to resume", "w")
        await shows(f"▏ {SHOWN}", "enter", "o")
        await shows(f"┃ {SHOWN}", "o")
        await shows("set[bold] · run", "r")
        await shows(f"caveats  {MARKUP[:30]}")
        await shows(SHOWN, "p", "$")
        await shows("set[bold]", "b", "/")
        await user.type("INST")
        await shows(SHOWN)


async def test_an_answer_of_100000_lines_costs_only_the_lines_in_view(store, tmp_path, monkeypatch):
    answer = "".join(f"line {n}\n" for n in range(100_000))
    run = await finished_run(store, write_set(tmp_path, tasks=1), answer, arms=("baseline",))
    drawn = []
    monkeypatch.setattr(rows, "marked", lambda text, role, marks: drawn.append(text) or [(text, role)])
    async with open_lab(store, "grade", run) as user:
        await user.sees("line 0")
        await user.press("end")
        await user.sees("line 99999")
        await user.press("w")
        await user.sees("1 of 1", "line 0")
        await user.press("enter")
        await user.sees("▸ system")
        await user.press("end", "pageup")
        await user.sees("line 99999")
        await user.press("p", "$")
        await user.sees("ended", "line 99999")
    assert 0 < len(drawn) < 5_000


async def test_remapped_keys_work_and_show_in_the_key_bar_and_help(store, run):
    configure('[keys]\n"rule.correct" = "z"\n"rule.corect" = "x"\n')
    async with open_lab(store, "grade", run) as user:
        await user.sees("z Correct")
        assert "Did you mean 'rule.correct'?" in user.told
        await user.press("1", "z")
        await user.sees("2 of 4 graded")  # The answers to a task are identical.
        await user.press("?")
        await user.until(lambda: re.search(r"z +Rule the answer correct", user.text))
        assert "Pause" not in user.lab.screen.page.text  # only the keys of this screen


async def test_the_palette_runs_the_screens_own_actions(store, run):
    async with open_lab(store, "grade", run) as user:
        await user.sees("0 of 4 graded")
        await user.press("ctrl+p")
        await user.type("answer partly")
        await user.sees("Rule the answer partly correct")
        await user.press("enter")
        await user.sees("2 of 4 graded", "◐ partial")  # The task's two answers are the same.


async def test_a_terminal_that_shrinks_keeps_the_canonical_answer(store, run):
    async with open_lab(store, "grade", run, (200, 50)) as user:
        await user.sees("Canonically", "Cited lines")
        await user.pilot.resize_terminal(80, 24)
        await user.until(lambda: "Cited lines" not in user.text)
        await user.sees("Canonically")


async def test_the_theme_switches_and_is_remembered(store, run):
    async with open_lab(store, "grade", run) as user:
        await user.sees("Canonically")
        before = user.lab.focused.ink[""]
        await user.press("ctrl+t")
        await user.until(lambda: sum(user.lab.focused.ink[""].bgcolor.triplet) > 600)
        assert sum(before.bgcolor.triplet) < 150
    assert load_choices().theme == "armlab-light"


async def test_the_theme_switches_in_a_dialog_too(store):
    async with open_lab(store) as user:
        await user.press("n")
        await user.sees("New experiment")
        await user.press("ctrl+t")
        await user.until(lambda: load_choices().theme == "armlab-light")
        await user.sees("New experiment")


@pytest.mark.parametrize(("theme", "size"), [("ansi-dark", (20, 6)), ("nord", (41, 13))])
async def test_every_screen_survives_another_theme_and_a_tiny_terminal(store, run, theme, size):
    Choices(theme=theme).save()
    async with open_lab(store, size=size) as user:
        for key in ("b", "w", "enter", "c", "g", "c", "r", "enter", "escape", "f", "p", "?", "escape", "g"):
            await user.press(key)
        await user.pilot.resize_terminal(*LARGE)
        await user.sees("Canonically 3 attempts.", "0 of 4 graded")


@pytest.mark.parametrize(
    ("before", "after"), [("w", ""), ("g", "1"), ("g 1", "u"), ("g v", "y"), ("w enter", "1"), ("p", "c")]
)
async def test_a_run_deleted_elsewhere_is_left_for_the_list_of_runs(store, run, before, after):
    async with open_lab(store, "watch", run) as user:
        await user.press(*before.split())
        store.runs.delete(run)
        await user.press(*after.split())
        await user.sees("This store has no runs yet")
        await user.until(lambda: f"Run {run} was deleted" in user.told)


def burst(user, *keys):
    """All at once, as over a slow link."""
    for key in keys:
        user.lab.post_message(events.Key(key, key if len(key) == 1 else None))


async def test_keys_typed_ahead_go_where_they_would_have_gone_one_by_one(store, run):
    async with open_lab(store, "watch", run) as user:
        await user.sees("4 of 4")
        burst(user, "g", "n", "1", "s", "t", "enter", "3", "n", "2", "enter", "1")
        await user.sees("4 of 4 graded")
    assert [(g.ruling, g.note) for g in store.grades.standing(run)] == [
        *[("wrong", "1st")] * 2,
        *[("correct", "2")] * 2,
    ]


async def test_a_double_click_beside_the_palette_closes_only_the_palette(store, run):
    async with open_lab(store, "grade", run) as user:
        await user.press("ctrl+p")
        await user.sees("Choose a theme")
        await user.pilot.resize_terminal(4, 30)
        await user.pilot.resize_terminal(*LARGE)
        await user.pilot.pause()
        for kind in (events.MouseDown, events.MouseUp) * 2:
            user.lab.post_message(kind(None, 9, 47, 0, 0, 1, False, False, False, 9, 47))
        burst(user, "1")
        await user.sees("2 of 4 graded")


async def test_a_file_that_is_no_store_is_explained(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database, though it is long enough to be taken for one." * 9)
    async with open_lab(SimpleNamespace(path=tmp_path / "notes.txt")) as user:
        await user.press("b")
        await user.sees("untouched", "Choose another file")
        assert re.search(r"not\W+an\W+armlab\W+store", user.text)  # the path decides where it wraps
        await user.press("escape")
        await user.sees("Before you start")


async def test_a_store_that_fails_is_explained_and_the_lab_goes_on(store, run, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.", "Free some space.")

    async with open_lab(store, "grade", run) as user:
        await user.sees("0 of 4 graded")
        monkeypatch.setattr(Grades, "add", full)
        await user.press("1")
        await user.sees("The disk is full.", "Free some space.")
        await user.press("escape")
        await user.sees("0 of 4 graded", "Canonically")


def test_damaged_choices_are_ignored():
    Choices(model="x").save()
    next(settings_path().parent.glob("choices*")).write_bytes(b'{"model": \xff')
    assert load_choices() == Choices()


def test_no_two_states_share_a_glyph():
    assert len({state.glyph for state in STATES.values()}) == len(STATES)


def test_every_action_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "lab.md").read_text()
    assert [name for name in ACTIONS if f"`{name}`" not in page] == []
