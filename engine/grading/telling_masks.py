"""Masking hides a name, but not that there was one. If only one arm's answers have any, the mask names it."""

from collections.abc import Iterator
from statistics import fmean

from msgspec.structs import replace

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.figures import GRADE
from armlab.engine.core.checks import Check
from armlab.engine.grading.masking import MASK, blind_answer
from armlab.engine.stats.contrast import shuffled_z
from armlab.engine.store.records import CODE, CRITERIA_MET, PREFERENCE, Results
from armlab.engine.text.strings import plural

_MOST_ANSWERS = 300  # of an arm, which settle the matter
_FEWEST_MASKED = 3
_TELLING_GAP = 0.25
_CLEAR_Z = 3.5


def _masked(results: Results, side: Side) -> list[float]:
    """1 for each answer with a mask, of those that a person or a judge has ruled on.

    The others are left out because to name the arm before grading would be to give it away.
    """
    compared = {session for pair in results.pairs if pair.preferences for session in pair.sessions}
    ruled = [s for s in side.sessions if s.gradable and (s.graded_by not in (None, CODE) or s.id in compared)]
    whole = (replace(session, answer=results.answer(session)) for session in ruled[:_MOST_ANSWERS])
    return [float(MASK in blind_answer(session, results.manifest)) for session in whole]


def telling_masks(evidence: Evidence) -> Iterator[Check]:
    if len(evidence.runs) > 1:  # Each run was graded apart.
        return
    masked = {side: _masked(evidence.runs[0], side) for side in evidence.sides}
    for pair in evidence.pairs:
        if any(len(masked[side]) < _FEWEST_MASKED for side in pair):
            continue
        fewer, more = sorted(pair, key=lambda side: fmean(masked[side]))
        low, high = masked[fewer], masked[more]
        if sum(high) < _FEWEST_MASKED or fmean(high) - fmean(low) < _TELLING_GAP:
            continue
        if not any(low) or abs(shuffled_z(low, high)) >= _CLEAR_Z:
            yield Check(
                "telling-mask",
                pair[1].arm,
                "warning",
                f"A masked name ({MASK}) is in {sum(high):,.0f} of {plural(len(high), 'answer')} of "
                f"{more.name} and {sum(low):,.0f} of {len(low):,} of {fewer.name}, so a grader could tell "
                "the arms apart. Ask every arm not to name its tools or itself.",
                (GRADE, CRITERIA_MET, PREFERENCE),
            )
