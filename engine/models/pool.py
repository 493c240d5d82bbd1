"""Connections to one endpoint."""

import functools
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx

from armlab.engine.core.errors import FatalError
from armlab.engine.models.providers import is_loopback
from armlab.engine.models.transport import DirectTransport

CONNECT_S = 8.0
SILENCE_S = 600.0  # A reasoning model, or a slow one reading a long prompt, may say nothing for minutes.


@functools.cache
def ssl_context() -> ssl.SSLContext:
    """Loading the certificates is most of what a client costs to make, so it is done once, if at all."""
    return httpx.create_ssl_context()


class ClientPool:
    """One client for each request under way: a shared one spends its time scanning its connections."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._scheme = urlsplit(url).scheme
        # A proxy cannot reach this machine's loopback.
        self._proxied = not is_loopback(url) and bool({self._scheme, "all"} & getproxies().keys())
        self._all: list[httpx.AsyncClient] = []
        self._idle = [self._new()]  # now, or loading certificates would count against the first session

    @contextmanager
    def client(self) -> Iterator[httpx.AsyncClient]:
        client = self._idle.pop() if self._idle else self._new()
        try:
            yield client
        finally:
            self._idle.append(client)

    def _new(self) -> httpx.AsyncClient:
        timeout = httpx.Timeout(SILENCE_S, connect=CONNECT_S)
        try:
            if self._proxied:
                client = httpx.AsyncClient(verify=ssl_context(), timeout=timeout)
            else:
                transport = DirectTransport(ssl_context() if self._scheme == "https" else None)
                client = httpx.AsyncClient(transport=transport, timeout=timeout, trust_env=False)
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
