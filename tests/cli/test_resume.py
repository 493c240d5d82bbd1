import shlex
import threading

import pytest

import armlab as api
from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Fail, Say, in_order


def refusing_task_two_in_one_arm(seen):
    refused = "client 2" in str(seen.items) and "brief" in seen.system
    return Fail(400, "against our policy") if refused else Say("Three.")


@pytest.fixture
def stopped(tmp_path, server):
    server.script = refusing_task_two_in_one_arm
    result = armlab("run", write_set(tmp_path, tasks=3), *model_flags(server))
    assert result.exit_code == 3
    return result


def test_a_skipped_task_leaves_every_arm_and_is_named(stopped, server):
    assert "To try again" in stopped.stderr
    again = armlab("resume", "last").stderr
    assert "To try again" not in again
    requests = server.count
    report = armlab_json(*shlex.split(again.rpartition(": armlab ")[2]))
    assert (report["run"]["status"], server.count) == ("done", requests)
    assert sorted(each["status"] for each in report["sessions"]) == ["done"] * 5 + ["skipped"]
    assert "Skipped, and left out of every arm's figures: task 1.2." in report["labels"]
    assert {each["tasks"] for each in report["comparisons"] if each["metric"] == "total_tokens"} == {2}
    assert "6/6" in armlab("runs").stdout
    for format_ in ("text", "html", "markdown"):
        assert "Skipped, and left out" in armlab("report", "last", "--format", format_).stdout


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--skip", "1.22"], "Did you mean '1.2'"),
        (["--skip", "1.2,1.1"], "never taken back"),
        (["--parallel", "0"], "must be above 0"),
        (["--max-cost", "nan"], "must be above 0"),
    ],
)
def test_a_change_that_cannot_be_made_changes_nothing(stopped, flags, said):
    before = armlab_json("report", "last")
    result = armlab("resume", "last", *flags)
    assert (result.exit_code, said in result.stderr) == (2, True)
    assert armlab_json("report", "last") == before


def test_resume_changes_how_many_run_at_once_and_the_report_says_so(tmp_path, server):
    server.script = Fail(401)
    armlab("run", write_set(tmp_path, tasks=4), *model_flags(server))
    gate = threading.Event()
    server.script = lambda seen: (server.active == 3 and gate.set()) or Say("Three.", gate=gate)
    report = api.resume(parallel=3, skip=["1.4"])
    assert (report.status, server.peak, server.count) == ("done", 3, 7)
    assert any("from 1 to 3" in label for label in report.labels)


@pytest.mark.parametrize(("answers", "offered"), [(0, False), (2, True)])
def test_resume_is_not_offered_for_a_model_that_was_never_there(tmp_path, server, answers, offered):
    server.script = in_order(*[Say("Three.")] * answers, Fail(404, "The model `scripted` does not exist"))
    result = armlab("run", write_set(tmp_path), *model_flags(server))
    said = " ".join(result.output.split())
    assert (result.exit_code, "armlab resume" in said, "start a new run" in said) == (3, offered, not offered)


def test_resume_is_not_offered_for_an_imported_run(stopped):
    armlab("export", "last", "run.armlab")
    armlab("import", "run.armlab", "--store", "other.sqlite")
    assert "resume" not in str(armlab_json("report", "last", "--store", "other.sqlite")["alerts"])


def test_a_run_with_python_functions_is_resumed_from_python(tmp_path, server):
    def lookup() -> str:
        """Looks it up."""
        return "3"

    server.script = in_order(Fail(401), Say("Three."))
    chosen = api.load_set(write_set(tmp_path)).with_arm("mine", tools=[lookup])
    report = api.run(chosen, model="openai/scripted", base_url=server.url)
    assert f'armlab.resume("{report.id}", functions=[lookup])' in report.alerts[0]
    assert "functions=[lookup]" in armlab("resume", "last").stderr
    assert api.resume(functions=[lookup]).status == "done"
