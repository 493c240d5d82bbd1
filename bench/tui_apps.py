"""The apps that bench/tui.py measures. Each runs in a terminal of its own and writes what it saw as JSON."""

import json
import sys
import time
from pathlib import Path

from textual.app import App
from textual.widgets import Static

from armlab.engine.core.events import Text
from armlab.engine.store.store import Store
from armlab.tui.app import Lab
from armlab.tui.playback.board import Board

WARM_UP = 4.0  # seconds, for the panes to fill


class Measured:
    """Counts CPU and paints over a window. `arrived` holds the times of text that is not yet painted."""

    def measure(self, seconds, out):
        self.arrived, self.delays, self.paints, self.moves = [], [], [], []

        def begin():
            self.delays.clear()
            self.paints.clear()
            started = time.time(), time.process_time()
            self.set_timer(seconds, lambda: end(*started))

        def end(wall, cpu):
            wall, cpu = time.time() - wall, time.process_time() - cpu
            found = {
                "cpu": cpu / wall,
                "paints": len(self.paints) / wall,
                "delays": self.delays,
                "moves": self.moves,
            }
            Path(out).write_text(json.dumps(found))
            self.exit()

        self.set_timer(WARM_UP, begin)

    def _display(self, screen, renderable):
        super()._display(screen, renderable)
        if renderable is not None and hasattr(self, "paints"):
            now = time.time()
            if self.arrived:  # a paint counts only if it brings new text
                self.paints.append(now)
            self.delays += [now - at for at in self.arrived]
            self.arrived.clear()
            self.painted(now)

    def painted(self, now):
        pass


class Wall(Measured, Lab):
    CSS_PATH = Path(sys.modules[Lab.__module__].__file__).with_name(Lab.CSS_PATH)
    line = 0

    def on_ready(self):
        self.measure(float(sys.argv[4]), sys.argv[5])
        advance = Board.advance

        def noting(board, events, now):
            advance(board, events, now)
            self.arrived += [each.at for each in events if isinstance(each.event, Text)]

        Board.advance = noting

    def painted(self, now):
        if (line := self.screen.grid.line) != self.line:
            self.line = line
            self.moves.append(now)


class Statics(Measured, App):
    """The baseline: a Static for each pane, fed from the same store twenty times a second."""

    CSS = """
    Screen { layout: grid; grid-size: 4 4; }
    Static { border: round $primary; height: 100%; padding: 0 1; }
    """

    def __init__(self, path, run):
        super().__init__()
        self.store, self.followed_run = Store(path), run
        self.cursor = self.store.events.cursor(run)
        self.panes = {record.id: Static(markup=False) for record in self.store.sessions.of_run(run)}
        self.texts = dict.fromkeys(self.panes, "")

    def compose(self):
        yield from self.panes.values()

    def on_ready(self):
        self.measure(float(sys.argv[4]), sys.argv[5])
        self.set_interval(1 / 20, self.poll)

    def poll(self):
        changed = set()
        for stored in self.store.events.of_run(self.followed_run, after=self.cursor):
            self.cursor = stored.id
            if isinstance(stored.event, Text):
                self.texts[stored.session] = (self.texts[stored.session] + stored.event.text)[-400:]
                self.arrived.append(stored.at)
                changed.add(stored.session)
        for session in changed:
            self.panes[session].update(self.texts[session])


if __name__ == "__main__":
    name, path, run = sys.argv[1:4]
    (Wall(Path(path), "watch", run) if name == "wall" else Statics(path, run)).run()
