"""Connections to one endpoint."""

import functools
import importlib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from armlab.engine.core.errors import FatalError
from armlab.engine.models.providers import is_loopback

CONNECT_S = 8.0
SILENCE_S = 600.0  # A reasoning model, or a slow one reading a long prompt, may say nothing for minutes.


@functools.cache
def _ssl_context(needed: bool) -> ssl.SSLContext:
    """Loading the certificates is most of what a client costs to make, so it is done once, if at all."""
    return httpx.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class ClientPool:
    """One client for each request under way: a shared one spends its time scanning its connections."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._idle: list[httpx.AsyncClient] = []
        self._all: list[httpx.AsyncClient] = []
        # Certificates and late imports are loaded now, or they would count against the first session.
        self._idle.append(self._new())
        with suppress(ImportError):
            importlib.import_module("anyio._backends._asyncio")

    @contextmanager
    def client(self) -> Iterator[httpx.AsyncClient]:
        client = self._idle.pop() if self._idle else self._new()
        try:
            yield client
        finally:
            self._idle.append(client)

    def _new(self) -> httpx.AsyncClient:
        try:
            client = httpx.AsyncClient(
                verify=_ssl_context(self._url.startswith("https")),
                timeout=httpx.Timeout(SILENCE_S, connect=CONNECT_S),
                limits=httpx.Limits(keepalive_expiry=30),
                trust_env=not is_loopback(self._url),  # A proxy cannot reach this machine's loopback.
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise FatalError(
                f"Cannot set up a connection to {self._url}: {error}",
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE in the environment.",
            ) from error
        self._all.append(client)
        return client

    async def aclose(self) -> None:
        for client in self._all:
            await client.aclose()
