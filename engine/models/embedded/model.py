"""The embedded model: llama.cpp's server in a child process, reached like any other endpoint."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
from msgspec.structs import replace

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.errors import FatalError, ProviderError
from armlab.engine.core.events import Reasoning, Text
from armlab.engine.core.messages import Reply, Request, ToolMessage
from armlab.engine.core.protocols import Model, Progress, no_progress
from armlab.engine.core.silence import reply_began
from armlab.engine.models.client import HttpModel
from armlab.engine.models.embedded.catalog import Embedded, describe
from armlab.engine.models.embedded.child import Serve, ending, start_child
from armlab.engine.system.processes import Process

TEMPLATE = Path(__file__).with_name("template.jinja")
TEMPERATURE = 0.2  # what SmolLM2's model card uses; llama.cpp's own 0.8 makes so small a model ramble
MOST_CALLS = 3  # as in the template; left alone, a small model repeats one call until the turn limit
_SETTLE_S = 30.0
_POLL_S = 1.2  # llama.cpp looks for a closed connection only after a second in which it was left alone


class Server:
    """A running llama.cpp server. It speaks all three protocols under `url`."""

    def __init__(self, process: Process, address: str, job: Serve) -> None:
        self.process = process
        self.url = f"{address}/v1"
        self.key = job.key
        self.taught = bool(job.template)  # it has armlab's template, not the file's own
        self.properties: dict[str, Any] = {}
        headers = {"authorization": f"Bearer {job.key}"}
        self.http = httpx2.AsyncClient(base_url=address, headers=headers, trust_env=False, timeout=_SETTLE_S)

    async def inspect(self) -> None:
        try:
            self.properties = (await self.http.get("/props")).raise_for_status().json()
        except httpx2.HTTPError as error:
            raise FatalError(
                f"The embedded server started but does not answer: {error!r}.", "Try again."
            ) from None

    @property
    def takes_tools(self) -> bool:
        return bool(self.properties.get("chat_template_caps", {}).get("supports_tools", True))

    async def is_busy(self) -> bool:
        slots = (await self.http.get("/slots")).raise_for_status().json()
        return any(slot["is_processing"] for slot in slots)

    async def idle(self) -> None:
        """Wait until it has given up a request that was abandoned."""
        with suppress(TimeoutError, httpx2.HTTPError):
            async with asyncio.timeout(_SETTLE_S):
                while await self.is_busy():
                    await asyncio.sleep(_POLL_S)


@asynccontextmanager
async def _started(job: Serve, progress: Progress) -> AsyncIterator[Server]:
    async with start_child(job, progress) as (process, [address]):
        server = Server(process, address, job)
        async with server.http:
            await server.inspect()
            yield server


@asynccontextmanager
async def serve(model: Embedded, progress: Progress = no_progress) -> AsyncIterator[Server]:
    """Download and convert if need be, then serve on loopback with a random key until the block ends."""
    job = Serve(model, secrets.token_urlsafe(24))
    if not model.quantization:
        async with _started(job, progress) as server:
            # A ChatML model whose own template drops tools can still be taught them with ours.
            if server.takes_tools or "<|im_start|>" not in server.properties.get("chat_template", ""):
                yield server
                return
    async with _started(replace(job, template=TEMPLATE.read_text("utf-8")), progress) as server:
        yield server


def continues(request: Request, last: Request | None) -> bool:
    """Whether a request is a later turn of the conversation that the server saw last, or a retry of one."""
    return (
        last is not None
        and len(request.messages) > 1
        and replace(request, messages=request.messages[: len(last.messages)]) == last
    )


class EmbeddedModel:
    """Takes one request at a time."""

    def __init__(self, model: Embedded, server: Server, client: Model) -> None:
        self._model = model
        self.server = server
        self._client = client
        self._turn = asyncio.Lock()
        self._last: Request | None = None

    async def reply(self, request: Request, on_delta: Callable[[Text | Reasoning], None]) -> Reply:
        if request.tools and not self.server.takes_tools:
            raise FatalError(
                f"The chat template in {self._model.title} has no place for tools.",
                "Choose a model that was trained to call tools, or give the arm `tools = []`.",
            )
        reply_began()  # Its silence is the work of reading what the arm sent.
        async with self._turn:
            sent = self._with_defaults(request)
            self._last = request
            try:
                # The server names its file, which is no other model than the one that was asked for.
                return replace(await self._client.reply(sent, on_delta), cost_usd=0.0, model="")
            except asyncio.CancelledError:
                # Otherwise the next session would spend its own time waiting for this one's work to end.
                await self.server.idle()
                raise
            except ProviderError:
                await self._require_alive()
                raise

    def _with_defaults(self, request: Request) -> Request:
        # A cache kept between sessions would favour whichever arm runs second.
        fields: dict[str, Any] = {"cache_prompt": continues(request, self._last)}
        if request.seed is not None:
            fields["seed"] = request.seed % (2**32 - 1)  # 2**32 - 1 itself asks for a random seed
        if self.server.taught:
            fields["parallel_tool_calls"] = False  # It would list calls until it ran out of tokens.
            if sum(isinstance(message, ToolMessage) for message in request.messages) >= MOST_CALLS:
                # llama.cpp's "none" only stops reading calls; the ban keeps the model from writing one.
                fields |= {"tool_choice": "none", "logit_bias": [["<", False], [" <", False]]}
            if request.temperature is None:
                fields["temperature"] = TEMPERATURE
        max_tokens = request.max_tokens or self._model.max_tokens
        return replace(request, max_tokens=max_tokens, extra={**fields, **request.extra})

    async def _require_alive(self) -> None:
        try:
            reason = await asyncio.wait_for(ending(self.server.process), 0.5)
        except TimeoutError:
            return
        raise FatalError(
            f"The server of {self._model.title} stopped: {reason}.",
            "Check that the machine has memory to spare.",
        ) from None


@asynccontextmanager
async def open_embedded(endpoint: Endpoint, progress: Progress = no_progress) -> AsyncIterator[Model]:
    model = await asyncio.to_thread(describe, endpoint.name)
    async with serve(model, progress) as server:
        served = replace(endpoint, name=model.title, base_url=server.url, protocol="chat", dialect="llamacpp")
        async with aclosing(HttpModel(served, server.key)) as client:
            yield EmbeddedModel(model, server, client)
