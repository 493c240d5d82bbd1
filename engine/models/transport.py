"""An httpx transport of one kept-alive HTTP/1.1 connection, parsed by llhttp.

A model's reply is hundreds of tiny chunks. httpx's own transport parses each in Python, which costs more
than all else that armlab does for a session, and at high parallelism stretches the times that it measures.
"""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator

import httptools
import httpx

_IDLE_S = 30.0  # Routers forget a quiet connection without telling either end.
_CROSSING_S = 2.0
_HEAD_BYTES = 256 * 1024


class _Exchange(httpx.AsyncByteStream):
    """One response. The `on_` methods are the parser's callbacks."""

    def __init__(self, socket: asyncio.Transport, silence_s: float | None) -> None:
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.complete = False
        self.keep_alive = False
        self._socket = socket
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self._loop = asyncio.get_running_loop()
        self.heard_at = self._loop.time()
        self._body: list[bytes] = []
        self._head_bytes = 0
        self._error: httpx.TransportError | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._timer = self._loop.call_later(silence_s, self._check, silence_s) if silence_s else None

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.append((name, value))

    def on_headers_complete(self) -> None:
        assert self._parser
        if self._parser.get_status_code() < 200:
            self.headers.clear()
        elif not self.status:
            self.status, self.keep_alive = self._parser.get_status_code(), self._parser.should_keep_alive()

    def on_body(self, body: bytes) -> None:
        if not self.complete:
            self._body.append(body)

    def on_message_complete(self) -> None:
        self.complete = bool(self.status)

    def receive(self, data: bytes) -> None:
        self.heard_at = self._loop.time()
        if self.complete or not self._parser:
            self._socket.abort()  # What nobody asked for would be taken for the next response.
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail(httpx.RemoteProtocolError("what it sent is not HTTP"))
        if not self.status:
            self._head_bytes += len(data)
            if self._head_bytes > _HEAD_BYTES:
                self._fail(httpx.RemoteProtocolError("its headers never end"))
        self._wake()

    def lose(self, error: Exception | None) -> None:
        framed = any(name.lower() in (b"content-length", b"transfer-encoding") for name, _ in self.headers)
        if self.status and not framed and error is None and self._error is None:
            self.complete = True
        self._fail(httpx.ReadError(str(error or "the server closed it")))

    def _check(self, silence_s: float) -> None:
        left = self.heard_at + silence_s - self._loop.time()
        if left > 0:
            self._timer = self._loop.call_later(left, self._check, silence_s)
        else:
            self._fail(httpx.ReadTimeout("the server is silent"))

    def _fail(self, error: httpx.TransportError) -> None:
        self._error = self._error or error
        self._socket.abort()
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def more(self) -> asyncio.Future[None]:
        if self._error:
            raise self._error
        self._waiter = self._loop.create_future()
        return self._waiter

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._body or not self.complete:
            if self._body:
                data, self._body = b"".join(self._body), []
                yield data
            else:
                await self.more()

    async def aclose(self) -> None:
        self._parser = None
        if self._timer:
            self._timer.cancel()
        if not (self.complete and self.keep_alive):
            self._socket.abort()


class _Connection(asyncio.Protocol):
    exchange: _Exchange | None = None

    def data_received(self, data: bytes) -> None:
        if self.exchange:
            self.exchange.receive(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self.exchange:
            self.exchange.lose(error)


class DirectTransport(httpx.AsyncBaseTransport):
    """For one host, and one request at a time."""

    def __init__(self, context: ssl.SSLContext | None) -> None:
        self._context = context
        self._open: tuple[asyncio.Transport, _Connection] | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        timeouts = request.extensions.get("timeout", {})
        lines = [b"%b %b HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
        lines += [b"%b: %b" % header for header in request.headers.raw]
        if any(b"\r" in line or b"\n" in line for line in lines):
            raise httpx.LocalProtocolError("a header holds a line break")
        message = b"\r\n".join([*lines, b"", await request.aread()])
        while True:
            socket, connection = await self._connection(request.url, timeouts.get("connect"))
            reused, sent_at = connection.exchange is not None, time.monotonic()
            exchange = connection.exchange = _Exchange(socket, timeouts.get("read"))
            socket.write(message)
            try:
                while not exchange.status:
                    await exchange.more()
                return httpx.Response(exchange.status, headers=exchange.headers, stream=exchange)
            except BaseException as error:
                await exchange.aclose()
                # A server may close a kept connection just as it is used; llama.cpp does after each stream.
                # That is no failure of the request, which goes again on a new connection.
                crossed = isinstance(error, httpx.ReadError) and time.monotonic() - sent_at < _CROSSING_S
                if not (reused and crossed):
                    raise

    async def _connection(
        self, url: httpx.URL, seconds: float | None
    ) -> tuple[asyncio.Transport, _Connection]:
        loop = asyncio.get_running_loop()
        if self._open:
            socket, last = self._open[0], self._open[1].exchange
            if not socket.is_closing() and last and last.complete and loop.time() - last.heard_at < _IDLE_S:
                return self._open
            await self.aclose()
        host, port = url.raw_host.decode(), url.port or (443 if self._context else 80)
        try:
            async with asyncio.timeout(seconds):
                self._open = await loop.create_connection(
                    _Connection, host, port, ssl=self._context, happy_eyeballs_delay=0.25
                )
        except TimeoutError:
            raise httpx.ConnectTimeout("no answer in time") from None
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error
        if self._open[0].is_closing():
            raise httpx.ReadError("the server closed it")
        return self._open

    async def aclose(self) -> None:
        if self._open:
            self._open[0].abort()
            self._open = None
