"""Further processes that fill the outline cache, so that a large corpus uses more than one core.

Nothing waits for them or depends on them: whatever they have not cached, the indexer makes itself.
They are plain subprocesses because `multiprocessing` would run a user's unguarded script again.
"""

import contextlib
import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence

from armlab.engine.core.snapshot import Contents
from armlab.engine.corpus.index.cache import OutlineCache
from armlab.engine.corpus.index.outline import outline_file
from armlab.engine.corpus.index.terms import Vocabulary

Job = tuple[str, str]  # a file's hash and its language

BYTES_A_PROCESS = 3_000_000  # Less is done before a new process has started.
_MOST_PROCESSES = 4


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _process_count(jobs: Sequence[Job], read: Contents) -> int:
    most, size = min(_MOST_PROCESSES, _cores()), 0
    for content, _ in jobs:
        size += len(read(content))
        if size >= most * BYTES_A_PROCESS:
            break
    return max(1, min(most, size // BYTES_A_PROCESS))


@contextlib.contextmanager
def shared_out(jobs: Sequence[Job], read: Contents) -> Iterator[list[Job]]:
    """All the jobs, in the order in which to meet the workers: one's own share, then theirs from the end."""
    count = _process_count(jobs, read)
    with contextlib.ExitStack() as stack:
        for share in range(1, count):
            with contextlib.suppress(OSError), tempfile.TemporaryFile() as file:
                for content, language in jobs[share::count]:
                    marshal.dump((content, language, read(content)), file)
                file.seek(0)
                command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
                worker = stack.enter_context(
                    subprocess.Popen(command, stdin=file, stdout=nowhere, stderr=nowhere)
                )
                stack.callback(worker.kill)
        yield [*jobs[::count], *(jobs[n] for n in reversed(range(len(jobs))) if n % count)]


def _work() -> None:
    cache, vocabulary = OutlineCache(), Vocabulary()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        content, language, data = marshal.load(sys.stdin.buffer)
        cache.put(content, language, outline_file(data, language, vocabulary))


if __name__ == "__main__":
    _work()
