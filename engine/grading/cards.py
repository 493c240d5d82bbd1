"""What a blind grader may see of a session, and what a reveal adds."""

from dataclasses import dataclass

from msgspec.structs import replace

from armlab.engine.core.events import Detail, Evaluated, Event
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.task import Task
from armlab.engine.grading.citations import Citation, CorpusFiles, Reading
from armlab.engine.grading.masking import blind_answer, blind_text
from armlab.engine.store.records import Grade, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.tasks.fact_checks import check_facts, matched_text


@dataclass(frozen=True, kw_only=True)
class BlindAnswer:
    session: str
    task: Task
    answer: str  # masked
    facts: dict[str, bool | None]  # hints: whether each fact check matches
    matched: dict[str, str]  # and what, in the masked answer
    citations: list[Citation]  # their offsets are into the masked answer
    files: CorpusFiles  # for the cited lines
    patch: str | None  # masked
    details: tuple[Detail, ...]  # of the tests that were run on the patch


@dataclass(frozen=True, kw_only=True)
class Card(BlindAnswer):
    identical: tuple[str, ...]  # the sessions that a ruling goes to, this one included
    blind: bool  # whether a grade given now would be
    mine: Grade | None  # this grader's standing grade, of this answer or of an identical one
    disputed: bool  # a judge and a person ruled differently
    judge: Grade | None  # withheld until this grader has ruled
    code: Grade | None  # shown at once: it is what this grader would overrule


@dataclass(frozen=True)
class Reveal:
    record: SessionRecord
    events: list[Event]
    readings: list[tuple[Citation, Reading]]


class BlindAnswers:
    """Those of one run."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store = store
        self._manifest = manifest
        self._files: dict[str, CorpusFiles] = {}

    def of(self, session: str) -> BlindAnswer:
        (record,) = self._store.sessions.many([session])
        task = self._manifest.task_by_id[record.task]
        snapshot = self._manifest.snapshot_id(task, record.arm)
        files = self._files.setdefault(snapshot, CorpusFiles(self._store, snapshot))
        answer = blind_answer(record, self._manifest)
        facts = check_facts(task, record.answer)
        return BlindAnswer(
            session=session,
            task=task,
            answer=answer,
            facts=facts,
            matched={pattern: matched_text(pattern, answer) for pattern, found in facts.items() if found},
            citations=files.citations(answer),
            files=files,
            patch=record.patch and blind_text(record.patch, record, self._manifest),
            details=self._tests_of(record) if record.patch is not None else (),
        )

    def _tests_of(self, record: SessionRecord) -> tuple[Detail, ...]:
        events = (stored.event for stored in reversed(self._store.events.of_session(record.id)))
        details = next((event.details for event in events if isinstance(event, Evaluated)), ())
        return tuple(
            replace(each, output=blind_text(each.output, record, self._manifest)) if each.output else each
            for each in details
        )
