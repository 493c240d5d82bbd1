import json
import sys

import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.planning.create import create_run
from armlab.engine.planning.draft import draft_run
from armlab.engine.reports.build import build_report
from armlab.engine.running.runner import execute
from armlab.engine.sets.loading import load_set
from armlab.engine.store.store import Store
from armlab.engine.text.tokens import count_tokens
from tests.support.retrieval import SHOP, needs_rg, rows_of, write_queries

TRUTH = {"total_price": ["shop/cart.py"], "$(touch x); {top_k}": ["README.md"]}


async def report_of(folder, arm, **functions):
    write_queries(folder, TRUTH, toml=f"[arms.mine]\n{arm}")
    with Store(folder / "store.sqlite") as store:
        run = await create_run(store, draft_run(load_set(str(folder)), RunOptions(trust=True), functions))
        await execute(store, run, functions=functions)
        return build_report(store, run).data


def command(*words):
    return f'pipeline = "command"\ncommand = {json.dumps(words)}\n'


@needs_rg
async def test_a_command_is_a_pipeline_and_the_control_joins_it(tmp_path):
    report = await report_of(tmp_path, command("rg", "-l", "-F", "-e", "{query}"))
    assert list(report["pipelines"]) == ["mine", "query-blind"]
    found, nothing = rows_of(report, "mine")
    assert (found["files"], found["tokens"]) == (["shop/cart.py"], count_tokens(SHOP["shop/cart.py"]))
    assert (nothing["files"], nothing["tokens"]) == ([], 0)
    assert report["gate"] == "not_evaluated"


@pytest.mark.parametrize("given", [["{query}"], []])
async def test_the_query_arrives_as_text_in_an_argument_or_on_standard_input(tmp_path, given):
    (tmp_path / "search.py").write_text(
        "import sys\nquery = sys.stdin.read() or sys.argv[2]\n"
        "if (sys.argv[1], query) == ('3', '$(touch x); {top_k}'): print('README.md')"
    )
    report = await report_of(tmp_path, command(sys.executable, "search.py", "{top_k}", *given) + "top_k = 3")
    assert [row["files"] for row in rows_of(report, "mine")] == [[], ["README.md"]]


async def test_setup_runs_first_and_is_timed_apart(tmp_path):
    setup = [sys.executable, "-c", "open('found', 'w').write('shop/cart.py')"]
    report = await report_of(tmp_path, command("cat", "found") + f"setup = {json.dumps(setup)}")
    assert rows_of(report, "mine")[0]["first_file_hit"] == 1
    assert report["timings"]["setup of mine"] > 0


async def test_a_command_that_fails_scores_0_with_unknown_tokens_and_is_flagged(tmp_path):
    report = await report_of(tmp_path, command(sys.executable, "-c", "raise OSError('no index')"))
    assert report["run"]["status"] == "done"
    assert report["pipelines"]["mine"]["median_tokens"] is None
    assert report["pipelines"]["mine"]["recall_at_10k"] == 0
    assert any("OSError: no index" in alert for alert in report["alerts"])


def by_folder(query, root):
    return [path for path in root.rglob("*.py") if query in path.read_text()]


async def by_snapshot(query, snapshot, top_k):
    return [path for path in snapshot.files if query in snapshot.text(path)][:top_k]


def by_generator(query):
    if query == "total_price":
        yield "shop/cart.py", 1, 3


@pytest.mark.parametrize("function", [by_folder, by_snapshot, by_generator])
async def test_a_function_is_a_pipeline(tmp_path, function):
    rows = rows_of(await report_of(tmp_path, 'pipeline = "mine"', mine=function), "mine")
    assert [row["tokens"] for row in rows] == [count_tokens(SHOP["shop/cart.py"]), 0]
    assert rows[0]["ndcg_at_10"] == 1


async def test_a_function_that_exits_does_not_end_the_run(tmp_path):
    report = await report_of(tmp_path, 'pipeline = "mine"', mine=lambda query: sys.exit(2))
    assert report["run"]["status"] == "done"
    assert any("SystemExit" in alert for alert in report["alerts"])


async def test_a_function_that_raises_fails_only_that_query(tmp_path):
    report = await report_of(tmp_path, 'pipeline = "mine"', mine=lambda q: {"total_price": "shop/cart.py"}[q])
    assert [row["recall_at_2k"] for row in rows_of(report, "mine")] == [1, 0]
    assert any("KeyError" in alert for alert in report["alerts"])


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ('pipeline = "symbol"', "Did you mean 'symbols'"),
        ('pipeline = "command"', "command"),
        ('pipeline = "symbols"\ncommand = ["x"]', "command"),
        ('description = "x"', "pipeline"),
        (command("no-such-program"), "not installed"),
        ('pipeline = "mine"', "takes the query first"),
    ],
)
async def test_a_pipeline_that_cannot_run_is_refused_before_the_run(tmp_path, arm, message):
    with pytest.raises(InputError, match=message):
        await report_of(tmp_path, arm, mine=lambda query, folder, extra: [])
