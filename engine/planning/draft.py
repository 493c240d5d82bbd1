"""A run as it would be: what the picker and --dry-run show. Drafting starts nothing and sends nothing."""

import math
import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from armlab.engine.analysis.differences import Difference, differences
from armlab.engine.arms.base import arm_type
from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Manifest, Price
from armlab.engine.kinds.base import Kind, kind_named
from armlab.engine.models.embedded.catalog import Embedded, describe
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.planning import choices, trust
from armlab.engine.planning.shortcuts import with_shortcuts
from armlab.engine.text.strings import plural, suggest
from armlab.engine.userfiles.settings import load_settings

COST_ONLY = "Cost only: quality not measured."
FEWEST_TASKS = 6


class MissingAnswers(InputError):
    """Some tasks have no canonical answer, and the run is not cost-only."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    loaded: LoadedSet
    options: RunOptions
    manifest: Manifest  # without snapshots, prices and facts, which `create_run` adds
    commands: list[str]  # what the set would run and contact, as sentences
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)

    @property
    def sessions(self) -> int:
        """0 for a finder set, whose tasks are not yet planted."""
        return len(self.manifest.tasks) * len(self.manifest.arms) * self.manifest.spec.repetitions

    @property
    def differences(self) -> list[Difference]:
        return differences(self.manifest)

    @property
    def needs_trust(self) -> bool:
        if self.loaded.trusted or self.options.trust:
            return False
        return not trust.is_trusted(self.loaded.folder, self.commands)

    def grant_trust(self) -> None:
        trust.remember_trust(self.loaded.folder, self.commands)

    @property
    def hosts(self) -> list[str]:
        """Who will receive corpus text. Empty if it all stays inside armlab."""
        return list(dict.fromkeys(_hosts(self.manifest)))

    @property
    def notices(self) -> list[str]:
        embedded = [
            line for model in _embedded(self.manifest) for line in (model.label, model.download_notice)
        ]
        return [*_verdict_notices(self.manifest), *filter(None, embedded), *self.manifest.warnings]

    @property
    def download_bytes(self) -> int:
        return sum(model.download_bytes for model in _embedded(self.manifest))


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2] or url


def _hosts(manifest: Manifest) -> Iterator[str]:
    if manifest.spec.kind == "finder" and manifest.spec.finder.planter == "agent":
        from armlab.engine.kinds.finder.plant_agent import plant_endpoint

        if url := plant_endpoint(manifest).base_url:
            yield _host(url)
    for name, arm in manifest.arms.items():
        endpoint = manifest.endpoints.get(name)
        if url := endpoint.base_url if endpoint else arm.base_url:
            yield _host(url)
        elif arm.agent:
            yield f"whichever host {arm.command[0] if arm.command else arm.agent} calls"
        if arm.scorer and (arm.pipeline == "ranked_search" or "ranked_search" in (arm.tools or ())):
            from armlab.engine.tools.ranked import scorer_url

            if url := scorer_url(arm):
                yield _host(url)
        yield from (_host(server.url) for server in arm.mcp.values() if server.url)


def _verdict_notices(manifest: Manifest) -> Iterator[str]:
    tasks = len(manifest.tasks)
    if manifest.spec.kind == "finder":
        from armlab.engine.kinds.finder.prepare import USUAL_PLANTS
        from armlab.engine.kinds.finder.shards import usual_count

        plants = manifest.spec.finder.plants or USUAL_PLANTS
        shards = manifest.spec.finder.shards or usual_count(plants)
        yield f"Up to {plural(plants, 'plant')}, in about {plural(shards, 'session')} for each brief."
    elif len(manifest.arms) < 2:
        yield "With one arm there is nothing to compare: you will get figures, not a verdict."
    elif tasks < FEWEST_TASKS:
        yield (
            f"{plural(tasks, 'task')} cannot give a verdict, however often repeated: that takes at least "
            f"{FEWEST_TASKS}. You will get figures for each task."
        )
    else:
        size = "only for a large, steady effect" if tasks < 20 else "if the arms differ on enough of them"
        yield f"{tasks:,} tasks can give a verdict, {size}."


def _embedded(manifest: Manifest) -> list[Embedded]:
    names = dict.fromkeys(each.name for each in manifest.endpoints.values() if each.provider == EMBEDDED)
    return [describe(name) for name in names]


def _check_options(options: RunOptions) -> None:
    for name in ("model", "base_url", "agent", "mcp", "scorer"):
        if (text := getattr(options, name)) is not None and not text.strip():  # as from an unset variable
            raise InputError(f"--{name.replace('_', '-')} is empty.", "Give it a value, or leave it out.")
    for flag, value, most in (
        ("--reps", options.repetitions, limits.PLAN_SESSIONS),
        ("--plants", options.plants, limits.PLAN_SESSIONS),
        ("--parallel", options.parallel, limits.PARALLEL),
        ("--deadline", options.deadline, 7 * 86400),
        ("--max-cost", options.max_cost, math.inf),
    ):
        if value is not None and not 0 < value <= most:
            bound = f" and at most {most:,}" if most != math.inf else ""
            raise InputError(f"{flag} must be above 0{bound}, not {value}.")


def check_plan_size(manifest: Manifest) -> None:
    sessions = len(manifest.tasks) * len(manifest.arms) * manifest.spec.repetitions
    if sessions > limits.PLAN_SESSIONS:
        cause = f"The plan has {sessions:,} sessions; the limit is {limits.PLAN_SESSIONS:,}."
        raise InputError(cause, "Choose fewer tasks, arms or repetitions.")


def _check_answers(loaded: LoadedSet, manifest: Manifest) -> None:
    if bare := [task for task in manifest.tasks if not task.answer]:
        where = f"{loaded.task_file}:{bare[0].line}: " if loaded.task_file and bare[0].line else ""
        others = f" (nor {'has' if len(bare) == 2 else 'have'} {plural(len(bare) - 1, 'other')})"
        raise MissingAnswers(
            f"{where}Task {bare[0].id} has no canonical answer{others if len(bare) > 1 else ''}.",
            "Write the answers before any model runs, or pass --cost-only to measure cost alone.",
        )


def _primary(kind: Kind, chosen: str | None, cost_only: bool) -> str:
    names = [metric.name for metric in kind.metrics if not (cost_only and metric.name == "grade")]
    if chosen and chosen not in names and not (cost_only and chosen == "grade"):
        raise InputError(f"The primary metric '{chosen}' is unknown.", suggest(chosen, names))
    return chosen if chosen and chosen in names else names[0]


def draft_run(
    loaded: LoadedSet,
    options: RunOptions = RunOptions(),  # noqa: B008 (it is frozen)
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Draft:
    _check_options(options)
    kind, settings, written = kind_named(loaded.spec.kind), load_settings(), loaded.spec.arms
    loaded = kind.adjust(choices.with_plants(loaded, options))
    spec = loaded.spec
    chosen = choices.chosen_arms(
        loaded, options, [name for name in spec.arms if name not in written and written]
    )
    resolved = {
        name: choices.resolve_arm(arm, spec, options, settings)
        for name, arm in with_shortcuts(chosen, loaded, options).items()
    }
    for name, (arm, _) in resolved.items():
        arm_type(arm).check(name, arm, tuple(functions or ()))
    cost_only = options.cost_only and kind.graded
    seed = next((each for each in (options.seed, spec.seed) if each is not None), secrets.randbelow(2**31))
    manifest = Manifest(
        set_name=loaded.name,
        spec=replace(
            spec,
            arms={name: arm for name, (arm, _) in resolved.items()},
            repetitions=options.repetitions or spec.repetitions,
            parallel=options.parallel or spec.parallel,
            deadline=options.deadline or spec.deadline,
        ),
        tasks=choices.chosen_tasks(loaded, options),
        snapshots={},
        seed=seed,
        primary=_primary(kind, spec.primary, cost_only),
        folder=str(loaded.folder),
        endpoints={name: endpoint for name, (_, endpoint) in resolved.items() if endpoint},
        prices={name: Price(rates, "set") for name, rates in {**settings.prices, **spec.prices}.items()},
        labels=(*spec.labels, *[COST_ONLY] * cost_only),
        warnings=loaded.warnings,
        cost_only=cost_only,
    )
    if _embedded(manifest) and manifest.spec.parallel > 1:
        manifest = replace(
            manifest,
            spec=replace(manifest.spec, parallel=1),
            warnings=(*manifest.warnings, "The embedded model serves one session at a time."),
        )
    check_plan_size(manifest)
    if kind.graded and not cost_only:
        _check_answers(loaded, manifest)
    commands = trust.powers(spec, {name: arm for name, arm in chosen.items() if name in resolved})
    return Draft(
        loaded=loaded, options=options, manifest=manifest, commands=commands, functions=functions or {}
    )
