"""Scoring findings against the key, and what guessing would score."""

import bisect
import random
from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec.structs import astuple

from armlab.engine.arms.findings import MOST_FINDINGS, Place, findings_in, places_in
from armlab.engine.core.events import Detail
from armlab.engine.core.metrics import Metrics
from armlab.engine.core.task import Plant, Span, Task

WINDOW = 2  # lines by which a finding may miss
_DRAWS = 100

CodeLines = Mapping[str, Sequence[int]]


def _gap(one: Span, other: Span) -> int:
    return max(one.start - other.end, other.start - one.end, 0) if one.path == other.path else WINDOW + 1


def _is_near(place: Span, spans: Sequence[Span]) -> bool:
    return any(_gap(place, span) <= WINDOW for span in spans)


def _in_shard(task: Task, answer: str) -> list[Span]:
    return [finding for finding in findings_in(answer, task.scope) if _is_near(finding, task.scope)]


def matched(findings: Sequence[Span], plants: Sequence[Plant]) -> dict[str, Span]:
    """The most plants that can each have a finding of its own: the finding, by the plant's id."""
    owner: dict[int, Span] = {}

    def place(finding: Span, tried: set[int]) -> bool:
        for gap, index in sorted((_gap(finding, plant.span), n) for n, plant in enumerate(plants)):
            if gap <= WINDOW and index not in tried:
                tried.add(index)
                if index not in owner or place(owner[index], tried):
                    owner[index] = finding
                    return True
        return False

    for finding in findings:
        place(finding, set())
    return {plants[index].id: finding for index, finding in owner.items()}


def caught_by(task: Task, answer: str) -> set[str]:
    return set(matched(_in_shard(task, answer)[:MOST_FINDINGS], task.plants))


def hit_nothing(task: Task, answer: str) -> list[Place]:
    """The findings that counted and caught no plant."""
    findings = _in_shard(task, answer)[:MOST_FINDINGS]
    hits = matched(findings, task.plants).values()
    places = [place for place in places_in(answer, task.scope) if place.is_finding]
    return [next(p for p in places if p.span == finding) for finding in findings if finding not in hits]


def marked_findings(task: Task, answer: str) -> tuple[Detail, ...]:
    """Each finding as the answer wrote it, with how it scored; then the plants that none caught."""
    listed = _in_shard(task, answer)
    counted = listed[:MOST_FINDINGS]
    caught = matched(counted, task.plants)
    hits = {caught[plant.id]: plant for plant in task.plants if plant.id in caught}
    lines: dict[Span, str] = {}
    for place in places_in(answer, task.scope):
        if place.is_finding:
            lines.setdefault(place.span, place.text.strip())
    marked = []
    for span, line in lines.items():
        if span in hits:
            remark = f"hit: {hits[span].archetype} at {hits[span].span}"
        elif span in counted:
            remark = "hit no plant"
        elif span in listed:
            remark = f"not counted: only the first {MOST_FINDINGS} are"
        else:
            remark = "not counted: outside the shard"
        marked.append(Detail(line, span in hits, remark))
    missed = (plant for plant in task.plants if plant.id not in caught)
    return (*marked, *(Detail(str(plant.span), False, f"missed: {plant.archetype}") for plant in missed))


def unread(task: Task, answer: str) -> list[Place]:
    """Lines that name a place in the shard which no finding covers, and that may have been meant as one."""
    findings = _in_shard(task, answer)
    return [
        place
        for place in places_in(answer, task.scope)
        if not place.is_finding
        and (not place.span.path or _is_near(place.span, task.scope))
        and not _is_near(place.span, findings)
    ]


def _aim(findings: Sequence[Span], plants: Sequence[Plant]) -> int:
    """More for nearer findings. Unlike a count, it tells aim from luck even where plants lie close."""
    return sum(max([0, *(WINDOW + 1 - _gap(each, plant.span) for each in findings)]) for plant in plants)


def _guesses(code: CodeLines) -> list[Span]:
    return [Span(path, line, line) for path in sorted(code) for line in code[path]]


def _slid(findings: Sequence[Span], code: CodeLines) -> list[list[Span]]:
    """The findings slid round the shard's code: as many and as far apart, but blind."""
    lines = _guesses(code)
    places = [bisect.bisect_left(lines, astuple(finding), key=astuple) for finding in findings]
    return [
        [lines[(place + shift) % len(lines)] for place in places]
        for shift in range(0, len(lines), len(lines) // _DRAWS + 1)
    ]


def score(task: Task, answer: str, code: CodeLines) -> Metrics:
    listed = _in_shard(task, answer)
    findings = listed[:MOST_FINDINGS]
    blind = _slid(findings, code) or [[]]
    doubtful = [place.span for place in unread(task, answer)]
    return {
        "caught": len(matched(findings, task.plants)),
        "findings": len(findings),
        "findings_over_cap": len(listed) - len(findings),
        "lines_unread": len(doubtful),
        "caught_if_all_read": len(matched([*findings, *doubtful][:MOST_FINDINGS], task.plants)),
        "caught_by_chance": round(fmean(len(matched(each, task.plants)) for each in blind), 3),
        "aim_over_chance": round(
            _aim(findings, task.plants) - fmean(_aim(each, task.plants) for each in blind), 1
        ),
    }


def random_control(plants: Sequence[Plant], code: CodeLines, rng: random.Random) -> float:
    """What a full allowance of guesses at the shard's code lines catches on average."""
    guesses = _guesses(code)
    count = min(MOST_FINDINGS, len(guesses))
    return round(fmean(len(matched(rng.sample(guesses, count), plants)) for _ in range(_DRAWS)), 3)
