"""Between the engine's values and coroutines and a caller's plain ones."""

import asyncio
import dataclasses
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec

from armlab.engine.store.encoding import to_json

T = TypeVar("T")


def typed(kind: Any, values: Mapping[str, Any]) -> Any:
    return kind(**{each.name: values[each.name] for each in dataclasses.fields(kind)})


def plain(data: Mapping[str, Any]) -> dict[str, Any]:
    return msgspec.json.decode(to_json(data), type=dict[str, Any])


def wait(job: Coroutine[Any, Any, T]) -> T:
    """Run to the end, also in a notebook, where a loop is already running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, job).result()
    return asyncio.run(job)
