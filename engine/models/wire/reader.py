"""Building a reply from a stream of events, whatever the protocol."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from armlab.engine.core.errors import ProviderError
from armlab.engine.core.events import Reasoning, Text
from armlab.engine.core.messages import AssistantMessage, Reply, TokenCounts, ToolCall
from armlab.engine.models.wire.codec import mended
from armlab.engine.text.strings import storable

OnDelta = Callable[[Text | Reasoning], None]
Stop = Literal["end", "tool_calls", "length", "refusal"]
Count = Annotated[int, Meta(ge=-(2**40), le=2**40)] | None


class TokenDetails(Struct):
    """How both of OpenAI's protocols break down input and output."""

    cached_tokens: Count = None
    cache_write_tokens: Count = None
    reasoning_tokens: Count = None


class StreamError(Exception):
    """The server reported an error after HTTP 200. The argument is the event, as text."""

    def __init__(self, data: bytes | bytearray) -> None:
        super().__init__(data[:16_384].decode(errors="replace"))


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    echo: Any = None

    def finished(self) -> ToolCall:
        arguments = mended("".join(self.arguments)).strip() or "{}"
        return ToolCall(mended(self.id), mended(self.name or "unnamed"), arguments)


class Reader(ABC):
    """Builds one reply from its events."""

    def __init__(self, on_delta: OnDelta) -> None:
        self.understood = False  # something of this protocol has arrived
        self.stop: Stop | None = None  # the model has finished, though usage may follow
        self.closed = False  # nothing follows
        self.calls: list[PartialCall] = []
        self.tokens: TokenCounts | None = None
        self.cost_usd: float | None = None
        self.model = ""
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._on_delta = on_delta

    @property
    def complete(self) -> bool:
        return self.understood and (self.closed or self.stop is not None)

    @abstractmethod
    def event(self, data: bytes) -> None:
        """Raises ValueError if it cannot be read."""

    def whole(self, data: bytes) -> None:
        """Read a reply that came as one JSON body."""
        self.event(data)

    @abstractmethod
    def echo(self) -> Any:
        """What the next request must send back of this reply."""

    def feed(self, events: Iterable[bytes]) -> None:
        for data in events:
            try:
                if not self.closed:
                    self.event(data)
            except ValueError as error:
                # Skipping a broken event would leave a hole in the answer. Words such as "ping" hold none.
                if data.lstrip().startswith(b"{"):
                    raise ProviderError(
                        f"Part of the reply cannot be read: {error}.", retryable=True
                    ) from None

    def feed_whole(self, data: bytearray) -> None:
        try:
            self.whole(bytes(data))
        except ValueError:
            return
        self.closed = True

    def served_by(self, model: object) -> None:
        if model and isinstance(model, str):
            self.model = model

    def say(self, text: str) -> None:
        self._text.append(text)
        self._on_delta(Text(storable(text)))

    def think(self, text: str) -> None:
        self._reasoning.append(text)
        self._on_delta(Reasoning(storable(text)))

    def count(self, input: int | None, output: int | None, **parts: int | None) -> None:
        """Servers that do not count send zeros, and no request has no input."""
        said = self._text or self._reasoning or self.calls
        if input and input > 0 and output is not None and output >= bool(said):
            known = {name: part for name, part in parts.items() if part is not None and part >= 0}
            self.tokens = TokenCounts(input=input, output=output, **known)

    def message(self) -> AssistantMessage:
        taken = {""}
        for call in self.calls:
            if call.id in taken:
                call.id = f"call_{os.urandom(6).hex()}"
            taken.add(call.id)
        calls = tuple(call.finished() for call in self.calls)
        text, reasoning = mended("".join(self._text)), mended("".join(self._reasoning))
        return AssistantMessage(text, reasoning, calls, self.echo())

    def reply(self) -> Reply:
        stop: Stop = "tool_calls" if self.calls else "end"
        if self.stop in ("length", "refusal"):
            stop = self.stop
        return Reply(self.message(), self.tokens, stop, self.cost_usd, mended(self.model))
