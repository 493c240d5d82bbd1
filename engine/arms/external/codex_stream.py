"""Codex's `exec --json`."""

import contextlib
import json
import re
from pathlib import Path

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
_INVALID = re.compile(
    r"unsupported (custom tool )?call|failed to parse function arguments|.*Mcp error: -32602", re.S
)


class CodexStream(AgentStream):
    """It prints usage only at a proper end, and leaves out calls that it refuses.

    Both are in the logs that it keeps in its home, which are read alongside. There usage is cumulative.
    """

    def __init__(self, session: Session, place: Place, title: str) -> None:
        super().__init__(session, place, title)
        self._last_text = ""
        self._thread = ""
        self._returned_in = -1  # the last turn in which a tool returned
        self._printed_in = -1  # and the last in which the output showed that
        self._upcoming = 0  # calls in the log since its last usage
        self._unprinted = 0  # calls of this turn that the log holds and the output has yet to show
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
                self.session.silence.answered()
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
        if id not in self._calls and kind != "todo_list":
            self._place(is_call=kind not in ("agent_message", "reasoning"))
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

    def _place(self, *, is_call: bool) -> None:
        """The output does not say where a turn ends, so tell from the log whether this item begins one."""
        self._read_logs(within_turn=True)
        if self._returned_in == self.turns <= self.requests and (
            self._unprinted <= 0 or (not is_call and self._printed_in == self.turns)
        ):
            self.turn()
            self._read_logs(within_turn=True)
        if is_call:
            self._unprinted -= 1

    def _call(self, id: str, name: str, arguments: object, done: bool, text: str, outcome: Outcome) -> None:
        self.called(id, name, arguments)
        if done:
            self._last_text, self._returned_in, self._printed_in = "", self.turns, self.turns
            self.returned(id, text, outcome)

    def turn(self) -> None:
        self._unprinted = 0
        super().turn()

    def _is_new(self, thread: str, totals: Json) -> bool:
        before = self._totals.get(thread, {})
        counted: int = totals["input_tokens"] + totals["output_tokens"]
        return counted > before.get("input", 0) + before.get("output", 0)

    def _count(self, thread: str, totals: Json) -> None:
        if not self._is_new(thread, totals):
            return
        before = self._totals.get(thread, {})
        now = {ours: totals[theirs] for ours, theirs in _FIELDS.items() if totals.get(theirs) is not None}
        self._totals[thread] = now
        tokens = TokenCounts(**{name: max(0, count - before.get(name, 0)) for name, count in now.items()})
        if thread != self._thread:
            self.session.emit(ev.Usage(tokens))
            return
        if self.requests >= self.turns:
            self.turn()
        self.usage(tokens)
        self._unprinted += self._upcoming
        self._upcoming = 0

    def _read_logs(self, *, within_turn: bool = False) -> None:
        """Read on. The logs may be ahead of the output: `within_turn` stops before the next turn's usage."""
        for log in sorted(self.place.home.glob(".codex/sessions/**/*.jsonl")):
            thread = self._thread if self._thread in log.name else log.name
            with log.open("rb") as file:
                file.seek(self._offsets.get(log, 0))
                while (line := file.readline()).endswith(b"\n"):
                    # The log's format is no promise, and the printed total holds without it.
                    with contextlib.suppress(*MALFORMED):
                        entry = json.loads(line)["payload"]
                        totals = entry.get("thread_token_usage")
                        totals = totals or (entry.get("info") or {}).get("total_token_usage")
                        if not totals:
                            self._logged(entry)
                        elif within_turn and self.requests >= self.turns and self._is_new(thread, totals):
                            break
                        else:
                            self._count(thread, totals)
                    self._offsets[log] = file.tell()

    def _logged(self, entry: Json) -> None:
        if entry["type"] in ("function_call", "custom_tool_call"):
            self._logged_calls[entry["call_id"]] = entry
            self._upcoming += 1
        elif entry["type"].endswith("call_output"):
            call, text = self._logged_calls.pop(entry["call_id"]), text_of(entry["output"])
            if text.startswith(("unsupported ", "failed to parse")) and _INVALID.match(text):
                name = "__".join(filter(None, [call.get("namespace"), call["name"]]))
                self.called(call["call_id"], name, call.get("arguments", ""))
                self.returned(call["call_id"], text, "invalid")
                self._returned_in = self.turns
                self._unprinted -= 1

    def close(self, code: int | None) -> None:
        self._read_logs()
