"""Real armlab processes that start in milliseconds: each is forked from one that has imported it all.

with Forker() as forker:
    process = forker.start(["resume", run], output=path)    # then kill(), poll() or wait()
"""

import importlib
import json
import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

_SLOW_TO_IMPORT = (
    "cli.progress",
    "tui.app",
    "tui.screens.grade",
    "engine.reports.render",
    "engine.reports.build",
)
_SLOW_TO_IMPORT += ("engine.models.connect", "engine.models.client", "engine.arms.external.arm")


class Forked:
    def __init__(self, forker, pid, output):
        self._forker, self.pid, self.output = forker, pid, output
        self.returncode = None

    def poll(self):
        if self.returncode is None:
            self.returncode = self._forker.ask(poll=self.pid)
        return self.returncode

    def wait(self, seconds=120):
        give_up = time.monotonic() + seconds
        while self.poll() is None:
            assert time.monotonic() < give_up, "the process never ended"
            time.sleep(0.005)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:  # Until it is waited for, its id is no other process's.
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Forker:
    def __enter__(self):
        self._parent = subprocess.Popen(
            [sys.executable, "-m", "tests.support.forked"],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *_):
        self._parent.communicate()

    def ask(self, **request):
        print(json.dumps(request), file=self._parent.stdin, flush=True)
        return json.loads(self._parent.stdout.readline())

    def start(self, arguments, output, env=None):
        """`output` is a file or a terminal, for all three of its streams."""
        env = os.environ | (env or {})
        pid = self.ask(arguments=list(map(str, arguments)), output=str(output), env=env, cwd=str(Path.cwd()))
        return Forked(self, pid, output)


def _be_armlab(main, arguments, output, env, cwd):
    code = 1
    try:
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        descriptor = os.open(output, os.O_RDWR | os.O_CREAT | os.O_NOCTTY)
        for stream in (0, 1, 2):
            os.dup2(descriptor, stream)
        main(arguments)
    except SystemExit as ending:
        code = ending.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(code)


def _serve():
    from armlab.cli.main import main
    from armlab.engine.text.tokens import count_tokens

    for module in _SLOW_TO_IMPORT:
        importlib.import_module(f"armlab.{module}")
    count_tokens("This loads the vocabulary.")
    for line in sys.stdin:
        request = json.loads(line)
        if "poll" in request:
            ended, status = os.waitpid(request["poll"], os.WNOHANG)
            reply = os.waitstatus_to_exitcode(status) if ended else None
        else:
            reply = os.fork()
            if reply == 0:
                _be_armlab(main, **request)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve()
