"""From the target to a planted copy, with one task for each shard."""

import asyncio
import random
import re
from collections import defaultdict

import msgspec
from msgspec.structs import replace

from armlab.engine.analysis.figures import grouped
from armlab.engine.arms.findings import hunt_prompt
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.core.task import Span, Task
from armlab.engine.kinds.base import Preparation, Prepared
from armlab.engine.kinds.finder import champion, entrants
from armlab.engine.kinds.finder.catalog import Catalog
from armlab.engine.kinds.finder.confirm import Tests
from armlab.engine.kinds.finder.contest import STATEMENT, Contest
from armlab.engine.kinds.finder.key import Change, applied, moved, plant_of
from armlab.engine.kinds.finder.planting import MOST_IN_SHARD, is_usable, plant_by_code
from armlab.engine.kinds.finder.scoring import random_control
from armlab.engine.kinds.finder.settings import USUAL_PLANTS, FinderSettings, finder_settings
from armlab.engine.kinds.finder.shards import Shard, cut, territory, usual_count
from armlab.engine.kinds.finder.source import is_target
from armlab.engine.text.strings import plural

MOST_PLANTS = 2000
_TELLTALES = re.compile(
    r"(?:^|/)(?:__pycache__|\.[\w-]*cache|\.tox|\.nox|\.history|\.idea)/"
    r"|(?:\.(?:py[co]|orig|bak|rej|sw[op]|[cm]?js\.map|tsbuildinfo)|~)$"
)


def without_telltales(target: Snapshot) -> Snapshot:
    """Caches, backups and second copies of the source would still hold the code as it was."""
    sources = {data for path, data in target.files.items() if is_target(path) and data.strip()}
    gone = [
        path
        for path, data in target.files.items()
        if _TELLTALES.search(path) or (data in sources and not is_target(path))
    ]
    return target.changed(EMPTY, gone)


def _too_few(can_take: int, asked: int) -> InputError:
    if not can_take:
        return InputError(
            "The target can take 0 plants: it has no function that a held-out archetype fits.",
            "Plants go into Python, Go, JavaScript and TypeScript, but not tests, examples or vendored code.",
        )
    return InputError(
        f"The target can take {plural(can_take, 'plant')}, not {asked:,}, at one in a function.",
        f"Ask for {can_take} or fewer, or choose a larger target.",
    )


def draw_shards(
    target: Snapshot, finder: FinderSettings, held_out: Catalog, rng: random.Random
) -> tuple[list[Shard], int]:
    """The shards, and how many plants to put in them."""
    plants = finder.plants or USUAL_PLANTS
    functions = territory(target, plants, lambda function: is_usable(function, held_out), rng)
    plants = min(plants, len(functions))
    if not plants:
        raise _too_few(0, 0)
    if plants > MOST_PLANTS:
        raise InputError(f"A contest may have up to {MOST_PLANTS:,} plants.", "Ask for fewer.")
    count = min(finder.shards or usual_count(plants), plants)
    if count * MOST_IN_SHARD < plants:
        cause = f"{plural(count, 'shard')} cannot hold {plants} plants, at up to {MOST_IN_SHARD} each."
        raise InputError(cause, "Raise `shards`, or leave it out.")
    return cut(functions, count), plants


def shard_tasks(
    shards: list[Shard], changes: list[Change], confirmed: list[bool], corpus: str
) -> tuple[list[Task], dict[str, dict[str, tuple[int, ...]]]]:
    """The tasks, and the code lines of each, in the planted copy's numbering."""
    in_file = defaultdict(list, grouped(changes, lambda change: change.path))
    planted = {
        change.function: replace(
            plant_of(change, in_file[change.path], n + 1), confirmed=confirmed[n] if confirmed else None
        )
        for n, change in enumerate(changes)
    }
    tasks, code = [], {}
    for number, shard in enumerate(shards, 1):
        scope = tuple(
            Span(
                span.path, moved(span.start - 1, in_file[span.path]) + 1, moved(span.end, in_file[span.path])
            )
            for span in shard.spans
        )
        lines: dict[str, set[int]] = defaultdict(set)
        for function in shard.functions:
            path = function.source.path
            lines[path] |= {moved(line, in_file[path]) for line in function.code_lines()}
        task = Task(
            id=f"S{number}",
            title=f"{scope[0]}" + (f" and {len(scope) - 1} more" if scope[1:] else ""),
            prompt=hunt_prompt(scope),
            corpus=corpus,
            scope=scope,
            plants=tuple(planted[function] for function in shard.functions if function in planted),
        )
        tasks.append(task)
        code[task.id] = {path: tuple(sorted(numbers)) for path, numbers in lines.items()}
    return tasks, code


def _entered(preparation: Preparation, held_out: Catalog, named: dict[str, str]) -> Contest:
    loaded, arms = preparation.loaded, preparation.design.arms
    path = champion.champion_path(loaded)
    hashed, standing = champion.file_hash(path), champion.standing_champion(path)
    holders = [name for name, arm in loaded.spec.arms.items() if standing and champion.is_same(arm, standing)]
    if standing and not holders:
        raise InputError(f"The champion at {path} has just changed.", "Start the contest again.")
    return Contest(
        task_class=champion.task_class_of(loaded),
        held_out=tuple(held_out),
        named=named,
        champion_path=str(path),
        champion=next(iter(holders), None),
        champion_hash=hashed,
        absent=tuple(name for name in loaded.spec.arms if name not in arms),
    )


async def prepare_contest(preparation: Preparation) -> Prepared:
    """The original goes no further: only the planted copy is stored, or given to a session."""
    loaded, design, finder = preparation.loaded, preparation.design, finder_settings(preparation.design.spec)
    catalog = entrants.catalog_of(loaded)
    held_out, named = entrants.split_catalog(loaded, catalog)
    reader = None
    if finder.reader_model:
        from armlab.engine.kinds.finder.brief_reader import read_briefs

        briefs = {name: entrants.all_told(arm) for name, arm in loaded.spec.arms.items()}
        paraphrased, reader = await read_briefs(preparation, finder.reader_model, briefs, held_out)
        held_out, named = entrants.split_catalog(loaded, catalog, paraphrased)
    contest = replace(_entered(preparation, held_out, named), brief_reader=reader)
    ((corpus, original),) = preparation.snapshots.items()
    target = without_telltales(original)
    rng = random.Random(design.seed)
    preparation.progress("Planting defects in a copy of the target")
    shards, plants = await asyncio.to_thread(draw_shards, target, finder, held_out, rng)
    tests = None
    if finder.test_command:
        tests = Tests(finder.test_command, loaded.folder, original, preparation.progress)
        await tests.check_they_pass()
    warnings = []
    if finder.planter == "code":
        changes = await asyncio.to_thread(plant_by_code, shards, held_out, plants, rng)
        if len(changes) < (finder.plants or 1):
            raise _too_few(len(changes), finder.plants or 1)
        if len(changes) < USUAL_PLANTS and not finder.plants:
            warnings.append(f"The target takes only {plural(len(changes), 'plant')}, not {USUAL_PLANTS}.")
    else:
        from armlab.engine.kinds.finder.plant_agent import plant_by_agent

        if plants < (finder.plants or 1):
            raise _too_few(plants, finder.plants or 1)
        catalogs = held_out, {name: catalog[name] for name in named}
        changes, agent = await plant_by_agent(preparation, target, shards, catalogs, plants, rng)
        contest = replace(contest, plant_agent=agent)
        if len(changes) < plants:
            warnings.append(f"The plant agent managed {len(changes)} of {plural(plants, 'plant')}.")
    changes.sort(key=lambda change: (change.path, change.skipped))
    confirmed = await tests.confirmed(changes) if tests else []
    if tests and not any(confirmed):
        warnings.append(
            "The tests failed on no plant. Check that they import the copy, not an installed one."
        )
    if preparation.options.seed is not None or loaded.spec.seed is not None:
        warnings.append("The seed was fixed. A brief tuned on an earlier run with it has seen these plants.")
    if isinstance(hunter := design.arms[design.baseline].actor, ExternalArm):
        warnings.append(
            f"An external agent ({hunter.agent}) runs as you, so it could open the original or the store by "
            "their full paths. Check its transcripts before you trust a promotion."
        )
    tasks, code = shard_tasks(shards, changes, confirmed, corpus)
    control = {task.id: random_control(task.plants, code[task.id], rng) for task in tasks}
    return Prepared(
        tasks=tuple(tasks),
        snapshots={corpus: target.changed(Snapshot.of(applied(changes)))},
        data=msgspec.to_builtins(replace(contest, code_lines=code, control=control)),
        labels=(STATEMENT,),
        warnings=tuple(warnings),
    )
