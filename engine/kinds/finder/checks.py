"""Could armlab read the hunters' findings?"""

from collections.abc import Iterator

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.figures import total
from armlab.engine.core.checks import Check
from armlab.engine.kinds.finder.promotion import by_shard, less
from armlab.engine.kinds.finder.scoring import unread
from armlab.engine.stats.signflip import ALPHA, p_value
from armlab.engine.store.records import Results
from armlab.engine.text.strings import one_line, plural


def _loses_by_layout(results: Results, arm: str) -> bool:
    """Whether some rival beats it clearly as scored, and would not if its unread lines were findings."""
    caught, if_read = (by_shard(results, metric)[1] for metric in ("caught", "caught_if_all_read"))
    threshold = ALPHA / len(caught)
    return any(
        p_value(less(rival, caught[arm]), "greater")
        <= threshold
        < p_value(less(rival, if_read[arm]), "greater")
        for rival in caught.values()
    )


def unread_findings(evidence: Evidence) -> Iterator[Check]:
    for side in evidence.sides:
        count = int(total(side.sessions, "lines_unread") or 0)
        if not count:
            continue
        results = evidence.results(side)
        tasks = results.manifest.task_by_id
        places = (place for each in side.sessions for place in unread(tasks[each.task], each.answer))
        example = next((f', such as "{one_line(place.text, 120)}"' for place in places), "")
        decides = _loses_by_layout(results, side.arm)
        yield Check(
            "findings-unread",
            side.arm,
            "blocking" if decides else "warning",
            f"{plural(count, 'line')} in the answers of {side.name} named a place but could not be read as a "
            f"finding{example}. {'A lead over it may come from that alone. ' if decides else ''}"
            "Have the brief start each finding with path:line.",
        )
