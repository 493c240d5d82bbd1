import json
from contextlib import AsyncExitStack

import pytest
from typesafe_sdk._schemas.models import SystemOneRequest, SystemOneResponse

from armlab.engine.arms.reach import destinations
from armlab.engine.core.arms import AgentArm
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Usage, Waited
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ScorerSpec
from armlab.engine.tools.scorers.choice import CROSS_ENCODER, key_of, open_scorer, pin
from armlab.engine.workspace.context import RunContext
from tests.support.web import web_server

KEY = "ts-0123456789"


@pytest.fixture(autouse=True)
def no_back_off(monkeypatch):
    monkeypatch.setattr("armlab.engine.models.retry.FIRST_WAIT_S", 0)


async def scored(snippets=("a", "b"), question="Which port?", events=None, **keys):
    events = [] if events is None else events
    async with AsyncExitStack() as stack:
        scorer = await open_scorer(RunContext(stack=stack), ScorerSpec(**keys))
        return await scorer.score(
            question, snippets, Session(prompt="", snapshot=Snapshot.of({}), emit=events.append)
        )


class Jev:
    """Takes and gives only what the official SDK's schema allows. A snippet's score is its last character."""

    def __init__(self):
        self.requests = []

    def __call__(self, request):
        asked = SystemOneRequest.model_validate_json(request.body, strict=True, extra="forbid")
        self.requests.append((request.path, request.headers["authorization"], asked.model, len(request.body)))
        answers = {
            name: {
                "type": "score",
                "score": int(question.root.instructions[-1]),
                "confidence": 0.9,
                "legend": {str(level): text for level, text in enumerate(question.root.criteria)},
                "probabilities": {question.root.instructions[-1]: 1.0},
            }
            for name, question in reversed(asked.questions.items())
        }
        reply = {
            "model": asked.model,
            "answers": answers,
            "usage": {"input_tokens": 120, "output_tokens": 12},
        }
        return 200, SystemOneResponse.model_validate(reply).model_dump(mode="json")


async def test_jev_is_pinned_and_keeps_its_distribution_and_usage(monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    events = []
    with web_server(jev := Jev()) as origin:
        scores = await scored(["a 1", "b 3"], events=events, name="jev", base_url=f"{origin}/v1")
    assert [request[:3] for request in jev.requests] == [("/v1/systemone", f"Bearer {KEY}", "jev-1.13.0")]
    assert [score.value for score in scores] == [1, 3]
    assert scores[1].detail == {"model": "jev-1.13.0", "confidence": 0.9, "probabilities": {"3": 1.0}}
    assert events == [Usage(TokenCounts(input=120, output=12), nested="jev-1.13.0")]


async def test_a_large_pool_goes_to_jev_in_parts():
    events = []
    with web_server(jev := Jev()) as origin:
        snippets = ["語" * 800 + str(n % 4) for n in range(64)]
        scores = await scored(snippets, events=events, name="jev", base_url=f"{origin}/v1")
    assert [score.value for score in scores] == [n % 4 for n in range(64)]
    assert len(events) == len(jev.requests) > 1
    assert max(request[3] for request in jev.requests) < 64_000


RANKED = [{"index": 1, "relevance_score": 0.5}, {"index": 0, "relevance_score": -2}]


async def test_rerank_scores_go_back_to_their_snippets():
    events, seen = [], []

    def answer(request):
        seen.append((request.path, json.loads(request.body)))
        return 200, {"results": RANKED, "usage": {"total_tokens": 21}}

    with web_server(answer) as origin:
        scores = await scored(events=events, name="rerank", model="m", base_url=f"{origin}/v1/rerank")
    assert seen == [("/v1/rerank", {"model": "m", "query": "Which port?", "documents": ["a", "b"]})]
    assert [score.value for score in scores] == [-2, 0.5]
    assert events == [Usage(TokenCounts(input=21, output=0), nested="m")]


async def test_a_rate_limit_is_waited_out_and_missing_usage_is_estimated():
    replies, events = iter([(429, {}, {"retry-after": 0}), (200, {"results": RANKED})]), []
    with web_server(lambda request: next(replies)) as origin:
        await scored(events=events, name="rerank", base_url=origin)
    assert [event.reason for event in events if isinstance(event, Waited)] == ["rate_limit"]
    assert events[-1].estimated and events[-1].tokens.input > 0


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("rerank", (500, {"error": "down"}), "HTTP 500: down"),
        ("rerank", (200, b"<html>"), "cannot be read"),
        ("rerank", (200, {"results": RANKED[:1]}), "did not score each"),
        ("rerank", (200, {"results": RANKED[:1] * 2}), "did not score each"),
        ("rerank", (200, {"results": [{"index": 0, "relevance_score": float("nan")}]}), "cannot be read"),
        ("jev", (401, {"error": f"bad key {KEY}"}), r"bad key \[key\].*TYPESAFE_API_KEY"),
        ("jev", (200, {"model": "m", "answers": {"c0": {"score": 1}}}), "left 1 of 2"),
    ],
)
async def test_a_scorer_that_fails_says_so(name, reply, cause, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    with (
        web_server(lambda request: reply) as origin,
        pytest.raises(ToolError, match=f"scorer failed.*{cause}"),
    ):
        await scored(name=name, base_url=origin)


async def test_a_service_that_is_down_says_so():
    with web_server(None) as origin:
        pass
    with pytest.raises(ToolError, match="cannot be reached"):
        await scored(name="rerank", base_url=origin)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"name": "jev"}, "TYPESAFE_API_KEY is not set"),
        ({"name": "jev", "model": "jev-latest"}, "alias"),
        ({"name": "rerank"}, "no base_url"),
        ({"name": "rerank", "base_url": "https://example.com/v1", "key_env": "MY_API_KEY"}, "MY_API_KEY"),
        ({"name": "cross-encoder", "model": "owner/name"}, "not pinned"),
        ({"name": "lexical", "base_url": "https://example.com/v1"}, "takes no `base_url`"),
    ],
)
def test_a_wrong_scorer_is_found_before_the_run(keys, cause):
    with pytest.raises(InputError, match=cause):
        pin(ScorerSpec(**keys))
        key_of(ScorerSpec(**keys))


def test_the_manifest_gets_the_revision_and_the_user_the_host():
    local, remote = (
        AgentArm(tools=("ranked_search",), scorer=ScorerSpec(name=name)) for name in ("cross-encoder", "jev")
    )
    assert len(pin(local.scorer).revision) == 40
    assert [*destinations(local), *destinations(remote)] == [None, "https://api.typesafe.ai/v1"]


@pytest.mark.model
async def test_the_cross_encoder_gives_the_scores_on_its_model_card():
    snippets = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
        "far too long \ud800 " * 2000,
    ]
    events = []
    scores = await scored(snippets, "How many people live in Berlin?", events, name="cross-encoder")
    assert [score.value for score in scores[:2]] == pytest.approx([8.607138, -4.320078], abs=0.005)
    (usage,) = events
    assert (usage.nested, usage.cost_usd) == (CROSS_ENCODER, 0) and 512 < usage.tokens.input < 600
