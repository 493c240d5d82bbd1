"""Runs with one fault, for tests of the checks."""

import json
import sys
from pathlib import Path

from tests.support.lab import armlab_json, model_flags, write_set
from tests.support.scripted import Say

QUERY_SERVER = Path(__file__).with_name("query_server.py")


def with_server(mode, shared=True):
    """Arms, of which `candidate` has the query server."""
    arguments = json.dumps([str(QUERY_SERVER), mode])
    return (
        f'[arms.baseline]\n[arms.candidate.mcp.mine]\ncommand = "{sys.executable}"\nargs = {arguments}\n'
        f"shared = {json.dumps(shared)}\n"
    )


def searching(*tools):
    """A model that calls these tools in turn with the task's own words, if it has them."""

    def script(seen):
        if "search" in seen.tools and seen.turn < len(tools):
            return Say(calls=[(tools[seen.turn], {"query": f"{seen.prompt} {seen.turn}"})])
        return Say("It makes 3 attempts.")

    return script


def run_report(folder, server, command="run", *flags, tasks=6, **keys):
    path = write_set(folder, tasks=tasks, **keys)
    return armlab_json(command, path, "--trust", *model_flags(server), *flags)


def raised(report):
    return [(check["id"], check["arm"], check["level"]) for check in report["checks"]]
