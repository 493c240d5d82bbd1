"""One turn of a session: a request, its retries, and the events that record them."""

import asyncio

import msgspec

from armlab.engine.core.errors import ProviderError
from armlab.engine.core.events import Note, Reasoning, Retried, Text, Usage
from armlab.engine.core.messages import AssistantMessage, Message, Reply, Request, TokenCounts
from armlab.engine.core.protocols import Model
from armlab.engine.core.session import Session
from armlab.engine.models.failures import Reworded
from armlab.engine.models.retry import RetryPolicy
from armlab.engine.text.tokens import DEFAULT_ENCODING, count_tokens, encoding

RETRIES = 4
RATE_LIMIT_RETRIES = 12
LONGEST_WAIT_S = 600.0  # A provider that asks for more has in effect run out of quota.
_RETRY = RetryPolicy(RETRIES, RATE_LIMIT_RETRIES, LONGEST_WAIT_S)
_TOKENS_AROUND_A_MESSAGE = 4
_SAMPLE = 200_000  # characters


async def ask(model: Model, request: Request, session: Session) -> Reply:
    """Raises ProviderError once the retries are spent, ContextOverflow or FatalError."""

    def record(error: ProviderError, wait_s: float) -> None:
        if isinstance(error, Reworded) and error.flag:
            session.emit(Note("flag", str(error)))
        session.emit(Retried(str(error), wait_s))

    return await _RETRY.run(lambda: _attempt(model, request, session), session, record)


async def _attempt(model: Model, request: Request, session: Session) -> Reply:
    streamed: list[str] = []

    def on_delta(delta: Text | Reasoning) -> None:
        streamed.append(delta.text)
        session.emit(delta)

    try:
        with session.silence.request():
            reply = await model.reply(request, on_delta)
    except BaseException as error:
        # A request that was cut off is paid for all the same; one that was refused is not.
        if streamed or isinstance(error, asyncio.CancelledError):
            session.emit(Usage(estimate(request, AssistantMessage("".join(streamed))), estimated=True))
        raise
    if reply.tokens is None and not encoding.cache_info().currsize:
        with session.waiting("startup"):
            encoding(DEFAULT_ENCODING)
    tokens = reply.tokens or estimate(request, reply.message)
    estimated, refused = reply.tokens is None, reply.stop == "refusal"
    session.emit(Usage(tokens, estimated, reply.cost_usd, model=reply.model, refused=refused))
    return reply


def estimate(request: Request, said: AssistantMessage) -> TokenCounts:
    """A request's tokens by tiktoken, for when the provider gave no figure."""
    schemas = msgspec.json.encode(request.tools).decode() if request.tools else ""
    history = sum(_size(message) + _TOKENS_AROUND_A_MESSAGE for message in request.messages)
    return TokenCounts(input=count_tokens(request.system + schemas) + history, output=_size(said))


def _size(message: Message) -> int:
    if isinstance(message, AssistantMessage):
        calls = "".join(call.name + call.arguments for call in message.calls)
        text = message.reasoning + message.text + calls
    else:
        text = message.text
    # Counting all of a runaway reply would hold up every other session for many seconds.
    return round(count_tokens(text[:_SAMPLE]) * max(len(text) / _SAMPLE, 1))
