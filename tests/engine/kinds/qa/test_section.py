import pytest

from armlab.engine.core.blocks import Bars
from armlab.engine.core.spec import ArmSpec
from armlab.engine.reports.render import render
from armlab.engine.store.store import Store
from tests.support.lab import armlab_json
from tests.support.reported import by_arm, report_of, server_facts

OFFERED = {"offered.ranked_search": 1}


@pytest.fixture
def report(tmp_path):
    with Store(tmp_path / "store.sqlite") as store:

        def make(outcome, **options):
            built = report_of(store, outcome, **options)
            return built, " ".join(render(built, "text", store).split())

        yield make


def test_a_tool_that_was_never_called_is_said_at_the_top(report):
    built, text = report(by_arm({}, OFFERED | {"calls.read": 2}))
    [alert] = built.alerts
    assert "never called ranked_search in 8 sessions, so this run does not test what it returns." in alert
    assert text.index("never called") < text.index("Arms")


def test_a_tool_that_sometimes_works_is_counted_without_an_alert(report):
    used = OFFERED | {"calls.ranked_search": 2, "errors.ranked_search": 1}
    built, text = report(lambda task, arm, rep: {} if arm == "baseline" else used if task < 3 else OFFERED)
    assert built.alerts == ()
    assert "ranked ranked_search 6 0.8 3 3 of 8" in text


def test_an_external_agents_own_tools_are_not_under_test(report):
    arms = dict.fromkeys(("baseline", "ranked"), ArmSpec(agent="claude"))
    own = {"offered.Glob": 1, "offered.Read": 1, "calls.Read": 2}
    facts = {"ranked": server_facts("mcp__mine__find")}
    built, _ = report(by_arm(own, own), arms=arms, facts=facts)
    assert [alert.split(" in ")[0] for alert in built.alerts] == ["ranked never called mcp__mine__find"]


def test_calls_that_cannot_be_seen_are_not_reported_as_none(report):
    facts = {"ranked": server_facts("find")}
    built, _ = report(by_arm({}, {"tool_calls": None}), facts=facts)
    assert (built.alerts, built.data["tools"]) == ((), [])


def test_a_flagged_session_is_said_at_the_top(report):
    built, _ = report(lambda task, arm, rep: {"flags": ("Ran the tool.",) * ((task, arm) == (2, "baseline"))})
    assert built.alerts == ("Flagged in 1 session of baseline (task t2): Ran the tool.",)


def test_fewer_bytes_at_a_higher_cost_is_said_with_its_cause(report):
    baseline = {"tool_result_bytes": 900, "total_tokens": 1000, "context_tokens": 950, "turns": 2}
    baseline |= {"context.schemas": 400, "context.tool.grep": 500}
    ranked = {"tool_result_bytes": 300, "total_tokens": 1500, "context_tokens": 1450, "turns": 3}
    ranked |= {"context.schemas": 1200, "context.tool.ranked_search": 200}
    built, text = report(by_arm(baseline, ranked))
    assert built.alerts == (
        "ranked returned fewer tool-result bytes (300 against 900 a session) and still cost more: total "
        "tokens 1,500 against 1,000. What rose: tool schemas, by about 800 tokens; turns 3 against 2.",
    )
    bars = next(block for block in built.blocks if isinstance(block, Bars))
    assert dict(zip(bars.parts, bars.rows["ranked"], strict=True))["ranked_search results"] == 200
    assert "The provider counted: baseline 950, ranked 1,450." in text
    assert report(by_arm(baseline, ranked | {"total_tokens": 800}))[0].alerts == ()


def test_a_nested_scorer_can_be_why_an_arm_costs_more(report):
    baseline = {"tool_result_bytes": 900, "cost_usd": 0.01, "turns": 2}
    ranked = {"tool_result_bytes": 300, "cost_usd": 0.03, "nested_tokens": 4000, "nested_cost_usd": 0.025}
    assert "nested model's cost $0.0250 against $0.00" in report(by_arm(baseline, ranked))[0].alerts[0]


def test_cache_and_nested_figures_stand_apart_and_may_be_unknown(report):
    usual = {"cache_read_tokens": 700, "cache_write_tokens": None}
    _, text = report(by_arm(usual, usual | {"nested_tokens": 40, "nested_cost_usd": None}))
    assert "cache reads 700 700 of which cache writes unknown unknown" in text
    assert "nested model's tokens 0 40 nested model's cost $0.00 unknown" in text


def test_an_estimate_is_not_passed_off_as_the_providers_count(report):
    _, text = report(lambda *_: {"estimated": True, "context_tokens": 900, "context.task": 900})
    assert "The provider counted: baseline unknown, ranked unknown." in text
    assert "context tokens ~900 ~900" in text


def test_the_latest_ranking_run_stands_beside_the_results(report):
    options = {"spec": {"ranking_set": "pilot-ranking"}}
    built, text = report(by_arm({}, {}), **options)
    assert built.data["ranking_run"] is None
    assert "armlab run pilot-ranking" in text
    ranking = armlab_json("run", "pilot-ranking")
    built, text = report(by_arm({}, {}), **options)
    latest = built.data["ranking_run"]
    assert (latest["id"], latest["arms"]) == (ranking["run"]["id"], ranking["ranking"])
    assert "not an exact baseline" in latest["labels"][0]
    assert f"Ranking stage: run {latest['id']}" in text
