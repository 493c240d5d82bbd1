"""From a server's keys to what is run or called, with the user's variables filled in."""

from dataclasses import dataclass
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import McpSpec
from armlab.engine.models.providers import is_loopback
from armlab.engine.system import secrets
from armlab.engine.system.headers import expand_headers
from armlab.engine.system.variables import expand
from armlab.engine.workspace.place import Place, fill


@dataclass(frozen=True)
class Program:
    command: list[str]
    cwd: Path
    env: dict[str, str]


def owner_of(name: str) -> str:
    return f"The MCP server '{name}'"


def works_in_a_copy(name: str, spec: McpSpec) -> bool:
    """A server at a URL of this machine may ask for the project's folder too."""
    return not spec.url or is_loopback(expand(spec.url, owner_of(name)))


def program_of(name: str, spec: McpSpec, place: Place) -> Program:
    owner = owner_of(name)

    def filled(text: str) -> str:
        return expand(text, owner) if spec.expand else text

    env = {"CLAUDE_PROJECT_DIR": str(place.corpus)} | place.env_with(map(filled, spec.env))
    cwd = place.corpus / fill(filled(spec.cwd), place.paths)
    if not place.outside(cwd).is_dir():
        raise InputError(
            f"{owner} has the `cwd` {spec.cwd}, which is not a folder in its copy of the corpus."
        )
    words = [filled(word) for word in (spec.command or "", *spec.args)]
    return Program(place.command(words, owner, env), cwd, env)


def address_of(name: str, spec: McpSpec) -> tuple[str, dict[str, str]]:
    """Its URL and headers."""
    owner, headers = owner_of(name), {}
    if spec.key_env:
        if not (key := secrets.read(spec.key_env)):
            raise InputError(
                f"{owner} needs {spec.key_env}, which is not set.", f"Run `export {spec.key_env}=...`."
            )
        if "authorization" in map(str.lower, spec.headers):
            raise InputError(f"{owner} has both `key_env` and an Authorization header.", "Keep one.")
        headers["Authorization"] = f"Bearer {key}"
    return expand(spec.url or "", owner), headers | expand_headers(spec.headers, owner)
