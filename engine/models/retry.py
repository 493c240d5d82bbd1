"""Trying a request again, for models and scorers alike."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from armlab.engine.core.errors import FatalError, ProviderError
from armlab.engine.core.session import Session
from armlab.engine.models.failures import Reworded, Unreachable

T = TypeVar("T")
FIRST_WAIT_S = 0.5
_LONGEST_BACK_OFF_S = 60.0


@dataclass(frozen=True)
class RetryPolicy:
    retries: int
    rate_limit_retries: int
    longest_wait_s: float

    async def run(
        self,
        attempt: Callable[[], Awaitable[T]],
        session: Session,
        on_retry: Callable[[ProviderError, float], None] = lambda error, wait_s: None,
    ) -> T:
        """Raises ProviderError once the retries are spent, or FatalError if no later request will pass."""
        failures: Counter[bool] = Counter()  # by whether they were rate limits
        reached_at = time.monotonic()
        while True:
            try:
                return await attempt()
            except Reworded as change:
                on_retry(change, 0)
            except ProviderError as error:
                failures[error.rate_limited] += 1
                count = failures[error.rate_limited]
                if not isinstance(error, Unreachable):
                    reached_at = time.monotonic()
                elif time.monotonic() - reached_at >= error.patience_s or count > self.retries:
                    raise FatalError(str(error), error.fix) from error
                wait_s = self._wait_s(error, count)
                on_retry(error, wait_s)
                with session.waiting("rate_limit" if error.rate_limited else "retry"):
                    await asyncio.sleep(wait_s)

    def _wait_s(self, error: ProviderError, count: int) -> float:
        """The wait after the `count`th failure of its sort. Raises when no retry is due."""
        if not error.retryable:
            raise error
        allowed = self.rate_limit_retries if error.rate_limited else self.retries
        if count > allowed:
            raise ProviderError(f"{error} Tried {count} times.", rate_limited=error.rate_limited) from error
        if error.retry_after is None:
            # The jitter keeps parallel sessions from all coming back at the same moment.
            return min(FIRST_WAIT_S * 2.0 ** (count - 1), _LONGEST_BACK_OFF_S) * random.uniform(0.75, 1)
        if error.retry_after > self.longest_wait_s:
            minutes = error.retry_after / 60
            raise FatalError(
                f"{error} It asks for a wait of {minutes:,.0f} minutes.", "Try again after that."
            ) from error
        return error.retry_after
