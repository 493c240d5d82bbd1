"""Did a judge of pairs lean towards one arm?"""

import itertools
import math
from collections.abc import Iterator
from statistics import fmean

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.core.checks import Check
from armlab.engine.store.records import PREFERENCE
from armlab.engine.text.strings import plural

_CLEAR_Z = 2.8  # Eight disagreements, all one way, pass it.
_MATTERS = 0.1

Scores = dict[str, int]  # by the arm's session


def _lean(first: Scores, second: Scores) -> tuple[float, int] | None:
    """How much further `first` clearly puts the arm ahead than `second` does, and on how many pairs."""
    gaps = [score - second[session] for session, score in first.items() if session in second]
    spread = math.sqrt(sum(gap * gap for gap in gaps))  # of their sum, if each could as well be reversed
    if not spread or abs(fmean(gaps)) < _MATTERS or abs(sum(gaps)) / spread < _CLEAR_Z:
        return None
    return fmean(gaps), len(gaps)


def pair_judges(evidence: Evidence) -> Iterator[Check]:
    if len(evidence.runs) > 1:  # Two runs are not compared on preference.
        return
    for baseline, side in evidence.pairs:
        pairs = [pair for pair in evidence.runs[0].pairs if pair.arm == side.arm]
        counting = {pair.counting.grader for pair in pairs if pair.counting and pair.counting.judge}
        people: Scores = {}
        judges: dict[str, Scores] = {}
        for pair in pairs:
            for preference in pair.preferences:
                scores = judges.setdefault(preference.grader, {}) if preference.judge else people
                scores[pair.arm_session] = preference.score(pair.arm_session)
        for judge, scores in judges.items():
            if judge in counting and (found := _lean(scores, people)):
                gap, checked = found
                yield Check(
                    "lenient-judge",
                    side.arm,
                    "blocking",
                    f"On the {plural(checked, 'pair')} that people compared too, the judge {judge} leaned "
                    f"{abs(gap) * 100:.0f} points further towards {(side if gap > 0 else baseline).name} "
                    "than they did. Compare the rest yourself, or use another judge.",
                    (PREFERENCE,),
                )
        for earlier, later in itertools.combinations(judges, 2):
            if counting & {earlier, later} and (found := _lean(judges[later], judges[earlier])):
                gap = found[0]
                yield Check(
                    "judges-disagree",
                    side.arm,
                    "warning",
                    f"On pairs, the judge {later} leans {abs(gap) * 100:.0f} points further towards "
                    f"{(side if gap > 0 else baseline).name} than {earlier} did. Compare some yourself.",
                    (PREFERENCE,),
                )


CHECKERS = (pair_judges,)
