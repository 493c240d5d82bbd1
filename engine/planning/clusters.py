"""Laying `--cluster` over a design. Nothing here imports Dask or contacts it."""

import importlib.util
import re
from collections.abc import Collection

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import RunOptions
from armlab.engine.core.manifest import Design

# With no host, and with inproc://, Dask contacts a public address to learn its own.
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}")


def checked_address(address: str) -> str:
    if not _ADDRESS.fullmatch(address := address.strip()):
        cause = f"'{address}' is not the address of a Dask scheduler."
        raise InputError(cause, "Write it as tcp://HOST:PORT or tls://HOST:PORT.")
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "A cluster needs Dask, which is not installed.", "Install armlab with its `cluster` extra."
        )
    return address if "://" in address else f"tcp://{address}"


def with_cluster(design: Design, options: RunOptions, functions: Collection[str]) -> Design:
    if options.cluster is None:
        return design
    if functions:
        cause = f"No worker has the Python function '{next(iter(functions))}'."
        raise InputError(cause, "Run it here, or serve it as an MCP server.")
    is_default = options.parallel is None and design.spec.parallel == 1
    return replace(design, cluster=checked_address(options.cluster), fills_cluster=is_default)


def cluster_notices(design: Design) -> list[str]:
    if not design.cluster:
        return []
    notice = f"Sessions run on the Dask cluster at {design.cluster}, and the corpus goes to its workers."
    return [notice + ("" if design.cluster.startswith("tls:") else " The connection is not encrypted.")]
