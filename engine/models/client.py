"""A model behind HTTP, in any of the three protocols."""

import asyncio
import math
import re
from contextlib import suppress

import aiohttp

from armlab.engine.core import limits
from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import ProviderError, WrongSetting
from armlab.engine.core.messages import Reply, Request
from armlab.engine.core.silence import reply_began
from armlab.engine.models.failures import URL_FIX, Reworded, Unreachable, failure, read_error
from armlab.engine.models.pool import SILENCE_S, ConnectionPool, SocksFailure, describe
from armlab.engine.models.providers import headers_of
from armlab.engine.models.wire.base import Choice, Wire, overlay
from armlab.engine.models.wire.chat import ChatWire
from armlab.engine.models.wire.codec import EventSplitter, encode
from armlab.engine.models.wire.messages import MessagesWire
from armlab.engine.models.wire.reader import (
    OnDelta,
    Reader,
    StreamError,
)
from armlab.engine.models.wire.responses import ResponsesWire
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line

WIRES: dict[str, type[Wire]] = {"chat": ChatWire, "messages": MessagesWire, "responses": ResponsesWire}
_ERROR_BYTES = 16 * 1024
_USAGE_GRACE_S = 10.0  # how long usage may lag behind the end of the answer
_CLOSE_GRACE_S = 0.25  # how long the end of the body may lag behind the last event
_CANNOT_CONNECT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
    SocksFailure,
)


class HttpModel:
    """Close it with `aclose`."""

    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        assert endpoint.base_url
        self._endpoint = endpoint
        self._wire = WIRES[endpoint.protocol](endpoint)
        self._pool = ConnectionPool(endpoint.base_url, self._wire.headers(key) | headers_of(endpoint))
        self._refused: set[tuple[str, int]] = set()  # a choice's name, and which of its forms
        self._speaks_http = False
        self._has_answered = False
        secrets.remember(key or "")

    async def aclose(self) -> None:
        await self._pool.aclose()

    async def reply(self, request: Request, on_delta: OnDelta) -> Reply:
        body = self._wire.body(request)
        chosen = [(choice, self._form(choice)) for choice in self._wire.choices(request)]
        for choice, form in chosen:
            body = overlay(body, choice.forms[form])
        content = encode(overlay(body, self._wire.extra(request)))
        try:
            async with await self._pool.post(self._wire.route, content) as response:
                self._speaks_http = True
                if 200 <= response.status < 300:
                    reply = await self._read(response, self._wire.reader(on_delta))
                    self._has_answered = True
                    return reply
                text = await _error_text(response)
        except StreamError as error:
            raise failure(self._endpoint, None, str(error), {}) from None
        except (aiohttp.ClientError, OSError) as error:
            raise self._broken(error) from error
        if response.status in (400, 422):
            message, _ = read_error(text)  # The rest of the body may quote the request.
            self._reword(chosen, message)
        raise failure(self._endpoint, response.status, text, response.headers)

    def _form(self, choice: Choice) -> int:
        return next(form for form in range(len(choice.forms)) if (choice.name, form) not in self._refused)

    def _reword(self, chosen: list[tuple[Choice, int]], error: str) -> None:
        # A model's name may itself hold a word such as "thinking".
        error = re.sub(rf"(?<!\w){re.escape(self._endpoint.name)}(?!\w)", "", error)
        for choice, form in chosen:
            if form + 1 < len(choice.forms) and re.search(choice.sign, error, re.IGNORECASE):
                following = choice.form_after(form, error)
                self._refused.update((choice.name, passed) for passed in range(form, following))
                refused, instead = (encode(choice.forms[each]).decode() for each in (form, following))
                change = "left out" if instead == "{}" else f"replaced by {instead}"
                caveat = f" {choice.caveat}" if choice.caveat else ""
                raise Reworded(
                    f"{self._endpoint.spec} refused {refused}, so that is {change}.{caveat}",
                    flag=bool(caveat),
                )

    async def _read(self, response: aiohttp.ClientResponse, reader: Reader) -> Reply:
        splitter, size = EventSplitter(), 0
        try:
            async with asyncio.timeout(None) as grace:
                async for data in response.content.iter_any():
                    size += len(data)
                    if size > limits.STREAM_BYTES:
                        raise ProviderError(
                            f"The reply of {self._endpoint.spec} passed the limit of "
                            f"{limits.STREAM_BYTES // limits.MIB} MiB. Set `max_tokens` to end it sooner."
                        )
                    # Reading on after the last event is what lets the connection be used again.
                    if reader.closed:
                        continue
                    events = splitter.feed(data)
                    if events:
                        reply_began()
                    reader.feed(events)
                    if events and (reader.closed or reader.stop):
                        seconds = _CLOSE_GRACE_S if reader.closed else _USAGE_GRACE_S
                        grace.reschedule(asyncio.get_running_loop().time() + seconds)
            reader.feed(splitter.finish())
        except (TimeoutError, aiohttp.ClientError):
            if not reader.complete:
                raise
        if not splitter.is_stream and splitter.other.strip():
            reader.feed_whole(splitter.other)
        if reader.complete:
            return reader.reply()
        shown = splitter.sample()
        if shown and not reader.understood and not self._has_answered:
            raise WrongSetting(
                f"{response.url} did not answer as a {self._wire.title} API does. "
                f"It sent: {one_line(secrets.redact(shown), 100)}",
                URL_FIX,
            )
        raise ProviderError(
            f"The reply of {self._endpoint.spec} ended before it was complete.", retryable=True
        )

    def _broken(self, error: Exception) -> ProviderError:
        where = f"{self._endpoint.spec} at {self._endpoint.base_url}"
        detail = describe(error)
        if isinstance(error, _CANNOT_CONNECT):
            fix = "Check that the server is running and that the base URL is right."
            if "CERTIFICATE" in detail:
                fix = "If its certificate is your own, name the authority's file in SSL_CERT_FILE."
            # A server that has answered may be restarting; one that never has is most likely not there.
            return Unreachable(f"Cannot reach {where}: {detail}.", fix, 6 if self._speaks_http else 0.3)
        if isinstance(error, TimeoutError):
            return ProviderError(f"{where} sent nothing for {SILENCE_S:.0f} seconds.", retryable=True)
        if not self._speaks_http:
            fix = "Check the base URL's port, and whether it should start with http or https."
            return Unreachable(f"{where} gave no HTTP response: {detail}.", fix, math.inf)
        return ProviderError(f"The connection to {where} broke: {detail}.", retryable=True)


async def _error_text(response: aiohttp.ClientResponse) -> str:
    """As much of an error's body as arrives soon: the status alone is enough to act on."""
    body = b""
    with suppress(TimeoutError, aiohttp.ClientError):
        async with asyncio.timeout(5):
            while chunk := await response.content.read(_ERROR_BYTES - len(body)):
                body += chunk
    return body.decode(errors="replace")
