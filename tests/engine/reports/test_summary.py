import subprocess

import pytest
from markdown_it import MarkdownIt

from armlab.engine.reports.render import render
from tests.support.lab import armlab, model_flags, write_set
from tests.support.reported import report_of


def hurting(task, arm, repetition):
    return {
        "grade": "wrong" if arm != "baseline" and task < 3 else "correct",
        "flags": (f"<b>@{arm}\n\n# x",),
    }


@pytest.mark.parametrize("arms", [2, 6, 30])
def test_a_summary_has_25_lines_at_most_and_text_stays_text(store, arms):
    report = report_of(store, hurting, arms=["baseline", *(f"arm{n}" for n in range(1, arms))])
    text = render(report, "summary", store)
    assert len(text.splitlines()) <= 25
    page = MarkdownIt().render(text)
    assert "with arm1, t0, t1, t2" in page and "<b>" not in page and "<h1>" not in page


def test_a_summary_names_the_commit_and_the_gate(tmp_path, server):
    folder = write_set(tmp_path)

    def git(*words):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", *words]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout

    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*words)
    commit = git("rev-parse", "HEAD")[:12]
    assert (
        f"corpus at {commit}\n" in armlab("run", folder, "--format", "summary", *model_flags(server)).stdout
    )
    (folder / "corpus" / "src" / "retry.py").write_text("MAX_ATTEMPTS = 4\n")
    armlab("run", folder, *model_flags(server))
    text = armlab("report", "last", "--format", "summary", "--fail-if-worse", "grade").stdout
    assert f"{commit} with uncommitted changes" in text and "on grade: not evaluated" in text


def test_a_report_gives_medians_and_the_spread_across_repetitions(store):
    def outcome(task, arm, repetition):
        return {"total_tokens": (100_000 if task == 0 else 1000) + 100 * repetition}

    report = report_of(store, outcome, reps=3)
    arm = report.data["arms"][0]
    assert (arm["medians"]["total_tokens"], arm["spreads"]["total_tokens"]) == (1200, 100)
    assert "total tokens, spread" in render(report, "text", store)
