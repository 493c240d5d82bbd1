"""`armlab check`: all that can be known to be wrong with a set before it runs.

It may fetch the corpus. It calls no model, and runs only the commands of the set's kind, if they are trusted.
"""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from armlab.engine.core.arms import calls_a_model
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.overlay import arm_snapshots
from armlab.engine.kinds.base import Inspection
from armlab.engine.kinds.registry import kind_named
from armlab.engine.models.providers import EMBEDDED
from armlab.engine.planning.corpora import snapshot_corpora
from armlab.engine.planning.draft import draft_run
from armlab.engine.planning.sandboxing import is_sandboxed, sandbox_of
from armlab.engine.planning.trust import is_trusted, kind_powers
from armlab.engine.planning.verify import run_verify_lines
from armlab.engine.sets.finding import find_set
from armlab.engine.sets.loading import read_set
from armlab.engine.tasks.curation import Curation
from armlab.engine.userfiles.files import read_text
from armlab.engine.userfiles.notes import Notes
from armlab.engine.userfiles.toml_keys import Source


@dataclass(frozen=True, kw_only=True)
class Checked:
    loaded: LoadedSet
    errors: list[str]
    warnings: list[str]
    verified: int  # Verify calls that passed
    proved: list[str]  # tasks

    def as_json(self) -> dict[str, Any]:
        keys: tuple[str, ...] = (
            "id",
            "category",
            "prompt",
            "answer",
            "title",
            "corpus",
            "rev",
            "files",
            "line",
        )
        keys += ("criteria", "names")
        return {
            "set": self.loaded.name,
            "kind": self.loaded.spec.kind,
            "arms": list(self.loaded.spec.arms),
            "tasks": [
                {key: getattr(task, key) for key in keys} | {"inputs": [each.path for each in task.inputs]}
                for task in self.loaded.tasks
            ],
            "verified": self.verified,
            "proved": self.proved,
            "errors": self.errors,
            "warnings": self.warnings,
        }


def _check_arms(loaded: LoadedSet, file: Path, snapshots: dict[str, Snapshot], notes: Notes) -> LoadedSet:
    """Draft a run of each arm alone, so that a fault gets its arm's line. Returns the set as it would run."""
    source = Source(file, read_text(file))
    try:
        adjusted = kind_named(loaded.spec.kind).adjust(loaded, RunOptions())
    except InputError as error:
        notes.error(file, 0, str(error))
        return loaded
    notes.warnings += adjusted.warnings[len(loaded.warnings) :]
    faults: dict[str, list[str]] = {}
    for name, arm in adjusted.spec.arms.items():
        # A set may leave its model to the command line, and missing answers are noted apart.
        model = EMBEDDED if calls_a_model(arm) and not arm.model else None
        options = RunOptions(arms=(name,), model=model, cost_only=True)
        try:
            arm_snapshots(draft_run(loaded, options).design.arms[name], snapshots)
        except InputError as error:
            faults.setdefault(str(error), []).append(name)
    for fault, names in faults.items():
        own = len(names) == 1 and (len(adjusted.spec.arms) > 1 or f"'{names[0]}'" in fault)
        keys = ("arms", names[0]) if own else ()
        notes.error(file, _line_of(source, fault, source.line(keys) if own else 0), fault)
    return adjusted


def _line_of(source: Source, fault: str, start: int) -> int:
    """The first line from `start` on that holds the value which the fault quotes."""
    values = [f'"{value}' for value in re.findall(r"'([^'\s]+)'", fault.partition(". ")[0])[-1:]]
    lines = enumerate(source.text.split("\n"), 1)
    return next(
        (n for n, line in lines if n >= start and any(v in line.partition("#")[0] for v in values)), start
    )


def _in_file_order(messages: list[str]) -> list[str]:
    def place(message: str) -> tuple[str, int]:
        found = re.match(r"(.*?):(\d+): ", message)
        return (found[1], int(found[2])) if found else ("", 0)

    return sorted(dict.fromkeys(messages), key=place)


async def check_set(
    ref: str,
    repo: Path | None = None,
    *,
    store: Path | None = None,
    trust: bool = False,
    progress: Progress = no_progress,
) -> Checked:
    """Raises InputError only for a set that cannot be read at all."""
    notes = Notes()
    loaded, file = read_set(ref, repo, notes), find_set(ref)
    has_set_file = file.suffix.lower() == ".toml"
    placed = [task for task in loaded.tasks if task.corpus in loaded.spec.corpora]
    snapshots: dict[str, Snapshot] = {}
    try:
        snapshots, left_out = await asyncio.to_thread(
            snapshot_corpora, loaded, placed, progress, store, loaded.spec.corpora
        )
        notes.warnings += left_out
    except InputError as error:
        if has_set_file or repo:
            notes.error(file, 0, str(error))
        elif Curation(loaded, notes).needs_corpus():
            notes.warn(file, 0, f"The answers were not checked against a corpus; pass --repo. {error.cause}")
    if has_set_file:
        loaded = _check_arms(loaded, file, snapshots, notes)
    kind = kind_named(loaded.spec.kind)
    trusted, sandbox = False, None
    with suppress(InputError):  # It requires a sandbox and there is none, as `_check_arms` has said.
        if is_sandboxed(loaded.spec):
            secrets = [*loaded.own_files, *filter(None, [store])]
            sandbox = await asyncio.to_thread(sandbox_of, loaded.spec, loaded.folder, secrets)
        trusted = trust or is_trusted(loaded, kind_powers(loaded.spec))
    inspection = Inspection(loaded, snapshots, notes, progress, trusted, sandbox)
    await kind.check_tasks(inspection)
    verified = await run_verify_lines(inspection)
    return Checked(
        loaded=loaded,
        errors=_in_file_order(notes.errors),
        warnings=_in_file_order(notes.warnings),
        verified=verified,
        proved=inspection.proved,
    )
