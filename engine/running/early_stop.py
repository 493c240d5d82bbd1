"""Taking a run's planned looks, and stopping it at one that has the answer."""

import dataclasses

from msgspec.structs import replace

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.planned_looks import LOOKS_NOTE, Look, is_settled, looks_taken
from armlab.engine.analysis.weighing import weigh
from armlab.engine.core.events import CUT_OFF
from armlab.engine.core.manifest import Manifest
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import SessionRecord
from armlab.engine.store.store import Store


class PlannedLooks:
    def __init__(self, store: Store, run: str, manifest: Manifest) -> None:
        self._store = store
        self._run = run
        self._manifest = manifest
        self.taken = looks_taken(store.runs.notes(run))
        last = self.taken[-1].tasks if self.taken else 0
        self._ahead = [tasks for tasks in manifest.looks[:-1] if tasks > last]

    def is_due_before(self, record: SessionRecord) -> bool:
        return bool(self._ahead) and self._manifest.task_order[record.task] >= self._ahead[0]

    def take(self, record: SessionRecord) -> Look | None:
        """The last look that is due before a session. Every session before that one must have ended."""
        order = self._manifest.task_order
        tasks = max(each for each in self._ahead if each <= order[record.task])
        self._ahead = [each for each in self._ahead if each > tasks]
        results = self._store.results(self._run, answers=False)
        waiting = {session.task for session in results.sessions if session.status == "pending"}
        sessions = [session for session in results.sessions if session.task not in waiting]
        # A look sees exactly the tasks that were planned for it: none is lost, and none has run ahead.
        if any(s.status in CUT_OFF or (s.has_result and order[s.task] >= tasks) for s in sessions):
            return None
        as_if_done = dataclasses.replace(results, run=replace(results.run, status="done"), sessions=sessions)
        kind, margin = kind_named(results.run.kind), self._manifest.spec.margin
        primary = [metric for metric in kind.metrics if metric.name == self._manifest.primary]
        evidence = Evidence.of_run(self._store, as_if_done)
        findings, checks = weigh(evidence, primary, kind.checks, margin, finished=True)
        blocked_by = next((check.id for check in checks if check.blocking), "")
        look = Look(tasks, tuple(finding.comparison for finding in findings), blocked_by)
        self.taken.append(look)
        return look

    def record(self, look: Look) -> bool:
        """Store the looks so far, and say whether this one stops the run."""
        self._store.runs.note(self._run, LOOKS_NOTE, self.taken)
        return not look.blocked_by and all(map(is_settled, look.comparisons))
