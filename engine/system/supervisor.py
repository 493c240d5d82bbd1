"""Stands between armlab and one command, and ends everything that the command started.

Run as `python -I -S supervisor.py LIFELINE PROGRAM ARGUMENT...`. LIFELINE is a pipe whose other
end only armlab holds, so it closes when armlab asks for an end and also when armlab is killed.
Agents put their shells in new sessions, which a signal to the process group would miss.

It imports little, because every command waits for it to start.
"""

import os
import select
import signal
import sys
import time

GRACE_SECONDS = 0.5
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        try:
            import ctypes

            ctypes.CDLL(None).prctl(option, value, 0, 0, 0)
        except (ImportError, OSError, AttributeError):
            pass  # The process group and the living tree still end.


def _parents() -> dict[int, int]:
    parents = {}
    if sys.platform != "linux":
        with os.popen("/bin/ps -A -o pid= -o ppid=") as table:
            return {int(pid): int(parent) for pid, parent in map(str.split, table)}
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                parents[int(name)] = int(file.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
    return parents


def _descendants() -> list[int]:
    parents = _parents()
    found = [os.getpid()]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found[1:]


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            continue


def _reap(statuses: dict[int, int]) -> bool:
    """Collect the children that have ended, and say whether any is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = ended[1]
    except ChildProcessError:
        return False
    return True


def _start(command: list[str]) -> int:
    if child := os.fork():
        return child
    try:
        os.setpgid(0, 0)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that is inherited.
            signal.signal(ignored, signal.SIG_DFL)
        os.execv(command[0], command)
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"Cannot start {command[0]}: {error}\n"))
    os._exit(127)


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # Orphans become our children, so that none can slip away.
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    child = _start(command)
    for stream in (0, 1, 2):
        os.close(stream)

    waiting = select.poll()  # select() refuses a descriptor above 1023.
    waiting.register(lifeline, select.POLLIN)
    waiting.register(woken, select.POLLIN)
    statuses: dict[int, int] = {}
    while _reap(statuses) and child not in statuses:
        if lifeline in dict(waiting.poll()):
            break
        if set(os.read(woken, 256)) != {signal.SIGCHLD}:
            break

    tree = _descendants() if _reap(statuses) else []
    _send([-child, *tree], signal.SIGTERM)
    asked = time.monotonic()
    while _reap(statuses) and (waited := time.monotonic() - asked) < 10 * GRACE_SECONDS:
        if waited > GRACE_SECONDS:
            _send([-child, *_descendants()], signal.SIGKILL)
        time.sleep(0.005)
    if sys.platform != "linux":  # There, orphans go to init and are not waited for above.
        _send([-child, *tree], signal.SIGKILL)
    code = os.waitstatus_to_exitcode(statuses.get(child, signal.SIGKILL))
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2:]))
