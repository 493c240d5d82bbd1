"""Running a coroutine as a program's main job, so that Ctrl-C, a kill or a closed terminal ends it well."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def run_interruptibly(job: Coroutine[Any, Any, T]) -> T:
    """Raises KeyboardInterrupt once the job has cleaned up. A second signal cuts the clean-up short."""

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(job)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
                loop.add_signal_handler(number, task.cancel)
        return await task

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
