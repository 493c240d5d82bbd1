import pytest

from tests.support.checked import raised, run_report
from tests.support.lab import CORPUS
from tests.support.scripted import Say

GUIDE = "Retries are configured in src/retry.py."
UNSEEN = [("change-unseen", "candidate", "blocking")]


@pytest.fixture(autouse=True)
def guide(tmp_path):
    (tmp_path / "guide.md").write_text(GUIDE)


def adding(path):
    return f'[arms.baseline]\n[arms.candidate]\nfiles = {{ "{path}" = "../guide.md" }}\n'


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
def test_a_guide_that_an_arm_adds_is_sent(tmp_path, server, name):
    report = run_report(tmp_path, server, tasks=2, arms=adding(name))
    assert report["checks"] == []
    assert sum(GUIDE in seen.system for seen in server.requests) == len(server.requests) / 2


def test_a_guide_that_an_arm_removes_is_sent_to_the_others(tmp_path, server):
    arms = '[arms.baseline]\n[arms.candidate]\nremove = ["AGENTS.md"]\n'
    report = run_report(tmp_path, server, tasks=2, arms=arms, corpus=CORPUS | {"AGENTS.md": GUIDE})
    assert report["checks"] == []
    assert sum(GUIDE in seen.system for seen in server.requests) == len(server.requests) / 2


@pytest.mark.parametrize(("top", "sent"), [("", False), ("context_files = true", True)])
def test_a_guide_that_no_arm_changes_is_sent_only_on_request(tmp_path, server, top, sent):
    run_report(tmp_path, server, tasks=1, top=top, corpus=CORPUS | {"AGENTS.md": GUIDE})
    assert {GUIDE in seen.system for seen in server.requests} == {sent}


def test_a_guide_that_is_listed_but_never_sent_blocks(tmp_path, server):
    server.script = [Say(calls=[("ls", {})]), Say("3")]
    report = run_report(tmp_path, server, tasks=2, top="context_files = false", arms=adding("AGENTS.md"))
    assert raised(report) == UNSEEN
    assert "context_files = true" in report["alerts"][0]


def test_a_guide_that_another_hides_blocks(tmp_path, server):
    corpus = CORPUS | {"AGENTS.md": "Some other guide."}
    report = run_report(tmp_path, server, tasks=2, arms=adding("CLAUDE.md"), corpus=corpus)
    assert raised(report) == UNSEEN
    assert "reads AGENTS.md in its place" in report["alerts"][0]


@pytest.mark.parametrize(("path", "checks"), [("docs/map.md", []), ("src/retry.py", UNSEEN)])
def test_another_file_must_be_opened_in_some_session(tmp_path, server, path, checks):
    server.script = [Say(calls=[("read", {"path": path})]), Say("3")]
    assert raised(run_report(tmp_path, server, tasks=2, arms=adding("docs/map.md"))) == checks


def test_identical_arms_may_be_run_on_purpose(tmp_path, server):
    assert run_report(tmp_path, server, arms="[arms.baseline]\n[arms.candidate]\n")["checks"] == []


@pytest.mark.parametrize(("path", "checks"), [("AGENTS.md", []), ("docs/AGENTS.md", UNSEEN)])
def test_an_arm_that_turns_guides_on_needs_a_guide(tmp_path, server, path, checks):
    arms = "[arms.baseline]\n[arms.candidate]\ncontext_files = true\n"
    assert raised(run_report(tmp_path, server, tasks=2, arms=arms, corpus=CORPUS | {path: GUIDE})) == checks


def generating(command):
    return f'[arms.baseline]\n[arms.candidate]\nsetup = ["sh", "-c", "{command}"]\n'


@pytest.mark.parametrize("corpus", [CORPUS, CORPUS | {"AGENTS.md": "An older guide."}])
@pytest.mark.parametrize(("top", "checks"), [("", UNSEEN), ("context_files = true", [])])
def test_a_guide_that_setup_writes_must_be_sent_too(tmp_path, server, corpus, top, checks):
    arms = generating(f"echo {GUIDE} > AGENTS.md")
    report = run_report(tmp_path, server, tasks=2, top=top, arms=arms, corpus=corpus)
    assert raised(report) == checks
    assert any(GUIDE in seen.system for seen in server.requests) == (not checks)
    assert any("context_files = true" in alert for alert in report["alerts"]) == bool(checks)


def test_a_guide_that_setup_writes_may_be_opened(tmp_path, server):
    server.script = [Say(calls=[("read", {"path": "AGENTS.md"})]), Say("3")]
    assert raised(run_report(tmp_path, server, tasks=2, arms=generating(f"echo {GUIDE} > AGENTS.md"))) == []


@pytest.mark.parametrize(
    ("command", "checks"),
    [("ls src | tee map.txt > AGENTS.md", [("change-unseen", "candidate", "warning")]), ("ls > map.txt", [])],
)
def test_a_setup_that_writes_other_files_does_not_block(tmp_path, server, command, checks):
    assert raised(run_report(tmp_path, server, tasks=2, arms=generating(command))) == checks


def test_a_guide_that_setup_leaves_alone_is_no_change(tmp_path, server):
    corpus = CORPUS | {"AGENTS.md": GUIDE}
    assert raised(run_report(tmp_path, server, tasks=2, arms=generating("true"), corpus=corpus)) == []
