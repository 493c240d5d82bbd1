"""All three protocols against llama.cpp's own server."""

from contextlib import aclosing

import pytest
from msgspec.structs import replace

from armlab.engine.core.errors import ContextOverflow, FatalError
from armlab.engine.core.events import Retried, Text, Usage
from armlab.engine.core.messages import AssistantMessage, ToolCall, ToolMessage, UserMessage
from armlab.engine.models.client import HttpModel
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.embedded.model import serve
from armlab.engine.models.providers import resolve
from tests.support.asking import SPECS, Asker


@pytest.mark.model
@pytest.mark.timeout(900)
@pytest.mark.parametrize("protocol", SPECS)
async def test_a_tool_call_and_its_answer_pass_through_the_real_server(protocol):
    async with serve(describe("tiny")) as server:
        endpoint = replace(resolve(SPECS[protocol], server.url, {}), dialect="llamacpp")
        async with aclosing(HttpModel(endpoint, server.key)) as model:
            asker = Asker(model)
            settings = {"temperature": 0, "max_tokens": 60, "thinking": False}
            first = await asker.ask(**settings)
            assert first.message.calls[0].name == "read"

            results = [ToolMessage(call.id, "PORT = 8080") for call in first.message.calls]
            second = await asker.ask(first.message, *results, **settings)
            assert second.message.text or second.message.calls
            assert second.tokens.input > first.tokens.input > 0
            assert 0 < second.tokens.cache_read < second.tokens.input

            # The server answers 500 to a history that holds invalid JSON.
            broken = AssistantMessage(calls=(ToolCall("c1", "read", '{"path": "a'),))
            await asker.ask(broken, ToolMessage("c1", "That is not JSON.", failed=True), **settings)

            asker.events.clear()
            plain = await asker.ask(tools=(), **settings)
            assert plain.message.text == "".join(event.text for event in asker.of(Text)) != ""
            assert not asker.of(Usage)[0].estimated
            assert not asker.of(Retried)

            with pytest.raises(ContextOverflow):
                await asker.ask(plain.message, UserMessage("port " * 20_000), tools=(), **settings)

        async with aclosing(HttpModel(endpoint, "not-the-key")) as model:
            with pytest.raises(FatalError, match="HTTP 401"):
                await Asker(model).ask()
