"""A run as it would be: what the picker and --dry-run show. Drafting starts nothing and sends nothing."""

import math
import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from armlab.engine.analysis.differences import Difference, differences
from armlab.engine.analysis.figures import GRADE_METRICS
from armlab.engine.analysis.margins import check_margin
from armlab.engine.arms import reach
from armlab.engine.arms.context_files import any_changes_a_guide
from armlab.engine.arms.defaults import with_defaults
from armlab.engine.arms.registry import check_arms
from armlab.engine.core import limits
from armlab.engine.core.arms import Endpoint, calls_a_model
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.manifest import Design, Price
from armlab.engine.core.task import Task
from armlab.engine.grading.judge_models import judge_of
from armlab.engine.kinds.base import Kind
from armlab.engine.kinds.registry import KINDS, kind_named
from armlab.engine.models.embedded.catalog import Embedded, describe
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.planning.clusters import cluster_notices, with_cluster
from armlab.engine.planning.crossing import Crossed, baselines_of, cross, models_to_cross
from armlab.engine.planning.hidden_keys import learn_keys, shown_design
from armlab.engine.planning.reuse import check_reuse_options, run_to_reuse
from armlab.engine.planning.sandboxing import NO_SANDBOX, is_sandboxed, unconfined_power
from armlab.engine.planning.shortcuts import with_server_file, with_shortcuts
from armlab.engine.planning.stopping import look_notices, with_judge, with_looks
from armlab.engine.planning.trust import grant_trust, is_trusted, kind_powers
from armlab.engine.store.store import Store
from armlab.engine.system.key_patterns import remember_keys_in
from armlab.engine.text.strings import plural, suggest
from armlab.engine.userfiles.settings import load_settings

COST_ONLY = "Cost only: quality not measured."


class MissingAnswers(InputError):
    """Some tasks have no canonical answer, and the run is not cost-only."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    loaded: LoadedSet
    options: RunOptions
    design: Design
    commands: list[str]  # what the set would run and contact, as sentences
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    trial: bool = False  # only its first task is run, once

    @property
    def sessions(self) -> int:
        """0 if the kind makes its tasks only when the run is made."""
        return len(self.design.tasks) * len(self.design.arms) * self.design.spec.repetitions

    @property
    def kind(self) -> Kind:
        return kind_named(self.design.spec.kind)

    @property
    def differences(self) -> list[Difference]:
        return differences(shown_design(self.design))

    def run_to_reuse(self, store: Store) -> str | None:
        """A trial shows what the arms do now, so it takes over nothing."""
        if not self.options.reuse or self.trial:
            return None
        return run_to_reuse(store, self.options.reuse, self.design)

    @property
    def needs_trust(self) -> bool:
        return not (self.options.trust or is_trusted(self.loaded, self.commands))

    def grant_trust(self) -> None:
        grant_trust(self.loaded, self.commands)

    @property
    def hosts(self) -> list[str]:
        """Who will receive corpus text. Empty if it all stays inside armlab."""
        found = [self.design.cluster, *self.kind.destinations(self.design)]
        if judge := judge_of(self.design):
            found.append(judge.url)
        for arm in self.design.arms.values():
            found += reach.destinations(arm)
        return list(dict.fromkeys(_host(url) for url in found if url))

    @property
    def notices(self) -> list[str]:
        models = _embedded(self.design.endpoints)
        embedded = [line for model in models for line in (model.label, model.download_notice)]
        servers = dict.fromkeys(line for arm in self.design.arms.values() for line in reach.notices(arm))
        judge = judge_of(self.design)
        plans = [
            *([judge.notice] if judge else []),
            *look_notices(self.design),
            *cluster_notices(self.design),
        ]
        return [
            *self.kind.notices(self.design),
            *plans,
            *filter(None, embedded),
            *servers,
            *self.design.warnings,
        ]

    @property
    def download_bytes(self) -> int:
        return sum(model.download_bytes for model in _embedded(self.design.endpoints))


def _host(url: str) -> str:
    try:
        return urlsplit(url).netloc.rpartition("@")[2] or url
    except ValueError as error:
        raise InputError(f"An address is not a URL: {error}.", "Check each `url` and `base_url`.") from None


def _embedded(endpoints: Mapping[str, Endpoint]) -> list[Embedded]:
    names = dict.fromkeys(each.name for each in endpoints.values() if each.provider == EMBEDDED)
    return [describe(name) for name in names]


def _check_options(loaded: LoadedSet, options: RunOptions) -> None:
    for other in KINDS.values():
        for name in other.options:
            if other.name != loaded.spec.kind and getattr(options, name) is not None:
                cause = (
                    f"--{name} is for a {other.name} set, and '{loaded.name}' is of kind {loaded.spec.kind}."
                )
                raise InputError(cause)
    for name in ("model", "base_url", "agent", "mcp", "setup", "reuse", "scorer", "judge"):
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
    if options.margin is not None:
        check_margin(options.margin)


def _check_known(noun: str, chosen: Collection[str], known: Collection[str], loaded: LoadedSet) -> None:
    for name in chosen:
        if name not in known:
            raise InputError(f"The set '{loaded.name}' has no {noun} '{name}'.", suggest(name, known))


def check_plan_size(design: Design) -> None:
    sessions = len(design.tasks) * len(design.arms) * design.spec.repetitions
    if sessions > limits.PLAN_SESSIONS:
        cause = f"The plan has {sessions:,} sessions; the limit is {limits.PLAN_SESSIONS:,}."
        raise InputError(cause, "Choose fewer tasks, arms or repetitions.")


def _check_answers(loaded: LoadedSet, design: Design) -> None:
    if bare := [task for task in design.tasks if not task.reference]:
        where = f"{loaded.task_file}:{bare[0].line}: " if loaded.task_file and bare[0].line else ""
        others = f" (nor {'has' if len(bare) == 2 else 'have'} {plural(len(bare) - 1, 'other')})"
        raise MissingAnswers(
            f"{where}Task {bare[0].id} has no canonical answer{others if len(bare) > 1 else ''}.",
            "Write answers or criteria before any model runs, or pass --cost-only to measure cost alone.",
        )


def _primary(kind: Kind, tasks: Sequence[Task], chosen: str | None, cost_only: bool) -> str:
    known = [metric.name for metric in kind.metrics]
    if chosen and chosen not in known:
        raise InputError(f"The primary metric '{chosen}' is unknown.", suggest(chosen, known))
    names = [metric.name for metric in kind.metrics_for(tasks)]
    if cost_only:
        names = [name for name in names if name not in GRADE_METRICS]
    return chosen if chosen and chosen in names else names[0]


def draft_run(
    loaded: LoadedSet,
    options: RunOptions = RunOptions(),  # noqa: B008 (it is frozen)
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Draft:
    remember_keys_in(options.mcp or "")  # before any error can quote it
    _check_options(loaded, options)
    kind, settings, written = kind_named(loaded.spec.kind), load_settings(), loaded.spec
    loaded, servers = with_server_file(kind.adjust(loaded, options), options)
    spec = loaded.spec
    _check_known("arm", options.arms, spec.arms, loaded)
    # In the order asked for, since the first is the baseline; then those that the kind requires.
    names = (*(options.arms or spec.arms), *kind.required_arms(written, spec))
    chosen = {name: spec.arms[name] for name in names}
    arms, endpoints = {}, {}
    tests_a_guide = any_changes_a_guide(spec.arms.values(), loaded.folder)
    shaped, models = with_shortcuts(chosen, loaded, options, servers), models_to_cross(spec, options, kind)
    crossed = (
        cross(shaped, spec, models) if models else {name: Crossed(name, options.model) for name in shaped}
    )
    for name, each in crossed.items():
        keys = shaped[each.arm]
        arms[name], endpoint = with_defaults(keys, spec, replace(options, model=each.model), settings)
        if tests_a_guide and calls_a_model(keys) and keys.context_files is None:
            arms[name] = replace(arms[name], context_files=True)
        if endpoint:
            endpoints[name] = endpoint
    parallel, warnings = options.parallel or spec.parallel, loaded.warnings
    if parallel > 1 and _embedded(endpoints):
        parallel, warnings = 1, (*warnings, "The embedded model serves one session at a time.")
    _check_known("task", options.tasks, dict.fromkeys(task.id for task in loaded.tasks), loaded)
    wanted = set(options.tasks)
    cost_only = options.cost_only and kind.graded
    seeds = (options.seed, spec.seed, secrets.randbelow(2**31))
    tasks = tuple(task for task in loaded.tasks if not wanted or task.id in wanted)
    labels = (*spec.labels, COST_ONLY) if cost_only else spec.labels
    sandboxed = is_sandboxed(spec)
    design = Design(
        set_name=loaded.name,
        spec=replace(
            spec,
            arms=arms,
            models=models,
            repetitions=options.repetitions or spec.repetitions,
            parallel=parallel,
            deadline=options.deadline or spec.deadline,
            margin=options.margin or spec.margin,
        ),
        tasks=tasks,
        seed=next(seed for seed in seeds if seed is not None),
        primary=_primary(kind, tasks, spec.primary, cost_only),
        folder=str(loaded.folder),
        endpoints=endpoints,
        baselines=baselines_of(crossed),
        prices={name: Price(rates, "set") for name, rates in (settings.prices | spec.prices).items()},
        labels=(*labels, NO_SANDBOX) if unconfined_power(spec) else labels,
        warnings=warnings,
        cost_only=cost_only,
        sandboxed=sandboxed,
        own_files=tuple(map(str, loaded.own_files)) if sandboxed else (),
    )
    design = with_looks(with_judge(design, kind, options), kind, options)
    check_reuse_options(design, options)
    design = with_cluster(design, options, functions or ())
    learn_keys(design)
    check_arms(design, functions or ())
    check_plan_size(design)
    if kind.graded and not cost_only:
        _check_answers(loaded, design)
    others_call = any(kind.destinations(design)) or bool(design.spec.judge)
    powers: list[str] = []
    for model in models or [options.model]:
        final = {each.arm: arms[name] for name, each in crossed.items() if each.model == model}
        powers += reach.powers(spec, chosen, final, others_call=others_call)
    powers += kind_powers(spec)
    powers += [reach.power_of(server, next(iter(chosen.values())).env) for server in servers.values()]
    if design.spec.judge and not design.judge_endpoint and not options.judge:
        powers.append(f"run {design.spec.judge} as a judge")
    commands = list(dict.fromkeys(powers))
    return Draft(loaded=loaded, options=options, design=design, commands=commands, functions=functions or {})
