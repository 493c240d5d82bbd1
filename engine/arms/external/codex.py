"""Codex, through `codex exec --json`."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from armlab.engine.arms.external.codex_login import AUTH_FILE, EXPORT, lent
from armlab.engine.arms.external.codex_stream import CodexStream
from armlab.engine.arms.external.driver import Driver, Invocation, Launch
from armlab.engine.arms.external.route import header_settings, route_key
from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.models.wire.base import overlay
from armlab.engine.system import secrets
from armlab.engine.system.processes import named_variables
from armlab.engine.text.strings import storable

_SUBSCRIPTIONS = (AUTH_FILE, "CODEX_ACCESS_TOKEN")
_LOGINS = (*_SUBSCRIPTIONS, "CODEX_API_KEY", "OPENAI_API_KEY")
_DEFAULTS: dict[str, Any] = {
    "check_for_update_on_startup": False,
    "cli_auth_credentials_store": "file",
    "web_search": "disabled",
    "allow_login_shell": False,  # A login shell would set the PATH anew.
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "features": {
        "apps": False,  # the connectors of the token's account
        "plugins": False,
        "unbounded_connection_retries": False,  # A provider that is down would become a timeout.
    },
    "sandbox_workspace_write": {"exclude_slash_tmp": True},  # where the other sessions' copies are
}


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _arms_own(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except ValueError as error:
        raise InputError(
            f"The arm's ~/.codex/config.toml is not valid TOML: {error}.", "Correct it."
        ) from None


def _least_effort(model: str) -> str:
    """Every model that Codex ships refuses "none", as its default does."""
    takes_none = re.fullmatch(r"gpt-5\.[1-4](-(?!.*(codex|pro)).*)?|(?!gpt-|codex|o\d).+", model)
    return "none" if takes_none else "low"


class Codex(Driver):
    title = "Codex"
    program = "codex"
    install = "npm install -g @openai/codex"
    native = ("openai", "openai-responses")
    refuses = ("extensions", "temperature", "max_tokens", "extra")
    runs_on = ("node",)
    stream = CodexStream

    def check(self, arm: ExternalArm, chosen: tuple[str, ...]) -> None:
        if chosen and set(chosen) - {"bash", "edit", "write"} != set(FILE_TOOLS):
            raise InputError(
                f"Arm '{arm.name}' chooses among the file tools, but Codex has only a shell for their work.",
                "Name all of read, grep, find and ls for a read-only shell, or none of them.",
            )

    def own_tools(self, arm: ExternalArm, chosen: tuple[str, ...], has_skills: bool) -> tuple[str, ...]:
        shell = ("bash",) if chosen or arm.shell else ()
        return (*shell, "edit") if arm.write else shell

    def vendor(self, arm: ExternalArm) -> str | None:
        named = named_variables(arm.env)
        chosen = [name for name in _LOGINS if named.get(name)] or list(filter(secrets.read, _LOGINS))
        return None if chosen and chosen[0] in _SUBSCRIPTIONS else "openai"

    def login(self, arm: ExternalArm, route: Endpoint) -> dict[str, str]:
        unknown = route.provider not in ("", *self.native) and not route.base_url
        if unknown or (route.protocol == "messages" and not arm.base_url):
            raise InputError(
                f"Codex speaks only OpenAI's Responses API, so it cannot use '{arm.model}'.",
                "Name a model as openai/NAME, or give the `base_url` of a server that speaks it.",
            )
        if route.base_url:
            return {"ARMLAB_MODEL_KEY": route_key(route, "OPENAI_API_KEY")}
        fix = f"With a subscription, run `codex login`, then {EXPORT}. Or else `export OPENAI_API_KEY=...`."
        [(variable, value)] = self.first_login(arm, _LOGINS, fix).items()
        if variable == AUTH_FILE:
            value = lent(value)
        return {"CODEX_API_KEY" if variable == "OPENAI_API_KEY" else variable: value}

    def caveat(self, arm: ExternalArm, route: Endpoint) -> str | None:
        if arm.thinking is False and _least_effort(route.name) != "none":
            return "Codex's model cannot be told not to think, so `thinking = false` is its effort `low`."
        return None

    def launch(self, invocation: Invocation) -> Launch:
        home = invocation.place.home / ".codex"
        home.mkdir(exist_ok=True)
        config = overlay(overlay(_DEFAULTS, _arms_own(home / "config.toml")), self._config(invocation))
        lines = [f"{_toml(key)} = {_toml(value)}\n" for key, value in config.items()]
        (home / "config.toml").write_text(storable("".join(lines)), encoding="utf-8")
        if auth := self.login(invocation.arm, invocation.route).get(AUTH_FILE):
            (home / "auth.json").write_text(auth, encoding="utf-8")
        arguments = ["exec", "--json", "--skip-git-repo-check"]
        _, headers = header_settings(invocation.route)
        return Launch(arguments, {"CODEX_HOME": str(home), **headers}, invocation.prompt)

    def _config(self, invocation: Invocation) -> dict[str, Any]:
        arm, route = invocation.arm, invocation.route
        waits = max((server.timeout for server in arm.mcp.values()), default=600) + 10
        server = {"required": True, "default_tools_approval_mode": "approve", "tool_timeout_sec": waits}
        config: dict[str, Any] = {
            "approval_policy": "never",
            "sandbox_mode": "workspace-write" if arm.shell or arm.write else "read-only",
            "features": {"shell_tool": "bash" in invocation.tools},
            "mcp_servers": {name: {"url": url, **server} for name, url in invocation.servers.items()},
        }
        if route.name:
            config["model"] = route.name
        if route.base_url:
            provider = {
                "name": "armlab",
                "base_url": route.base_url,
                "env_key": "ARMLAB_MODEL_KEY",
                "env_http_headers": header_settings(route)[0],
            }
            config |= {"model_provider": "armlab", "model_providers": {"armlab": provider}}
        if arm.system:
            config["model_instructions_file"] = str(invocation.place.write("system.txt", arm.system))
        if arm.append_system:
            config["developer_instructions"] = arm.append_system
        if arm.thinking is not None:
            config["model_reasoning_effort"] = "medium" if arm.thinking else _least_effort(route.name)
        return config
