import json

import pytest

from armlab.engine.core import events as ev
from armlab.engine.core.errors import InputError
from armlab.engine.text.tokens import count_tokens
from tests.support.programs import arms_toml, events_of, results_of, set_of, toy

SEARCH = {"tool": "search", "arguments": {"query": "{query}"}}
SYMBOLS = {"tool": "symbols", "arguments": {"query": "{query}", "limit": "{top_k}"}}


@pytest.fixture
def run(store, tmp_path):
    async def run(**keys):
        folder = set_of(tmp_path, {})
        (folder / "queries.json").write_text(json.dumps(["MAX_ATTEMPTS"]))
        (folder / "truth.json").write_text(json.dumps({"MAX_ATTEMPTS": ["src/retry.py"]}))
        top = 'kind = "retrieval"\ncorpus = "corpus"\ntasks = "queries.json"\n'
        top += 'retrieval.groundtruth = "truth.json"\n'
        (folder / "set.toml").write_text(
            top + arms_toml({"mine": {"pipeline": "mcp", "mcp": {"toy": toy()}, **keys}})
        )
        session = next(s for s in (await results_of(store, folder)).sessions if s.arm == "mine")
        return session, events_of(store, session, ev.Retrieved)[0].pieces

    return run


async def test_a_search_alone_costs_its_reply_without_the_copys_path(run):
    session, [piece] = await run(search=SEARCH)
    assert (piece.path, piece.start) == ("src/retry.py", 1)
    assert piece.tokens == count_tokens("src/retry.py:1: MAX_ATTEMPTS = 3\n")
    assert session.metrics["recall_at_2k"] == 1


@pytest.mark.parametrize(("pick", "hit"), [({}, "{id}"), ({"pick": r'"id": "([^"]+)"'}, "{hit}")])
async def test_the_top_hits_are_fetched_and_the_list_is_paid_for_too(run, pick, hit):
    _, pieces = await run(search=SYMBOLS | pick, fetch={"tool": "source", "arguments": {"id": hit}}, top_k=2)
    assert [(piece.path, piece.start) for piece in pieces] == [
        ("", 0),
        ("src/retry.py", 2),
        ("src/retry.py", 1),
    ]
    assert pieces[0].tokens > 20


async def test_one_failed_fetch_is_flagged_and_the_others_count(run):
    session, _ = await run(search=SYMBOLS, fetch={"tool": "source", "arguments": {"id": "{hit}"}})
    assert session.metrics["recall_at_2k"] == 1 and "source failed" in session.flags[0]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "needs `mcp` and `search`"),
        ({"search": {"tool": "serch"}}, "Did you mean 'search'"),
        ({"search": {"tool": "search", "arguments": {"query": "{qeury}"}}}, "never given the query"),
        ({"search": SEARCH | {"pick": "("}}, "is wrong"),
        ({"search": SEARCH, "fetch": {"tool": "source"}}, "never given the hit"),
    ],
)
async def test_a_pipeline_that_cannot_work_is_refused(run, keys, said):
    with pytest.raises(InputError, match=said):
        await run(**keys)


HITS = [{"id": "src/retry.py::MAX_ATTEMPTS", "path": "src/retry.py", "line": 1, "tags": ["a"]}] * 2


@pytest.mark.parametrize(
    "reply",
    [
        "\n".join(json.dumps(hit, indent=2) for hit in HITS),  # as the official SDK sends a list
        json.dumps(HITS[0]),
        json.dumps({"warnings": [], "terms": ["max"], "found": HITS}),
        json.dumps({"data": {"results": HITS}}),
    ],
)
async def test_hits_are_found_in_each_shape_of_json(run, reply):
    search = {"tool": "echo", "arguments": {"query": "{query}", "reply": reply}}
    _, pieces = await run(search=search, fetch={"tool": "source", "arguments": {"id": "{id}"}})
    assert [(piece.path, piece.start) for piece in pieces] == [("", 0), ("src/retry.py", 1)]


@pytest.mark.parametrize(("quoted", "read"), [({}, "MAX_ATTEMPTS = 3\n"), ({"text": "MAX_ATTEMPTS = 3"}, "")])
async def test_a_place_that_is_only_named_is_paid_for_besides_the_reply(run, quoted, read):
    reply = json.dumps([HITS[0] | quoted])
    _, pieces = await run(search={"tool": "echo", "arguments": {"query": "{query}", "reply": reply}})
    assert sum(piece.tokens for piece in pieces) == count_tokens(reply) + count_tokens(read)


async def test_pick_needs_no_fetch(run):
    reply = "Best match: MAX_ATTEMPTS, in src/retry.py:1"
    search = {"tool": "echo", "arguments": {"query": "{query}", "reply": reply}, "pick": r"in (\S+)"}
    session, pieces = await run(search=search)
    assert session.metrics["first_file_hit"] == 1
    assert sum(piece.tokens for piece in pieces) == count_tokens(reply) + count_tokens("MAX_ATTEMPTS = 3\n")
