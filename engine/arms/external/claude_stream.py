"""Claude Code's `--output-format stream-json`."""

import re

from msgspec.structs import replace

from armlab.engine.arms.external.stream import AgentStream, Json, Outcome, text_of
from armlab.engine.core import events as ev
from armlab.engine.core.errors import FatalError, ProviderError
from armlab.engine.core.messages import TokenCounts
from armlab.engine.text.tokens import count_tokens

_INVALID = re.compile(r"InputValidationError|No such tool available|MCP error -32602")
_FIELDS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_TOTAL_FIELDS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")


def _tokens(counts: list[int]) -> TokenCounts:
    uncached, read, written, output = counts
    return TokenCounts(input=uncached + read + written, output=output, cache_read=read, cache_write=written)


class ClaudeStream(AgentStream):
    """Usage comes with each request, and once more in all at the end, with subagents and compaction."""

    _message = ""  # the id of the reply under way
    _usage: Json | None = None  # its usage, until that is recorded
    _streamed: list[str] | None = None  # its text, if it comes in pieces
    _recorded: tuple[int, ...] = (0, 0, 0, 0)
    _in_turn = False

    def read(self, line: Json) -> None:
        nested = bool(line.get("parent_tool_use_id"))
        match line["type"], line.get("subtype"):
            case "system", "init":
                self._init(line)
            case "system", "api_retry":
                self._record(cut_off=True)
                self._begin()
                status = line.get("error_status")
                said = f"HTTP {status}, {line.get('error')}" if status else "connection error"
                self.retried(said, status, line.get("retry_delay_ms", 0) / 1000)
            case "system", "status" if line.get("status") == "requesting" and not nested:
                self._begin()
            case "system", "compact_boundary":
                self.session.emit(ev.Note("info", "Claude Code compacted its context."))
            case "stream_event", _ if not nested:
                self._event(line["event"])
            case "assistant", _ if not line.get("error"):
                self._assistant(line["message"], nested)
            case "user", _ if isinstance(line["message"]["content"], list):
                for block in line["message"]["content"]:
                    if block["type"] == "tool_result":
                        text = text_of(block.get("content"))
                        failed: Outcome = "invalid" if _INVALID.search(text[:200]) else "error"
                        self.returned(block["tool_use_id"], text, failed if block.get("is_error") else "ok")
            case "result", _:
                self._result(line)

    def _init(self, line: Json) -> None:
        for server in line.get("mcp_servers", ()):
            if server["status"] not in ("connected", "pending"):
                raise FatalError(
                    f"Claude Code did not connect to the MCP server '{server['name']}': {server['status']}.",
                    "Check that no managed setting of this machine restricts MCP servers.",
                )
        if not self.is_ready:
            self.ready(line.get("tools"))
            self.session.emit(ev.Note("info", f"Model: {line.get('model')}"))

    def _begin(self) -> None:
        if not self._in_turn:
            self._in_turn = True
            self.turn()

    def _start(self, message: Json, streamed: bool) -> None:
        self._record(cut_off=self._streamed is not None)
        self._begin()
        self.model = str(message.get("model") or "").replace("<synthetic>", "")
        self.session.silence.answered()
        self._message, self._usage = message["id"], dict(message.get("usage") or {})
        self._streamed = [] if streamed else None

    def _event(self, event: Json) -> None:
        if event["type"] == "message_start":
            self._start(event["message"], streamed=True)
        elif event["type"] == "content_block_start" and "thinking" in event["content_block"]["type"]:
            self.thought()
        elif event["type"] == "content_block_delta" and self._streamed is not None:
            delta = event["delta"]
            self._streamed.append(
                delta.get("text") or delta.get("thinking") or delta.get("partial_json") or ""
            )
            if text := delta.get("text"):
                self.session.emit(ev.Text(text))
            elif thought := delta.get("thinking"):
                self.session.emit(ev.Reasoning(thought))
        elif event["type"] == "message_delta" and self._usage is not None:
            self._usage |= {key: value for key, value in (event.get("usage") or {}).items() if value}
            self._record(cut_off=False)

    def _assistant(self, message: Json, nested: bool) -> None:
        """There is one such line for each block of a reply, and each repeats the usage at its start."""
        if not nested and message["id"] != self._message:
            self._start(message, streamed=False)
        for block in message["content"]:
            if block["type"] == "tool_use":
                self.called(block["id"], block["name"], block["input"])
            elif not nested and self._streamed is None and block["type"] == "text":
                self.session.emit(ev.Text(block["text"]))
            elif not nested and self._streamed is None and block["type"] == "thinking":
                self.session.emit(ev.Reasoning(block["thinking"]))

    def _record(self, *, cut_off: bool) -> None:
        if self._usage is None:
            return
        counts = [self._usage.get(field) or 0 for field in _FIELDS]
        self._recorded = tuple(map(sum, zip(self._recorded, counts, strict=True)))
        tokens = _tokens(counts)
        if cut_off and tokens.input:
            tokens = replace(tokens, output=max(tokens.output, count_tokens("".join(self._streamed or ()))))
        self._usage, self._in_turn = None, cut_off
        self.usage(tokens, estimated=cut_off)

    def _result(self, line: Json) -> None:
        self._record(cut_off=bool(line.get("is_error")) and self._streamed is not None)
        models = line.get("modelUsage") or {}
        totals = [sum(model.get(field) or 0 for model in models.values()) for field in _TOTAL_FIELDS]
        if not models:
            totals = [(line.get("usage") or {}).get(field) or 0 for field in _FIELDS]
        rest = [max(0, total - done) for total, done in zip(totals, self._recorded, strict=True)]
        self._recorded = tuple(map(max, totals, self._recorded))
        # It prices a model that it does not know as if it were one of its own.
        cost = line.get("total_cost_usd") if all("claude" in name for name in models) else None
        if any(rest) or (cost and any(totals)):
            self.session.emit(ev.Usage(_tokens(rest), total_usd=cost or None))
        said = line.get("result") or "; ".join(line.get("errors") or ()) or line["subtype"]
        if line["subtype"] in ("error_max_turns", "error_max_budget_usd"):
            self.out_of_turns = True
        elif line.get("is_error"):
            self.error = self.failure(said, line.get("api_error_status"))
        elif not self.turns:
            self.error = ProviderError(f"Claude Code took the prompt for a command of its own: {said}")
        else:
            self.answer = line.get("result") or ""

    def close(self, code: int | None) -> None:
        self._record(cut_off=True)
