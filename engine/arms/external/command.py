"""Any command that takes a prompt and prints an answer. Its usage and its tool calls are unknown."""

from armlab.engine.arms.external.driver import Driver, Invocation, Launch
from armlab.engine.arms.external.stream import AgentStream
from armlab.engine.core import events as ev
from armlab.engine.core import limits
from armlab.engine.core.arms import ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.session import Session
from armlab.engine.core.spec import FILE_TOOLS
from armlab.engine.system.processes import OutputTooLong
from armlab.engine.workspace.place import Place


class PlainStream(AgentStream):
    announces_itself = False

    def __init__(self, session: Session, place: Place, title: str) -> None:
        super().__init__(session, place, title)
        self._lines: list[str] = []
        self._bytes = 0

    def feed(self, line: bytes) -> None:
        self._bytes += len(line) + 1
        if self._bytes > limits.STREAM_BYTES:
            raise OutputTooLong
        self._lines.append(line.decode(errors="replace").removesuffix("\r") + "\n")
        self.session.emit(ev.Text(self._lines[-1]))

    def close(self, code: int | None) -> None:
        if code == 0:
            self.answer = "".join(self._lines)


def _mentions(arm: ExternalArm, placeholder: str) -> bool:
    return any(f"{{{placeholder}}}" in word for word in (*arm.command, *arm.args))


class CommandDriver(Driver):
    title = "The agent's command"
    refuses = ("extensions", "temperature", "thinking", "max_tokens", "max_turns", "extra")
    stream = PlainStream

    def check(self, arm: ExternalArm, chosen: tuple[str, ...]) -> None:
        if not arm.command:
            fix = 'Give it in set.toml, as in command = ["my-agent", "--ask", "{prompt}"].'
            raise InputError(f"Arm '{arm.name}' has agent = \"command\" but no `command`.", fix)
        if set(chosen) != set(FILE_TOOLS):
            cause = f"Arm '{arm.name}' chooses among the file tools, but a command brings its own."
            raise InputError(cause, "Take `tools` out, and pass the command's own flags in `args`.")
        if (arm.mcp or arm.tools != chosen) and not _mentions(arm, "mcp_config"):
            raise InputError(
                f"Arm '{arm.name}' has MCP servers or further tools, but its command is never told of them.",
                "Put {mcp_config} in the command, where it takes a JSON file of `mcpServers`.",
            )

    def vendor(self, arm: ExternalArm) -> str | None:
        return None

    def own_tools(self, arm: ExternalArm, chosen: tuple[str, ...], has_skills: bool) -> tuple[str, ...]:
        return ()

    def launch(self, invocation: Invocation) -> Launch:
        arm, prompt = invocation.arm, invocation.prompt
        if arm.system_prompt and not _mentions(arm, "system"):
            prompt = f"{arm.system_prompt}\n\n{prompt}"
        values = {
            "prompt": prompt,
            "prompt_file": str(invocation.place.write("prompt.txt", prompt)),
            "system": arm.system_prompt,
            "mcp_config": str(invocation.mcp_config()),
            "model": invocation.route.name,
            "base_url": invocation.route.base_url or "",
        }
        told = _mentions(arm, "prompt") or _mentions(arm, "prompt_file")
        return Launch([], {}, "" if told else prompt, values)
