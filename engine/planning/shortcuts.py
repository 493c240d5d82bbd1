"""The flags that reshape a set's arms: --scorer, --agent, --mcp and --setup."""

import itertools
import os
import re
import shlex
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet, RunOptions
from armlab.engine.core.spec import ArmSpec, McpSpec, ScorerSpec

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL_WORDS = frozenset({"&&", "||", "|", ";", ">", "2>", "<", "2>&1"})


def _anchored(word: str) -> str:
    """A script is named from the user's working directory, but the server runs in a copy of the corpus."""
    is_script = ("/" in word or "." in word) and os.path.isfile(word)  # noqa: PTH113 (never raises)
    return os.path.abspath(word) if is_script or word.startswith("../") else word  # noqa: PTH100 (keeps links)


def _command_line(flag: str, text: str, example: str) -> tuple[tuple[str, ...], list[str]]:
    """The variables that it sets, and its words."""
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
    return env, [_anchored(word) for word in words[len(env) :]]


def _server(text: str) -> McpSpec:
    if text.startswith(("http://", "https://")):
        return McpSpec(url=text)
    env, (command, *args) = _command_line("--mcp", text, "my-server --stdio")
    return McpSpec(command=command, args=tuple(args), env=env)


def _with_setup(arm: ArmSpec, text: str) -> ArmSpec:
    if arm.setup:
        fix = "Write the arm with the server in set.toml, with one `setup` that does both."
        raise InputError("The baseline has a `setup` of its own, which --setup would replace.", fix)
    env, words = _command_line("--setup", text, "my-server index .")
    # Through `env`, so that the variables reach this command and not the agent.
    return replace(arm, setup=("env", *env, *words) if env else tuple(words))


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


def with_shortcuts(arms: Mapping[str, ArmSpec], loaded: LoadedSet, options: RunOptions) -> dict[str, ArmSpec]:
    changed = dict(arms)
    if options.scorer:
        changed = {name: _with_scorer(arm, options.scorer) for name, arm in changed.items()}
    if options.agent:
        changed = {name: _with_agent(arm, options.agent, loaded) for name, arm in changed.items()}
    if options.mcp:
        baseline, arm = next(iter(changed.items()))
        name = "mcp" if baseline != "mcp" else "mcp-2"
        served = replace(arm, description="", mcp={**arm.mcp, name: _server(options.mcp)})
        return {baseline: arm, name: _with_setup(served, options.setup) if options.setup else served}
    if options.setup:
        raise InputError("--setup goes with --mcp.", "For any other arm, write `setup` in set.toml.")
    return changed
