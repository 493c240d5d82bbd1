"""What can be answered with no model at all. An arm is worth only what it scores above these."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.corpus.index.index import SymbolIndex, build_index
from armlab.engine.corpus.index.lookup import occurrences
from armlab.engine.corpus.index.query import read_query
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.kinds.qa.names.resolving import Name, Resolver
from armlab.engine.kinds.qa.names.scoring import expected_names, f1

Scores = dict[str, dict[str, float]]
"""F1 by control, and then by task."""

_QUOTED_NAME = re.compile(r"`(?:[^`\s]*(?:::|\.))?([\w$]+)(?:\(\))?`")


def _wanted_files(index: SymbolIndex, task: Task) -> set[str]:
    """Anyone would look among the tests when asked for tests, and else in the source."""
    asks_for_tests = re.search(r"\b(?:which|what) (?:\w+ )?tests?\b", task.prompt, re.IGNORECASE)
    role = Role.TEST if asks_for_tests else Role.SOURCE
    return {path for path in index.paths if role_of(path) == role}


def _bm25(index: SymbolIndex, task: Task) -> list[Name]:
    """The function whose text matches the prompt best."""
    query, text, wanted = read_query(task.prompt), index.evidence.text, _wanted_files(index, task)
    scores = text.scores(query.terms, query.weights * text.rarity(query.terms))
    for number in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)].tolist():
        symbol = index.symbol(number)
        if symbol.kind in ("function", "method") and symbol.span.path in wanted:
            return [Name(symbol.span.path, tuple(symbol.name.split(".")))]
    return []


def _grep(index: SymbolIndex, task: Task) -> list[Name]:
    """What holds the word that the task is about, other than that word's definition."""
    wanted = _wanted_files(index, task)
    words = task.terms or _QUOTED_NAME.findall(task.prompt)[:1]
    found = (each for word in words for each in occurrences(index, word))
    uses = (each for each in found if each.within and not each.defines and each.path in wanted)
    return list(dict.fromkeys(Name(each.path, tuple(each.within.split("."))) for each in uses))


def score_controls(tasks: Sequence[Task], snapshots: Mapping[str, Snapshot], progress: Progress) -> Scores:
    scores: Scores = {}
    named = sorted((task for task in tasks if task.names is not None), key=lambda task: task.corpus_key)
    knows_history = any(task.most_changed for task in named)
    index = None
    for number, task in enumerate(named):
        progress(f"Answering with no model: {number:,} of {len(named):,} tasks")
        snapshot = snapshots[task.corpus_key]
        if index is None or index.snapshot is not snapshot:
            index = build_index(snapshot)
        resolver = Resolver(snapshot)
        expected = expected_names(task.names or (), resolver)
        answers = {"bm25": _bm25(index, task), "grep": _grep(index, task)}
        if knows_history:
            answers["most_changed"] = (
                expected_names([task.most_changed], resolver) if task.most_changed else []
            )
        for control, given in answers.items():
            scores.setdefault(control, {})[task.id] = f1(given, expected)
    return scores
