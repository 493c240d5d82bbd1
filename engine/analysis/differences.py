"""Where each arm differs from the baseline: all that a difference in results can be put down to."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from armlab.engine.arms.briefs import split_brief
from armlab.engine.core.manifest import Design, Manifest
from armlab.engine.text.strings import one_line

_NAMED = ("mcp", "files", "home")  # tables whose entries are added and removed whole


class Difference(Struct, frozen=True):
    arm: str
    key: str
    baseline: str
    value: str
    summary: str  # in one short line, such as "tools: + ranked_search"
    path: str = ""  # to the value within `key`, such as "mcp.mine.args"


def _show(value: Any) -> str:
    if value is None or value in ((), [], {}):
        return "(none)"
    if isinstance(value, list | tuple):
        return " ".join(map(_show, value))
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _server(keys: dict[str, Any]) -> str:
    return f" ({one_line(_show([keys.get('command') or keys.get('url'), *keys.get('args', ())]), 60)})"


def excerpts(before: str, after: str, width: int) -> tuple[str, str]:
    """Two texts from where they part: clipped at the end, long ones would look the same."""
    before, after = " ".join(before.split()), " ".join(after.split())
    if max(len(before), len(after)) <= width:
        return before, after
    same = len(os.path.commonprefix([before, after]))  # noqa: RUF071 (texts, not paths)
    start = max(before.rfind(" ", 0, max(same - 1, 0)) + 1, same - width // 2)
    mark = "…" if start else ""
    return one_line(mark + before[start:], width), one_line(mark + after[start:], width)


def _brief_bodies(before: str | None, after: str | None) -> tuple[str | None, str | None]:
    """Without their front matter, unless that is all that differs."""
    old, new = (split_brief(brief or "") for brief in (before, after))
    part = 0 if old[1] == new[1] else 1
    return old[part] or None, new[part] or None


def _summary(path: Sequence[str], before: Any, after: Any) -> str:
    key = ".".join(path)
    if key == "brief":
        before, after = _brief_bodies(before, after)
    elif key == "steps":
        names = [[step["name"] for step in steps or ()] for steps in (before, after)]
        return (
            f"steps: {_show(names[0])} → {_show(names[1])}" if names[0] != names[1] else "steps: their briefs"
        )
    # A server with no `tools` offers them all, so its first list is no addition.
    is_a_set = key in ("tools", *_NAMED) or (path[-1] in ("tools", "env") and before and after)
    if is_a_set:
        old, new = list(before or ()), list(after or ())
        changes = [
            f"+ {name}{_server(after[name]) if key == 'mcp' else ''}" for name in new if name not in old
        ]
        changes += [f"− {name}" for name in old if name not in new]
        if changes:
            return f"{key}: {', '.join(changes)}"
    return f"{key}: {' → '.join(excerpts(_show(before), _show(after), 50))}"


def _changes(path: tuple[str, ...], before: Any, after: Any) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """The innermost values that differ."""
    if before == after:
        return
    if not (isinstance(before, dict | None) and isinstance(after, dict | None) and (before or after)):
        yield path, before, after
        return
    old, new = before or {}, after or {}
    inner = list(old | new)
    if len(path) == 1 and path[0] in _NAMED:
        inner = [name for name in old if name in new]
        if old.keys() != new.keys():
            yield path, _without(old, inner), _without(new, inner)
    for name in inner:
        yield from _changes((*path, name), old.get(name), new.get(name))


def _without(table: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name not in names}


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
        for path, before, after in _changes((key,), baseline.get(key), keys.get(key)):
            summary = _summary(path, before, after)
            yield Difference(arm, key, _show(before), _show(after), summary, ".".join(path))


def differences(design: Design) -> list[Difference]:
    return [
        each
        for baseline, arm in design.pairs
        for each in changed_keys(arm, arm_keys(design, baseline), arm_keys(design, arm))
    ]
