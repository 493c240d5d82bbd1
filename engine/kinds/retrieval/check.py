"""What can be wrong with a retrieval set's truth, and takes the corpus to see."""

import asyncio
from collections.abc import Mapping

from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.text.strings import one_line


async def check_queries(
    loaded: LoadedSet, snapshots: Mapping[str, Snapshot], progress: Progress
) -> list[tuple[Task, str]]:
    """A warning for each query whose top hit in `search_symbols` is not an expected file."""
    from armlab.engine.arms.pipelines.pieces import words_of
    from armlab.engine.corpus.index.index import build_index
    from armlab.engine.corpus.index.ranking import search
    from armlab.engine.kinds.retrieval.ranking import is_ranking

    tasks = [task for task in loaded.tasks if task.files and task.corpus in snapshots]
    if is_ranking(loaded.spec):
        return []
    warnings = []
    for corpus in dict.fromkeys(task.corpus for task in tasks):
        progress("Indexing the symbols")
        index = await asyncio.to_thread(build_index, snapshots[corpus])
        for task in (task for task in tasks if task.corpus == corpus):
            hits = search(index, words_of(task.prompt, loaded.spec.retrieval.patterns), 1)
            top, query = hits[0].symbol.span.path if hits else None, one_line(task.prompt, 60)
            if top not in task.files:
                problem = f"is in {top}, which is not an expected file" if top else "is nothing at all"
                advice = "Check its truth; the query is kept either way."
                warnings.append((task, f"The top hit of search_symbols for '{query}' {problem}. {advice}"))
    return warnings
