"""The store: the only channel between runners, the lab and reports."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.store.connection import Connection
from armlab.engine.store.grades import Grades
from armlab.engine.store.preferences import Preferences
from armlab.engine.store.records import PREFERENCE, Results
from armlab.engine.store.ruled_metrics import add_ruled_metrics
from armlab.engine.store.runs import Runs
from armlab.engine.store.sessions import Events, Sessions
from armlab.engine.store.snapshots import Snapshots


def store_path(given: str | Path | None = None) -> Path:
    return Path(given or os.environ.get("ARMLAB_STORE") or "store.sqlite").expanduser().resolve()


class Store(AbstractContextManager["Store"]):
    """Safe to use from several threads and processes at once."""

    def __init__(self, path: str | Path | None = None, *, create: bool = True) -> None:
        self.path = store_path(path)
        if not create and not self.path.exists():
            fix = "Start a run with `armlab run pilot`, or name a store with --store."
            raise InputError(f"There is no store at {self.path}.", fix)
        self.connection = Connection(self.path)
        self.atomic = self.connection.write  # Writes inside it land together or not at all.
        self.runs = Runs(self.connection)
        self.sessions = Sessions(self.connection)
        self.events = Events(self.connection)
        self.grades = Grades(self.connection)
        self.preferences = Preferences(self.connection)
        self.snapshots = Snapshots(self.connection)

    def results(self, run: str, *, answers: bool = True) -> Results:
        """Without `answers`, each is read only when `Results.answer` is asked for it."""
        state = self.runs.get(run)
        sessions = self.sessions.of_run(run) if answers else self.sessions.without_answers(run)
        if state.status == "interrupted":  # a read-only store cannot record that its runner died
            for session in sessions:
                if session.status == "running":
                    session.status = "interrupted"
        manifest, notes = self.runs.manifest(run), self.runs.notes(run)
        is_paired = manifest.primary == PREFERENCE or self.preferences.standing(run)
        results = Results(
            state,
            manifest,
            sessions,
            notes,
            self.sessions.answer,
            self.sessions.discarded(run),
            ticked=self.grades.ticked(run) if any(task.criteria for task in manifest.tasks) else {},
            noted=self.grades.noted(run),
            pairs=self.preferences.pairs(run, manifest.pairs) if is_paired else (),
        )
        add_ruled_metrics(results)
        return results

    def close(self) -> None:
        self.connection.close()

    def __exit__(self, *_: object) -> None:
        self.close()
