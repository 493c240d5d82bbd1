"""The work that Codex reports as an item, in its output and, under other names, in its log."""

import json
import re
import shlex
from dataclasses import dataclass

from armlab.engine.arms.external.stream import Json, Outcome, text_of

INVALID = re.compile(
    r"unsupported (custom tool )?call|failed to parse function arguments|.*Mcp error: -32602"
    r"|Script failed.*TypeError: tools\.\w+ is not a function",
    re.S,
)


@dataclass(frozen=True)
class Work:
    tool: str
    arguments: object
    text: str  # what the tool gave, before Codex framed or cut it for the model
    outcome: Outcome
    seconds: float | None


def work_of(item: Json) -> Work | None:
    """None for an item that is no tool's work, such as a message."""
    outcome: Outcome = "ok" if item.get("status", "completed") == "completed" else "error"
    lasted = item.get("duration")
    seconds = lasted["secs"] + lasted["nanos"] / 1e9 if isinstance(lasted, dict) else None
    match item["type"]:
        case "command_execution" | "CommandExecution":
            command = item["command"]
            script = command if isinstance(command, str) else shlex.join(command)
            return Work("bash", {"command": script}, item.get("aggregated_output") or "", outcome, seconds)
        case "mcp_tool_call" | "McpToolCall":
            result, error = item.get("result") or {}, (item.get("error") or {}).get("message", "")
            data = result.get("structured_content") or result.get("structuredContent")
            text = error or text_of(result.get("content")) or json.dumps(data)
            outcome = "invalid" if INVALID.match(error) else outcome
            return Work(f"mcp__{item['server']}__{item['tool']}", item["arguments"], text, outcome, seconds)
        case "file_change" | "FileChange":
            return Work("edit", {"changes": item.get("changes")}, item.get("stdout") or "", outcome, seconds)
    return None


def call_of(entry: Json) -> tuple[str, object]:
    """The tool and the arguments of a call that the model wrote."""
    namespace = entry.get("namespace") if entry.get("namespace") != "functions" else None
    tool = "__".join(filter(None, [namespace, entry.get("name") or entry["type"].removesuffix("_call")]))
    if "input" in entry:  # free text: a script or a patch
        return (
            ("edit", {"patch": entry["input"]}) if tool == "apply_patch" else (tool, {"code": entry["input"]})
        )
    arguments = entry.get("arguments", entry.get("action", {}))
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return tool, arguments
    if tool in ("exec_command", "shell_command") and isinstance(arguments, dict):
        return "bash", {"command": arguments.pop("cmd", ""), **arguments}
    return tool, arguments


def output_of(entry: Json) -> str:
    """What the model was given for a call."""
    output = entry.get("output", json.dumps(entry.get("tools", "")))
    if not isinstance(output, list):
        return text_of(output)
    *before, last = [text_of([block]) for block in output] or [""]
    return "".join(part.removesuffix("\n") + "\n" for part in before) + last


def is_printed(result: str, printed: str) -> bool:
    """Whether a script passed a tool's result on to the model, as it is or within JSON."""
    line = max(result[:2000].splitlines(), key=len, default="").strip()
    return bool(line) and (line in printed or json.dumps(line, ensure_ascii=False)[1:-1] in printed)
