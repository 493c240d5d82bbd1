"""The flags that reshape a set's arms: --scorer, --agent, --mcp and --setup."""

import dataclasses
import itertools
import os
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.spec import ArmSpec, McpSpec, ScorerSpec
from armlab.engine.models.providers import is_loopback
from armlab.engine.system.variables import variables_in
from armlab.engine.userfiles.mcp_json import read_servers
from armlab.engine.userfiles.notes import Notes

MCP_ARM_NAMES = ("mcp", "mcp-2")  # --mcp adds the first that is not the baseline's
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL_WORDS = frozenset({"&&", "||", "|", ";", ">", "2>", "<", "2>&1"})


def _anchored(word: str) -> str:
    """A script is named from the user's working directory, but the server runs in a copy of the corpus."""
    is_script = ("/" in word or "." in word) and os.path.isfile(word)  # noqa: PTH113 (never raises)
    return os.path.abspath(word) if is_script or word.startswith("../") else word  # noqa: PTH100 (keeps links)


def _command_line(
    flag: str, text: str, example: str, keep: Collection[str]
) -> tuple[tuple[str, ...], list[str]]:
    """The variables that it sets, and its words. Those in `keep` are as a set wrote them, and stay so."""
    try:
        words = shlex.split(text)
    except ValueError:
        words = []
    env = tuple(itertools.takewhile(_ASSIGNMENT.match, words))
    if len(env) == len(words):
        fix = f'Write a program and its arguments, such as {flag} "{example}".'
        raise InputError(f"{flag} is not a command line: '{text}'.", fix)
    if found := _SHELL_WORDS.intersection(words):
        raise InputError(f"{flag} holds {min(found)}, but no shell reads it.", "Wrap it in sh -c '...'.")
    return env, [word if word in keep else _anchored(word) for word in words[len(env) :]]


def typed_server(text: str, keep: Collection[str] = ()) -> McpSpec:
    if text.startswith(("http://", "https://")):
        return McpSpec(url=text, own_name=True)
    env, (command, *args) = _command_line("--mcp", text, "my-server --stdio", keep)
    return McpSpec(command=command, args=tuple(args), env=env, own_name=True)


def typed_server_file(text: str | None) -> Path | None:
    """`--mcp "srv --config a.json"` is a command, and a mistyped name of a file is none."""
    if text is None or text.startswith(("http://", "https://")):
        return None
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (never raises)
    is_json = path.suffix.lower() in (".json", ".jsonc")
    return path if is_json and (os.path.lexists(path) or len(text.split()) == 1) else None


def _is_harmless(server: McpSpec) -> bool:
    """It runs nothing, and is sent no variable, and nothing leaves this machine."""
    url = server.url or ""
    return is_loopback(url) and not variables_in(" ".join([url, *server.headers.values()]))


def with_server_file(loaded: LoadedSet, options: RunOptions) -> tuple[LoadedSet, dict[str, McpSpec]]:
    """The servers of `--mcp FILE`. The user did not type their commands, so they need trust as a set's do."""
    file, notes = typed_server_file(options.mcp), Notes()
    if file is None:
        return loaded, {}
    servers = read_servers(file, notes)
    changed = dataclasses.replace(
        loaded,
        own_files=(*loaded.own_files, file.resolve()),
        warnings=(*loaded.warnings, *notes.warnings),
        trusted=loaded.trusted and all(map(_is_harmless, servers.values())),
    )
    return changed, servers


def _with_setup(arm: ArmSpec, text: str) -> ArmSpec:
    if arm.setup:
        fix = "Write the arm with the server in set.toml, with one `setup` that does both."
        raise InputError("The baseline has a `setup` of its own, which --setup would replace.", fix)
    return replace(arm, setup=typed_setup(text))


def typed_setup(text: str, keep: Collection[str] = ()) -> tuple[str, ...]:
    env, words = _command_line("--setup", text, "my-server index .", keep)
    # Through `env`, so that the variables reach this command and not the agent.
    return ("env", *env, *words) if env else tuple(words)


def _with_scorer(arm: ArmSpec, name: str) -> ArmSpec:
    try:
        scorer = msgspec.convert({"name": name}, ScorerSpec)
    except msgspec.ValidationError:
        fix = "Choose lexical, cross-encoder or jev; a rerank endpoint is named in set.toml."
        raise InputError(f"Unknown scorer '{name}'.", fix) from None
    own = arm.scorer or scorer
    return replace(
        arm, scorer=own if own.name == name else replace(scorer, candidates=own.candidates, top=own.top)
    )


def _with_agent(arm: ArmSpec, agent: str, loaded: LoadedSet) -> ArmSpec:
    if loaded.task_file and not any(path.suffix == ".toml" for path in loaded.own_files):
        # The prompt that armlab gives a bare task file must not replace the agent's own.
        arm = replace(arm, system=None, append_system=arm.system)
    return replace(arm, agent=arm.agent or agent)


def with_shortcuts(
    arms: Mapping[str, ArmSpec], loaded: LoadedSet, options: RunOptions, servers: Mapping[str, McpSpec]
) -> dict[str, ArmSpec]:
    """`servers` are those of `with_server_file`."""
    changed = dict(arms)
    if options.scorer:
        changed = {name: _with_scorer(arm, options.scorer) for name, arm in changed.items()}
    if options.agent:
        changed = {name: _with_agent(arm, options.agent, loaded) for name, arm in changed.items()}
    if options.mcp:
        baseline, arm = next(iter(changed.items()))
        name = next(each for each in MCP_ARM_NAMES if each != baseline)
        served = replace(
            arm, description="", mcp={**arm.mcp, **(servers or {name: typed_server(options.mcp)})}
        )
        return {baseline: arm, name: _with_setup(served, options.setup) if options.setup else served}
    if options.setup:
        raise InputError("--setup goes with --mcp.", "For any other arm, write `setup` in set.toml.")
    return changed
