"""Were the arms treated alike, in what they lost and in what the provider had cached?"""

import math
from collections.abc import Iterator
from statistics import fmean

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.cold_cache import WARM_CACHE, cold_estimate
from armlab.engine.analysis.comparisons import Finding, Side, task_means
from armlab.engine.analysis.discarded import spend_words
from armlab.engine.analysis.figures import some_names, total
from armlab.engine.core.checks import Check
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import one_line, plural

_FEWEST_LOST = 3
_COULD_EXPLAIN = 0.1  # the share of the tasks
_ONE_SIDED = 4  # times the other arm's losses, since an outage falls on both
_SPENT = ("tokens", "usd", "seconds")


def _discarded(evidence: Evidence, side: Side) -> list[SessionRecord]:
    return [attempt for attempt in evidence.results(side).discarded if attempt.arm == side.arm]


def _lost(evidence: Evidence, side: Side, other: Side) -> dict[str, SessionRecord]:
    """By task, the sessions that the provider failed and that still have no result, where `other` has one."""
    results = evidence.results(side)
    # While a run is live, a session that waits for its second attempt is not yet lost.
    waiting = ("pending", "running") if results.run.live else ()
    open_places = {s.position for s in results.sessions if not s.has_result and s.status not in waiting}
    answered = {s.task for s in evidence.results(other).sessions if s.arm == other.arm and s.has_result}
    return {
        attempt.task: attempt
        for attempt in _discarded(evidence, side)
        if attempt.status == "provider_error" and attempt.position in open_places and attempt.task in answered
    }


def lost_sessions(evidence: Evidence) -> Iterator[Check]:
    for pair in evidence.pairs:
        for side, other in (pair, pair[::-1]):
            lost, theirs = _lost(evidence, side, other), _lost(evidence, other, side)
            tasks = len(other.by_task.keys() | lost.keys())
            if len(lost) >= max(_FEWEST_LOST, _COULD_EXPLAIN * tasks, _ONE_SIDED * len(theirs)):
                reason = one_line(next(reversed(lost.values())).reason, 200).rstrip(".")
                yield Check(
                    "lost-sessions",
                    side.arm,
                    "blocking",
                    f"{side.name} lost sessions on {len(lost):,} of {plural(tasks, 'task')} to provider "
                    f"errors ({some_names(list(lost), 5)}), and what is left may be its easy ones"
                    f"{': ' + reason if reason else ''}.",
                )


def _leader_and_trailer(finding: Finding) -> tuple[Side, Side]:
    if finding.comparison.verdict == "better":
        return finding.arm, finding.baseline
    return finding.baseline, finding.arm


def _is_eaten(evidence: Evidence, finding: Finding) -> bool:
    """Whether the leader's discarded spend, beyond the other side's, takes half of its lead or more."""
    metric = finding.metric.name
    leader, trailer = _leader_and_trailer(finding)
    wasted = [total(_discarded(evidence, side), metric) or 0.0 for side in (leader, trailer)]
    if wasted[0] <= wasted[1]:
        return False
    paired = task_means(leader, trailer, metric)
    lead = math.fsum((dear - cheap) * len(leader.by_task[task]) for task, (cheap, dear) in paired.items())
    return wasted[0] - wasted[1] >= lead / 2 > 0


def discarded_spend(evidence: Evidence) -> Iterator[Check]:
    eaten: dict[tuple[Side, Side], list[str]] = {}
    for finding in evidence.findings:
        is_decided = finding.comparison.verdict in ("better", "worse")
        if is_decided and finding.metric.unit in _SPENT and _is_eaten(evidence, finding):
            eaten.setdefault((finding.arm, _leader_and_trailer(finding)[0]), []).append(finding.metric.name)
    for (side, leader), metrics in eaten.items():
        attempts = _discarded(evidence, leader)
        spent = spend_words(attempts) or f"time in {plural(len(attempts), 'attempt')}"
        yield Check(
            "discarded-spend",
            side.arm,
            "blocking",
            f"{leader.name} also spent {spent} that failed or were cut off. The figures leave that out, and "
            "it would undo half of its saving or more. Mend what cut them off, and make a new run.",
            tuple(metrics),
        )


def warm_cache(evidence: Evidence) -> Iterator[Check]:
    """A verdict that only just fails from a cold cache is withheld without an alarm."""
    for finding in evidence.findings:
        if finding.comparison.withheld != WARM_CACHE:
            continue
        seen = fmean(finding.differences)
        if fmean(cold_estimate(finding).differences) / seen < 0.5:
            favoured = finding.arm if seen < 0 else finding.baseline
            yield Check(
                "warm-cache",
                finding.arm.arm,
                "warning",
                f"{favoured.name} found more of its first requests already in the provider's cache, as after "
                "an earlier run or a trial, and that explains most of its saving. Let the cache expire, and "
                "run again.",
                ("cost_usd", "uncached_tokens"),
            )


CHECKERS = (lost_sessions, discarded_spend, warm_cache)
