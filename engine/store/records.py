"""What the store gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct, convert

from armlab.engine.core.checks import Check
from armlab.engine.core.events import FAILURES, RESULTS, Event, SessionStatus
from armlab.engine.core.events import Ruling as Ruling
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.metrics import Metrics
from armlab.engine.core.reuse import REUSE_NOTE, Reuse
from armlab.engine.core.sample import SAMPLE_NOTE, Sample
from armlab.engine.core.trace import Trace

RunStatus = Literal["running", "paused", "done", "stopped", "cancelled", "interrupted"]
SCORES: dict[Ruling, float] = {"correct": 1.0, "partial": 0.5, "wrong": 0.0}
PARALLEL_NOTE = "parallel"  # as a resume set it
CLUSTER_NOTE = "cluster"  # its scheduler's address, as a resume set it
OBSTACLE_NOTE = "obstacle"  # why resuming as it is would end the same way: an `Obstacle`
RULE = "rule"  # `graded_by` of a session that counts as wrong because it gave no answer
CODE = "code"  # the grader of names and of hidden tests
ANSWER_F1 = "answer_f1"
GRADING_SECONDS = "grading_s"
GRADING_FAILED = "grading_failed"  # 1 if the tests were tried, and could give no ruling
REGRADED_NOTE = "regraded"  # each time: how many rulings changed, and under which settings
CRITERIA_MET = "criteria_met"
PREFERENCE = "preference"
ANSWER_LENGTH = "answer_length"
Prefer = Literal["first", "second", "tie"]


def ruling_for(f1: float) -> Ruling:
    if f1 == 1:
        return "correct"
    return "partial" if f1 >= 0.5 else "wrong"


class Run(Struct, frozen=True, kw_only=True):
    id: str
    set_name: str
    kind: str
    status: RunStatus
    reason: str  # why it stopped, with the fix
    activity: str  # slow preparation under way, such as a download
    created_at: float  # seconds since the epoch, like every time here
    ended_at: float | None
    manifest_hash: str
    arms: tuple[str, ...]
    models: tuple[str, ...]
    planned: int  # sessions
    max_cost: float | None
    origin: Literal["local", "imported", "recording"]
    look: int = 1  # which look it is at its comparison
    finished: int  # how many of the planned sessions will not run again
    trial: bool = False  # made by `armlab try`: never part of a comparison
    stopped_early: bool = False  # at a planned look, with its answer
    masked: bool = False  # the lab's wall hides which arm gave which answer
    name: str = ""  # given by the user

    @property
    def recording(self) -> bool:
        """Shipped with armlab, not run by this user."""
        return self.origin == "recording"

    @property
    def resumable(self) -> bool:
        return self.origin == "local" and self.status in ("stopped", "cancelled", "interrupted")

    @property
    def live(self) -> bool:
        return self.status in ("running", "paused")


class Tally(Struct, frozen=True):
    """Counts over the sessions of a run that have a result."""

    results: int
    graded: int | None  # None if the run takes no grades
    unpriced: int
    estimated: bool
    rulings: int  # every grade and preference ever given, so that any new one changes the tally


def last_graded_under(manifest: Manifest, notes: Mapping[str, Any]) -> Any:
    """The kind's settings: `armlab regrade` may have used others than the run was made with."""
    regraded = notes.get(REGRADED_NOTE)
    return regraded[-1]["settings"] if regraded else manifest.spec.settings


class Obstacle(Struct, frozen=True, omit_defaults=True):
    wrong_setting: bool = False  # which only a new run can change
    failing_tasks: tuple[str, ...] = ()  # the provider fails on these, and they are all that is left
    failed_before: bool = False


class SessionRecord(Struct, kw_only=True, gc=False):
    id: str
    run: str
    position: int  # in the plan
    task: str
    arm: str
    repetition: int
    attempt: int
    status: SessionStatus
    started_at: float | None = None
    ended_at: float | None = None
    answer: str = ""
    reason: str = ""
    estimated: bool = False  # some of its tokens are a tiktoken estimate
    flags: tuple[str, ...] = ()
    metrics: Metrics = {}
    grade: Ruling | None = None  # the one that counts
    graded_by: str | None = None
    judged: bool = False  # that grade is a judge's
    blind: bool | None = None
    answer_left_out: bool = False  # it has one, which `Results.answer` reads
    reused_from: str | None = None  # the run that it was taken over from
    trace: Trace | None = None  # None until it ends, and if an older armlab stored it
    patch: str | None = None  # what it changed, in a kind of set whose arms edit
    worker: str | None = None  # the name of the Dask worker that ran it

    @property
    def has_result(self) -> bool:
        return self.status in RESULTS

    @property
    def failed(self) -> bool:
        """It ended without an answer. A patch is one."""
        return self.status in FAILURES or (
            self.status == "done" and not (self.answer_left_out or self.answer.strip() or self.patch)
        )

    @property
    def gradable(self) -> bool:
        return self.status == "done" and not self.failed

    @property
    def awaits_tests(self) -> bool:
        """It is stored with its patch, on which the tests have not ruled yet."""
        return self.patch is not None and self.gradable and self.grade is None

    @property
    def overruled(self) -> bool:
        """A person disagrees with the ruling that its F1 gave."""
        f1 = self.metrics.get(ANSWER_F1)
        return f1 is not None and self.grade is not None and self.grade != ruling_for(f1)

    def value(self, metric: str) -> float | None:
        if metric == "grade" or (metric == ANSWER_F1 and self.overruled):
            return SCORES[self.grade] if self.grade else None
        return self.metrics.get(metric)


class StoredEvent(Struct, frozen=True, gc=False):
    id: int  # grows with each event, so it serves as a cursor
    session: str
    at: float
    event: Event


class Grade(Struct, frozen=True, kw_only=True):
    """Grades are only ever added. A grader's latest stands; one with no ruling withdraws theirs."""

    session: str
    grader: str
    ruling: Ruling | None
    judge: bool = False
    blind: bool = True
    note: str = ""
    marks: tuple[str, ...] = ()
    at: float = 0.0  # the store fills in this and the id
    id: str = ""
    by_code: bool = False  # outranks a judge's grade, and yields to a person's
    criteria: tuple[bool, ...] = ()  # whether each of the task's is met; empty if they were not ruled on

    @property
    def by_person(self) -> bool:
        return not (self.judge or self.by_code)

    @property
    def criteria_met(self) -> float | None:
        return sum(self.criteria) / len(self.criteria) if self.criteria else None


class Preference(Struct, frozen=True, kw_only=True):
    """Between two answers to one task. Like a grade it is only ever added, and None withdraws one."""

    first: str  # a session; for a person, the one on the left
    second: str
    grader: str
    prefer: Prefer | None
    judge: bool = False
    blind: bool = True
    note: str = ""
    at: float = 0.0
    id: str = ""

    @property
    def sessions(self) -> frozenset[str]:
        return frozenset((self.first, self.second))

    def score(self, session: str) -> int:
        """1 if that one of its sessions is preferred, -1 if the other is, and otherwise 0."""
        if self.prefer not in ("first", "second"):
            return 0
        return 1 if (self.prefer == "first") == (session == self.first) else -1


class Pair(Struct, frozen=True, kw_only=True):
    """The baseline's session and another arm's, on one repetition of one task."""

    task: str
    arm: str
    baseline_session: str
    arm_session: str
    by_rule: int | None  # the arm's score, if there is nothing to ask: one gave no answer, or both the same
    preferences: tuple[Preference, ...] = ()  # those that stand, oldest first

    @property
    def sessions(self) -> frozenset[str]:
        return frozenset((self.baseline_session, self.arm_session))

    @property
    def counting(self) -> Preference | None:
        """The latest by a person, or else by a judge."""
        return max(reversed(self.preferences), key=lambda each: not each.judge, default=None)

    @property
    def score(self) -> int | None:
        counting = self.counting
        return counting.score(self.arm_session) if counting else self.by_rule


class Judgement(Struct, frozen=True, kw_only=True):
    """One request to a judge, readable or not. Its cost is no part of any arm's."""

    session: str
    model: str
    system: str
    prompt: str
    reply: str
    tokens: TokenCounts | None = None
    estimated: bool = False
    cost_usd: float | None = None
    at: float = 0.0
    id: str = ""
    rival: str = ""  # the other session, if it was asked about a pair


@dataclass(frozen=True)
class Results:
    run: Run
    manifest: Manifest
    sessions: list[SessionRecord]  # in plan order, the attempt that counts
    notes: dict[str, Any]  # what the runner and the kind recorded of the whole run
    read_answer: Callable[[str], str] | None = None  # by session id, where answers were left out
    discarded: Sequence[SessionRecord] = ()  # the attempts that were cut off
    checks: tuple[Check, ...] = ()  # those that failed, once `Kind.checked` has run them
    ticked: Mapping[str, Grade] = field(default_factory=dict)  # by session: the grade whose criteria count
    noted: Sequence[Grade] = ()  # people's standing grades that have a note or marks
    pairs: Sequence[Pair] = ()  # none until one is compared, unless preference is the primary metric

    @property
    def sample(self) -> Sample:
        return convert(self.notes.get(SAMPLE_NOTE, {}), Sample)

    @property
    def reuse(self) -> Reuse | None:
        return convert(self.notes[REUSE_NOTE], Reuse) if REUSE_NOTE in self.notes else None

    def answer(self, session: SessionRecord) -> str:
        return (
            self.read_answer(session.id) if self.read_answer and session.answer_left_out else session.answer
        )

    @property
    def parallel(self) -> int:
        """Sessions at a time, which a resume may have changed."""
        return int(self.notes.get(PARALLEL_NOTE, self.manifest.spec.parallel))
