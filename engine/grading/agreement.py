"""How far a judge agrees with people, and what judging cost."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec import Struct

from armlab.engine.core.blocks import Block, Cell, Heading, Paragraph, Table
from armlab.engine.kinds.base import Section
from armlab.engine.store.records import SCORES, Grade, Judgement, Results, Ruling
from armlab.engine.store.store import Store
from armlab.engine.text.strings import plural

FEW = 20  # Below this many answers, one changed ruling moves kappa by about a tenth.
_SMALL_JUDGES = ("local", "local/tiny")
Pairs = dict[Ruling, dict[Ruling, list[str]]]


class Agreement(Struct, frozen=True, kw_only=True):
    """One judge against the latest grade that a person gave each answer."""

    judge: str
    judged: int
    compared: int  # answers that a person graded too
    agreed: int
    kappa: float | None
    confusion: Pairs  # the sessions, by the person's ruling and then the judge's
    leniency: dict[str, float]  # by arm: the judge's mean score less the person's
    scores: dict[str, float]  # by arm: the mean of its own rulings, whether or not they count
    requests: int
    tokens: int | None
    estimated: bool
    cost_usd: float | None


class _Spent(NamedTuple):
    requests: int
    tokens: int | None
    estimated: bool
    cost_usd: float | None


def cohens_kappa(counts: Sequence[Sequence[int]]) -> float | None:
    """None where it is undefined: nothing was compared, or both always gave one and the same ruling."""
    total = sum(map(sum, counts))
    agreed = sum(row[index] for index, row in enumerate(counts))
    chance = sum(sum(row) * sum(other[index] for other in counts) for index, row in enumerate(counts))
    return (agreed * total - chance) / (total * total - chance) if total * total != chance else None


def agreements(store: Store, results: Results) -> list[Agreement]:
    """One for each judge that was asked about the run."""
    arms = {session.id: session.arm for session in results.sessions if session.gradable}
    grades = [grade for grade in store.grades.standing(results.run.id) if grade.session in arms]
    people = {grade.session: grade.ruling for grade in grades if grade.by_person and grade.ruling}
    asked: dict[str, list[Judgement]] = {grade.grader: [] for grade in grades if grade.judge}
    for judgement in store.grades.judgements(results.run.id):
        if not judgement.rival:
            asked.setdefault(judgement.model, []).append(judgement)
    return [
        _agreement(judge, [g for g in grades if g.judge and g.grader == judge], people, arms, requests)
        for judge, requests in asked.items()
    ]


def _agreement(
    judge: str, grades: list[Grade], people: dict[str, Ruling], arms: dict[str, str], asked: list[Judgement]
) -> Agreement:
    confusion: Pairs = {person: {ruled: [] for ruled in SCORES} for person in SCORES}
    gaps, scores = defaultdict(list), defaultdict(list)
    for grade in grades:
        if grade.ruling:
            scores[arms[grade.session]].append(SCORES[grade.ruling])
        if grade.ruling and (person := people.get(grade.session)):
            confusion[person][grade.ruling].append(grade.session)
            gaps[arms[grade.session]].append(SCORES[grade.ruling] - SCORES[person])
    counts = [[len(sessions) for sessions in row.values()] for row in confusion.values()]
    spent = _spent(asked)
    return Agreement(
        judge=judge,
        judged=len(grades),
        compared=sum(map(sum, counts)),
        agreed=sum(len(confusion[ruling][ruling]) for ruling in SCORES),
        kappa=cohens_kappa(counts),
        confusion=confusion,
        leniency={
            arm: sum(gaps[arm]) / len(gaps[arm]) for arm in dict.fromkeys(arms.values()) if arm in gaps
        },
        scores={arm: fmean(scores[arm]) for arm in dict.fromkeys(arms.values()) if arm in scores},
        **spent._asdict(),
    )


def _spent(asked: Sequence[Judgement]) -> _Spent:
    tokens = [one.tokens.input + one.tokens.output for one in asked if one.tokens]
    costs = [one.cost_usd for one in asked if one.cost_usd is not None]
    return _Spent(
        requests=len(asked),
        tokens=sum(tokens) if asked and len(tokens) == len(asked) else None,
        estimated=any(one.estimated for one in asked),
        cost_usd=sum(costs) if asked and len(costs) == len(asked) else None,
    )


def judge_section(store: Store, results: Results) -> Section:
    """The report's part on judges. It has no blocks if there were none."""
    found = agreements(store, results)
    blocks: list[Block] = [Heading("Judge")] if found else []
    for one in found:
        blocks.append(Paragraph(_cost(one)))
        blocks.append(Paragraph(agreement_sentence(one), "plain" if one.compared else "note"))
        if one.compared:
            rows = tuple(
                (person, *(Cell(str(len(sessions)), tuple(sessions)) for sessions in row.values()))
                for person, row in one.confusion.items()
            )
            gaps = ", ".join(f"{arm} {gap:+.2f}" for arm, gap in one.leniency.items())
            columns = ("person", *(f"judge: {ruling}" for ruling in SCORES))
            note = f"The judge's score less the person's, on average: {gaps}."
            blocks.append(Table(f"People against {one.judge}", columns, rows, note=note))
    lengths = store.sessions.answer_lengths(results.run.id)
    ruling = [one for one in found if one.scores]
    if ruling:
        blocks.append(_by_arm(ruling, lengths))
    small = [one.judge for one in found if one.judged and one.judge in _SMALL_JUDGES]
    labels = tuple(f"The judge '{judge}' is a very small model: expect wrong rulings." for judge in small)
    if len(ruling) > 1:
        each = "; ".join(f"{one.judge} gives {_scores(one)}" for one in ruling)
        labels += (f"{len(ruling)} judges ruled, and an answer's latest ruling counts: {each}.",)
    data = {"judges": msgspec.to_builtins(found), "answer_length": lengths}
    return Section(labels=labels, blocks=tuple(blocks), data=data)


def _scores(one: Agreement) -> str:
    return ", ".join(f"{arm} {score:.2f}" for arm, score in one.scores.items())


def _by_arm(judges: Sequence[Agreement], lengths: dict[str, float]) -> Table:
    rows = [
        (
            f"score from {one.judge}",
            *(f"{one.scores[arm]:.2f}" if arm in one.scores else "–" for arm in lengths),
        )
        for one in judges
    ]
    rows.append(("answer length, in characters", *(f"{length:,.0f}" for length in lengths.values())))
    return Table(
        "Judges by arm", ("", *lengths), tuple(rows), note="Means. Judges tend to favour longer answers."
    )


def agreement_sentence(one: Agreement) -> str:
    if not one.compared:
        return "No person has graded an answer that it judged, so its agreement with people is unknown."
    kappa = "undefined, as every ruling is the same" if one.kappa is None else f"{one.kappa:.2f}"
    few = f" With under {FEW} answers that is only a hint." if one.compared < FEW else ""
    return (
        f"It agrees with people on {one.agreed:,} of {plural(one.compared, 'answer')}; "
        f"Cohen's kappa is {kappa}.{few}"
    )


def spending(asked: Sequence[Judgement]) -> str:
    return _in_words(_spent(asked))


def _in_words(one: Agreement | _Spent) -> str:
    tokens = "unknown tokens" if one.tokens is None else plural(one.tokens, "token")
    if one.estimated:
        tokens += " (a tiktoken estimate)"
    cost = "cost unknown" if one.cost_usd is None else f"${one.cost_usd:,.4f}"
    return f"{plural(one.requests, 'request')}: {tokens}, {cost}"


def _cost(one: Agreement) -> str:
    return (
        f"{one.judge} graded {plural(one.judged, 'answer')} (model-labelled) in {_in_words(one)}. "
        "None of that counts toward an arm."
    )
