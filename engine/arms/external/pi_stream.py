"""Pi's `--mode json`."""

import json
import re

from armlab.engine.arms.external.stream import AgentStream, Json, Outcome, text_of
from armlab.engine.core import events as ev
from armlab.engine.core.messages import TokenCounts

TOOLS_FILE = "pi-tools.json"  # where armlab's extension lists the tools that Pi ended up with
_INVALID = re.compile(r"Validation failed for tool|Tool \S+ not found|MCP error -32602")


class PiStream(AgentStream):
    """Usage comes with each reply, without the cached tokens. Pi exits with 0 even after an error."""

    _retrying = False

    def read(self, line: Json) -> None:
        match line["type"]:
            case "agent_start":
                listed = self.place.root / "tmp" / TOOLS_FILE
                self.ready(json.loads(listed.read_bytes()) if listed.is_file() else None)
            case "turn_start":
                self.answer = None
                if not self._retrying:
                    self.turn()
                self.awaits_model()
                self._retrying = False
            case "message_update":
                self.session.silence.answered()
                update = line["assistantMessageEvent"]
                if update["type"] == "text_delta":
                    self.session.emit(ev.Text(update["delta"]))
                elif update["type"] == "thinking_start":
                    self.thought()
                elif update["type"] == "thinking_delta":
                    self.session.emit(ev.Reasoning(update["delta"]))
            case "message_end" if line["message"]["role"] == "assistant":
                self._reply(line["message"])
            case "tool_execution_end":
                text = text_of(line["result"]["content"])
                failed: Outcome = "invalid" if _INVALID.match(text) else "error"
                self.returned(line["toolCallId"], text, failed if line["isError"] else "ok")
            case "auto_retry_start":
                self._retrying = True
                self.retried(line["errorMessage"], wait_s=line["delayMs"] / 1000)

    def _reply(self, message: Json) -> None:
        usage = message["usage"]
        read, written = usage.get("cacheRead") or 0, usage.get("cacheWrite") or 0
        tokens = TokenCounts(
            input=usage["input"] + read + written,
            output=usage["output"],
            cache_read=read,
            cache_write=written,
        )
        failed = message["stopReason"] in ("error", "aborted")
        if tokens.input or not failed:
            self.usage(tokens, cost=usage.get("cost", {}).get("total") or None)  # 0 is a price it lacks
        self.error = self.failure(message.get("errorMessage") or message["stopReason"]) if failed else None
        if failed:
            return
        calls = [block for block in message["content"] if block["type"] == "toolCall"]
        for call in calls:
            self.called(call["id"], call["name"], call["arguments"])
        if not calls:
            self.answer = text_of([block for block in message["content"] if block.get("text")])
