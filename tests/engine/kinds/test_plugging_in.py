"""A new kind needs one class and its line in the registry: no other module has to know of it."""

import pytest

from armlab.engine.core.blocks import Paragraph
from armlab.engine.core.events import Note
from armlab.engine.core.metrics import Metric
from armlab.engine.core.spec import Keys
from armlab.engine.core.task import Task
from armlab.engine.kinds.base import Kind, Section
from armlab.engine.kinds.registry import KINDS
from tests.support.lab import armlab, armlab_json

SET = """
kind = "toy"
corpus = "corpus"
agent = "command"
[toy]
words = ["a", "b", "c", "d", "e", "f", "g"]
[arms.idle]
command = ["echo", "Done."]
[arms.busy]
command = ["sh", "-c", "touch made; echo Done."]
write = true
"""


class ToyKeys(Keys, frozen=True, kw_only=True):
    words: tuple[str, ...] = ()


class Toy(Kind):
    name = "toy"
    table = ToyKeys
    metrics = (Metric("made", "file made", "score", "higher"),)

    def read_tasks(self, files):
        return tuple(Task(id=word, prompt=f"Make {word}.") for word in self.settings(files.spec).words)

    def notices(self, design):
        yield "Only a toy."

    async def evaluate(self, evaluation):
        if (evaluation.folder / "made").exists():
            evaluation.emit(Note("info", "made"))

    def measure(self, manifest, task, arm, events):
        return {"made": float(Note("info", "made") in events)}

    def section(self, store, results):
        return Section(blocks=(Paragraph("The toy's own words."),), data={"toy": len(results.sessions)})


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "toy", Toy())
    (tmp_path / "toy/corpus").mkdir(parents=True)
    (tmp_path / "toy/corpus/a.txt").write_text("a")
    (tmp_path / "toy/set.toml").write_text(SET)
    return tmp_path / "toy"


def test_a_kind_from_one_module_is_checked_run_evaluated_and_reported(toy):
    assert armlab("check", toy).exit_code == 0
    assert "Only a toy." in armlab("run", toy, "--dry-run").output
    report = armlab_json("run", toy, "--trust")
    assert report["toy"] == 14
    assert [(each["metric"], each["verdict"]) for each in report["comparisons"]] == [("made", "better")]
    assert "The toy's own words." in armlab("report", "last").stdout


def test_its_table_is_checked_like_any_other(toy):
    (toy / "set.toml").write_text(SET.replace("words =", "wirds ="))
    result = armlab("check", toy)
    assert result.exit_code != 0
    assert "wirds" in result.output and "words" in result.output
