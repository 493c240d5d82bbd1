"""One turn of a session: a request, its retries, and the events that record them."""

import asyncio
import random
import time
from collections import Counter

import msgspec

from armlab.engine.core.errors import FatalError, ProviderError
from armlab.engine.core.events import Note, Reasoning, Retried, Text, Usage
from armlab.engine.core.messages import AssistantMessage, Message, Reply, Request, TokenCounts
from armlab.engine.core.protocols import Model
from armlab.engine.core.session import Session
from armlab.engine.models.failures import Reworded, Unreachable
from armlab.engine.text.tokens import DEFAULT_ENCODING, count_tokens, encoding

RETRIES = 4
RATE_LIMIT_RETRIES = 12
FIRST_WAIT_S = 0.5
LONGEST_BACK_OFF_S = 60.0
LONGEST_WAIT_S = 600.0  # A provider that asks for more has in effect run out of quota.
_TOKENS_AROUND_A_MESSAGE = 4
_SAMPLE = 200_000  # characters


async def ask(model: Model, request: Request, session: Session) -> Reply:
    """Raises ProviderError once the retries are spent, ContextOverflow or FatalError."""
    failures: Counter[bool] = Counter()  # by whether they were rate limits
    reached_at = time.monotonic()
    while True:
        try:
            return await _attempt(model, request, session)
        except Reworded as change:
            if change.flag:
                session.emit(Note("flag", str(change)))
            session.emit(Retried(str(change)))
        except ProviderError as error:
            failures[error.rate_limited] += 1
            if not isinstance(error, Unreachable):
                reached_at = time.monotonic()
            elif time.monotonic() - reached_at >= error.patience_s or failures[False] > RETRIES:
                raise FatalError(str(error), error.fix) from error
            wait = _wait(error, failures[error.rate_limited])
            session.emit(Retried(str(error), wait))
            with session.waiting("rate_limit" if error.rate_limited else "retry"):
                await asyncio.sleep(wait)


def _wait(error: ProviderError, count: int) -> float:
    """Seconds to wait after the `count`th failure of its sort. Raises when no retry is due."""
    if not error.retryable:
        raise error
    if count > (RATE_LIMIT_RETRIES if error.rate_limited else RETRIES):
        raise ProviderError(f"{error} Tried {count} times.", rate_limited=error.rate_limited) from error
    if error.retry_after is None:
        # The jitter keeps parallel sessions from all coming back at the same moment.
        return min(FIRST_WAIT_S * 2.0 ** (count - 1), LONGEST_BACK_OFF_S) * random.uniform(0.75, 1)
    if error.retry_after > LONGEST_WAIT_S:
        raise FatalError(
            f"{error} It asks for a wait of {error.retry_after / 60:,.0f} minutes.", "Try again after that."
        ) from error
    return error.retry_after


async def _attempt(model: Model, request: Request, session: Session) -> Reply:
    streamed: list[str] = []

    def on_delta(delta: Text | Reasoning) -> None:
        streamed.append(delta.text)
        session.emit(delta)

    try:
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
    session.emit(Usage(tokens, estimated=reply.tokens is None, cost_usd=reply.cost_usd))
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
