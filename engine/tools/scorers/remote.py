"""A scorer's service over HTTP. Whatever goes wrong becomes a tool error; nothing falls back."""

import asyncio
from collections.abc import Iterable
from typing import Any, TypeVar

import aiohttp
import msgspec

from armlab.engine.core import limits
from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import ContextOverflow, FatalError, ProviderError, ToolError
from armlab.engine.core.events import Usage
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.session import Session
from armlab.engine.models.failures import failure
from armlab.engine.models.pool import ConnectionPool, describe
from armlab.engine.models.retry import RetryPolicy
from armlab.engine.models.wire.codec import encode
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line
from armlab.engine.text.tokens import count_tokens

T = TypeVar("T")
_RETRY = RetryPolicy(retries=2, rate_limit_retries=2, longest_wait_s=60)
_TIMEOUT_S = 120.0


class RemoteScorer:
    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        self.endpoint = endpoint
        self._pool = ConnectionPool(
            endpoint.base_url or "", {"authorization": f"Bearer {key}"} if key else {}
        )

    async def aclose(self) -> None:
        await self._pool.aclose()

    def failed(self, how: str) -> ToolError:
        where = f"{self.endpoint.spec} at {self.endpoint.base_url}"
        return ToolError(f"The scorer failed: {where} {one_line(secrets.redact(how), 240).rstrip('.')}.")

    async def post(self, route: str, body: dict[str, Any], reply: type[T], session: Session) -> T:
        try:
            data = await _RETRY.run(lambda: self._attempt(route, body), session)
        except (ProviderError, ContextOverflow, FatalError) as error:
            raise ToolError(f"The scorer failed: {error}") from None
        try:
            return msgspec.json.decode(data, type=reply)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise self.failed(f"sent a reply that cannot be read ({error})") from None

    async def _attempt(self, route: str, body: dict[str, Any]) -> bytearray:
        data = bytearray()
        try:
            async with asyncio.timeout(_TIMEOUT_S), await self._pool.post(route, encode(body)) as response:
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > limits.STREAM_BYTES:
                        raise self.failed(f"sent over {limits.STREAM_BYTES // limits.MIB} MiB")
        except (aiohttp.ClientError, ConnectionError) as error:
            raise self.failed(f"cannot be reached ({describe(error)})") from None
        except TimeoutError:
            raise self.failed(f"gave no answer in {_TIMEOUT_S:.0f} seconds") from None
        if not 200 <= response.status < 300:
            text = data[:16384].decode(errors="replace")
            raise failure(self.endpoint, response.status, text, response.headers)
        return data

    def record(self, session: Session, tokens: TokenCounts | None, sent: Iterable[str]) -> None:
        """Emit a request's usage, estimated from the texts `sent` where the service gave none."""
        counted = tokens or TokenCounts(input=sum(map(count_tokens, sent)), output=0)
        session.emit(Usage(counted, estimated=tokens is None, nested=self.endpoint.spec))
