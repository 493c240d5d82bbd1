"""What can happen in a session. Events are the evidence: every metric is computed from them.

They are stored as JSON, so a field may be added with a default, and never renamed or removed.
"""

from typing import Any, Literal

from msgspec import Struct

from armlab.engine.core.messages import TokenCounts, ToolSpec
from armlab.engine.core.task import Span

SessionStatus = Literal[
    "pending",
    "running",
    "done",
    "timeout",
    "turn_limit",
    "context_overflow",
    "provider_error",
    "cancelled",
    "interrupted",
    "skipped",
]
Ruling = Literal["correct", "partial", "wrong"]
FAILURES = frozenset({"timeout", "turn_limit", "context_overflow"})  # results that count as wrong
RESULTS = FAILURES | {"done"}  # never run again
CUT_OFF = frozenset({"provider_error", "interrupted"})  # run again on resume
LEFT_OUT = frozenset({"cancelled", "skipped"})  # never run, and take their task out of every arm's figures
FILE_CHANGED = "is not as it was when the run began."  # ends the flag on a session whose arm's code changed


class _Event(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class Prompted(_Event, frozen=True, tag="prompted"):
    """What the arm was told. A session of several steps has one for each step."""

    prompt: str
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    step: str = ""


class TurnStarted(_Event, frozen=True, tag="turn"):
    number: int


class Text(_Event, frozen=True, tag="text"):
    """More of the model's visible text."""

    text: str


class Reasoning(_Event, frozen=True, tag="reasoning"):
    text: str


class ToolCalled(_Event, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str


class Piece(Struct, frozen=True, omit_defaults=True):
    """One whole thing that a search returned."""

    path: str  # empty for text that belongs to no file, such as a list of names
    start: int = 0  # 0 when the lines are not known
    end: int = 0
    tokens: int = 0
    text: str = ""  # may be left out when it is just those lines of the snapshot
    score: float | None = None
    detail: dict[str, Any] = {}


class ToolReturned(_Event, frozen=True, tag="tool_result"):
    id: str
    name: str
    text: str  # exactly what the model was given
    outcome: Literal["ok", "invalid", "error"] = "ok"
    seconds: float = 0.0
    cut_bytes: int = 0  # how much the output limit removed
    opened: tuple[Span, ...] = ()  # lines opened with `read`: the basis of read recall
    shown: tuple[Span, ...] = ()  # lines that any other tool showed
    in_script: bool = False  # The model's own script got `text`, and the model only what that printed.


class Retrieved(_Event, frozen=True, tag="retrieved"):
    """What a pipeline returned, best first. Only the stage `result` counts as returned."""

    pieces: tuple[Piece, ...]
    stage: str = "result"


class Usage(_Event, frozen=True, tag="usage"):
    """What one request cost."""

    tokens: TokenCounts
    estimated: bool = False  # counted with tiktoken, because the provider gave no figure
    cost_usd: float | None = None  # only where the provider states it
    total_usd: float | None = None  # an agent's own figure for all of the session's requests so far
    nested: str = ""  # the model inside a tool that this belongs to; empty for the arm's own
    model: str = ""  # as the reply named it
    refused: bool = False  # the provider filtered the reply, or the model refused


class Retried(_Event, frozen=True, tag="retried"):
    """A request failed and will be sent again. Text streamed since the turn began is void."""

    reason: str
    wait_s: float = 0.0


class Paused(_Event, frozen=True, tag="paused"):
    """The session's clock stopped, until the next `Waited`."""

    reason: str


class Waited(_Event, frozen=True, tag="waited"):
    """Time just spent that counts toward neither the deadline nor `wall_s`."""

    reason: Literal["rate_limit", "retry", "startup", "evaluation", "transport"]
    seconds: float


class Note(_Event, frozen=True, tag="note"):
    """Something for the reader. A `flag` also goes to the top of the report."""

    kind: Literal["info", "stderr", "flag"]
    text: str


class Detail(Struct, frozen=True, omit_defaults=True):
    """One thing that code looked at, such as a name or a test."""

    name: str
    passed: bool
    remark: str = ""  # a word or two, such as "missed"
    output: str = ""


class Changed(_Event, frozen=True, tag="changed"):
    """What the arm did to its copy of the corpus."""

    patch: str  # a unified diff; empty if it changed nothing


class Evaluated(_Event, frozen=True, tag="evaluated"):
    """What code made of the arm's work, after it ended. The ruling is stored as a grade by `code`."""

    ruling: Ruling | None  # None if it could not rule, through no fault of the arm
    summary: str
    details: tuple[Detail, ...] = ()
    figures: dict[str, float] = {}  # metrics of the session


class Ended(_Event, frozen=True, tag="ended"):
    status: SessionStatus
    answer: str = ""
    reason: str = ""


Event = (
    Prompted
    | TurnStarted
    | Text
    | Reasoning
    | ToolCalled
    | ToolReturned
    | Retrieved
    | Usage
    | Retried
    | Paused
    | Waited
    | Note
    | Changed
    | Evaluated
    | Ended
)
