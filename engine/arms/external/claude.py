"""Claude Code, through `claude -p`."""

import json

from armlab.engine.arms.external.claude_stream import ClaudeStream
from armlab.engine.arms.external.driver import Driver, Invocation, Launch
from armlab.engine.arms.external.route import route_key
from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.models.providers import BEARER_TOKEN, PRESETS, headers_of, is_gateway
from armlab.engine.system import secrets
from armlab.engine.system.processes import named_variables

_TOOLS = {
    "read": "Read",
    "grep": "Grep",
    "ls": "Glob",
    "find": "Glob",
    "bash": "Bash",
    "edit": "Edit",
    "write": "Write",
    "skill": "Skill",
}
_SAME = {"Agent": "Task"}  # It lists the tool under one name, and its model calls it by the other.
# It allows these within the corpus by itself. Allowing them by name would open the whole disk.
_WITHIN_THE_CORPUS = ("Read", "Grep", "Glob", "Edit", "Write", "NotebookEdit")
_SUBSCRIPTION = "CLAUDE_CODE_OAUTH_TOKEN"
_LOGINS = (_SUBSCRIPTION, "ANTHROPIC_API_KEY", BEARER_TOKEN)
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",  # the connectors of the token's account
    "MCP_CONNECTION_NONBLOCKING": "false",  # or the first request may go without the servers' tools
}


class Claude(Driver):
    title = "Claude Code"
    program = "claude"
    install = "npm install -g @anthropic-ai/claude-code"
    native = ("anthropic",)
    refuses = ("extensions",)
    names = {theirs: ours for ours, theirs in _TOOLS.items()} | _SAME
    stream = ClaudeStream

    def check(self, arm: ExternalArm, chosen: tuple[str, ...]) -> None:
        for tool in chosen:
            if tool not in _TOOLS and not tool[:1].isupper():  # Its own, such as WebFetch, pass as they are.
                raise self.unknown_tool(arm, tool, tuple(_TOOLS))

    def own_tools(self, arm: ExternalArm, chosen: tuple[str, ...], has_skills: bool) -> tuple[str, ...]:
        tools = super().own_tools(arm, chosen, has_skills)
        if has_skills:
            tools += ("skill",)
        theirs = (_TOOLS.get(tool, tool) for tool in tools)
        return tuple(dict.fromkeys(self.names.get(tool, tool) for tool in theirs))

    def vendor(self, arm: ExternalArm) -> str | None:
        named = named_variables(arm.env)
        has_address = any(entry.startswith("ANTHROPIC_BASE_URL=") for entry in arm.env)
        return None if has_address or any(map(named.get, _CLOUDS)) else "anthropic"

    def login(self, arm: ExternalArm, route: Endpoint) -> dict[str, str]:
        if route.provider not in ("", *self.native) and route.protocol != "messages" and not arm.base_url:
            raise InputError(
                f"Claude Code speaks only Anthropic's Messages API, so it cannot use '{arm.model}'.",
                "Name a model as anthropic/NAME, or give the `base_url` of a server that speaks it.",
            )
        named = named_variables(arm.env)
        if any(named.get(variable) for variable in (*_CLOUDS, *_LOGINS)):
            return {}
        if route.base_url:
            # A subscription's token goes only where the user's own Claude Code would send it.
            is_usual = is_gateway(route) or route.base_url == PRESETS["anthropic"].base_url
            if is_usual and not secrets.read(route.key_env) and (token := secrets.read(_SUBSCRIPTION)):
                return {_SUBSCRIPTION: token}
            variable = BEARER_TOKEN if route.key_env == BEARER_TOKEN else "ANTHROPIC_API_KEY"
            return {variable: route_key(route, "ANTHROPIC_API_KEY")}
        fix = (
            "With a subscription, run `claude setup-token` and then `export CLAUDE_CODE_OAUTH_TOKEN=...`. "
            "Otherwise `export ANTHROPIC_API_KEY=...`."
        )
        return self.first_login(arm, _LOGINS, fix)

    def launch(self, invocation: Invocation) -> Launch:
        arm, place = invocation.arm, invocation.place
        tools = [_TOOLS.get(tool, tool) for tool in invocation.tools]
        allowed = [tool for tool in tools if tool not in _WITHIN_THE_CORPUS]
        allowed += [f"mcp__{server}" for server in invocation.servers]
        allowed += [f"Read(/{place.home}/**)"] if arm.home or arm.setup else []
        allowed += [f"Edit(/{place.corpus}/**)"] if arm.write else []
        settings: dict[str, object] = {"permissions": {"allow": allowed}}
        if arm.thinking is not None:
            settings["alwaysThinkingEnabled"] = arm.thinking
        arguments = [
            *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
            *("--tools", ",".join(tools)),
            *("--mcp-config", str(invocation.mcp_config()), "--strict-mcp-config"),
            *("--settings", str(place.write("settings.json", json.dumps(settings)))),
            *("--permission-mode", "dontAsk", "--no-session-persistence"),
        ]
        for flag, text in (("system-prompt", arm.system), ("append-system-prompt", arm.append_system)):
            if text:
                arguments += [f"--{flag}-file", str(place.write(f"{flag}.txt", text))]
        if invocation.route.name:
            arguments += [f"--model={invocation.route.name}"]
        if arm.max_turns:
            arguments += ["--max-turns", str(arm.max_turns)]
        # Without the space, a task about "/login" would run Claude Code's command of that name.
        prompt = f" {invocation.prompt}" if invocation.prompt.startswith("/") else invocation.prompt
        return Launch(arguments, _QUIET | self._settings(invocation), prompt)

    def _settings(self, invocation: Invocation) -> dict[str, str]:
        arm, env = invocation.arm, {}
        if invocation.route.base_url:
            env["ANTHROPIC_BASE_URL"] = invocation.route.base_url.removesuffix("/v1")
        if headers := headers_of(invocation.route):
            env["ANTHROPIC_CUSTOM_HEADERS"] = "\n".join(f"{name}: {value}" for name, value in headers.items())
        if arm.thinking is False:
            env["MAX_THINKING_TOKENS"] = "0"
        if arm.max_tokens:
            env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(arm.max_tokens)
        if fields := invocation.request_fields:
            env["CLAUDE_CODE_EXTRA_BODY"] = json.dumps(fields)
        return env
