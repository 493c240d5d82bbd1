"""Were the arms graded alike?"""

import itertools
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.figures import GRADE, GRADE_METRICS, some_names
from armlab.engine.core.checks import Check
from armlab.engine.stats.contrast import pooled_z, shuffled_z
from armlab.engine.store.records import CRITERIA_MET, SCORES
from armlab.engine.text.strings import plural

Scores = dict[str, float]  # by session

# Graders who share a shuffled queue, or a judge's honest slips, must seldom pass these.
_CLEAR_Z = 3.5
_GLARING_GAP, _GLARING_Z = 0.75, 2.95  # A spot check of four answers an arm must be able to show this much.
_LEAST_VARIANCE = 0.1  # of a judge's score less a person's
_FEWEST_APART = 6
_FEWEST_CHECKED = 3
_MATTERS = 0.1


def _graders(side: Side) -> list[str]:
    return [session.graded_by for session in side.sessions if session.graded_by and not session.failed]


def _needed_z(gap: float) -> float:
    return _GLARING_Z if abs(gap) >= _GLARING_GAP else _CLEAR_Z


def _is_uneven(before: list[str], after: list[str]) -> bool:
    if set(before).isdisjoint(after) and len(before) + len(after) >= 2 * _FEWEST_APART:
        return min(len(before), len(after)) >= _FEWEST_CHECKED
    for grader in {*before, *after}:
        first, second = ([float(name == grader) for name in names] for names in (before, after))
        gap = fmean(first) - fmean(second)
        if abs(gap) >= _MATTERS and abs(shuffled_z(first, second)) >= _needed_z(gap):
            return True
    return False


def _tickers(evidence: Evidence, side: Side) -> list[str]:
    """Who ruled on the criteria, which need not be who gave the grade."""
    ticked = evidence.results(side).ticked
    return [ticked[session].grader for session in side.ids if session in ticked]


def different_graders(evidence: Evidence) -> Iterator[Check]:
    def told(side: Side, graders: list[str]) -> str:
        counts = Counter(graders).most_common()
        return f"{side.name} by {some_names([f'{name} ({count:,})' for name, count in counts], 4)}"

    for baseline, side in evidence.pairs:
        for before, after, matter, metrics in (
            (_graders(baseline), _graders(side), "", GRADE_METRICS),
            (_tickers(evidence, baseline), _tickers(evidence, side), " of criteria", (CRITERIA_MET,)),
        ):
            if before and after and _is_uneven(before, after):
                yield Check(
                    "different-graders",
                    side.arm,
                    "blocking",
                    f"The arms had different graders{matter}: {told(baseline, before)}, and "
                    f"{told(side, after)}. Have the same grader rule on both: armlab grade {side.run}",
                    metrics,
                )
                break


def _rulings(evidence: Evidence, metric: str) -> tuple[Scores, dict[str, Scores]]:
    """The latest score that a person gave each answer, and each judge's."""
    people: Scores = {}
    judges: dict[str, Scores] = {}
    for results in evidence.runs:
        for grade in evidence.store.grades.standing(results.run.id):
            score = SCORES[grade.ruling] if metric == GRADE and grade.ruling else grade.criteria_met
            if score is not None and not grade.by_code:
                scores = judges.setdefault(grade.grader, {}) if grade.judge else people
                scores[grade.session] = score
    return people, judges


def _gaps(side: Side, first: Scores, second: Scores) -> list[float]:
    return [first[each] - second[each] for each in side.ids if each in first and each in second]


def _favoured(pair: tuple[Side, Side], first: Scores, second: Scores) -> tuple[Side, Side, float] | None:
    """The side that `first` clearly treats better than `second` does, the other, and by how much."""
    baseline, side = pair
    before, after = _gaps(baseline, first, second), _gaps(side, first, second)
    if min(len(before), len(after)) < _FEWEST_CHECKED:
        return None
    gap = fmean(after) - fmean(before)
    if abs(gap) < _MATTERS or abs(pooled_z(after, before, _LEAST_VARIANCE)) < _needed_z(gap):
        return None
    return (side, baseline, gap) if gap > 0 else (baseline, side, -gap)


def judges(evidence: Evidence) -> Iterator[Check]:
    """Only a judge whose rulings still count can bend a verdict."""
    sessions = (session for side in evidence.sides for session in side.sessions)
    ticked = (grade for results in evidence.runs for grade in results.ticked.values())
    yield from _judges_of(evidence, GRADE, {s.id: s.graded_by or "" for s in sessions if s.judged})
    yield from _judges_of(evidence, CRITERIA_MET, {g.session: g.grader for g in ticked if g.judge})


def _judges_of(evidence: Evidence, metric: str, judged_by: dict[str, str]) -> Iterator[Check]:
    if not judged_by:
        return
    people, by_judge = _rulings(evidence, metric)
    matter = "" if metric == GRADE else " on criteria"
    for pair in evidence.pairs:
        arm = pair[1]
        counting = {judged_by[session] for side in pair for session in side.ids if session in judged_by}
        for judge, scores in by_judge.items():
            if judge in counting and (found := _favoured(pair, scores, people)):
                favoured, other, gap = found
                checked = sum(len(_gaps(side, scores, people)) for side in pair)
                yield Check(
                    "lenient-judge",
                    arm.arm,
                    "blocking",
                    f"On the {plural(checked, 'answer')} that people graded too, the judge {judge} was "
                    f"{gap:.2f} more lenient{matter} to {favoured.name} than to {other.name}. "
                    "Grade the rest yourself, or use another judge.",
                    (metric,),
                )
        for earlier, later in itertools.combinations(by_judge, 2):
            if counting & {earlier, later} and (found := _favoured(pair, by_judge[later], by_judge[earlier])):
                favoured, other, gap = found
                yield Check(
                    "judges-disagree",
                    arm.arm,
                    "warning",
                    f"The judge {later} puts {favoured.name} {gap * 100:.0f} points further ahead of "
                    f"{other.name}{matter} than {earlier} did. Grade some answers yourself, to see which "
                    "is right.",
                    (metric,),
                )


CHECKERS = (different_graders, judges)
