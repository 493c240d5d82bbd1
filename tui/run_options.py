"""Each flag of `armlab run` as an option of the lab. To add one, add its line to the table."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from armlab.engine.core.errors import InputError


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def whole_number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError("It must be a whole number.") from None


def _number(text: str) -> float:
    try:
        return float(text.removeprefix("$"))
    except ValueError:
        raise InputError("It must be a number.", "Write it as in 2.5.") from None


def tick(text: str) -> bool:
    return text == "yes"


class RunOption(NamedTuple):
    name: str  # in `RunOptions`, or one of `READ_WITH_THE_SET`
    label: str
    hint: str = ""  # shown while it is empty, unless the set has a value of that name
    read: Callable[[str], Any] = str
    kept: Literal["set", "every set", "one run"] = "set"
    flag: str = ""  # if that is not its name


RUN_OPTIONS = (
    RunOption("model", "Model", kept="every set"),
    RunOption("base_url", "URL", "the provider's", kept="every set"),
    RunOption("repetitions", "Reps", read=whole_number, flag="--reps"),
    RunOption("parallel", "Parallel", read=whole_number),
    RunOption("max_cost", "Max $", "no cap", _number, "every set"),
    RunOption("mcp", "MCP", "command or file"),
    RunOption("setup", "Setup", "builds an index"),
    RunOption("agent", "Agent", "claude/codex/pi"),
    RunOption("models", "Models", "A, B: each arm", _names),
    RunOption("judge", "Judge", "model or agent"),
    RunOption("reuse", "Reuse", "last, or an id", kept="one run"),
    RunOption("rerun", "Rerun", "arms to redo", _names, "one run"),
    RunOption("margin", "Margin", "points", _number),
    RunOption("deadline", "Deadline", read=_number),
    RunOption("seed", "Seed", "a new one", whole_number),
    RunOption("cluster", "Cluster", "Dask's address"),
    RunOption("scorer", "Scorer", "a reranker"),
    RunOption("plants", "Plants", "the set's", whole_number),
    RunOption("repo", "Corpus", "the set's"),
    RunOption("task_set", "Task file", "the set's"),
    RunOption("amend", "Amend", "the reason", kept="one run"),
    RunOption("stop_early", "Stop early", read=tick),
    RunOption("cost_only", "Cost only", read=tick),
    RunOption("fresh_setup", "Run setup afresh", read=tick, kept="one run"),
)
USUAL = ("model", "base_url", "repetitions", "max_cost")  # in view even while they are empty
READ_WITH_THE_SET = ("repo", "task_set")


def flag_of(option: RunOption) -> str:
    return option.flag or f"--{option.name.replace('_', '-')}"
