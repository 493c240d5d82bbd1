"""The report's part on pairs: who was preferred, by whom, and how long the answers were."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.figures import grouped, mean, some_names
from armlab.engine.core.blocks import Block, Cell, Paragraph, Table
from armlab.engine.grading.agreement import spending
from armlab.engine.grading.rubric import SPLIT
from armlab.engine.kinds.base import Section
from armlab.engine.store.records import ANSWER_LENGTH, Pair, Results
from armlab.engine.store.store import Store
from armlab.engine.text.strings import one_line, plural

_OUTCOMES = {1: "won", -1: "lost", 0: "tied", None: "waiting"}
_MOST_NOTES = 200


def pairs_section(store: Store, results: Results, compared: Sequence[tuple[Side, Side]]) -> Section:
    counted = {session for _, side in compared for session in side.ids}
    pairs = [pair for pair in results.pairs if pair.arm_session in counted]
    if not pairs:
        return Section()
    tables, data = [], []
    for group in grouped(compared, lambda each: each[0].arm).values():
        table, figures = _against_one_baseline(results, pairs, group)
        tables.append(table)
        data += figures
    blocks = (*tables, *_judges(store, results, pairs), *_notes(pairs))
    standing = [each for pair in pairs for each in pair.preferences]
    return Section(labels=tuple(_labels(pairs)), blocks=blocks, data={"pairs": data, "preferences": standing})


def _against_one_baseline(
    results: Results, pairs: Sequence[Pair], compared: Sequence[tuple[Side, Side]]
) -> tuple[Table, list[dict[str, Any]]]:
    lengths = {session.id: session.value(ANSWER_LENGTH) for session in results.sessions}
    baseline = compared[0][0]
    rows: dict[str, list[Cell]] = {}
    data = []
    for _, side in compared:
        own = [pair for pair in pairs if pair.arm == side.arm]
        figures: dict[str, Any] = {"baseline": baseline.arm, "arm": side.arm}
        for score, outcome in _OUTCOMES.items():
            group = [pair for pair in own if pair.score == score]
            behind = tuple(session for pair in group for session in (pair.baseline_session, pair.arm_session))
            rows.setdefault(outcome, []).append(Cell(f"{len(group):,}", behind))
            figures[outcome] = len(group)
        longer_won = list(_longer_won(own, lengths))
        before, after = (mean(each.sessions, ANSWER_LENGTH) for each in (baseline, side))
        for name, text in (
            ("the longer answer won", f"{sum(longer_won):,} of {len(longer_won):,}"),
            ("its mean length", "–" if after is None else f"{after:,.0f}"),
            (f"mean length in {baseline.name}", "–" if before is None else f"{before:,.0f}"),
        ):
            rows.setdefault(name, []).append(Cell(text))
        data.append(figures | {"longer_won": sum(longer_won), "baseline_length": before, "arm_length": after})
    if not any(pair.score is None for pair in pairs):
        del rows["waiting"]
    table = Table(
        f"Pairs against {baseline.name}: preference, not correctness",
        ("", *(side.name for _, side in compared)),
        tuple((name, *cells) for name, cells in rows.items()),
        note="Lengths are in characters; graders tend to favour longer answers. Identical answers tie, and "
        "any answer beats none.",
    )
    return table, data


def _longer_won(pairs: Sequence[Pair], lengths: dict[str, float | None]) -> Iterator[bool]:
    """For each pair that a grader decided, of two answers that differ in length."""
    for pair in pairs:
        before, after = lengths[pair.baseline_session] or 0, lengths[pair.arm_session] or 0
        if pair.counting and pair.score and before != after:
            yield (after > before) == (pair.score > 0)


def _labels(pairs: Sequence[Pair]) -> Iterator[str]:
    yield "Preference, not correctness: it says which of two answers was liked better. Both may be wrong."
    settled = sum(pair.score is not None for pair in pairs)
    if settled < len(pairs):
        yield f"Preference is provisional: {settled:,} of {plural(len(pairs), 'pair')} compared."
    given = [pair.counting for pair in pairs if pair.counting]
    total = plural(len(given), "preference")
    if judges := Counter(each.grader for each in given if each.judge):
        yield f"{judges.total():,} of {total} came from a judge ({some_names(list(judges))}): model-labelled."
    if seen := sum(not each.blind for each in given):
        yield f"{seen:,} of {total} {'was' if seen == 1 else 'were'} not blind."


def _judges(store: Store, results: Results, pairs: Sequence[Pair]) -> Iterator[Block]:
    requests = (each for each in store.grades.judgements(results.run.id) if each.rival)
    for judge, asked in grouped(requests, lambda each: each.model).items():
        own = [(p, each) for p in pairs for each in p.preferences if each.judge and each.grader == judge]
        split = sum(each.note.startswith(SPLIT) for _, each in own)
        agreed = [
            each.score(pair.arm_session) == pair.score
            for pair, each in own
            if pair.counting and not pair.counting.judge
        ]
        people = f" It agrees with people on {sum(agreed):,} of {len(agreed):,}." if agreed else ""
        yield Paragraph(
            f"{judge} compared {plural(len(own), 'pair')} in both orders (model-labelled) in "
            f"{spending(asked)}. The orders disagreed on {split:,}, which count as ties.{people}"
        )


def _notes(pairs: Sequence[Pair]) -> Iterator[Block]:
    rows = [
        (
            Cell(pair.task, (pair.baseline_session, pair.arm_session)),
            f"{pair.arm} {_OUTCOMES[each.score(pair.arm_session)]}",
            "left" if each.first == pair.arm_session else "right",
            each.grader,
            one_line(each.note, 400),
        )
        for pair in pairs
        for each in pair.preferences
        if each.note and not each.judge
    ]
    if rows:
        columns = ("task", "outcome", "its side", "by", "note")
        yield Table("Notes on pairs", columns, tuple(rows[:_MOST_NOTES]), text_columns=5)
