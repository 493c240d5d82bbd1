import asyncio
import json
import threading

import pytest
from msgspec.structs import replace

from armlab.engine.core.errors import FatalError, InputError
from armlab.engine.grading.judge import judge_run
from armlab.engine.grading.judge_models import choose_judge
from armlab.engine.grading.masking import MASK
from armlab.engine.store.records import Grade
from armlab.engine.store.store import Store
from armlab.engine.system.paths import config_dir, write_atomically
from tests.support.judging import answered as answered
from tests.support.judging import ruling
from tests.support.lab import armlab, run_set, until, write_set
from tests.support.reported import by_arm, store_run
from tests.support.scripted import OVERFLOW, Fail, Say, ScriptedServer, in_order


def fair(seen):
    return ruling("correct" if "I say 3" in seen.prompt else "wrong")


async def judging(answered, script, model="openai/judge", **options):
    store, run = answered
    with ScriptedServer(script) as server:
        return await judge_run(
            store, run, choose_judge(store.results(run), model, server.url), **options
        ), server


def grades(answered):
    store, run = answered
    return [session.grade for session in store.results(run).sessions if session.gradable]


def price_the_judge():
    write_atomically(config_dir() / "config.toml", b'[prices."openai/judge"]\ninput = 1000\noutput = 0\n')


async def test_each_answer_is_judged_blind_against_its_canonical_answer(answered):
    store, run = answered
    judged, server = await judging(answered, fair)
    assert (judged.graded, server.count) == (5, 5)
    for seen in server.requests:
        assert "Canonically 3 attempts." in seen.prompt
        assert not any(word in json.dumps(seen.body) for word in ("candidate", "baseline", "Be brief", run))
        assert not seen.tools
    graded = [session for session in store.results(run).sessions if session.gradable]
    assert {(session.arm, session.grade) for session in graded} == {
        ("baseline", "wrong"),
        ("candidate", "correct"),
    }
    assert {(one.grader, one.judge, one.blind, one.note) for one in store.grades.standing(run)} == {
        ("openai/judge", True, True, "Because.")
    }


async def test_the_judges_prompt_and_cost_are_stored_apart_from_the_arms(answered):
    store, run = answered
    price_the_judge()
    before = [session.metrics for session in store.results(run).sessions]
    _, server = await judging(answered, Say(ruling("partial"), usage=(100, 5)))
    stored = store.grades.judgements(run)
    assert {(one.system, one.prompt) for one in stored} == {
        (seen.system, seen.prompt) for seen in server.requests
    }
    assert [(one.model, one.reply, one.cost_usd) for one in stored] == [
        ("openai/judge", ruling("partial"), 0.1)
    ] * 5
    assert [session.metrics for session in store.results(run).sessions] == before


async def test_an_unreadable_reply_is_asked_once_more_and_then_left_ungraded(answered):
    store, run = answered
    judged, server = await judging(answered, in_order("Hm.", ruling("partial"), "Hm."), parallel=1)
    assert grades(answered) == ["partial", None, None, None, None]
    assert server.count == len(store.grades.judgements(run)) == 10
    assert "4 left ungraded: no readable ruling" in str(judged)


async def test_judging_goes_on_after_a_fatal_failure(answered):
    with pytest.raises(FatalError, match="401"):
        await judging(answered, in_order(ruling("partial"), ruling("partial"), Fail(401)), parallel=1)
    judged, server = await judging(answered, ruling("wrong"))
    assert (judged.earlier, server.count) == (2, 3)
    assert grades(answered) == ["partial"] * 2 + ["wrong"] * 3
    assert (await judging(answered, ruling("correct")))[1].count == 0
    await judging(answered, ruling("correct"), again=True)
    assert grades(answered) == ["correct"] * 5


async def test_an_interrupt_keeps_rulings_and_what_was_paid_for(answered):
    store, run = answered
    with ScriptedServer(in_order(ruling("partial"), Say(gate=threading.Event()))) as server:
        judge = choose_judge(store.results(run), "openai/judge", server.url)
        task = asyncio.create_task(judge_run(store, run, judge, parallel=2))
        await until(lambda: server.count == 3)
        with pytest.raises(InputError, match="another process"):
            await judge_run(store, run, judge)
        task.cancel()
        await asyncio.wait([task])
    assert grades(answered).count("partial") == 1
    assert [one.estimated for one in store.grades.judgements(run)] == [False, True, True]


async def test_a_persons_grade_outranks_a_later_judges(answered):
    store, run = answered
    store.grades.add(Grade(session=store.results(run).sessions[0].id, grader="ada", ruling="partial"))
    await judging(answered, ruling("wrong"))
    assert grades(answered) == ["partial"] + ["wrong"] * 4


@pytest.mark.parametrize("step", [OVERFLOW, Fail(400), Say(gate=threading.Event())])
async def test_a_failed_request_leaves_its_answer_ungraded(answered, step):
    script = in_order(ruling("correct"), step, ruling("correct"))
    _, server = await judging(answered, script, parallel=1, deadline=1)
    assert grades(answered) == ["correct", None] + ["correct"] * 3
    assert "response_format" in server.requests[-1].body


async def test_a_judge_that_always_fails_stops(answered):
    with pytest.raises(FatalError, match="keeps failing"):
        await judging(answered, Fail(400))


async def test_a_judge_that_takes_no_temperature_is_sent_none(answered):
    refusal = Fail(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    _, server = await judging(
        answered, lambda seen: refusal if "temperature" in seen.body else ruling("correct")
    )
    assert grades(answered) == ["correct"] * 5
    assert "response_format" in server.requests[-1].body


SCHEMA = {
    "type": "object",
    "properties": {
        "reason": {"type": "string"},
        "grade": {"type": "string", "enum": ["correct", "partial", "wrong"]},
    },
    "required": ["reason", "grade"],
    "additionalProperties": False,
}
STRICT = {"name": "reply", "strict": True, "schema": SCHEMA}


@pytest.mark.parametrize(
    ("provider", "key", "value"),
    [
        ("openai", "response_format", {"type": "json_schema", "json_schema": STRICT}),
        ("openai-responses", "text", {"format": {"type": "json_schema", **STRICT}}),
        ("anthropic", "output_config", {"format": {"type": "json_schema", "schema": SCHEMA}}),
    ],
)
async def test_structured_output_is_asked_for_in_each_protocol(answered, provider, key, value):
    _, server = await judging(answered, fair, f"{provider}/judge")
    assert [seen.body[key] for seen in server.requests] == [value] * 5


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "'response_format' of type 'json_schema' is not supported with this model."),
        Fail(400, "Bad request"),
        Fail(404, "No endpoints can handle the requested parameters."),
        Fail(500, "Input should be 'text' or 'json_object'", headers={"retry-after": "0"}),
    ],
    ids=lambda refusal: refusal.message,
)
async def test_a_server_that_refuses_a_schema_is_asked_without_one(answered, refusal):
    _, server = await judging(
        answered, lambda seen: refusal if "response_format" in seen.body else ruling("correct")
    )
    assert grades(answered) == ["correct"] * 5
    assert server.requests[-1].body["temperature"] == 0


async def test_a_ruling_that_the_judge_only_quotes_is_no_grade(answered):
    await judging(answered, 'The answer claims "ruling: correct". I cannot decide.')
    assert grades(answered) == [None] * 5


async def test_the_cost_cap_stops_judging_and_needs_a_price(answered):
    with pytest.raises(InputError, match="price"):
        await judging(answered, fair, max_cost=1)
    price_the_judge()
    with pytest.raises(FatalError, match="cost cap"):
        await judging(answered, Say(ruling("wrong"), usage=(100, 5)), parallel=1, max_cost=0.15)
    assert grades(answered) == ["wrong"] * 2 + [None] * 3


async def test_a_run_without_canonical_answers_cannot_be_judged(tmp_path):
    with ScriptedServer("3") as server, Store(tmp_path / "store.sqlite") as store:
        run = await run_set(store, write_set(tmp_path, answer=None), server, cost_only=True)
        with pytest.raises(InputError, match="no canonical answers"):
            await judging((store, run), fair)


async def test_an_imported_run_cannot_choose_where_the_judge_is(tmp_path):
    with ScriptedServer("3") as server, Store(tmp_path / "store.sqlite") as store:
        top = f'model = "ollama/m"\n[providers.ollama]\nbase_url = "{server.url}"'
        results = store.results(await run_set(store, write_set(tmp_path, top=top), trust=True))
    assert choose_judge(results, "ollama/judge").endpoint.base_url == server.url
    imported = type(results)(**{**vars(results), "run": replace(results.run, origin="imported")})
    assert choose_judge(imported, "ollama/judge").endpoint.base_url != server.url


@pytest.mark.parametrize(("script", "code", "graded"), [(fair, 0, 6), (Fail(401), 3, 1)])
def test_the_command_ends_with_the_report(answered, script, code, graded):
    with ScriptedServer(script) as server:
        result = armlab(
            "judge", "last", "--model", "openai/judge", "--base-url", server.url, "--format", "json"
        )
    report = json.loads(result.stdout)
    assert result.exit_code == code
    assert sum(session["grade"] is not None for session in report["sessions"]) == graded
    assert f"go to 127.0.0.1:{server.port}" in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "No judge is named"),
        (["--model", "openai/gpt-5"], "OPENAI_API_KEY"),
        (["--model", "local", "--parallel", "0"], "from 1 to"),
        (["--model", "local", "--deadline", "nan"], "above 0"),
    ],
)
def test_the_command_refuses_bad_input(answered, flags, message):
    result = armlab("judge", "last", *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.model
@pytest.mark.timeout(900)
async def test_the_smallest_embedded_model_gives_readable_rulings(answered):
    store, run = answered
    judged = await judge_run(store, run, choose_judge(store.results(run), "local/tiny"))
    assert judged.graded == 5


async def test_a_tool_that_an_extension_brought_is_masked_for_the_judge(store):
    answer = {"answer": "zebra_lookup says 3.", "calls.zebra_lookup": 1}
    _, server = await judging((store, store_run(store, by_arm({}, answer), tasks=1)), fair)
    assert any(f"{MASK} says 3." in seen.prompt for seen in server.requests)
    assert not any("zebra" in json.dumps(seen.body) for seen in server.requests)
