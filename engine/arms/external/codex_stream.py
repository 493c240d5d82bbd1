"""Codex's `exec --json`."""

import json
import re
from pathlib import Path

from armlab.engine.arms.external.transcript import Json, Outcome, Transcript, text_of
from armlab.engine.core import events as ev
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.session import Session
from armlab.engine.tools.place import Place

_FIELDS = {
    "input": "input_tokens",  # cached tokens included
    "output": "output_tokens",
    "cache_read": "cached_input_tokens",
    "cache_write": "cache_write_input_tokens",
    "reasoning": "reasoning_output_tokens",
}
_INVALID = re.compile(
    r"unsupported (custom tool )?call|failed to parse function arguments|.*Mcp error: -32602", re.S
)


class CodexTranscript(Transcript):
    """It prints usage only at a proper end, and leaves out calls that it refuses.

    Both are in the logs that it keeps in its home, which are read alongside. There usage is cumulative.
    """

    def __init__(self, session: Session, place: Place, title: str) -> None:
        super().__init__(session, place, title)
        self._last_text = ""
        self._thread = ""
        self._after_tools = False
        self._offsets: dict[Path, int] = {}
        self._totals: dict[str, dict[str, int]] = {}  # by thread: a subagent has its own
        self._logged_calls: dict[str, Json] = {}

    def read(self, line: Json) -> None:
        match line["type"]:
            case "thread.started":
                self._thread = line["thread_id"]
            case "turn.started":
                self.ready()
                self.turn()
            case "item.started" | "item.completed":
                self._item(line["item"], done=line["type"] == "item.completed")
            case "error" if line["message"].startswith("Reconnecting"):
                self._read_logs()
                self.retried(line["message"])
            case "error":
                self.error = self.failure(line["message"])
            case "turn.failed":
                self.error = self.failure(line["error"]["message"])
            case "turn.completed":
                self._read_logs()
                self._count(self._thread, line["usage"])
                self.answer, self.error = self._last_text, None

    def _item(self, item: Json, *, done: bool) -> None:
        kind, id = item["type"], item["id"]
        if kind == "error":
            self.session.emit(ev.Note("info", item["message"]))
            return
        if not done or kind in ("agent_message", "reasoning"):
            self._read_logs(until=self.turns)
            if self._after_tools and self.requests >= self.turns and kind in ("agent_message", "reasoning"):
                self.turn()
        failed: Outcome = "ok" if item.get("status", "completed") == "completed" else "error"
        if kind == "agent_message" and done:
            self._last_text = item["text"]
            self.session.emit(ev.Text(item["text"]))
        elif kind == "reasoning" and done:
            self.session.emit(ev.Reasoning(item["text"]))
        elif kind == "command_execution":
            self._call(id, "bash", {"command": item["command"]}, done, item["aggregated_output"], failed)
        elif kind == "mcp_tool_call":
            result, error = item.get("result") or {}, (item.get("error") or {}).get("message", "")
            text = error or text_of(result.get("content")) or json.dumps(result.get("structured_content"))
            outcome = "invalid" if _INVALID.match(error) else failed
            self._call(id, f"mcp__{item['server']}__{item['tool']}", item["arguments"], done, text, outcome)
        elif kind not in ("agent_message", "reasoning", "todo_list"):
            given = {key: value for key, value in item.items() if key not in ("id", "type", "status")}
            self._call(id, "edit" if kind == "file_change" else kind, given, done, "", failed)

    def _call(self, id: str, name: str, arguments: object, done: bool, text: str, outcome: Outcome) -> None:
        self._read_logs()
        self.called(id, name, arguments)
        if done:
            self._last_text, self._after_tools = "", True
            self.returned(id, text, outcome)

    def turn(self) -> None:
        self._after_tools = False
        super().turn()

    def _count(self, thread: str, totals: Json) -> None:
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

    def _read_logs(self, until: int | None = None) -> None:
        """Read on, or with `until`, only as far as the usage of that request."""
        for log in sorted(self.place.home.glob(".codex/sessions/**/*.jsonl")):
            thread = self._thread if self._thread in log.name else log.name
            with log.open("rb") as file:
                file.seek(self._offsets.get(log, 0))
                while (until is None or self.requests < until) and (line := file.readline()).endswith(b"\n"):
                    self._offsets[log] = file.tell()
                    try:
                        self._logged(thread, json.loads(line)["payload"])
                    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
                        continue  # The log's format is no promise; the printed total still holds.

    def _logged(self, thread: str, entry: Json) -> None:
        if totals := entry.get("thread_token_usage") or (entry.get("info") or {}).get("total_token_usage"):
            self._count(thread, totals)
        elif entry["type"] in ("function_call", "custom_tool_call"):
            self._logged_calls[entry["call_id"]] = entry
        elif entry["type"].endswith("call_output"):
            call, text = self._logged_calls.pop(entry["call_id"]), text_of(entry["output"])
            if text.startswith(("unsupported ", "failed to parse")) and _INVALID.match(text):
                name = "__".join(filter(None, [call.get("namespace"), call["name"]]))
                self.called(call["call_id"], name, call.get("arguments", ""))
                self.returned(call["call_id"], text, "invalid")
                self._after_tools = True

    def close(self, code: int | None) -> None:
        self._read_logs()
