"""How a scripted model calls the tools of each real agent. `old-pi` is Pi under its former package name."""

import json

from tests.support.scripted import Code, Say, Tokens

PIS = ["pi", "old-pi"]
MODELS = {"claude": "anthropic/scripted", "codex": "openai/gpt-6.2-sol"} | dict.fromkeys(
    PIS, "openai/scripted"
)
ANSWER = Say("It makes 3 attempts (src/retry.py:1).", usage=Tokens(1200, 30, 900))


def script(code):
    """Codex's current models call every tool from a script."""
    return "exec", Code(code)


def shell(agent, command):
    if agent == "codex":
        return script(f"text((await tools.exec_command({{cmd: {json.dumps(command)}}})).output)")
    return "Bash" if agent == "claude" else "bash", {"command": command}


def read(agent, path="src/retry.py"):
    if agent == "codex":
        return shell(agent, f"sed -n '1,20p' {path}")
    return ("Read", {"file_path": path}) if agent == "claude" else ("read", {"path": path})


def served(agent, server, tool, arguments):
    if agent == "codex":
        return script(f"text((await tools.mcp__{server}__{tool}({json.dumps(arguments)})).content[0].text)")
    return tool if agent in PIS else f"mcp__{server}__{tool}", arguments
