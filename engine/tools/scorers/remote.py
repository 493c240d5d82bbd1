"""A scorer's service over HTTP. Whatever goes wrong becomes a tool error; nothing falls back."""

import asyncio
from collections.abc import Iterable
from typing import Any, TypeVar

import httpx
import msgspec

from armlab.engine.core import limits
from armlab.engine.core.errors import ProviderError, ToolError
from armlab.engine.core.events import Usage
from armlab.engine.core.manifest import Endpoint
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.session import Session
from armlab.engine.models.failures import failure
from armlab.engine.models.pool import ClientPool
from armlab.engine.models.wire.codec import encode
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line
from armlab.engine.text.tokens import count_tokens

T = TypeVar("T")
RETRIES = 2
FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 60.0
_TIMEOUT_S = 120.0


class Service:
    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        self.endpoint = endpoint
        self._pool = ClientPool(endpoint.base_url or "")
        self._headers = {
            "content-type": "application/json",
            "accept-encoding": "identity",
            "user-agent": "armlab",
        }
        if key:
            self._headers["authorization"] = f"Bearer {key}"

    async def aclose(self) -> None:
        await self._pool.aclose()

    def failed(self, how: str) -> ToolError:
        where = f"{self.endpoint.spec} at {self.endpoint.base_url}"
        return ToolError(f"The scorer failed: {where} {one_line(secrets.redact(how), 240).rstrip('.')}.")

    async def post(self, route: str, body: dict[str, Any], reply: type[T], session: Session) -> T:
        for retry in range(RETRIES + 1):
            response, data = await self._send(route, body)
            if response.is_success:
                try:
                    return msgspec.json.decode(data, type=reply)
                except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
                    raise self.failed(f"sent a reply that cannot be read ({error})") from None
            problem = failure(
                self.endpoint, response.status_code, data[:16384].decode(errors="replace"), response.headers
            )
            if not isinstance(problem, ProviderError) or not problem.retryable or retry == RETRIES:
                break
            wait = FIRST_WAIT_S * 2**retry if problem.retry_after is None else problem.retry_after
            if wait > _LONGEST_WAIT_S:
                break
            with session.waiting("rate_limit" if problem.rate_limited else "retry"):
                await asyncio.sleep(wait)
        raise ToolError(f"The scorer failed: {problem}")

    async def _send(self, route: str, body: dict[str, Any]) -> tuple[httpx.Response, bytes]:
        data = bytearray()
        url = httpx.URL(self.endpoint.base_url or "")
        try:
            with self._pool.client() as client:
                async with (
                    asyncio.timeout(_TIMEOUT_S),
                    client.stream(
                        "POST",
                        url.copy_with(path=url.path.rstrip("/") + route),
                        content=encode(body),
                        headers=self._headers,
                    ) as response,
                ):
                    async for chunk in response.aiter_bytes():
                        data += chunk
                        if len(data) > limits.STREAM_BYTES:
                            raise self.failed(f"sent over {limits.STREAM_BYTES // limits.MIB} MiB")
        except TimeoutError:
            raise self.failed(f"gave no answer in {_TIMEOUT_S:.0f} seconds") from None
        except (httpx.HTTPError, OSError) as error:
            raise self.failed(f"cannot be reached ({error or type(error).__name__})") from None
        return response, bytes(data)

    def record(self, session: Session, tokens: TokenCounts | None, sent: Iterable[str]) -> None:
        """Emit a request's usage, estimated from the texts `sent` where the service gave none."""
        counted = tokens or TokenCounts(input=sum(map(count_tokens, sent)), output=0)
        session.emit(Usage(counted, estimated=tokens is None, nested=self.endpoint.spec))
