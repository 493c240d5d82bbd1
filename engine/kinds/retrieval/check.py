"""What can be wrong with a retrieval set's truth, and takes the corpus to see."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

from armlab.engine.config.loaded import LoadedSet
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.core.text import one_line

_NAMED = 50  # missing paths that get a warning each


def missing_paths(tasks: Sequence[Task], snapshots: Mapping[str, Snapshot]) -> Iterator[str]:
    missing = [
        (task, path) for task in tasks for path in task.files if path not in snapshots[task.corpus].files
    ]
    for task, path in missing[:_NAMED]:
        ending = "/" + path.rpartition("/")[2].lower()
        near = [known for known in snapshots[task.corpus].files if f"/{known}".lower().endswith(ending)]
        hint = f" Did you mean {near[0]}?" if len(near) == 1 else ""
        yield (
            f"The query '{one_line(task.prompt, 60)}' expects {one_line(path)}, which does not exist in the "
            f"corpus, so no pipeline can return it.{hint}"
        )
    if len(missing) > _NAMED:
        yield f"{len(missing) - _NAMED:,} more expected paths do not exist. Is this the right corpus?"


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
