"""A scripted model server on loopback that speaks Chat Completions, Messages and Responses.

    with ScriptedServer([Say(calls=[("read", {"path": "a.py"})]), Say("It is 3.")]) as server:
        ...  # --model openai/scripted --base-url {server.url}
        server.requests[-1].tool_results, server.usage.input

A script is one of:
- a step (a plain string is `Say(string)`), given to every request;
- a list of steps, chosen by the conversation's turn, so that it serves any number of sessions at once.
  The last step repeats;
- `in_order(step, ...)`, chosen by order of arrival. The last step repeats;
- a function from `Seen` to a step. It runs on the server's thread and must not block: use `Say(gate=...)`.

A step is `Say` (a reply), `Fail` (an HTTP error) or `Raw` (exact bytes). The path picks the protocol:
`--model anthropic/x` and `openai-responses/x` work against the same `url`; Claude Code wants `origin`.

Under the name of a real model, the server first refuses what that model's provider refuses: see
`scripted_rules`. `ScriptedServer(strict=False)` does not.

As a process, which prints its URL and serves until its standard input closes:

    python -m tests.support.scripted [--chunks 200] [--rate 100] [--call read '{"path": "a.py"}']

`with scripted_process("--chunks", "200") as url:` does that. `GET /stats` gives what it has counted.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tests.support.scripted_rules import refusal
from tests.support.scripted_wire import Code, Say, Seen, Tokens, frames, whole

__all__ = ["Code", "Fail", "Raw", "Say", "ScriptedServer", "Seen", "Tokens", "in_order", "scripted_process"]

_PROTOCOLS = {"completions": "chat", "messages": "messages", "responses": "responses"}


@dataclass
class Fail:
    status: int = 500
    message: str = "scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """`body` is bytes, or an iterable of bytes (perhaps endless), each sent as one chunk."""

    body: object
    status: int = 200
    content_type: str = "text/event-stream"
    headers: dict = field(default_factory=dict)
    then: str = "end"  # or "drop" the connection, or "stall"


OVERFLOW = Fail(400, "This model's maximum context length is 4096 tokens.", "context_length_exceeded")


def in_order(*steps):
    remaining = itertools.chain(steps, itertools.repeat(steps[-1]))
    return lambda seen: next(remaining)


class ScriptedServer:
    """`requests` holds each `Seen`; `usage` sums the usage that was sent. `script` may be replaced."""

    def __init__(self, script="ok", *, port=0, keep=True, strict=True):
        self.strict = strict
        self.script = script
        self.port = port
        self.keep = keep
        self.requests = []
        self.usage = Tokens(0, 0)
        self.count = self.connections = self.active = self.peak = 0

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{self.origin}/v1"

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        assert ready.wait(30), "the scripted server did not start"
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join(30)

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connection, "127.0.0.1", self.port, backlog=2048)
        self.port = server.sockets[0].getsockname()[1]
        ready.set()
        await self._stop.wait()
        server.close()

    async def _connection(self, reader, writer):
        self.connections += 1
        try:
            while True:
                await self._exchange(reader, writer)
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    async def _exchange(self, reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
        method, path, _ = first.split(" ")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        body = await _read_body(reader, headers)
        last = path.partition("?")[0].rpartition("/")[2]
        if method != "POST" or last not in _PROTOCOLS:
            await self._send(self._aside(method, last, body), reader, writer)
            return
        self.count += 1
        seen = Seen(_PROTOCOLS[last], path, headers, json.loads(body), len(body), self.count)
        if self.keep:
            self.requests.append(seen)
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            step = self._step(seen)
            if isinstance(step, Say):
                await self._say(step, seen, reader, writer)
            else:
                await self._send(step, reader, writer)
        finally:
            self.active -= 1

    def _aside(self, method, last, body):
        if method == "HEAD":
            return Raw(None)
        if last == "stats":
            return _json({"requests": self.count, "peak": self.peak, **asdict(self.usage)})
        if last == "count_tokens":
            return _json({"input_tokens": len(body) // 4})
        return Fail(404, "Not Found")

    def _step(self, seen):
        if self.strict and (refused := refusal(seen)):
            return Fail(*refused)
        step = self.script
        if isinstance(step, list | tuple):
            step = step[min(seen.turn, len(step) - 1)]
        if callable(step):
            step = step(seen)
        return Say(step) if isinstance(step, str) else step

    async def _say(self, say, seen, reader, writer):
        while say.gate is not None and not say.gate.is_set():
            if reader.at_eof():
                raise ConnectionResetError
            await asyncio.sleep(0.005)
        if say.delay:
            await asyncio.sleep(say.delay)
        tokens = say.tokens(seen)
        if say.then == "end" and tokens:
            self.usage += tokens
        if say.plain or not seen.body.get("stream"):
            await self._send(_json(whole(say, seen, tokens)), reader, writer)
        else:
            await self._send(Raw(frames(say, seen, tokens), then=say.then), reader, writer, say.rate)

    async def _send(self, step, reader, writer, rate=None):
        if isinstance(step, Fail):
            error = {"message": step.message, "type": step.code or "error", "code": step.code}
            step = _json({"type": "error", "error": error}, step.status, step.headers)
        headers = {"content-type": step.content_type, "transfer-encoding": "chunked", **step.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        writer.write(f"HTTP/1.1 {step.status} Scripted\r\n{head}\r\n".encode())
        if step.body is None:
            return
        parts = [step.body] if isinstance(step.body, bytes) else step.body
        chunks = (b"%x\r\n%b\r\n" % (len(part), part) for part in parts if part)
        if isinstance(parts, list) and not rate:
            chunks = [b"".join(chunks)]
        start = self._loop.time()
        for number, chunk in enumerate(chunks):
            await asyncio.sleep(max(0, start + number / rate - self._loop.time()) if rate else 0)
            writer.write(chunk)
            await writer.drain()
        if step.then == "stall":
            await reader.read()
        if step.then != "end":
            raise ConnectionResetError
        writer.write(b"0\r\n\r\n")


def _json(value, status=200, headers=None):
    return Raw(json.dumps(value).encode(), status, "application/json", headers or {})


async def _read_body(reader, headers):
    if "transfer-encoding" not in headers:
        return await reader.readexactly(int(headers.get("content-length", 0)))
    body = b""
    while size := int(await reader.readline(), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    await reader.readline()
    return body


@contextlib.contextmanager
def scripted_process(*arguments):
    """The URL of a server in its own process, whose CPU time is then not the caller's."""
    command = [sys.executable, "-m", "tests.support.scripted", *map(str, arguments)]
    root = Path(__file__).resolve().parents[2]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process.stdout.readline().decode().strip()


def main():
    parser = argparse.ArgumentParser(description="A scripted model server on loopback.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--chunks", type=int, default=20, help="pieces of text in the answer")
    parser.add_argument("--text", help="the answer, in place of --chunks words")
    parser.add_argument("--rate", type=float, help="chunks a second; instant if left out")
    parser.add_argument("--delay", type=float, default=0, help="seconds before each reply")
    parser.add_argument("--call", nargs=2, action="append", default=[], metavar=("TOOL", "JSON"))
    options = parser.parse_args()
    pace = {"rate": options.rate, "delay": options.delay}
    script = [Say(calls=[call], **pace) for call in options.call]
    script.append(Say(options.text or "word " * options.chunks, chunks=options.chunks, **pace))
    with ScriptedServer(script, port=options.port, keep=False) as server:
        print(server.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
