"""What one session did with its task, in the terms that explain a win or a loss."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from armlab.engine.core import events as ev
from armlab.engine.core.transcript import Call, Transcript
from armlab.engine.grading.citations import Citation, CorpusFiles
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import Grade, Results, SessionRecord
from armlab.engine.store.store import Store

Contact = Literal["read", "returned", "seen, not read", "missed", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Account:
    session: SessionRecord
    calls: list[Call]
    returned: ev.Retrieved | None  # by a pipeline
    patch: str | None
    evaluated: ev.Evaluated | None
    findings: tuple[ev.Detail, ...]  # the claims of its answer that code scores
    files: dict[str, Contact]  # the task's relevant files
    citations: list[Citation]
    grades: list[Grade]  # each grader's that stands


def account_of(store: Store, results: Results, session: SessionRecord) -> Account:
    manifest = results.manifest
    session = store.sessions.get(session.id) or session  # with its answer and its latest grade
    task = manifest.task_by_id[session.task]
    entries = Transcript(stored.event for stored in store.events.of_session(session.id)).entries
    calls = [entry for entry in entries if isinstance(entry, Call)]
    returned = next((e for e in entries if isinstance(e, ev.Retrieved) and e.stage == "result"), None)
    is_visible = session.has_result and bool(returned or manifest.arms[session.arm].shows_its_work)
    corpus = CorpusFiles(store, manifest.snapshot_id(task, session.arm))
    patch = next((entry.patch for entry in entries if isinstance(entry, ev.Changed)), None)
    is_scored = session.gradable and not results.run.live  # findings give the expectations away
    latest = {(g.grader, g.judge, g.by_code): g for g in store.grades.history(session.id)}
    return Account(
        session=session,
        calls=calls,
        returned=returned,
        patch=patch,
        evaluated=next((entry for entry in entries if isinstance(entry, ev.Evaluated)), None),
        findings=kind_named(results.run.kind).findings(task, session.answer) if is_scored else (),
        files={path: _contact(path, calls, returned) if is_visible else "unknown" for path in task.files},
        # After an edit, an answer cites lines that the snapshot does not have.
        citations=[] if returned or patch else corpus.citations(session.answer),
        grades=[grade for grade in latest.values() if grade.ruling],
    )


def _contact(path: str, calls: Sequence[Call], returned: ev.Retrieved | None) -> Contact:
    if returned and any(piece.path == path for piece in returned.pieces):
        return "returned"
    results = [call.result for call in calls if call.result and call.result.outcome == "ok"]
    if any(span.path == path for result in results for span in result.opened):
        return "read"
    for result in results:
        if path in result.text or any(span.path == path for span in result.shown):
            return "seen, not read"
    return "missed"


def _step(call: Call) -> Hashable:
    """Two reads of one file are the same step, whichever lines they ask for."""
    if call.result and call.result.opened:
        return call.result.opened[0].path
    return call.call.name, "".join(call.call.arguments.split())


def aligned_calls(columns: Sequence[Sequence[Call]]) -> Iterator[tuple[bool, tuple[Call | None, ...]]]:
    """Rows of calls, one from each column, and whether the row is a step shared with the first column.

    Every column keeps its order. Between shared steps, what each did instead stands side by side.
    """
    steps = [[_step(call) for call in calls] for calls in columns]
    matches = [{at: at for at in range(len(steps[0]))}]
    for own in steps[1:]:
        blocks = SequenceMatcher(None, steps[0], own, autojunk=False).get_matching_blocks()
        matches.append({first + n: other + n for first, other, size in blocks for n in range(size)})
    done = [0] * len(columns)
    for shared in sorted({at for match in matches[1:] for at in match}):
        places = [match.get(shared) for match in matches]
        before = [
            () if at is None else c[start:at] for c, start, at in zip(columns, done, places, strict=True)
        ]
        yield from ((False, row) for row in zip_longest(*before))
        yield True, tuple(None if at is None else c[at] for c, at in zip(columns, places, strict=True))
        done = [start if at is None else at + 1 for start, at in zip(done, places, strict=True)]
    rest = (calls[start:] for calls, start in zip(columns, done, strict=True))
    yield from ((False, row) for row in zip_longest(*rest))
