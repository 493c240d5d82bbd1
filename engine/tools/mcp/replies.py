"""A server's reply as text, for an agent that takes nothing else."""

import json
from collections.abc import Iterator
from typing import Any

from mcp import types


def _text(block: Any) -> str:
    inner = getattr(block, "resource", block)
    if isinstance(text := getattr(inner, "text", None), str):
        return text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    return f"[{getattr(inner, 'mime_type', None) or block.type} left out: only text reaches the model]"


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    elif data is not None and not isinstance(data, bool):
        yield str(data)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _says_all(blocks: list[str], data: Any) -> bool:
    """Whether the text holds every value of the data, as most servers' does."""
    text, known = "\n".join(blocks), {value for block in blocks for value in _values(_parsed(block))}
    position = 0  # Values mostly come in order, which spares a long reply a whole search for each.
    for value in _values(data):
        if value in known:
            continue
        position = text.find(value, position)
        if position < 0:
            position = text.find(value)
        if position < 0:
            return False
    return True


def text_of(result: types.CallToolResult) -> str:
    """A structured result follows on a line of its own, unless that would be to pay for it twice."""
    blocks, data = [_text(block) for block in result.content], result.structured_content
    text = "\n".join(blocks)
    if data is None or (text.strip() and _says_all(blocks, data)):
        return text
    written = json.dumps(data, ensure_ascii=False)
    return f"{text}\n{written}" if text.strip() else written
