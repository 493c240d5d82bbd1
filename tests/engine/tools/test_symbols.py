import json

import pytest

from armlab.engine.core.arms import AgentArm
from armlab.engine.core.messages import ToolCall
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.registry import SYMBOL_TOOLS, open_tools
from armlab.engine.workspace.context import ArmContext
from tests.support.retrieval import SHOP

LONG = "class Big:\n    'Doc.'\n" + "".join(f"    def m{n}(self):\n        pass\n" for n in range(70))
FILES = SHOP | {
    "big.py": LONG,
    "long.py": "def long():\n" + "    step()\n" * 200,
    "b/cart.py": "def call(): ...\n",
}


@pytest.fixture
async def call():
    snapshot = Snapshot.of({path: text.encode() for path, text in FILES.items()})
    context = ArmContext(arm=AgentArm(), snapshot=snapshot)
    tools = await open_tools(context, SYMBOL_TOOLS)
    assert context.run.timings["symbol index"] > 0

    def run(name, tool_bytes=50_000, **arguments):
        session = Session(prompt="q", snapshot=snapshot, emit=print, tool_bytes=tool_bytes)
        return call_tool(tools, ToolCall("1", name, json.dumps(arguments)), session)

    return run


async def test_a_hit_of_the_search_is_what_the_source_tool_takes(call):
    hit = (await call("search_symbols", query="total price", limit=1)).text
    assert hit == "shop/cart.py:1-3 function total_price"
    for symbol in (
        hit,
        "shop/cart.py:2",
        "total_price()",
        "shop.cart.total_price",
        "shop/cart.py::total_price",
    ):
        result = await call("get_symbol_source", symbol=symbol)
        assert result.text.startswith(f"{hit}\n1: def total_price(items):\n")
        assert result.shown == (Span("shop/cart.py", 1, 3),)


async def test_path_narrows_each_tool(call):
    assert (await call("search_symbols", query="RetryPolicy", path="./tests")).text.startswith("tests/")
    assert (await call("get_symbol_source", symbol="call", path="shop")).text.startswith("shop/api.py")
    assert (await call("find_usages", symbol="RetryPolicy", path="tests")).text.count("\n") == 0
    assert (await call("find_usages", symbol="x", path="../up")).outcome == "error"


async def test_other_symbols_of_the_same_name_are_mentioned(call):
    assert (await call("get_symbol_source", symbol="call")).text.endswith(
        "[Also defined at shop/api.py:1204-1205.]"
    )


async def test_a_long_class_gives_its_head_and_its_members(call):
    result = await call("get_symbol_source", symbol="Big")
    assert result.shown == (Span("big.py", 1, 2),)
    assert "m69 141]" in result.text


async def test_a_long_function_goes_on_from_an_offset(call):
    assert (await call("get_symbol_source", symbol="long")).text.endswith("Use offset=121 for more.]")
    assert (await call("get_symbol_source", symbol="long", offset=121)).shown == (Span("long.py", 121, 201),)
    assert (await call("get_symbol_source", symbol="long", offset=999)).outcome == "error"


async def test_an_unknown_symbol_names_the_nearest(call):
    result = await call("get_symbol_source", symbol="price_total")
    assert result.outcome == "error"
    assert "total_price" in result.text
    assert (await call("search_symbols", query=" ")).outcome == "invalid"


async def test_usages_are_whole_words_with_source_before_tests(call):
    assert (await call("find_usages", symbol="RetryPolicy")).text.splitlines() == [
        "shop/api.py:1: from shop.retry import RetryPolicy",
        "shop/api.py:1205 (in call): return RetryPolicy()",
        "shop/retry.py:1 (definition): class RetryPolicy:",
        "tests/test_retry.py:2 (in test_retry_policy): assert RetryPolicy().backoff(1) == 2",
    ]
    assert (await call("find_usages", symbol="Retry")).text == "No usages found."


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("search_symbols", {"query": "helper", "limit": 100}),
        ("get_symbol_source", {"symbol": "Big"}),
        ("get_symbol_source", {"symbol": "long"}),
        ("find_usages", {"symbol": "value"}),
    ],
)
async def test_a_small_budget_is_kept_and_the_reply_says_that_there_is_more(call, name, arguments):
    result = await call(name, tool_bytes=256, **arguments)
    assert len(result.text.encode()) <= 256
    assert result.text.endswith(".]")
