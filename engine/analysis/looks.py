"""In words, how a run stands to its set and to the runs before it."""

from armlab.engine.store.records import Results

_ORDINALS = {2: "second", 3: "third", 4: "fourth", 5: "fifth"}


def subset_words(results: Results) -> str:
    """As in "8 of 40 tasks, all run before". Empty for a run of the whole set."""
    sample, tasks = results.sample, len(results.manifest.tasks)
    if tasks >= sample.set_tasks:
        return ""
    words = f"{tasks:,} of {sample.set_tasks:,} tasks"
    if sample.run_before == tasks:
        return f"{words}, all run before"
    return f"{words}, {sample.run_before:,} run before" if sample.run_before else words


def look_words(results: Results) -> str:
    """As in "third look". Empty for a first look, and where no model could make another look differ."""
    look = results.run.look
    if look == 1 or not results.run.models:
        return ""
    return f"{_ORDINALS[look]} look" if look in _ORDINALS else f"look {look:,}"
