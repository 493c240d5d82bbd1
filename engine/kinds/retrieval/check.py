"""What can be wrong with a retrieval set's truth, and takes the corpus to see."""

import asyncio

from armlab.engine.arms.pipelines.pieces import words_of
from armlab.engine.corpus.index.index import build_index
from armlab.engine.corpus.index.ranking import search
from armlab.engine.kinds.base import Inspection
from armlab.engine.kinds.retrieval.settings import retrieval_settings
from armlab.engine.tasks.curation import Curation
from armlab.engine.text.strings import one_line


async def check_queries(inspection: Inspection) -> None:
    """Warns of each query whose top hit in `search_symbols` is not an expected file."""
    loaded, snapshots, notes = inspection.loaded, inspection.snapshots, inspection.notes
    await asyncio.to_thread(Curation(loaded, notes).check_against, snapshots, answers=False)
    settings = retrieval_settings(loaded.spec)
    if settings.stage == "ranking":
        return
    tasks = [task for task in loaded.tasks if task.files and task.corpus_key in snapshots]
    for corpus in dict.fromkeys(task.corpus_key for task in tasks):
        inspection.progress("Indexing the symbols")
        index = await asyncio.to_thread(build_index, snapshots[corpus])
        for task in (task for task in tasks if task.corpus_key == corpus):
            hits = search(index, words_of(task.prompt, settings.patterns), 1)
            top = hits[0].symbol.span.path if hits else None
            if top not in task.files:
                problem = f"is in {top}, which is not an expected file" if top else "is nothing at all"
                cause = f"The top hit of search_symbols for '{one_line(task.prompt, 60)}' {problem}."
                advice = "Check its truth; the query is kept either way."
                notes.warn(loaded.task_file, task.line, f"{cause} {advice}")
