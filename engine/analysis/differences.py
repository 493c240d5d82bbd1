"""Where each arm differs from the baseline: all that a difference in results can be put down to."""

from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.core.manifest import Manifest
from armlab.engine.text.strings import one_line

_HASHED = ("files", "home", "remove")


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


def _keys(manifest: Manifest, arm: str) -> dict[str, Any]:
    keys: dict[str, Any] = msgspec.to_builtins(manifest.arms[arm])
    keys.pop("description", None)
    if any(key in keys for key in _HASHED):
        own = [snapshot[:12] for name, snapshot in manifest.snapshots.items() if name.endswith(f"@{arm}")]
        keys["content hash"] = own or None
    return keys


def differences(manifest: Manifest) -> list[Difference]:
    baseline = _keys(manifest, manifest.baseline)
    found = []
    for arm in list(manifest.arms)[1:]:
        keys = _keys(manifest, arm)
        for key in {**baseline, **keys}:
            before, after = baseline.get(key), keys.get(key)
            if before != after:
                found.append(Difference(arm, key, _show(before), _show(after), _summary(key, before, after)))
    return found
