"""The lab's speed, as ratios in one run. Every app runs in a real 200×50 pseudo-terminal.

python -m bench.tui [wall] [start] [scale] [rulings]
"""

import argparse
import asyncio
import fcntl
import json
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from msgspec.structs import replace

from armlab.engine.planning.plan import plan
from armlab.engine.running.launch import launch
from armlab.engine.store.records import Grade
from armlab.engine.store.sessions import Batch
from armlab.engine.store.store import Store
from tests.support.lab import ARMLAB, create, wait_for, write_set
from tests.support.scripted import scripted_process
from tests.support.staged import EPOCH, stage

ROOT = Path(__file__).parents[1]
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("ready")
Empty().run()
"""


class Terminal:
    def __init__(self, master, process):
        self.master, self.process, self.seen = master, process, b""

    def read(self, seconds):
        with suppress(OSError):
            if select.select([self.master], [], [], seconds)[0]:
                self.seen = self.seen[-200_000:] + os.read(self.master, 1 << 20)

    def wait_for(self, text):
        while text.encode() not in self.seen:
            assert self.process.poll() is None, self.seen[-3000:].decode(errors="replace")
            self.read(0.1)

    def press(self, keys):
        os.write(self.master, keys.encode())


@contextmanager
def terminal(*command):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
    environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
    environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = subprocess.Popen(
        map(str, command), stdin=slave, stdout=slave, stderr=slave, env=environment, cwd=ROOT
    )
    os.close(slave)
    try:
        yield Terminal(master, process)
    finally:
        process.kill()
        process.wait()
        os.close(master)


def p99(values):
    return sorted(values)[int(0.99 * (len(values) - 1))] * 1000


def watch_with(app, store, run, seconds, out, *, keys=False):
    pressed = []
    with terminal(sys.executable, "-m", "bench.tui_apps", app, store.path, run, seconds, out) as screen:
        screen.wait_for("1.8" if app == "wall" else "╭")
        due = time.time() + 2
        while screen.process.poll() is None:
            screen.read(0.005)
            if keys and time.time() > due:
                pressed.append(time.time())
                screen.press("k" if len(pressed) % 2 == 0 else "j")
                due = time.time() + 0.217  # out of step with the frames
    found = json.loads(out.read_text())
    later = (next((move for move in found["moves"] if move > at), None) for at in pressed)
    return found | {"keys": [move - at for at, move in zip(pressed, later, strict=True) if move]}


def wall(folder, seconds):
    chunks, words = (
        int(100 * (5 * seconds + 80)),
        ["the", "retry", "policy", "waits", "for", "a", "token", "so"],
    )
    text = " ".join(random.Random(1).choices(words, k=chunks))  # varied, so that every line really changes
    with (
        scripted_process("--text", text, "--chunks", chunks, "--rate", 100) as url,
        Store(folder / "wall.sqlite") as store,
    ):
        options = {"model": "openai/scripted", "base_url": url, "parallel": 16, "deadline": 900}
        run = asyncio.run(create(store, write_set(folder, name="wall", tasks=8), **options))
        launch(store, run)
        try:
            wait_for(lambda: store.events.cursor(run) > 500)
            ours = watch_with("wall", store, run, seconds, folder / "wall.json")
            theirs = watch_with("statics", store, run, seconds, folder / "statics.json")
            keys = watch_with("wall", store, run, 2 * seconds, folder / "keys.json", keys=True)["keys"]
            store.runs.set_masked(run, True)
            blind = watch_with("wall", store, run, seconds, folder / "blind.json")
        finally:
            store.runs.ask(run, "cancel")
            wait_for(lambda: not store.runs.get(run).live)
    print("16 sessions at 100 deltas a second")
    for name, found in (("wall", ours), ("blind wall", blind), ("a Static per pane", theirs)):
        delays = (
            f"median {statistics.median(found['delays']) * 1000:.0f} ms, p99 {p99(found['delays']):.0f} ms"
        )
        print(f"  {name:18} CPU {found['cpu']:.0%}, {found['paints']:.1f} paints/s, token to screen {delays}")
    for name, found in (("wall", ours), ("blind wall", blind)):
        ratio = found["cpu"] / theirs["cpu"]
        a_paint = ratio * theirs["paints"] / found["paints"]  # on a busy machine, the baseline is starved
        print(f"  {name}: {ratio:.2f}× the CPU time (target 0.3), {a_paint:.2f}× for each paint")
    median = statistics.median(keys) * 1000
    print(f"  key to paint: median {median:.0f} ms, p99 {p99(keys):.0f} ms, of {len(keys)}")


def opening(command, *steps):
    """Seconds and resident megabytes until the last text shows. A step is keys, and the text they bring."""
    started = time.perf_counter()
    with terminal(*command) as screen:
        for keys, text in steps:
            screen.press(keys)
            screen.wait_for(text)
        return time.perf_counter() - started, psutil.Process(screen.process.pid).memory_info().rss / 1e6


def medians(cases, rounds):
    """The cases take turns, so that a change in the machine's load falls on all of them."""
    taken = [{name: opening(*case) for name, case in cases.items()} for _ in range(rounds + 1)][1:]
    return {name: [statistics.median(each[name][at] for each in taken) for at in (0, 1)] for name in cases}


def start(folder, rounds):
    lab = [*ARMLAB, "--store", folder / "none.sqlite"]
    found = medians(
        {
            "an empty Textual app": ([sys.executable, "-c", EMPTY_APP], ("", "ready")),
            "the first screen": (lab, ("", "pilot-ranking")),
            "its tasks and plan": (lab, ("", "stays on this machine")),
        },
        rounds,
    )
    print("Start-up (target 2)")
    for name, (seconds, _) in found.items():
        print(f"  {name:22} {seconds * 1000:5.0f} ms  {seconds / found['an empty Textual app'][0]:.2f}×")


def fill(path, source, runs, repetitions):
    """Copies of one staged session, for each run, task, arm and repetition."""
    with Store(path) as store:
        staged = asyncio.run(stage(store, source))
        staged.play(0)
        staged.finish()
        first = staged.run
        manifest, model = store.runs.manifest(first), store.sessions.of_run(first)[0]
        events = [(each.at - EPOCH, each.event) for each in store.events.of_session(model.id)]
        manifest = replace(manifest, spec=replace(manifest.spec, repetitions=repetitions))
        for _ in range(runs):
            order = plan(replace(manifest, spec=replace(manifest.spec, repetitions=repetitions)))
            with store.atomic():
                run, batch = store.runs.add(manifest, order, graded=True), Batch()
                for record in store.sessions.of_run(run):
                    at = EPOCH + 10 * record.position
                    batch.started.append((record.id, at))
                    batch.events += [(record.id, at + offset, event) for offset, event in events]
                    batch.ended.append((replace(model, id=record.id, ended_at=at + 4), "read"))
                store.sessions.write(run, batch)
                store.runs.end(run, "done")
        store.runs.delete(first)
    return path


def scale(folder, rounds):
    source = write_set(folder, name="scale", tasks=50)
    stores = {
        "100": fill(folder / "small.sqlite", source, 1, 1),
        "1,000 runs of 100": fill(folder / "many.sqlite", source, 1000, 1),
        "one run of 100,000": fill(folder / "one.sqlite", source, 1, 1000),
    }
    print("100,000 sessions stored against 100: time and memory (targets 1.5)")
    for what, command, steps in (
        ("the lab and its runs", [], [("", "pilot-ranking"), ("b", "candidate")]),
        ("a run", ["watch"], [("", "BACKOFF"), ("", "for results")]),
        ("a replay", ["replay"], [("", "How many attempts")]),
    ):
        found = medians(
            {name: ([*ARMLAB, *command, "--store", path], *steps) for name, path in stores.items()}, rounds
        )
        (seconds, megabytes), *_ = found.values()
        ratios = [f"{name}: {s / seconds:.2f}×, {m / megabytes:.2f}×" for name, (s, m) in found.items()][1:]
        print(f"  {what:21} 100: {seconds * 1000:.0f} ms, {megabytes:.0f} MB; {'; '.join(ratios)}")


def ruling_times(screen, count):
    """From each key until the next answer has been written."""
    times = []
    for _ in range(count):
        while select.select([screen.master], [], [], 0.1)[0]:
            screen.read(0)
        screen.seen = b""
        started = time.perf_counter()
        screen.press("1")
        screen.wait_for("Answer of session")
        times.append(time.perf_counter() - started)
    return times


def rulings(folder, rounds):
    shapes = {"200": (50, 2), "20,000 in 50 tasks": (50, 200), "20,000 in 5,000 tasks": (5000, 2)}
    screens = {}
    with ExitStack() as stack:
        for number, (name, (tasks, repetitions)) in enumerate(shapes.items()):
            source = write_set(folder, name=f"rulings-{number}", tasks=tasks)
            path = fill(folder / f"rulings-{number}.sqlite", source, 1, repetitions)
            with Store(path) as store:  # Every answer is its own, and the later half is graded already.
                store.connection.change("update sessions set answer = 'Answer of session ' || id || answer")
                sessions = store.sessions.of_run(store.runs.find("last"))[tasks * repetitions :]
                store.grades.add(*(Grade(session=one.id, grader="you", ruling="wrong") for one in sessions))
            screens[name] = stack.enter_context(
                terminal(*ARMLAB, "grade", "--grader", "you", "--store", path)
            )
            screens[name].wait_for("Answer of session")
        times = {name: [] for name in screens}
        for _ in range(min(rounds, 9)):  # The smallest run has 100 answers left.
            for name, screen in screens.items():
                times[name] += ruling_times(screen, 10)
    print("From a ruling's key to the next answer on the terminal, by sessions in the run (target 1.5)")
    for name, taken in times.items():
        median = statistics.median(taken)
        ratio = median / statistics.median(times["200"])
        print(f"  {name:22} median {median * 1000:.0f} ms, p99 {p99(taken):.0f} ms  {ratio:.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["wall", "start", "scale", "rulings"])
    parser.add_argument("--seconds", type=float, default=12, help="how long each wall is measured")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(ARMLAB_HOME=scratch, PYTHONPYCACHEPREFIX=f"{scratch}/bytecode")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # every app gets cached bytecode, as when installed
        for part in arguments.parts:
            size = arguments.seconds if part == "wall" else arguments.rounds
            {"wall": wall, "start": start, "scale": scale, "rulings": rulings}[part](Path(scratch), size)


if __name__ == "__main__":
    main()
