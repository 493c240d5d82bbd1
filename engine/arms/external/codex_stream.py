"""Codex's `exec --json`, and the logs that it keeps in its home."""

import contextlib
import json
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.arms.external.codex_items import INVALID, Work, call_of, is_printed, output_of, work_of
from armlab.engine.arms.external.stream import MALFORMED, AgentStream, Json, Outcome, text_of
from armlab.engine.core import events as ev
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.session import Session
from armlab.engine.workspace.place import Place

_FIELDS = {
    "input": "input_tokens",  # cached tokens included
    "output": "output_tokens",
    "cache_read": "cached_input_tokens",
    "cache_write": "cache_write_input_tokens",
    "reasoning": "reasoning_output_tokens",
}
_NO_LOG = (
    "Codex left no log, so these are its tools' own results, which its model may have seen only in part."
)


class CodexStream(AgentStream):
    """Its output tells how it starts and ends. What its model wrote and was given is only in its log.

    Its current models call one tool, `exec`, with a script that calls the others and prints what it likes.
    """

    poll_s = 0.1

    def __init__(self, session: Session, place: Place, title: str) -> None:
        super().__init__(session, place, title)
        self._thread = ""
        self._last_text = ""
        self._printed: list[Json] = []  # finished items of the output, in case the log cannot be read
        self._printed_usage: Json | None = None
        self._has_log = False
        self._offsets: dict[Path, int] = {}
        self._totals: dict[str, dict[str, int]] = {}  # by thread: a subagent has its own
        self._called_at: dict[str, float | None] = {}  # the model's own calls, by the log's clock
        self._work: dict[str, Work] = {}  # for those calls
        self._unseen: list[ev.ToolReturned] = []  # results that a script holds and has not printed

    def feed(self, line: bytes) -> None:
        self._read_logs()
        super().feed(line)

    def read(self, line: Json) -> None:
        match line["type"]:
            case "thread.started":
                self._thread = line["thread_id"]
            case "turn.started":
                self.ready()
                self.turn()
            case "item.started" if line["item"]["type"] == "command_execution":
                self.on_shell(line["item"]["command"])  # The log has it only once it ends.
            case "item.completed":
                self._item(line["item"])
            case "error" if line["message"].startswith("Reconnecting"):
                self.retried(line["message"])
            case "error":
                self.error = self.failure(line["message"])
            case "turn.failed":
                self.error = self.failure(line["error"]["message"])
            case "turn.completed":
                self._printed_usage = line["usage"]
                self.answer, self.error = self._last_text, None

    def _item(self, item: Json) -> None:
        if item["type"] == "error":
            self.session.emit(ev.Note("info", item["message"]))
        elif item["type"] not in ("reasoning", "todo_list"):
            self._last_text = item["text"] if item["type"] == "agent_message" else ""
        if not self._has_log:
            self._printed.append(item)

    def _read_logs(self) -> None:
        for log in sorted(self.place.home.glob(".codex/sessions/**/*.jsonl")) if self.is_ready else ():
            thread = self._thread if self._thread in log.name else log.name
            with log.open("rb") as file:
                file.seek(self._offsets.get(log, 0))
                while (line := file.readline()).endswith(b"\n"):
                    self._offsets[log] = file.tell()
                    # The log's format is no promise, and the printed total holds without it.
                    with contextlib.suppress(*MALFORMED):
                        self._logged(json.loads(line), thread)

    def _logged(self, line: Json, thread: str) -> None:
        entry = line["payload"]
        totals = entry.get("thread_token_usage") or (entry.get("info") or {}).get("total_token_usage")
        if totals:
            self._count(thread, totals)
        elif entry["type"] == "item_completed" and (work := work_of(entry["item"])):
            if thread == self._thread:
                self._worked(entry["item"]["id"], work)
            elif work.tool == "bash":
                self.on_shell(entry["item"]["command"][-1])
        elif line["type"] == "response_item" and thread == self._thread:
            at = datetime.fromisoformat(line["timestamp"]).timestamp() if "timestamp" in line else None
            if entry["type"].endswith("_output"):
                self._given(entry, at)
            elif entry["type"].endswith(("_call", "reasoning")) or entry.get("role") == "assistant":
                self._written(entry, at)

    def _written(self, entry: Json, at: float | None) -> None:
        self._has_log = True
        if self.requests >= self.turns:
            self.turn()
        self.session.silence.answered()
        if entry["type"] == "message":
            self.session.emit(ev.Text(text_of(entry["content"])))
        elif entry["type"] == "reasoning":
            self.thought()
            if thoughts := text_of(entry.get("summary") or entry.get("content")):
                self.session.emit(ev.Reasoning(thoughts))
        elif "call_id" in entry:
            self._called_at[entry["call_id"]] = at
            self.called(entry["call_id"], *call_of(entry))
        else:  # The provider ran it, as it does a web search.
            id = entry.get("id") or f"hosted_{len(self._calls)}"
            self.called(id, *call_of(entry))
            self.returned(id, "", "ok")

    def _worked(self, id: str, work: Work) -> None:
        if id in self._called_at:
            self._work[id] = work
            return
        self.called(id, work.tool, work.arguments)
        result = self.result(id, work.text, work.outcome)
        self._unseen += [result] if result.opened else []
        self.session.emit(replace(result, seconds=work.seconds or 0.0, opened=(), in_script=True))

    def _given(self, entry: Json, at: float | None) -> None:
        id, text = entry["call_id"], output_of(entry)
        outcome: Outcome = "error" if text.startswith("Script failed") else "ok"
        if work := self._work.pop(id, None):
            outcome = work.outcome
        elif INVALID.match(text[:1000]):
            outcome = "invalid"
        result = self.result(id, work.text if work else text, outcome)
        # A file counts as read when a script prints it, and not when the script opens it.
        printed = [each for each in self._unseen if is_printed(each.text, text)]
        self._unseen = [each for each in self._unseen if each not in printed]
        opened = (*result.opened, *(span for each in printed for span in each.opened))
        called_at = self._called_at[id]
        seconds = max(0.0, at - called_at) if at and called_at else result.seconds
        self.session.emit(replace(result, text=text, opened=opened, seconds=seconds))

    def _count(self, thread: str, totals: Json) -> None:
        """Usage is cumulative, and is logged more than once."""
        before = self._totals.get(thread, {})
        now = {ours: totals[theirs] for ours, theirs in _FIELDS.items() if totals.get(theirs) is not None}
        if now["input"] + now["output"] <= before.get("input", 0) + before.get("output", 0):
            return
        self._totals[thread] = now
        tokens = TokenCounts(**{name: max(0, count - before.get(name, 0)) for name, count in now.items()})
        if thread != self._thread:
            self.session.emit(ev.Usage(tokens))
            return
        if self.requests >= self.turns:
            self.turn()
        self.usage(tokens)

    def _replay(self, item: Json) -> None:
        if item["type"] == "agent_message":
            self.session.emit(ev.Text(item["text"]))
        elif item["type"] == "reasoning":
            self.session.emit(ev.Reasoning(item["text"]))
        elif work := work_of(item):
            self.called(item["id"], work.tool, work.arguments)
            self.returned(item["id"], work.text, work.outcome)

    def close(self, code: int | None) -> None:
        self._read_logs()
        for item in () if self._has_log else self._printed:
            with contextlib.suppress(*MALFORMED):
                self._replay(item)
        if self._calls and not self._has_log:
            self.session.emit(ev.Note("flag", _NO_LOG))
        if self._printed_usage:
            with contextlib.suppress(*MALFORMED):
                self._count(self._thread, self._printed_usage)
