import os
import subprocess
import sys

from tests.support.lab import model_flags, write_set


def test_a_run_on_a_terminal_ends_with_its_headline(tmp_path, server):
    command = [sys.executable, "-m", "armlab", "run", write_set(tmp_path), *model_flags(server)]
    reader, terminal = os.openpty()
    with subprocess.Popen(command, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = b"".join(read_until_closed(reader)).decode()
    assert process.returncode == 0
    assert shown.splitlines()[-1].startswith("Too few tasks for a verdict")


def read_until_closed(reader):
    with os.fdopen(reader, "rb", buffering=0) as stream:
        try:
            while chunk := stream.read(4096):
                yield chunk
        except OSError:  # Linux's way to say that the other end has closed.
            return
