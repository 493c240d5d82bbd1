"""Connections to one endpoint.

A reply is hundreds of tiny chunks. aiohttp parses them in C; httpx's parser in Python costs more than all
else that armlab does for a session, and at high parallelism stretches the times that it measures.
"""

import functools
import os
import ssl
import time
from collections.abc import Mapping
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from armlab.engine.core.errors import FatalError
from armlab.engine.models.providers import is_loopback
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line

CONNECT_S = 8.0
SILENCE_S = 600.0  # A reasoning model, or a slow one reading a long prompt, may say nothing for minutes.
_IDLE_S = 30.0  # Routers forget a quiet connection without telling either end.
_CROSSING_S = 2.0
_HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "armlab"}
_PROXY_SCHEMES = {"http": "http", "https": "https", "socks4": "socks4", "socks4a": "socks4"}
_PROXY_SCHEMES |= dict.fromkeys(("socks", "socks5", "socks5h"), "socks5")


class SocksFailure(aiohttp.ClientError):
    """A SOCKS proxy made no connection. Its library's own errors are none of aiohttp's."""


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """The certificates that downloads and MCP servers are checked against too."""
    import httpx2

    return httpx2.create_ssl_context()


def _proxy_for(url: str) -> str | None:
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(url) or proxy_bypass(parts.netloc):  # A proxy cannot reach our loopback.
        return None
    address = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    scheme = _PROXY_SCHEMES.get(address.scheme)
    if not scheme or not address.hostname or address.port == 0:
        raise ValueError("its proxy is not an http://, https:// or socks5:// address.")
    if scheme.startswith("socks") and not address.port:
        address = address._replace(netloc=f"{address.netloc}:1080")
    return address._replace(scheme=scheme).geturl()


def describe(error: BaseException) -> str:
    """Why a request failed, in the system's words where it has some, and never with a proxy's password."""
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ConnectionError) and cause.errno:
        return os.strerror(cause.errno).lower()
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered with HTTP {error.status}"
    if isinstance(error, aiohttp.InvalidURL):
        return "its address, or its proxy's, is not valid"
    if isinstance(error, aiohttp.ClientResponseError):
        return "what it sent is not HTTP"
    if isinstance(error, aiohttp.ClientPayloadError | aiohttp.ServerDisconnectedError):
        return "the server closed it"
    return one_line(secrets.redact(str(cause)), 200).rstrip(".") or type(error).__name__


async def _on_reuse(session: object, context: SimpleNamespace, params: object) -> None:
    context.trace_request_ctx.reused = True


class ConnectionPool:
    """Takes any number of requests at once. Close it with `aclose`."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._base = urlsplit(url)
        self._headers = {**_HEADERS, **headers}
        try:
            self._proxy = _proxy_for(url)
            # Now, or loading certificates would count against the first session.
            self._ssl = ssl_context() if self._proxy or self._base.scheme == "https" else True
        except (OSError, ValueError) as error:
            raise FatalError(
                f"Cannot set up a connection to {url}: {error}",
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE in the environment.",
            ) from error
        self._socks_errors: tuple[type[Exception], ...] = ()
        trace = aiohttp.TraceConfig()
        trace.on_connection_reuseconn.append(_on_reuse)
        self._session = aiohttp.ClientSession(
            connector=self._connector(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_S, sock_read=SILENCE_S),
            trace_configs=[trace],
        )

    def _connector(self) -> aiohttp.TCPConnector:
        if not self._proxy or not self._proxy.startswith("socks"):
            return aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_S)
        import aiohttp_socks as socks

        address, self._proxy = self._proxy, None  # The connector speaks to it, and aiohttp must not.
        self._socks_errors = (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError, EOFError)
        return socks.ProxyConnector.from_url(address, rdns=True, limit=0, keepalive_timeout=_IDLE_S)

    async def post(self, route: str, content: bytes) -> aiohttp.ClientResponse:
        """The response, with its body still to be read in an `async with`."""
        url = self._base._replace(path=self._base.path.rstrip("/") + route).geturl()
        while True:
            connection, sent_at = SimpleNamespace(reused=False), time.monotonic()
            try:
                return await self._session.post(
                    url,
                    data=content,
                    headers=self._headers,
                    proxy=self._proxy,
                    ssl=self._ssl,
                    allow_redirects=False,
                    trace_request_ctx=connection,
                )
            except self._socks_errors as error:
                raise SocksFailure(f"the SOCKS proxy failed: {error}") from error
            except aiohttp.ClientConnectionError as error:
                # A server may close a kept connection just as it is used; llama.cpp does after each stream.
                # That is no failure of the request, which goes again on another connection.
                crossed = connection.reused and time.monotonic() - sent_at < _CROSSING_S
                if not crossed or isinstance(error, TimeoutError):
                    raise

    async def aclose(self) -> None:
        await self._session.close()
