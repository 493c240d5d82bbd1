"""A mined task as a query for a search tool."""

from msgspec.structs import replace

from armlab.engine.core.task import Task


def as_search_query(task: Task) -> Task:
    """What someone would search for, without the words that only tell an agent how to answer."""
    paragraphs = task.prompt.split("\n\n")
    if task.mined_from.startswith("history") and len(paragraphs) > 2:
        return replace(task, prompt="\n\n".join(paragraphs[1:-1]))
    if task.mined_from and len(task.terms) == 1:
        return replace(task, prompt=task.terms[0])
    return task
