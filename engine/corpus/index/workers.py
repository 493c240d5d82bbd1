"""Further processes that fill the outline cache, so that a large corpus uses more than one core.

Nothing waits for them or depends on them: whatever they have not cached, the indexer makes itself.
They are plain subprocesses because `multiprocessing` would run a user's unguarded script again.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence

import msgspec

from armlab.engine.corpus.index.cache import OutlineCache
from armlab.engine.corpus.index.outline import outline_file
from armlab.engine.corpus.index.terms import Vocabulary

Job = tuple[str, str, bytes]  # a file's hash, its language and its content

BYTES_A_PROCESS = 3_000_000  # Less is done before a new process has started.
_MOST_PROCESSES = 4


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def shared_out(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """All the jobs, in the order in which to meet the workers: one's own share, then theirs from the end."""
    count = max(1, min(_MOST_PROCESSES, _cores(), sum(len(job[2]) for job in jobs) // BYTES_A_PROCESS))
    with contextlib.ExitStack() as stack:
        for share in range(1, count):
            with contextlib.suppress(OSError), tempfile.TemporaryFile() as file:
                file.write(msgspec.msgpack.encode(jobs[share::count]))
                file.seek(0)
                command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
                worker = stack.enter_context(
                    subprocess.Popen(command, stdin=file, stdout=nowhere, stderr=nowhere)
                )
                stack.callback(worker.kill)
        yield [*jobs[::count], *(jobs[n] for n in reversed(range(len(jobs))) if n % count)]


def _work() -> None:
    cache, vocabulary = OutlineCache(), Vocabulary()
    for content, language, data in msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[Job]):
        cache.put(content, language, outline_file(data, language, vocabulary))


if __name__ == "__main__":
    _work()
