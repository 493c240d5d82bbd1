"""What a run will reuse and cost, as data and in words: for the plan, `--dry-run` and the lab."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from armlab.engine.core.errors import StoreError
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.protocols import no_progress
from armlab.engine.core.reuse import Reuse
from armlab.engine.planning.corpora import snapshot_corpora, with_arm_snapshots
from armlab.engine.planning.create import source_hash
from armlab.engine.planning.draft import Draft
from armlab.engine.planning.estimate import Estimate, earlier_sessions, estimate_run
from armlab.engine.planning.hidden_keys import hide_keys, shown_design
from armlab.engine.planning.plan import plan
from armlab.engine.planning.pricing import price_notices
from armlab.engine.planning.reuse import Slot, match_sessions
from armlab.engine.store.store import Store, store_path
from armlab.engine.text.strings import plural
from armlab.engine.workspace.identity import arm_identity
from armlab.engine.workspace.source_files import source_hashes

_NOT_STARTED = "No program was started for this plan. An arm whose server or agent has changed runs again."


class Forecast(Struct, frozen=True):
    reuse: Reuse | None
    whole: Estimate  # of the sessions that run
    arms: dict[str, Estimate]
    reused: frozenset[Slot] = frozenset()

    def reuse_lines(self) -> Iterator[str]:
        if not self.reuse:
            return
        reuse = self.reuse
        yield f"Reusing {plural(reuse.reused, 'session')} of run {reuse.run}; {reuse.to_run:,} to run."
        for each in reuse.arms:
            runs = [f"{count:,} to run ({reason})" for reason, count in each.runs.items()]
            yield f"  {each.arm}: {', '.join([f'{each.reused:,} reused', *runs])}"
        yield from reuse.notes

    def estimate_lines(self) -> Iterator[str]:
        to_run = {name: each for name, each in self.arms.items() if each.sessions}
        if not to_run:
            return
        if not any(each.basis for each in to_run.values()):
            yield "No estimate of cost or time yet: `armlab try` gives one."
            return
        yield f"Estimate for {plural(self.whole.sessions, 'session')}: {_figures(self.whole)}."
        for name, each in to_run.items():
            found = (
                f"{_figures(each)}, from {each.basis}" if each.basis else "unknown; `armlab try` would tell"
            )
            yield f"  {name}: {found}"


def _figures(estimate: Estimate) -> str:
    tokens, cost, time = estimate.figures
    spent = [] if estimate.tokens is None else [f"cost {cost}", f"{tokens} tokens"]
    return ", ".join([*spent, f"time {time}"])


def forecast_of_run(store: Store, draft: Draft, run: str) -> Forecast:
    """Of a run that was just made from the draft."""
    reuse = store.runs.reuse(run)
    return Forecast(reuse, *estimate_run(draft.design, earlier_sessions(store, draft.design, run), reuse))


def forecast(store: Store, draft: Draft) -> Forecast:
    """Starts no arm and stores nothing. With `--reuse` it reads the corpus, which may be slow."""
    bases = earlier_sessions(store, draft.design)
    run = draft.run_to_reuse(store)
    if run is None:
        return Forecast(None, *estimate_run(draft.design, bases))
    manifest = _likely_manifest(store, draft, store.runs.manifest(run))
    matching = match_sessions(store, run, manifest, draft.options.rerun)
    reuse = matching.summary
    if any(arm_identity(manifest.arms[each.arm]).found for each in reuse.arms if each.reused):
        reuse = replace(reuse, notes=(*reuse.notes, _NOT_STARTED))
    return Forecast(reuse, *estimate_run(draft.design, bases, reuse), frozenset(matching.taken))


def forecast_at(path: str | Path | None, draft: Draft) -> Forecast:
    """Makes no store, and needs none unless there is a run to reuse."""
    if draft.options.reuse and not draft.trial:
        with Store(path, create=False) as store:
            return forecast(store, draft)
    if store_path(path).exists():
        with suppress(StoreError), Store(path) as store:
            return forecast(store, draft)
    return Forecast(None, *estimate_run(draft.design, {}))


def _likely_manifest(store: Store, draft: Draft, earlier: Manifest) -> Manifest:
    """What only starting an arm would tell is taken to be as it was."""
    loaded, design = draft.loaded, draft.design
    corpora, _ = snapshot_corpora(loaded, design.tasks, no_progress, store.path, archive=store.snapshots)
    snapshots = with_arm_snapshots(corpora, loaded, design, design.tasks, store.path)
    bare = Manifest(
        **asdict(design),
        snapshots={name: snapshot.id for name, snapshot in snapshots.items()},
        armlab_version=version("armlab"),
        armlab_hash=source_hash(),
    )
    manifest, facts = hide_keys(bare, ""), {}
    for name, arm in manifest.arms.items():
        keys = arm_identity(arm).keys
        alike = [old.facts for old in earlier.arms.values() if arm_identity(old).keys == keys]
        known = next(iter(alike), earlier.facts.get(name, ArmFacts()))
        facts[name] = replace(
            known, sources=source_hashes(design.arms[name], [*loaded.own_files, store.path])
        )
    return replace(manifest, facts=facts)


def planned_sessions(draft: Draft) -> Iterator[Slot]:
    return islice(plan(draft.design), len(draft.design.arms) if draft.trial else None)


def plan_data(draft: Draft, ahead: Forecast) -> dict[str, Any]:
    """The JSON of `--dry-run`."""
    design = draft.design
    return {
        "set": design.set_name,
        "reuse": ahead.reuse,
        "estimate": asdict(ahead.whole) | {"arms": ahead.arms},
        "labels": design.labels,
        "arms": shown_design(design).spec.arms,
        "differences": draft.differences,
        "hosts": draft.hosts,
        "commands": draft.commands,
        "notices": [*draft.notices, *price_notices(design)],
        "sessions": [
            {"task": task, "arm": arm, "repetition": number, "reused": (task, arm, number) in ahead.reused}
            for task, arm, number in planned_sessions(draft)
        ],
    }
