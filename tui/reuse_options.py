"""The options that make a set run as one of its runs did, so that the run's sessions can be reused."""

import shlex

from armlab.engine.core.spec import ArmSpec, SetSpec
from armlab.engine.planning.shortcuts import MCP_ARM_NAMES, typed_server
from armlab.engine.system.key_patterns import PLACEHOLDER
from armlab.tui.choices import Choices


def recall_models(choices: Choices, options: dict[str, str], ran: SetSpec, written: SetSpec) -> None:
    """`options` are the set's, among the `choices`."""
    models = {(arm.model, arm.base_url) for arm in ran.arms.values() if arm.model}
    urls = {url for _, url in models}
    is_sets_own = any(arm.model for arm in written.arms.values())
    options["models"] = "" if ran.models == written.models else ", ".join(ran.models)
    if ran.models:
        options.pop("model", None)
    if len(urls) == 1 and (ran.models or len(models) == 1) and not is_sets_own:
        model, url = next(iter(models))
        choices.model = "" if ran.models else model or ""
        if not PLACEHOLDER.search(url or ""):  # The store holds no key, so the user gives such a URL again.
            choices.base_url = url or ""


def _typed_server(arm: ArmSpec, baseline: ArmSpec) -> str:
    """Empty for the servers of a file, whose path a run does not keep."""
    added = [server for name, server in arm.mcp.items() if name not in baseline.mcp]
    if len(added) != 1:
        return ""
    [server] = added
    text = server.url or shlex.join([*server.env, server.command or "", *server.args])
    return text if not PLACEHOLDER.search(text) and typed_server(text) == server else ""


def _shortcut_arm(ran: SetSpec, written: SetSpec) -> ArmSpec | None:
    """The arm that the MCP option added, on the first model."""
    names = set(MCP_ARM_NAMES) - written.arms.keys()
    return next((arm for name, arm in ran.arms.items() if name.partition("+")[0] in names), None)


def _scorers(spec: SetSpec) -> set[str]:
    return {arm.scorer.name if arm.scorer else "" for arm in spec.arms.values()}


def options_of_run(ran: SetSpec, written: SetSpec) -> dict[str, str]:
    """As they would be typed, and empty where the run had none. One that the run does not keep is absent.

    `written` is the set as it is now.
    """
    options = dict.fromkeys(("deadline", "agent", "scorer"), "")
    if ran.deadline != written.deadline:
        options["deadline"] = str(ran.deadline).removesuffix(".0")
    if ran.repetitions > written.repetitions:
        options["repetitions"] = str(ran.repetitions)
    baseline = next(iter(ran.arms.values()))
    all_alike = all(arm.agent == baseline.agent for arm in ran.arms.values())
    if baseline.agent and all_alike and not any(arm.agent for arm in written.arms.values()):
        options["agent"] = baseline.agent
    scorers, own_scorers = _scorers(ran), _scorers(written)
    # The option reaches every arm, so it would undo a set that compares scorers.
    if len(scorers) == len(own_scorers) == 1 and scorers != own_scorers:
        [options["scorer"]] = scorers
    served = _shortcut_arm(ran, written)
    if served is None:
        return options | {"mcp": "", "setup": ""}
    if server := _typed_server(served, baseline):
        options["mcp"] = server
    setup = "" if served.setup == baseline.setup else shlex.join(served.setup)
    if not PLACEHOLDER.search(setup):
        options["setup"] = setup
    return options
