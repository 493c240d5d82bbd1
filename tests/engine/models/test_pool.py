import asyncio
import gzip
import shutil
import ssl
import subprocess
from contextlib import aclosing, asynccontextmanager

import pytest

from armlab.engine.core.errors import FatalError, ProviderError
from armlab.engine.core.events import Retried
from armlab.engine.models import pool
from armlab.engine.models.client import HttpModel
from armlab.engine.models.providers import resolve
from tests.support.asking import Asker
from tests.support.scripted import ScriptedServer
from tests.support.scripted_wire import sse

BODY = sse({"choices": [{"delta": {"content": "ok"}, "finish_reason": "stop"}]}, "[DONE]")
SIZED = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(BODY), BODY)
ZIPPED = b"HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\nconnection: close\r\n\r\n" + gzip.compress(BODY)


@asynccontextmanager
async def answering(response, *, context=None, size=100_000, linger=False):
    """A server that sends these bytes for each request, and then closes the connection."""

    async def answer(reader, writer):
        try:
            await reader.readuntil(b"}")
            for start in range(0, len(response), size):
                writer.write(response[start : start + size])
                await asyncio.sleep(0)
            if linger:
                await reader.readuntil(b"POST")
        except (OSError, asyncio.IncompleteReadError):
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=context) as server:
        url = f"{'https' if context else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        async with aclosing(HttpModel(resolve("openai/m", url, {}), None)) as model:
            yield Asker(model)


@pytest.mark.parametrize("size", [1, 100_000])
@pytest.mark.parametrize(
    "response",
    [
        SIZED.replace(b"OK\r\n", b"OK\r\nconnection: close\r\n"),
        b"HTTP/1.0 200 OK\r\n\r\n" + BODY,
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\n" + BODY,
        b"HTTP/1.0 200 OK\r\ntransfer-encoding: chunked\r\n\r\n%x;a=b\r\n%b\r\n0\r\nx: y\r\n\r\n"
        % (len(BODY), BODY),
        ZIPPED,
    ],
    ids=["sized", "until closed", "after 100", "chunked with a trailer", "gzip"],
)
async def test_every_framing_of_a_body_is_read(response, size):
    async with answering(response, size=size) as asker:
        assert [(await asker.ask()).message.text for _ in range(2)] == ["ok", "ok"]
    assert not asker.of(Retried)


@pytest.mark.parametrize("response", [SIZED, SIZED + SIZED.replace(b"ok", b"no")], ids=["closed", "surplus"])
async def test_a_kept_connection_that_went_bad_is_replaced(response):
    async with answering(response) as asker:
        assert [(await asker.ask()).message.text for _ in range(3)] == ["ok"] * 3
    assert not asker.of(Retried)


async def test_a_connection_closed_as_it_is_reused_costs_no_retry():
    async with answering(SIZED, linger=True) as asker:
        assert [(await asker.ask()).message.text for _ in range(3)] == ["ok"] * 3
    assert not asker.of(Retried)


@pytest.mark.parametrize(
    "response", [b"", b"SSH-2.0-OpenSSH\r\n", b"HTTP/1.1 200 OK\r\n" + b"a: b\r\n" * 60_000], ids=len
)
async def test_a_port_that_does_not_speak_http_is_fatal(response):
    async with answering(response) as asker:
        with pytest.raises(FatalError, match="base URL"):
            await asker.ask()


async def test_a_body_shorter_than_its_length_is_not_an_answer():
    async with answering(SIZED[:-60]) as asker:
        with pytest.raises(ProviderError, match="broke"):
            await asker.ask()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_https_needs_a_trusted_certificate(monkeypatch, request):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    async with answering(SIZED, context=context) as asker:
        with pytest.raises(FatalError, match="SSL_CERT_FILE"):
            await asker.ask()

    monkeypatch.setenv("SSL_CERT_FILE", "cert")
    pool.ssl_context.cache_clear()
    request.addfinalizer(pool.ssl_context.cache_clear)
    async with answering(SIZED, context=context) as asker:
        assert [(await asker.ask()).message.text for _ in range(2)] == ["ok", "ok"]


async def test_a_proxy_that_refuses_is_named_without_its_password(monkeypatch):
    monkeypatch.setattr(pool, "is_loopback", lambda url: False)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with ScriptedServer("ok") as proxy:  # It knows no CONNECT.
        monkeypatch.setenv("https_proxy", proxy.origin.replace("//", "//me:hunter2@"))
        endpoint = resolve("openai/m", proxy.url.replace("http:", "https:"), {})
        async with aclosing(HttpModel(endpoint, None)) as model:
            with pytest.raises(FatalError, match="the proxy answered with HTTP") as refusal:
                await Asker(model).ask()
        assert "hunter2" not in str(refusal.value)

        monkeypatch.setenv("https_proxy", proxy.origin.replace("http:", "ftp:"))
        with pytest.raises(FatalError, match="not an http"):
            HttpModel(endpoint, None)


async def test_another_host_is_reached_through_the_proxy(monkeypatch):
    with ScriptedServer("ok") as proxy, ScriptedServer("direct") as server:
        monkeypatch.setattr(pool, "is_loopback", lambda url: False)
        monkeypatch.setenv("http_proxy", proxy.origin)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        async with aclosing(HttpModel(resolve("openai/m", server.url, {}), None)) as model:
            assert (await Asker(model).ask()).message.text == "ok"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        async with aclosing(HttpModel(resolve("openai/m", server.url, {}), None)) as model:
            assert (await Asker(model).ask()).message.text == "direct"
    assert proxy.requests[0].path == f"{server.url}/chat/completions"


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
async def test_a_socks_proxy_carries_the_request_and_resolves_the_name(monkeypatch, scheme):
    asked = []

    async def proxy(reader, writer):
        """It stands in for the far end as well."""
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\5\0")
        asked.append((await reader.readexactly((await reader.readexactly(5))[4] + 2))[:-2])
        writer.write(b"\5\0\0\1" + bytes(6))
        await reader.readuntil(b"}")
        writer.write(SIZED)
        writer.close()

    monkeypatch.setattr(pool, "is_loopback", lambda url: False)
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{port}")
        async with aclosing(HttpModel(resolve("openai/m", f"http://localhost:{port}/v1", {}), None)) as model:
            assert (await Asker(model).ask()).message.text == "ok"
            server.close()
            with pytest.raises(FatalError, match="SOCKS proxy"):
                await Asker(model).ask()
    assert asked == [b"localhost"]
