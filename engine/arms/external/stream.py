"""Turning what an agent prints into a session's events. Each agent's dialect is a subclass."""

import json
import re
import time
from collections.abc import Callable
from typing import Any, Literal

from armlab.engine.arms.external.shown_lines import Seen
from armlab.engine.core import events as ev
from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import ContextOverflow, FatalError, ProviderError
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.session import Session
from armlab.engine.core.task import Span
from armlab.engine.models.failures import failure
from armlab.engine.models.turn import RATE_LIMIT_RETRIES, RETRIES
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.place import Place

Json = dict[str, Any]
Outcome = Literal["ok", "invalid", "error"]

MALFORMED = (ValueError, RecursionError, LookupError, TypeError, AttributeError)  # from JSON of another shape
_MOST_STRAY_LINES = 20
_STATUS = re.compile(r"(?:^|status:? |HTTP |Error: )([45]\d\d)\b")
_SPENT = re.compile(r"hit your .{0,20}limit|limit reached.{0,40}resets|not logged in|/login", re.IGNORECASE)
_UNREACHABLE = re.compile(
    r"connect(ion)? (error|refused|failed)|error sending request|unable to connect|network", re.I
)


def text_of(content: Any) -> str:
    """The text of a string, or of a list of content blocks."""
    if isinstance(content, list):
        return "\n".join(block.get("text") or f"[{block.get('type')}]" for block in content)
    return str(content or "")


class AgentStream:
    announces_itself = True  # whether a line of its output marks the end of its start-up
    poll_s: float | None = None  # how often it is fed an empty line while the agent prints nothing

    def __init__(self, session: Session, place: Place, title: str) -> None:
        self.session = session
        self.place = place
        self.title = title
        self.names: dict[str, str] = {}  # armlab's name for each tool that the agent calls otherwise
        self.on_ready: Callable[[list[str]], None] = lambda tools: None
        self.on_shell: Callable[[str], None] = lambda script: None
        self.shown_by_bridge: Callable[[str, Json], tuple[Span, ...] | None] = lambda name, arguments: None
        self.is_ready = False  # it has started up, and the session's clock runs
        self.answer: str | None = None  # None until it has finished properly
        self.error: Exception | None = None
        self.wait_s = 0.0  # a pause that it has just announced
        self.rate_limited = False
        self.out_of_turns = False
        self.model = ""  # as the latest reply named it, if the agent passes that on
        self.thinking_off = False  # as the arm asks; not every model obeys
        self.turns = 0
        self.requests = 0  # those whose usage is in
        self._called_in = 0  # the last turn that called a tool
        self._failures = 0
        self._stray = 0
        self._calls: dict[str, tuple[str, Json, float]] = {}
        self._open_calls: set[str] = set()
        self._seen = Seen(session.snapshot, place.corpus)

    def feed(self, line: bytes) -> None:
        """One line of standard output. Raises FatalError or ProviderError to end the agent early."""
        try:
            self.read(json.loads(line))
        except MALFORMED:
            # A banner, or a newer version's line. What matters is checked at the end.
            if line.strip() and self._stray < _MOST_STRAY_LINES:
                self._stray += 1
                said = secrets.redact(line.decode(errors="replace"))
                self.session.emit(ev.Note("info", f"Not understood: {one_line(said, 500)}"))

    def read(self, line: Json) -> None:
        raise NotImplementedError

    def close(self, code: int | None) -> None:
        """The agent has ended, perhaps cut off. Record what is still held back."""

    def has_used(self, turns: int) -> bool:
        """Whether it is about to need more turns than that."""
        return self._called_in >= turns and self.requests >= turns

    def ready(self, tools: list[str] | None = None) -> None:
        if not self.is_ready:
            self.is_ready = True
            self.on_ready([self.names.get(tool, tool) for tool in tools or ()])

    def awaits_model(self) -> None:
        """Unless a tool is still at work, it is the model's turn to speak."""
        if not self._open_calls:
            self.session.silence.asked()

    def thought(self) -> None:
        """The model has begun to think, whether or not its thoughts are shown."""
        if self.thinking_off:
            self.thinking_off = False
            flag = f"{self.title}'s model thought, although the arm has `thinking = false`."
            self.session.emit(ev.Note("flag", flag))

    def turn(self) -> None:
        self.turns += 1
        self.awaits_model()
        self.session.emit(ev.TurnStarted(self.turns))

    def usage(self, tokens: TokenCounts, *, estimated: bool = False, cost: float | None = None) -> None:
        self.requests += 1
        self._failures = self._failures if estimated else 0
        if tokens.input or tokens.output:  # An agent writes zeros when its provider said nothing.
            self.session.emit(ev.Usage(tokens, estimated, cost, model=self.model))

    def called(self, id: str, name: str, arguments: Any) -> None:
        if id in self._calls:
            return
        self._open_calls.add(id)
        self.session.silence.answered()
        name = self.names.get(name, name)
        given = arguments if isinstance(arguments, dict) else {}
        self._calls[id] = name, given, time.monotonic()
        self._called_in = self.turns
        written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        self.session.emit(ev.ToolCalled(id, name, written))
        if name == "bash":
            self.on_shell(str(given.get("command", "")))

    def returned(self, id: str, text: str, outcome: Outcome) -> None:
        self.session.emit(self.result(id, text, outcome))

    def result(self, id: str, text: str, outcome: Outcome) -> ev.ToolReturned:
        name, arguments, started = self._calls[id]
        self._open_calls.discard(id)
        self.awaits_model()
        opened: tuple[Span, ...] = ()
        shown: tuple[Span, ...] = ()
        if outcome == "ok":
            opened = self._seen.opened(name, arguments, text)
            shown = self.shown_by_bridge(name, arguments) or self._seen.shown(name, arguments, text)
        seconds = time.monotonic() - started
        return ev.ToolReturned(id, name, text, outcome, seconds, opened=opened, shown=shown)

    def failure(self, message: str, status: int | None = None) -> Exception:
        """What an error that the agent met means for the run."""
        message = one_line(secrets.redact(message), 400).rstrip(".")
        if not status and (found := _STATUS.search(message)):
            status = int(found[1])
        cause = f"{self.title} failed: {message}."
        if re.search(r"context window|prompt is too long", message, re.IGNORECASE):
            return ContextOverflow(cause)
        if status in (401, 403) or _SPENT.search(message):
            return FatalError(cause, "Check the agent's key or token, and what is left of its quota.")
        meaning = failure(Endpoint(spec="", provider="", name=""), status, message, {})
        if isinstance(meaning, FatalError):
            return FatalError(cause, "Check the arm's model, its base URL, and the account's quota.")
        if isinstance(meaning, ContextOverflow):
            return ContextOverflow(cause)
        if not status and not self.requests and _UNREACHABLE.search(message):
            fix = "Check the base URL. Behind a proxy, name its variables in the arm's `env`."
            return Unreached(cause, fix)
        return ProviderError(cause, rate_limited=isinstance(meaning, ProviderError) and meaning.rate_limited)

    def retried(self, message: str, status: int | None = None, wait_s: float = 0.0) -> None:
        """Left alone, an agent retries until the deadline, and a provider's fault would count as wrong."""
        error = self.failure(message, status)
        self.session.silence.gave_up()
        self._failures += 1
        self.rate_limited = isinstance(error, ProviderError) and error.rate_limited
        patience = RETRIES if isinstance(error, ProviderError | Unreached) else 1
        if self._failures > (RATE_LIMIT_RETRIES if self.rate_limited else patience):
            raise error
        self.wait_s = wait_s
        self.session.emit(ev.Retried(one_line(secrets.redact(message), 300), wait_s))


class Unreached(FatalError):
    """The agent cannot connect to its provider."""
