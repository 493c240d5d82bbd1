"""`report --baseline`: another pairing of a run's arms than the one that was planned."""

import dataclasses

from msgspec import to_builtins
from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.sample import SAMPLE_NOTE
from armlab.engine.store.records import PREFERENCE, Results, SessionRecord
from armlab.engine.text.strings import suggest

OTHER_BASELINE = "The baseline {} was chosen after the run, so every comparison is exploratory."


def with_baseline(results: Results, name: str) -> Results:
    """The same object, if that is how the arms were paired anyway."""
    manifest = results.manifest
    chosen = manifest.arms_called(name)
    if not chosen:
        raise InputError(f"Run {results.run.id} has no arm '{name}'.", suggest(name, manifest.arms))
    # An arm that was crossed with models is the baseline within each model.
    by_group = {manifest.baseline_of(arm): arm for arm in chosen}
    baselines = {
        arm: by_group.get(manifest.baseline_of(arm), chosen[0]) for arm in manifest.arms if arm not in chosen
    }
    paired = replace(manifest, baselines=baselines)
    if paired.pairs == manifest.pairs:
        return results
    looks = results.sample.multipliers
    either = {arm: max(looks.get(arm, 1), looks.get(baseline, 1)) for baseline, arm in paired.pairs}
    notes = results.notes | {SAMPLE_NOTE: to_builtins(replace(results.sample, multipliers=either))}
    sessions = [_without_preference(session) for session in results.sessions]
    return dataclasses.replace(results, manifest=paired, notes=notes, sessions=sessions, pairs=())


def _without_preference(session: SessionRecord) -> SessionRecord:
    """Pairs were made with the planned baseline."""
    if PREFERENCE not in session.metrics:
        return session
    metrics = {name: value for name, value in session.metrics.items() if name != PREFERENCE}
    return replace(session, metrics=metrics)
