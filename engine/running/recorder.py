"""Collecting sessions' events, and writing them in small batches."""

import time
from collections.abc import Sequence

from armlab.engine.analysis.overlays import Overlays
from armlab.engine.analysis.session_metrics import measure_session
from armlab.engine.analysis.tracing import trace_session
from armlab.engine.core.events import (
    Changed,
    Ended,
    Evaluated,
    Event,
    Note,
    Reasoning,
    Text,
    ToolCalled,
    Usage,
)
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.metrics import Metrics
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import CODE, Grade, SessionRecord
from armlab.engine.store.sessions import Batch
from armlab.engine.store.store import Store
from armlab.engine.system import secrets

_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Seconds since the epoch, on a clock that is never set back."""
    return _EPOCH + time.monotonic()


def measure(manifest: Manifest, record: SessionRecord, events: Sequence[Event], seconds: float) -> Metrics:
    """Every metric of a session whose last event is `Ended`."""
    own = kind_named(manifest.spec.kind).measure(
        manifest, manifest.task_by_id[record.task], record.arm, events
    )
    evaluated = last_evaluation(events)
    figures = evaluated.figures if evaluated else {}
    return measure_session(manifest, record.arm, events, seconds) | figures | own


def last_evaluation(events: Sequence[Event]) -> Evaluated | None:
    return next((event for event in reversed(events) if isinstance(event, Evaluated)), None)


def grade_by_code(session: str, evaluated: Evaluated) -> Grade:
    return Grade(session=session, grader=CODE, ruling=evaluated.ruling, note=evaluated.summary, by_code=True)


class SessionLog:
    """One session's events. Deltas that arrive within one batch become one event."""

    def __init__(self, record: SessionRecord, batch: Batch) -> None:
        self.record = record
        self.started_at = now()
        self.events: list[Event] = []
        self._batch = batch
        self._deltas: list[str] = []
        self._delta_type: type[Text | Reasoning] = Text
        self._delta_at = 0.0

    def emit(self, event: Event) -> None:
        if isinstance(event, (Text, Reasoning)):
            if type(event) is not self._delta_type:
                self.merge_deltas()
            if not self._deltas:
                self._delta_type, self._delta_at = type(event), now()
            self._deltas.append(event.text)
        else:
            self.merge_deltas()
            self._add(event, now())

    def merge_deltas(self, *, more_to_come: bool = False) -> None:
        """What may be the start of a key waits for the rest, since only a whole key is struck out."""
        if not self._deltas:
            return
        text = secrets.redact("".join(self._deltas))
        ready = len(text) - (secrets.unfinished(text) if more_to_come else 0)
        self._deltas = [text[ready:]] if text[ready:] else []
        if ready:
            self._add(self._delta_type(text[:ready]), self._delta_at)
            self._delta_at = now()

    def _add(self, event: Event, at: float) -> None:
        self.events.append(event)
        self._batch.events.append((self.record.id, at, event))

    def close(self, ended: Ended) -> float:
        """Add the last event, and give its time."""
        self.merge_deltas()
        self._add(ended, at := now())
        return at


class Recorder:
    def __init__(self, store: Store, run: str, manifest: Manifest) -> None:
        self._store = store
        self._run = run
        self._manifest = manifest
        self._overlays = Overlays(manifest, store.snapshots.load)
        self._batch = Batch()
        self._logs: set[SessionLog] = set()

    def start(self, record: SessionRecord) -> SessionLog:
        log = SessionLog(record, self._batch)
        record.status, record.started_at = "running", log.started_at
        self._batch.started.append((record.id, log.started_at))
        if record.worker:
            self._batch.workers.append((record.id, record.worker))
        self._logs.add(log)
        return log

    def end(self, log: SessionLog, ended: Ended) -> None:
        record, events = log.record, log.events
        record.ended_at = log.close(ended)
        self._logs.remove(log)
        record.status, record.answer, record.reason = ended.status, ended.answer, ended.reason
        record.patch = next((event.patch for event in events if isinstance(event, Changed)), None)
        record.estimated = any(event.estimated for event in events if isinstance(event, Usage))
        record.flags = tuple(
            dict.fromkeys(event.text for event in events if isinstance(event, Note) and event.kind == "flag")
        )
        record.metrics = measure(self._manifest, record, events, record.ended_at - log.started_at)
        record.trace = trace_session(self._manifest, self._overlays, record, events)
        calls = "\n".join(f"{each.name} {each.arguments}" for each in events if isinstance(each, ToolCalled))
        self._batch.ended.append((record, calls))
        evaluated = last_evaluation(events)
        if evaluated and record.gradable and not self._manifest.cost_only:
            record.grade, record.graded_by = evaluated.ruling, CODE
            self._batch.grades.append(grade_by_code(record.id, evaluated))

    def drop(self, record: SessionRecord, ended: Ended) -> None:
        """End a session that never started, as cancelled or skipped."""
        record.status, record.reason, record.ended_at = ended.status, ended.reason, now()
        self._batch.events.append((record.id, record.ended_at, ended))
        self._batch.ended.append((record, ""))

    def flush(self) -> list[SessionRecord]:
        """Write what has gathered, and give the sessions that ended. After a failure it is still here."""
        for log in self._logs:
            log.merge_deltas(more_to_come=True)
        if not self._batch:
            return []
        self._store.sessions.write(self._run, self._batch)
        ended = [record for record, _ in self._batch.ended]
        self._batch.clear()
        return ended
