"""Pi, through its JSON mode."""

import json
import shlex
import shutil
from pathlib import Path
from typing import Any

import msgspec

from armlab.engine.arms.external.driver import Driver, Invocation, Launch
from armlab.engine.arms.external.pi_stream import TOOLS_FILE, PiStream
from armlab.engine.arms.external.route import header_settings, route_key
from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.models.providers import BEARER_TOKEN
from armlab.engine.system.processes import named_variables

_EXTENSION = Path(__file__).with_name("pi_extension.mjs")
_TOOLS = (*FILE_TOOLS, "bash", "edit", "write")
_HELPERS = {"grep": ("rg",), "find": ("fd", "fdfind")}
_APIS = {"chat": "openai-completions", "messages": "anthropic-messages", "responses": "openai-responses"}
_PROVIDERS = {"gemini": "google", "openai-responses": "openai"}
_QUIET = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
_SETTINGS = {
    "compaction": {"enabled": False},  # Pi reports no usage for it.
    "defaultProjectTrust": "always",  # With no one to ask, it would leave out the corpus's skills.
}


def _arms_own(file: Path) -> dict[str, Any]:
    try:
        return msgspec.json.decode(file.read_text("utf-8-sig"), type=dict[str, Any]) if file.exists() else {}
    except (ValueError, msgspec.MsgspecError) as error:
        raise InputError(
            f"The arm's ~/.pi/agent/settings.json is not valid: {error}.", "Correct it."
        ) from None


class Pi(Driver):
    title = "Pi"
    program = "pi"
    install = "npm install -g @earendil-works/pi-coding-agent"
    native = ("anthropic", "openai", "openai-responses", "openrouter", "zai", "deepseek", "gemini")
    refuses = ("max_tokens",)
    runs_on = ("node", "printenv")
    namespaces = False
    stream = PiStream

    def check(self, arm: ExternalArm, chosen: tuple[str, ...]) -> None:
        for tool in chosen:
            if tool not in _TOOLS and not arm.extensions:
                raise self.unknown_tool(arm, tool, _TOOLS)

    def needs(self, chosen: tuple[str, ...]) -> tuple[str, ...]:
        return (*super().needs(chosen), *(program for tool in chosen for program in _HELPERS.get(tool, ())))

    def require(self, invocation: Invocation) -> None:
        for tool, programs in _HELPERS.items():
            path = invocation.place.env["PATH"]
            if tool in invocation.tools and not any(shutil.which(program, path=path) for program in programs):
                fix = f"Install {programs[0]}, or leave {tool} out of the arm's `tools`."
                raise InputError(f"Pi's {tool} tool needs {programs[0]}, which is not installed.", fix)
        for extension, path in zip(invocation.arm.extensions, self.files(invocation), strict=True):
            if not Path(path).exists():
                fix = "Give the path of its file or folder, relative to set.toml."
                raise InputError(f"The Pi extension {extension} does not exist.", fix)

    def files(self, invocation: Invocation) -> list[str]:
        paths = invocation.place.expand(invocation.arm.extensions)
        return [str(invocation.place.folder / Path(path).expanduser()) for path in paths]

    def login(self, arm: ExternalArm, route: Endpoint) -> dict[str, str]:
        if not route.name or not (route.provider or route.base_url):
            raise InputError("Pi needs to be told its model.", "Name it as in --model anthropic/NAME.")
        if route.base_url:
            return {"ARMLAB_MODEL_KEY": route_key(route, "OPENAI_API_KEY")}
        usual = route.key_env or f"{route.provider.upper().replace('-', '_')}_API_KEY"
        if not route.key_env and (named_variables(arm.env) or arm.home):
            return {}  # Only Pi knows what this provider wants.
        variables = ("ANTHROPIC_OAUTH_TOKEN", usual) if route.provider == "anthropic" else (usual,)
        return self.first_login(arm, variables, f"Set {' or '.join(variables)}.")

    def launch(self, invocation: Invocation) -> Launch:
        arm, place, route = invocation.arm, invocation.place, invocation.route
        home = place.home / ".pi" / "agent"
        home.mkdir(parents=True, exist_ok=True)
        settings = home / "settings.json"
        settings.write_text(json.dumps(_SETTINGS | _arms_own(settings)))
        if route.base_url:
            (home / "models.json").write_text(json.dumps({"providers": {"armlab": _provider(invocation)}}))
        _adapt_fd(home / "bin", place.env["PATH"])
        provider = "armlab" if route.base_url else _PROVIDERS.get(route.provider, route.provider)
        arguments = [
            *("--offline", "--mode", "json", "-p", "--no-session"),
            *("--no-extensions", "--no-prompt-templates", "--no-themes"),
            *("--provider", provider, "--model", route.name),
        ]
        own = place.write(_EXTENSION.name, _EXTENSION.read_text("utf-8"))  # A sandbox may hide armlab.
        for extension in (*self.files(invocation), str(own)):
            arguments += ["--extension", extension]
        for flag, text in (("system-prompt", arm.system), ("append-system-prompt", arm.append_system)):
            if text:
                arguments += [f"--{flag}", str(place.write(f"{flag}.txt", text))]
        if arm.thinking is not None:
            arguments += ["--thinking", "medium" if arm.thinking else "off"]
        told = {
            "root": str(place.root),
            "corpus": str(place.corpus),
            "servers": list(invocation.servers.values()),
            "tools": invocation.tools,
            "toolsFile": str(place.root / "tmp" / TOOLS_FILE),
            "fields": invocation.request_fields,
        }
        env = {
            "PI_CODING_AGENT_DIR": str(home),
            "ARMLAB_PI_JOB": str(place.write("pi.json", json.dumps(told))),
        }
        _, headers = header_settings(route)
        return Launch(arguments, _QUIET | env | headers, invocation.prompt)


def _adapt_fd(folder: Path, path: str) -> None:
    """Pi passes fd a flag that older ones, such as Debian 12's, refuse, which would fail every `find`.

    The flag only makes fd skip ignored files, and the snapshot has settled those already.
    """
    if real := shutil.which("fd", path=path) or shutil.which("fdfind", path=path):
        folder.mkdir(exist_ok=True)
        (folder / "fd").write_text(
            '#!/bin/sh\nfor word; do shift; [ "$word" = --no-require-git ] || set -- "$@" "$word"; done\n'
            f'exec {shlex.quote(real)} "$@"\n'
        )
        (folder / "fd").chmod(0o755)


def _provider(invocation: Invocation) -> dict[str, Any]:
    protocol, url = invocation.route.protocol, invocation.route.base_url or ""
    variables, _ = header_settings(invocation.route)
    model: dict[str, Any] = {"id": invocation.route.name, "reasoning": bool(invocation.arm.thinking)}
    return {
        "baseUrl": url.removesuffix("/v1") if protocol == "messages" else url,
        "api": _APIS[protocol],
        # Releases differ in how a variable is named here, and all of them run a command.
        "apiKey": "!printenv ARMLAB_MODEL_KEY",
        "authHeader": invocation.route.key_env == BEARER_TOKEN,
        "headers": {name: f"!printenv {variable}" for name, variable in variables.items()},
        "models": [model],
        **({"compat": {"supportsDeveloperRole": False}} if protocol == "chat" else {}),
    }
