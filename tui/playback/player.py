"""The clock of a replay."""

from itertools import takewhile

from armlab.tui.playback.board import BATCH, Board

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 64)
IDLE = 0.6  # seconds of silence that are left when idle time is skipped
_LOOK_AHEAD = 64


class Player:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.speed: float = 1
        self.playing = True
        # Nobody should sit through a slow model's silences in the recording, or the days before a reuse.
        self.skip_idle = board.run.recording or board.store.runs.reuse(board.run.id) is not None
        self.rewind()

    def rewind(self) -> None:
        """Measure the board's tape, which may have grown or be another, and go to its start."""
        tape = self.board.tape
        first, last = next(iter(tape.after(0, 1)), None), tape.last()
        self.start = first.at if first else 0.0
        self.end = last.at if last else 0.0
        self._last = last.id if last else 0
        self.seek(self.start)

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def position(self) -> float:
        return self.board.now - self.start

    @property
    def finished(self) -> bool:
        return self.board.cursor >= self._last

    def tick(self, seconds: float) -> None:
        if not self.playing:
            return
        board = self.board
        now = board.now + seconds * self.speed
        ahead = board.tape.after(board.cursor, 1)
        if self.skip_idle and ahead:
            now = max(now, ahead[0].at - IDLE * self.speed)
        now = min(now, self.end)
        board.now = now
        for _ in range(BATCH // _LOOK_AHEAD):
            if not ahead or ahead[0].at > now:
                break
            events = board.tape.after(board.cursor, _LOOK_AHEAD)
            due = list(takewhile(lambda each: each.at <= now, events))
            board.advance(due, now)
            ahead = events[len(due) :] or board.tape.after(board.cursor, 1)
        else:
            self.seek(now)
        self.playing = not self.finished and now < self.end

    def toggle(self) -> None:
        if self.finished:
            self.rewind()
        self.playing = not self.playing

    def seek(self, at: float) -> None:
        at = min(max(at, self.start), self.end)
        event = self.board.tape.last(lambda each: each.at <= at)
        self.board.jump(event.id if event else 0, at)

    def step(self, way: int) -> None:
        self.playing = False
        board = self.board
        if way > 0:
            if events := board.tape.after(board.cursor, 1):
                board.advance(events, max(events[0].at, board.now))
        elif event := board.tape.last(lambda each: each.id < board.cursor):
            board.jump(event.id, event.at)

    def change_speed(self, way: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + way, 0), len(SPEEDS) - 1)]
