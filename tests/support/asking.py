"""Asking a scripted server through the real client."""

from contextlib import asynccontextmanager

from armlab.engine.core.messages import Request, ToolSpec, UserMessage
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.models.connect import open_model
from armlab.engine.models.providers import resolve
from armlab.engine.models.turn import ask
from tests.support.scripted import ScriptedServer

SPECS = {
    "chat": "openai/scripted",
    "messages": "anthropic/scripted",
    "responses": "openai-responses/scripted",
}
READ = ToolSpec(
    "read",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
QUESTION = UserMessage("Which port?")


class Asker:
    def __init__(self, model, server=None):
        self.model, self.server, self.events = model, server, []
        self.session = Session(prompt="", snapshot=Snapshot.of({}), emit=self.events.append)

    async def ask(self, *history, **settings):
        settings = {"system": "Be brief.", "tools": (READ,), **settings}
        return await ask(self.model, Request(messages=(QUESTION, *history), **settings), self.session)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def sent(self):
        return self.server.requests[-1].body


@asynccontextmanager
async def asking(script, spec="chat"):
    """`spec` is a model, or a protocol's name."""
    with ScriptedServer(script) as server:
        async with open_model(resolve(SPECS.get(spec, spec), server.url, {})) as model:
            yield Asker(model, server)
