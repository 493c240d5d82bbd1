"""Bytes to events and JSON, and back."""

import codecs
import json
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


class EventSplitter:
    """The data of server-sent events, from bytes cut anywhere. Anything else is kept in `other`."""

    def __init__(self) -> None:
        self.is_stream = False
        self.other = bytearray()
        self._first = b""
        self._partial: list[bytes] = []
        self._data: list[bytes] = []
        self._after_cr = False
        self._is_error = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, rest = chunk.split(b"\n")
        if lines and self._partial:
            lines[0] = b"".join([*self._partial, lines[0]])
            self._partial.clear()
        if rest:
            self._partial.append(rest)
        events = []
        for line in lines:
            if not self.is_stream:
                line = self._opening(line)
            if line.startswith(b"data:"):
                # Some servers leave out the blank line between events.
                if len(self._data) == 1 and _is_json(self._data[0]):
                    events.append(self._data.pop())
                self._data.append(line[5:])
            elif line.startswith(b"error:"):  # older releases of llama.cpp
                events.append(_as_error(line[6:]))
            elif line.startswith(b"event:"):
                self._is_error = line[6:].strip() == b"error"
            elif not line and self._data:
                data = b"\n".join(self._data)
                events.append(_as_error(data) if self._is_error else data)
                self._data.clear()
                self._is_error = False
        return events

    def finish(self) -> list[bytes]:
        """The last event, if the body ended without the blank line after it."""
        return [data for data in self.feed(b"\n\n\n") if _is_json(data) or data.strip() == b"[DONE]"]

    def sample(self) -> str:
        """How the body began, to show when it made no sense."""
        return (self._first or self.other[:800]).decode(errors="replace").strip()

    def _opening(self, line: bytes) -> bytes:
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.startswith((b"data:", b"error:")):
            self.is_stream, self._first = True, line[:800]
        elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
            self.other += line + b"\n"
        return line


def _as_error(data: bytes) -> bytes:
    told = data if _is_json(data) else encode(data.decode(errors="replace").strip())
    return b'{"object": "error", "type": "error", "error": %b}' % told


def _is_json(data: bytes) -> bool:
    try:
        decode(_ANY, data)
    except ValueError:
        return False
    return True


_ANY = msgspec.json.Decoder()


def decode(decoder: "msgspec.json.Decoder[T]", data: bytes | bytearray) -> T:
    """Raises ValueError. What only a lenient parser takes, such as a lone surrogate, takes the slow way."""
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError):
        try:
            value = json.loads(data.decode(errors="replace"), strict=False)
            converted: T = msgspec.convert(value, decoder.type, strict=False)
        except RecursionError:
            raise ValueError("nested too deeply") from None
        return converted


def mended(text: str) -> str:
    """Join the halves of a character that came in two events, and replace any half left alone."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return mended(json.dumps(value, ensure_ascii=False, default=str)).encode()


def arguments_object(arguments: str) -> dict[str, Any] | None:
    """A call's arguments, or None if they are not a JSON object, which servers refuse to be sent back."""
    try:
        return msgspec.json.decode(mended(arguments), type=dict[str, Any])
    except (ValueError, RecursionError):
        return None


def sendable(arguments: str) -> str:
    return "{}" if arguments_object(arguments) is None else arguments


def arguments_text(arguments: Any) -> str:
    """Some servers send a call's arguments as the object itself."""
    return arguments if isinstance(arguments, str) else encode(arguments).decode()
