"""Ranking quality on public query sets: armlab's pipelines beside semble's lexical search.

    python -m bench.retrieval DATA [--semble PYTHON] [--skip-ripgrep]

Each set goes through the same path as `armlab tokens --top-k 10`. PYTHON has semble installed.
"""

import argparse
import asyncio
import dataclasses
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from armlab.cli.kinds.tokens_set import benchmark_set
from armlab.engine.core.spec import ArmSpec
from armlab.engine.planning.create import create_run
from armlab.engine.planning.draft import draft_run
from armlab.engine.reports.build import build_report
from armlab.engine.running.runner import execute
from armlab.engine.store.store import Store
from bench.retrieval_data import query_sets
from bench.retrieval_semble import ask_semble

TOP_K = 10
TARGETS = {"ndcg_at_10": 0.72, "first_file_hit": 0.65}
SCORES = ("ndcg_at_10", "first_file_hit", "mrr", "recall_at_2k", "recall_at_10k", "line_hit_at_10k")


async def rows_of(store: Store, folder: Path, corpus: Path, options: argparse.Namespace) -> list[dict]:
    loaded = benchmark_set(
        repo=corpus, queries=folder / "queries.json", top_k=TOP_K, skip_ripgrep=options.skip_ripgrep
    )
    functions = {}
    if options.semble:
        hits = ask_semble(options.semble, corpus, [task.prompt for task in loaded.tasks], TOP_K)["hits"]
        functions["semble"] = lambda query: hits[query]
        arms = loaded.spec.arms | {"semble": ArmSpec(pipeline="semble")}
        loaded = dataclasses.replace(loaded, spec=replace(loaded.spec, arms=arms))
    run = await create_run(store, draft_run(loaded, functions=functions))
    state = await execute(store, run, functions=functions)
    if state.status != "done":
        raise SystemExit(state.reason)
    return build_report(store, run).data["rows"]


def mean(rows: list[dict], name: str) -> float:
    return statistics.fmean([row[name] for row in rows if row[name] is not None] or [float("nan")])


def show(title: str, rows: list[dict]) -> dict[str, list[dict]]:
    pipelines = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["pipeline"]):
        pipelines[row["pipeline"]].append(row)
    print(
        f"\n{f'{title} ({len(rows) // len(pipelines)})':24}",
        *(f"{name:>15}" for name in (*SCORES, "median tokens")),
    )
    for name, own in pipelines.items():
        tokens = statistics.median(row["tokens"] or 0 for row in own)
        print(
            f"{name:24}", *(f"{mean(own, score):15.3f}" for score in SCORES), f"{tokens:15,.0f}", flush=True
        )
    return pipelines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--semble", metavar="PYTHON")
    parser.add_argument("--skip-ripgrep", action="store_true")
    options = parser.parse_args()
    every = []
    with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch, "store.sqlite")) as store:
        for folder, corpus in query_sets(options.data).items():
            rows = asyncio.run(rows_of(store, folder, corpus, options))
            show(folder.name, rows)
            every += rows
    symbols = show("all", every)["symbols"]
    for name, least in TARGETS.items():
        figure = mean(symbols, name)
        print(f"symbols {name}: {figure:.3f}, target {least}: {'met' if figure >= least else 'MISSED'}")


if __name__ == "__main__":
    main()
