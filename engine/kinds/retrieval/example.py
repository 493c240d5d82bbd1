"""The arms and queries of a new set."""

import json
import shutil

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.examples import examples_in


def example_arms() -> str:
    """Without ripgrep the set must still run, so its arms are written as comments."""
    mark = "" if shutil.which("rg") else "# "
    names = ("ripgrep-full", "ripgrep-keywords", "ripgrep-definition", "symbols")
    tables = [(mark if name.startswith("ripgrep") else "", name) for name in names]
    note = "# The ripgrep pipelines need `rg` on the PATH.\n" if mark else ""
    return note + "\n".join(f'{mark}[arms.{name}]\n{mark}pipeline = "{name}"\n' for mark, name in tables)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def example_files(corpus: Snapshot) -> dict[str, str]:
    truth = {example.text: [example.path] for example in examples_in(corpus)}
    return {"queries.json": _json(list(truth)), "groundtruth.json": _json({"queries": truth})}
