"""A contest's report. It gives counts, and never a share of the plants: that would pass for recall."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from armlab.engine.analysis.figures import counted_sessions, figure, grouped, ids, total
from armlab.engine.analysis.session_metrics import COST_METRICS
from armlab.engine.arms.findings import MOST_FINDINGS
from armlab.engine.core.blocks import Badge, Block, Cell, Heading, Listing, Paragraph, Table
from armlab.engine.core.metrics import format_figure
from armlab.engine.kinds.base import Section
from armlab.engine.kinds.finder.champion import OUTCOME, Outcome
from armlab.engine.kinds.finder.contest import (
    STATEMENT,
    BriefReader,
    Contest,
    PlantAgent,
    contest_of,
    plant_count,
)
from armlab.engine.kinds.finder.promotion import (
    FEWEST_SHARDS,
    Decision,
    beats_chance,
    by_shard,
    decision_of,
    whole,
)
from armlab.engine.kinds.finder.scoring import WINDOW, caught_by, hit_nothing
from armlab.engine.kinds.finder.settings import finder_settings
from armlab.engine.store.records import Results
from armlab.engine.text.strings import one_line, plural

_COSTS = [metric for metric in COST_METRICS if metric.name in ("total_tokens", "cost_usd")]


def _sums(results: Results, metric: str) -> dict[str, float]:
    return {arm: whole(round(math.fsum(values), 1)) for arm, values in by_shard(results, metric)[1].items()}


def _ranking(results: Results, decision: Decision, contest: Contest) -> list[dict[str, Any]]:
    findings, chance = _sums(results, "findings"), _sums(results, "caught_by_chance")
    unread = _sums(results, "lines_unread")
    return [
        {
            "brief": name,
            "caught": caught,
            "findings": findings[name],
            "by_chance": chance[name],
            "beyond_chance": whole(caught - chance[name]),
            "hit_nothing": whole(round(max(0, findings[name] - caught), 1)),
            "lines_unread": unread[name],
            "p": decision.p_against.get(name),
            "p_beyond_chance": decision.p_beyond_chance.get(name),
            "champion": name == contest.champion,
        }
        for name, caught in decision.caught.items()
    ]


def _ranking_table(
    results: Results, decision: Decision, ranking: list[dict[str, Any]], control: float
) -> Table:
    sessions = counted_sessions(results)
    rows: list[tuple[Cell | str, ...]] = [
        (
            row["brief"] + (" (standing)" if row["champion"] else ""),
            Cell(str(row["caught"]), ids(sessions[row["brief"]])),
            str(row["findings"]),
            str(row["hit_nothing"]),
            f"{row['by_chance']:.1f}",
            "" if row["p"] is None else f"{row['p']:.2g}, {row['p_beyond_chance']:.2g}",
            *(figure(total(sessions[row["brief"]], m.name), m, sessions[row["brief"]]) for m in _COSTS),
        )
        for row in ranking
    ]
    return Table(
        "Briefs by synthetic plants caught",
        ("brief", "caught", "findings", "hit nothing", "by chance", "p", "tokens", "cost"),
        (*rows, ("random control", f"{control:.1f}", "", "", "", "", "", "")),
        note=(
            f"A finding catches one plant within {WINDOW} lines. The control guesses {MOST_FINDINGS} lines "
            "of code in each shard, which is the cap on findings; 'by chance' is what a brief's own findings "
            "would catch if thrown blind. p is the one-sided sign-flip test of the leader against that brief "
            "over the shards, first on plants caught and then on those less chance; promotion takes "
            f"{decision.threshold:.3g} or less in both, against each."
        ),
    )


def _plants(results: Results) -> list[dict[str, Any]]:
    tasks = results.manifest.task_by_id
    caught = {
        arm: {plant for s in sessions if s.gradable for plant in caught_by(tasks[s.task], s.answer)}
        for arm, sessions in counted_sessions(results).items()
    }
    return [
        {
            "id": plant.id,
            "archetype": plant.archetype,
            "task": task.id,
            "path": plant.span.path,
            "start": plant.span.start,
            "end": plant.span.end,
            "confirmed": plant.confirmed,
            "caught_by": [arm for arm in caught if plant.id in caught[arm]],
            "diff": plant.diff,
        }
        for task in results.manifest.tasks
        for plant in task.plants
    ]


def _archetypes(results: Results, contest: Contest, plants: list[dict[str, Any]]) -> Iterator[Block]:
    planted = Counter(plant["archetype"] for plant in plants)
    caught = Counter((plant["archetype"], arm) for plant in plants for arm in plant["caught_by"])
    arms = list(results.manifest.arms)
    rows = [(name, str(n), *(str(caught[name, arm]) for arm in arms)) for name, n in planted.most_common()]
    unused = ", ".join(name for name in contest.held_out if name not in planted)
    note = f"Also held out, but not planted: {unused}." if unused else ""
    yield Table("Held-out archetypes", ("archetype", "planted", *arms), tuple(rows), note=note)


def _spend(model: PlantAgent | BriefReader) -> str:
    about = "~" if model.estimated else ""
    cost = format_figure(model.cost_usd, "usd")
    return f"{about}{model.tokens:,} tokens, cost {cost}; no part of any brief's figures"


def _remarks(results: Results, contest: Contest, plants: list[dict[str, Any]]) -> Iterator[str]:
    if contest.named:
        listed = "; ".join(f"{name} ({words})" for name, words in contest.named.items())
        yield f"Left out because a brief names them: {listed}."
    if reader := contest.brief_reader:
        yield (
            f"The briefs were read by {reader.model} ({_spend(reader)}). A hint that it missed still favours "
            "its brief."
        )
    else:
        yield (
            "The briefs were matched against fixed phrases, so one that describes an archetype in other "
            "words is still tested on it. --reader-model, or `reader_model`, has a model read them too."
        )
    planter = "code"
    if agent := contest.plant_agent:
        planter = f"{agent.model} in {plural(agent.attempts, 'attempt')} ({_spend(agent)})"
    yield f"Planted by {planter}, with seed {results.manifest.seed}."
    if plants and finder_settings(results.manifest.spec).test_command:
        yield f"The target's tests fail on {plural(sum(bool(p['confirmed']) for p in plants), 'plant')}."


def _diffs(results: Results, plants: list[dict[str, Any]]) -> Iterator[Block]:
    hunted = grouped(results.sessions, lambda session: session.task)
    for plant in plants:
        who = f"caught by {', '.join(plant['caught_by'])}" if plant["caught_by"] else "caught by none"
        tested = {True: ["confirmed by the tests"], False: ["the tests pass"], None: []}[plant["confirmed"]]
        title = " · ".join(
            [plant["id"], plant["archetype"], f"{plant['path']}:{plant['start']}", who, *tested]
        )
        yield Listing(title, plant["diff"].split("\n", 2)[2], "diff", ids(hunted[plant["task"]]))


def _misses(results: Results) -> list[dict[str, Any]]:
    tasks = results.manifest.task_by_id
    return [
        {
            "brief": arm,
            "task": session.task,
            "session": session.id,
            "path": place.span.path,
            "line": place.span.start,
            "text": one_line(place.text, 300),
        }
        for arm, sessions in counted_sessions(results).items()
        for session in sessions
        if session.gradable
        for place in hit_nothing(tasks[session.task], session.answer)
    ]


def _miss_listings(misses: list[dict[str, Any]]) -> Iterator[Block]:
    for brief, own in grouped(misses, lambda miss: miss["brief"]).items():
        sessions = tuple(dict.fromkeys(miss["session"] for miss in own))
        lines = "".join(f"{miss['task']}: {miss['text']}\n" for miss in own)
        title = f"{brief} · {plural(len(own), 'finding')} hit nothing: false alarms, guesses or older defects"
        yield Listing(title, lines, "text", sessions)


def _alerts(results: Results, ranking: list[dict[str, Any]]) -> Iterator[str]:
    over = _sums(results, "findings_over_cap")
    done, aim = by_shard(results, "aim_over_chance")
    finished = bool(done) and not results.run.live
    for row in ranking:
        if over[row["brief"]]:
            cap = f"the cap of {MOST_FINDINGS} in a shard"
            yield f"{row['brief']} listed more findings than {cap}: {over[row['brief']]:,} went unscored."
        if finished and not row["findings"]:
            yield f"No answer of {row['brief']} had a line that starts with a path:line in its shard."
        elif finished and row["findings"] >= 2 * FEWEST_SHARDS and not beats_chance(aim[row["brief"]]):
            yield f"The findings of {row['brief']} were no nearer to the plants than guesses would be."


def contest_section(results: Results) -> Section:
    manifest, contest, decision = results.manifest, contest_of(results.manifest), decision_of(results)
    outcome = Outcome(None, decision.refusal or "no promotion — the run has not ended.")
    if OUTCOME in results.notes:
        outcome = msgspec.convert(results.notes[OUTCOME], Outcome)
    k = plant_count(manifest)
    done = by_shard(results, "caught")[0]
    control = round(math.fsum(contest.control[task] for task in done), 1)
    ranking = _ranking(results, decision, contest)
    plants = [] if results.run.live else _plants(results)
    misses = [] if results.run.live else _misses(results)
    counts = ", ".join(f"{name} {caught}" for name, caught in decision.caught.items())
    blocks: list[Block] = [_ranking_table(results, decision, ranking, control)]
    if plants:
        blocks += _archetypes(results, contest, plants)
    blocks += [Paragraph(remark, "note") for remark in _remarks(results, contest, plants)]
    if plants:
        blocks.append(Heading("Findings that hit nothing, and the plants" if misses else "Plants"))
        blocks += [*_miss_listings(misses), *_diffs(results, plants)]
    return Section(
        headline=f"Synthetic plants caught: {counts} (delta {decision.delta}, K = {k}); {outcome.note}",
        badge=Badge(f"promoted {outcome.promoted}", "good")
        if outcome.promoted
        else Badge("no promotion", "open"),
        alerts=tuple(_alerts(results, ranking)),
        labels=(STATEMENT,),
        blocks=tuple(blocks),
        data={
            "task_class": contest.task_class,
            "ranking": ranking,
            "k": k,
            "delta": decision.delta,
            "p": decision.p,
            "p_beyond_chance": max(decision.p_beyond_chance.values(), default=None),
            "p_threshold": decision.threshold,
            "held_out": contest.held_out,
            "left_out": contest.named,
            "promoted": outcome.promoted,
            "note": f"{outcome.note.rstrip()}{'' if outcome.note.endswith('.') else '.'} {STATEMENT}",
            "plants_needed": decision.plants_needed,
            "control": control,
            "shards": len(manifest.tasks),
            "seed": manifest.seed,
            "plant_agent": contest.plant_agent,
            "brief_reader": contest.brief_reader,
            "plants": plants,
            "hit_nothing": misses,
        },
    )
