from collections import Counter

import pytest

import armlab as api
from armlab.engine.grading.masking import MASK, blind_answer
from tests.support.lab import ARMS, armlab, armlab_json, write_set
from tests.support.scripted import Say

MODELS = "openai/small,openai/org/large:free"
PAIRS = {("baseline+small", "candidate+small"), ("baseline+org/large:free", "candidate+org/large:free")}


@pytest.fixture
def crossed(tmp_path, server):
    """The large model uses ten times the tokens, and the candidate halves either's."""

    def script(seen):
        tokens = (1000 if seen.body["model"] == "small" else 10_000) // (2 if "brief" in seen.system else 1)
        return Say("3 attempts", usage=(tokens - 10, 10))

    server.script = script
    folder = write_set(tmp_path, tasks=8, top='primary = "total_tokens"')
    return armlab_json("run", folder, "--models", MODELS, "--base-url", server.url)


def pairs(report):
    return {(c["baseline"], c["arm"]) for c in report["comparisons"]}


def test_each_arm_meets_the_baseline_of_its_own_model(crossed, server):
    assert Counter(seen.body["model"] for seen in server.requests) == {"small": 16, "org/large:free": 16}
    assert pairs(crossed) == PAIRS and crossed["checks"] == []
    primary = [c for c in crossed["comparisons"] if c["primary"]]
    assert [(round(c["effect"], 6), c["verdict"]) for c in primary] == [(0.5, "better")] * 2
    assert armlab("report", "last", "--fail-if-worse", "total_tokens").exit_code == 0
    assert "model:" not in armlab("report", "last").stdout


def test_another_baseline_is_exploratory(crossed):
    within = armlab_json("report", "last", "--baseline", "candidate")
    assert pairs(within) == {pair[::-1] for pair in PAIRS}
    assert "exploratory" in within["headline"] and not any(c["primary"] for c in within["comparisons"])
    across = api.report(baseline="baseline+small")
    assert Counter(baseline for baseline, _ in pairs(across.data)) == {"baseline+small": 3}
    assert "chosen after the run" in across.render("summary")
    assert armlab_json("report", "last", "--baseline", "baseline") == crossed
    assert "has no arm 'nobody'" in armlab("report", "last", "--baseline", "nobody").stderr


def test_a_model_can_be_added_by_reuse(tmp_path, server):
    server.script, folder = Say("3"), write_set(tmp_path)
    api.run(folder, model="openai/small", base_url=server.url)
    api.run(folder, models=["openai/small", "openai/large"], base_url=server.url, reuse="last")
    assert server.count == 8
    api.run(
        folder,
        models=["openai/small", "openai/large"],
        base_url=server.url,
        reuse="last",
        rerun=["candidate"],
    )
    assert server.count == 12


def test_the_set_names_models_and_the_flag_replaces_them(tmp_path):
    folder = write_set(tmp_path, top='models = ["openai/a", "anthropic/a"]')
    assert list(api.plan(folder, arms=["baseline"])["arms"]) == ["baseline+openai/a", "baseline+anthropic/a"]
    assert list(api.plan(folder, model="openai/b")["arms"]) == ["baseline", "candidate"]


def test_crossed_arms_still_need_trust(tmp_path, server):
    folder = write_set(tmp_path, arms=ARMS + 'setup = ["true"]')
    result = armlab("run", folder, "--models", MODELS, "--base-url", server.url)
    assert result.exit_code == 2 and "not yet trusted" in result.stderr


@pytest.mark.parametrize(
    ("flags", "arms", "said"),
    [
        (["--models", "openai/a,openai/a"], ARMS, "listed twice"),
        (["--models", "openai/a", "--model", "openai/b"], ARMS, "cannot both"),
        (["--models", "openai/a,openai/b"], ARMS + 'model = "openai/c"', "names its own model"),
    ],
)
def test_models_that_cannot_be_crossed_are_refused(tmp_path, flags, arms, said):
    result = armlab("run", write_set(tmp_path, arms=arms), *flags, "--dry-run")
    assert result.exit_code == 2 and said in result.stderr


def test_a_repeated_model_warns(tmp_path):
    result = armlab("run", write_set(tmp_path), "--model", "openai/a", "--model", "openai/b", "--dry-run")
    assert "only the last counts: openai/b" in result.stderr and "baseline uses openai/b" in result.stdout


def test_the_name_that_a_crossed_arm_has_in_its_set_is_masked(tmp_path, server, store):
    server.script, folder = "Says the candidate.", write_set(tmp_path)
    run = armlab_json("run", folder, "--models", MODELS, "--base-url", server.url)["run"]["id"]
    assert blind_answer(store.sessions.of_run(run)[0], store.runs.manifest(run)) == f"Says the {MASK}."
