"""Fit the weights of the symbol search, and measure them on repositories that the fit did not see.

    python -m bench.retrieval_fit DATA

A set's folder is named SOURCE-REPOSITORY. Each repository is held out in turn.
"""

import argparse
import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from armlab.engine.core.task import Task
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.corpus.index.index import SymbolIndex, build_index
from armlab.engine.corpus.index.ranking import WEIGHTS, score, search
from armlab.engine.kinds.retrieval.measure import rank_scores
from armlab.engine.tasks.queries import load_queries
from bench.retrieval_data import query_sets

FILES, SYMBOLS_A_FILE, SHRINK, SHARPNESS = 80, 6, 0.002, 2.0
# The truth names files, so it says little about which symbol of a file is right. These bounds do.
BOUNDS = {
    "text": (1.5, None),
    "name": (0.8, None),
    "defines": (0.6, None),
    "is_the_name": (5.0, None),
    "minor": (-1.5, -0.5),
    "test_in_question": (None, 0),
    "test": (None, 0),
    "not_source": (None, -2.5),
}


@dataclass
class Case:
    repository: str
    index: SymbolIndex
    task: Task
    signals: np.ndarray  # a row for each candidate symbol, file by file
    sizes: np.ndarray  # rows of each file
    wanted: np.ndarray  # by file


def case_of(repository: str, index: SymbolIndex, task: Task) -> Case:
    scored, by_file = score(index, task.prompt, None), {}
    for number in scored.numbers[np.argsort(-scored.scores)[:5000]].tolist():
        if (file := int(index.file_of[number])) in by_file or len(by_file) < FILES:
            by_file.setdefault(file, []).append(number)
    groups = [numbers[:SYMBOLS_A_FILE] for numbers in by_file.values()]
    rows = np.array([number for numbers in groups for number in numbers], int)
    columns = [
        scored.of_symbols[name][rows]
        if name in scored.of_symbols
        else scored.of_files[name][index.file_of[rows]]
        for name in (WEIGHTS if groups else ())
    ]
    wanted = np.array([index.paths[file] in task.files for file in by_file], float)
    return Case(repository, index, task, np.array(columns).T, np.array(list(map(len, groups))), wanted)


def soft_maximum(values: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the sum of exponentials in each group, and each value's share of that sum."""
    totals = np.logaddexp.reduceat(values, np.cumsum(sizes) - sizes)
    return totals, np.exp(values - np.repeat(totals, sizes))


def fit(cases: list[Case]) -> dict[str, float]:
    """A file scores as its best symbols. Half the loss wants any expected file first, half wants them all."""
    cases = [case for case in cases if case.wanted.any()]
    signals, sizes, wanted = (
        np.concatenate([getattr(c, k) for c in cases]) for k in ("signals", "sizes", "wanted")
    )
    files = np.array([len(case.sizes) for case in cases])
    evenly = np.concatenate([case.wanted / case.wanted.sum() for case in cases])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        totals, shares = soft_maximum(signals @ weights * SHARPNESS, sizes)
        _, chances = soft_maximum(totals / SHARPNESS, files)
        found = np.add.reduceat(chances * wanted, np.cumsum(files) - files)
        value = -(np.log(found).sum() + evenly @ np.log(chances)) / 2
        slopes = chances - (chances * wanted / np.repeat(found, files) + evenly) / 2
        gradient = signals.T @ (np.repeat(slopes, sizes) * shares)
        return value / len(cases) + SHRINK * weights @ weights / 2, gradient / len(cases) + SHRINK * weights

    bounds = [BOUNDS.get(name, (0, None)) for name in WEIGHTS]
    best = minimize(loss, np.zeros(len(WEIGHTS)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(weight), 1) for name, weight in zip(WEIGHTS, best, strict=True)}


def scores_of(case: Case, weights: dict[str, float]) -> dict[str, float]:
    hits = search(case.index, case.task.prompt, 10, weights=weights)
    return rank_scores(list(dict.fromkeys(hit.symbol.span.path for hit in hits)), case.task.files)


def show(name: str, scores: list[dict[str, float]]) -> None:
    means = (f"{key} {statistics.fmean(each[key] for each in scores):.3f}" for key in scores[0])
    print(f"{name:28} {len(scores):4} queries", *means, sep="  ")


def load_cases(data: Path) -> list[Case]:
    cases = []
    for folder, corpus in query_sets(data).items():
        index = build_index(take_snapshot(corpus)[0])
        spans = folder / "spans.json"
        tasks, _ = load_queries(
            folder / "queries.json", folder / "groundtruth.json", spans if spans.exists() else None
        )
        cases += [case_of(folder.name.split("-", 1)[-1], index, task) for task in tasks]
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    cases, held_out = load_cases(parser.parse_args().data), []
    for repository in sorted({case.repository for case in cases}):
        weights = fit([case for case in cases if case.repository != repository])
        scores = [scores_of(case, weights) for case in cases if case.repository == repository]
        show(f"{repository}, held out", scores)
        held_out += scores
    show("all, each held out", held_out)
    weights = fit(cases)
    show("all, fitted on all", [scores_of(case, weights) for case in cases])
    show("all, as shipped", [scores_of(case, WEIGHTS) for case in cases])
    print(f"WEIGHTS = {weights}")


if __name__ == "__main__":
    main()
