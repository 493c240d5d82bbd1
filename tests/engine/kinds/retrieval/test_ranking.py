import json

import pytest

from armlab.engine.core.events import Retrieved
from armlab.engine.sets.loading import load_set
from armlab.engine.store.store import Store
from tests.support.lab import armlab, armlab_json, model_flags
from tests.support.scripted import Say, ScriptedServer
from tests.support.web import web_server


def archives_last(request):
    documents = json.loads(request.body)["documents"]
    results = [
        {"index": n, "relevance_score": float("archive" not in text)} for n, text in enumerate(documents)
    ]
    return 200, {"results": results, "usage": {"total_tokens": 1000}}


def reranked_pilot(folder, origin):
    pilot = load_set("pilot").folder
    (folder / "mine").mkdir()
    (folder / "mine/set.toml").write_text(
        f"kind = 'retrieval'\ncorpus = '{pilot / 'corpus'}'\ntasks = '{pilot / 'tasks.md'}'\n"
        f"prices.m = {{ input = 2, output = 0 }}\n[arms.ranked]\npipeline = 'ranked_search'\n"
        f"scorer = {{ name = 'rerank', model = 'm', base_url = '{origin}/v1' }}\n"
    )
    return folder / "mine"


def test_the_pilot_is_a_trap_for_a_keyword_search():
    paths = [path for path in (load_set("pilot").folder / "corpus").rglob("*.*") if path.suffix != ".pyc"]
    assert (len(paths), sum(path.parent.name == "archive" for path in paths)) == (44, 36)
    report = armlab_json("run", "pilot-ranking")
    figures = report["ranking"]["ranked"]
    assert len(report["sessions"]) == 4
    assert figures["pool_recall"] == 1 and figures["scored_recall"] == figures["lexical_recall"] < 0.5
    assert any("not an exact baseline" in label for label in report["labels"])


def test_every_stage_is_stored_with_scores_usage_and_cost(tmp_path):
    with web_server(archives_last) as origin:
        report = armlab_json("run", reranked_pilot(tmp_path, origin), "--trust")
    session = report["sessions"][0]
    expected = {
        "pool_recall": 1,
        "lexical_recall": 0,
        "scored_recall": 1,
        "nested_tokens": 1000,
        "nested_cost_usd": 0.002,
    }
    assert {name: session["metrics"][name] for name in expected} == expected
    with Store() as store:
        events = [stored.event for stored in store.events.of_session(session["id"])]
        assert store.runs.manifest(report["run"]["id"]).facts["ranked"].scorer.model == "m"
    stages = {event.stage: event.pieces for event in events if isinstance(event, Retrieved)}
    assert len(stages["lexical"]) == len(stages["result"]) == 5 < len(stages["candidates"])
    assert all(piece.text and piece.score in (0, 1) for piece in stages["candidates"])
    assert session["metrics"]["snippet_bytes"] == sum(len(piece.text) for piece in stages["result"])


def test_a_failed_scorer_never_falls_back_to_the_lexical_order(tmp_path):
    with web_server(lambda request: (400, {"error": "no reranking here"})) as origin:
        report = armlab_json("run", reranked_pilot(tmp_path, origin), "--trust", "--tasks", "1.4")
    metrics = report["sessions"][0]["metrics"]
    assert (metrics["lexical_recall"], metrics["scored_recall"], metrics["snippet_bytes"]) == (0.5, 0, None)
    assert "no reranking here" in " ".join(armlab("report", "last").stdout.split())


def test_the_pilot_shows_the_latest_ranking_run_beside_its_results():
    script = [Say(calls=[("ranked_search", {"question": "Which port?", "terms": ["7340"]})]), Say("7340.")]
    with ScriptedServer(script) as server:
        report = armlab_json("run", "pilot", *model_flags(server))
    assert [session["metrics"]["validation_failures"] for session in report["sessions"][:2]] == [1, 0]
    assert len(report["sessions"]) == 16
    assert "armlab run pilot-ranking" in armlab("report", "last").stdout
    older, latest = (armlab_json("run", "pilot-ranking")["run"]["id"] for _ in range(2))
    text = armlab("report", report["run"]["id"]).stdout
    assert latest in text and older not in text


@pytest.mark.model
def test_the_real_cross_encoder_ranks_the_pilot():
    report = armlab_json("run", "pilot-ranking", "--scorer", "cross-encoder")
    assert report["ranking"]["ranked"]["scored_recall"] > report["ranking"]["ranked"]["lexical_recall"]
