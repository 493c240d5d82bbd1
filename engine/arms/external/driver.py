"""What armlab must know of an agent: what it can honour, how it logs in and how it is started."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from armlab.engine.arms.external.route import route_of
from armlab.engine.arms.external.stream import AgentStream
from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.system import secrets
from armlab.engine.system.processes import named_variables
from armlab.engine.text.strings import suggest
from armlab.engine.workspace.place import Place


@dataclass(frozen=True)
class Invocation:
    """One start of an agent."""

    arm: ExternalArm
    route: Endpoint
    place: Place
    prompt: str = ""
    tools: tuple[str, ...] = ()  # those of the agent's own that it gets, in armlab's words
    servers: Mapping[str, str] = field(default_factory=dict)  # the URL of each MCP server, by name

    @property
    def request_fields(self) -> dict[str, Any]:
        """What the arm lays over each request to the model."""
        temperature = {} if self.arm.temperature is None else {"temperature": self.arm.temperature}
        return temperature | self.arm.extra

    def mcp_config(self) -> Path:
        """The servers, in the file format that most agents read."""
        servers = {name: {"type": "http", "url": url} for name, url in self.servers.items()}
        return self.place.write("mcp.json", json.dumps({"mcpServers": servers}))


@dataclass(frozen=True)
class Launch:
    arguments: list[str]  # after the program
    env: dict[str, str]
    stdin: str
    values: dict[str, str] = field(default_factory=dict)  # for placeholders in `command` and `args`


class Driver:
    title = ""
    program = ""
    install = ""
    native: tuple[str, ...] = ()  # providers that it reaches by itself
    refuses: tuple[str, ...] = ()  # keys of an arm that it has no way to honour
    runs_on: tuple[str, ...] = ()  # interpreters that it finds on the PATH
    namespaces = True  # whether it puts the server's name before that of an MCP tool
    names: Mapping[str, str] = {}  # armlab's word for each of its own tools
    stream: type[AgentStream]

    def check(self, arm: ExternalArm, chosen: tuple[str, ...]) -> None:
        """Refusals beyond `refuses`. `chosen` is the arm's `tools`, less those that armlab serves."""

    def own_tools(self, arm: ExternalArm, chosen: tuple[str, ...], has_skills: bool) -> tuple[str, ...]:
        """Its own tools for an arm. `has_skills` is whether any arm of the run has a skill."""
        tools = list(chosen)
        if arm.shell:
            tools.append("bash")
        if arm.write:
            tools += ["edit", "write"]
        return tuple(dict.fromkeys(tools))

    def vendor(self, arm: ExternalArm) -> str | None:
        """The provider of a model with a bare name, if known. None if no base URL variable applies."""
        return ""

    def route(self, arm: ExternalArm) -> Endpoint:
        return route_of(arm, self.native, self.vendor(arm))

    def login(self, arm: ExternalArm, route: Endpoint) -> dict[str, str]:
        """The variables that log it in. Raises InputError if there is no login."""
        return {}

    def caveat(self, arm: ExternalArm, route: Endpoint) -> str | None:
        """How it falls short of what the arm asks, for the top of the report."""
        return None

    def needs(self, chosen: tuple[str, ...]) -> tuple[str, ...]:
        """Programs that it cannot work without, and that the arm therefore cannot block."""
        return ("sh", "bash", "env", self.program, *self.runs_on)

    def require(self, invocation: Invocation) -> None:
        """Raise InputError for anything else that it needs and that is missing."""

    def files(self, invocation: Invocation) -> list[str]:
        """Files of the set that it loads, beyond those on its command line."""
        return []

    def launch(self, invocation: Invocation) -> Launch:
        """Write its configuration into the invocation's place, and say how to start it."""
        raise NotImplementedError

    def first_login(self, arm: ExternalArm, variables: tuple[str, ...], fix: str) -> dict[str, str]:
        """The first of the variables that is set: among those that the arm names, or else in armlab's own."""
        named = named_variables(arm.env)
        for found in ([(v, named.get(v)) for v in variables], [(v, secrets.read(v)) for v in variables]):
            for variable, value in found:
                if value:
                    return {variable: value}
        raise InputError(
            f"{self.title} has no login: each session has a clean home, so your own login is not seen.", fix
        )

    def unknown_tool(self, arm: ExternalArm, tool: str, known: tuple[str, ...] = FILE_TOOLS) -> InputError:
        return InputError(
            f"Arm '{arm.name}' names a tool '{tool}' that {self.title} lacks.", suggest(tool, known)
        )
