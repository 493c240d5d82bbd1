"""A session's events, folded into what a reader sees. Watching, replay and reports all use it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from armlab.engine.core import events as ev


@dataclass
class Said:
    """A stretch of the model's text or reasoning."""

    kind: Literal["text", "reasoning"]
    parts: list[str] = field(default_factory=list)
    void: bool = False  # its request failed and was sent again

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass
class Call:
    call: ev.ToolCalled
    result: ev.ToolReturned | None = None


Entry = ev.Prompted | Said | Call | ev.Retrieved | ev.Retried | ev.Note | ev.Changed | ev.Evaluated | ev.Ended


class Transcript:
    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.entries: list[Entry] = []
        self.usage: list[ev.Usage] = []
        self.turns = 0
        self.waited = 0.0  # seconds that the clock has not counted
        self.paused = ""  # why the clock is stopped now
        self.ended: ev.Ended | None = None
        self._turn_start = 0
        self._open_calls: dict[str, Call] = {}
        for event in events:
            self.add(event)

    def add(self, event: ev.Event) -> None:
        match event:
            case ev.Text() | ev.Reasoning():
                self._say("text" if isinstance(event, ev.Text) else "reasoning", event.text)
            case ev.TurnStarted():
                self.turns += 1
                self._turn_start = len(self.entries)
            case ev.ToolCalled():
                call = self._open_calls[event.id] = Call(event)
                self.entries.append(call)
            case ev.ToolReturned():
                if event.id not in self._open_calls:
                    self.add(ev.ToolCalled(event.id, event.name, ""))
                self._open_calls.pop(event.id).result = event
            case ev.Usage():
                self.usage.append(event)
            case ev.Paused():
                self.paused = event.reason
            case ev.Waited():
                self.paused = ""
                self.waited += event.seconds
            case ev.Retried():
                for entry in self.entries[self._turn_start :]:
                    if isinstance(entry, Said):
                        entry.void = True
                self.entries.append(event)
            case ev.Evaluated():  # A session that was graded again shows only its latest tests.
                self.entries = [each for each in self.entries if not isinstance(each, ev.Evaluated)]
                self.entries.append(event)
            case ev.Ended():
                self.ended = event
                self.entries.append(event)
            case _:
                self.entries.append(event)

    def _say(self, kind: Literal["text", "reasoning"], text: str) -> None:
        last = self.entries[-1] if len(self.entries) > self._turn_start else None
        if isinstance(last, Said) and last.kind == kind:
            last.parts.append(text)
        else:
            self.entries.append(Said(kind, [text]))
