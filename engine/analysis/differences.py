"""Where each arm differs from the baseline: all that a difference in results can be put down to."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.manifest import Design, Manifest
from armlab.engine.text.strings import one_line


class Difference(Struct, frozen=True):
    arm: str
    key: str
    baseline: str
    value: str
    summary: str  # in one short line, such as "tools: + ranked_search"


def _show(value: Any) -> str:
    if value is None or value in ((), [], {}):
        return "(none)"
    if isinstance(value, list | tuple):
        return " ".join(map(_show, value))
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _server(keys: dict[str, Any]) -> str:
    return f" ({one_line(_show([keys.get('command') or keys.get('url'), *keys.get('args', ())]), 60)})"


def _summary(key: str, before: Any, after: Any) -> str:
    if key in ("tools", "mcp", "files", "home"):
        old, new = list(before or ()), list(after or ())
        changes = [
            f"+ {name}{_server(after[name]) if key == 'mcp' else ''}" for name in new if name not in old
        ]
        changes += [f"− {name}" for name in old if name not in new]
        if changes:
            return f"{key}: {', '.join(changes)}"
    return f"{key}: {one_line(_show(before), 50)} → {one_line(_show(after), 50)}"


def arm_keys(design: Design, arm: str) -> dict[str, Any]:
    """What is compared of an arm."""
    keys: dict[str, Any] = msgspec.to_builtins(design.spec.arms[arm])
    for key in ("description", "sources"):  # They change nothing that the arm does.
        keys.pop(key, None)
    if isinstance(design, Manifest):
        own = [snapshot[:12] for name, snapshot in design.snapshots.items() if name.endswith(f"@{arm}")]
        keys["content hash"] = own or None
    return keys


def changed_keys(arm: str, baseline: dict[str, Any], keys: dict[str, Any]) -> Iterator[Difference]:
    for key in baseline | keys:
        before, after = baseline.get(key), keys.get(key)
        if before != after:
            yield Difference(arm, key, _show(before), _show(after), _summary(key, before, after))


def differences(design: Design) -> list[Difference]:
    baseline = arm_keys(design, design.baseline)
    others = list(design.arms)[1:]
    return [each for arm in others for each in changed_keys(arm, baseline, arm_keys(design, arm))]
