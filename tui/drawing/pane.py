"""One session on the wall: a frame with its figures, around the end of its transcript."""

from collections.abc import Sequence

from armlab.engine.analysis.session_metrics import running_totals
from armlab.engine.core import events as ev
from armlab.engine.core.metrics import format_figure
from armlab.engine.core.task import Task
from armlab.engine.core.transcript import Call, Entry, Said
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import one_line
from armlab.tui.drawing import entries
from armlab.tui.drawing.rows import TextRow, clip, fit, joined, row, width_of, wrap
from armlab.tui.drawing.states import clock, session_name, state_of
from armlab.tui.playback.board import Board, Followed

_TAIL = 20_000  # characters: more than the largest pane shows
_LIGHT, _HEAVY = ("╭─╮", "│", "╰─╯"), ("┏━┓", "┃", "┗━┛")
_WAITS = {"rate_limit": "rate limit", "retry": "retrying", "startup": "starting"}


def figures(board: Board, followed: Followed, *, masked: bool = False) -> list[TextRow]:
    """Time, tokens and cost so far, the most telling first."""
    record, transcript = board.as_of_now(followed.record), followed.transcript
    found: list[TextRow] = []
    if record.status == "running" and transcript.paused:
        found.append([(f"‖ {_WAITS.get(transcript.paused, 'waiting')}", "warn")])
    elif record.status == "running":
        left = board.manifest.spec.deadline - board.elapsed(followed)
        found.append([(f"{clock(left)} left", "warn" if left < 20 else "muted")])
    elif transcript.ended and not masked:
        found.append([(format_figure(board.elapsed(followed), "seconds"), "muted")])
    if not masked:
        tokens, cost, estimated = running_totals(transcript.usage, board.manifest, record.arm)
        about = "~" if estimated else ""
        if tokens is not None:
            found.append([(f"{about}{tokens:,} tok", "muted")])
        if cost:
            found.append([(about + format_figure(cost, "usd"), "muted")])
    return found


def _edge(glyphs: str, left: TextRow, right: TextRow, width: int, role: str) -> TextRow:
    right = clip([(" ", ""), *right, (" ", "")], width - 2) if right else []
    left = clip([(" ", ""), *left, (" ", "")], width - 2 - width_of(right)) if left else []
    rule = glyphs[1] * (width - 2 - width_of(left) - width_of(right))
    return [(glyphs[0], role), *left, (rule, role), *right, (glyphs[2], role)]


class Pane:
    def __init__(self, followed: Followed, task: Task) -> None:
        self.followed = followed
        self._task = task
        self._flows = entries.Flows(_TAIL)
        self._body: list[TextRow] = []
        self._top: TextRow = []
        self._bottom: TextRow = []
        self._drawn: object = None
        self._framed: object = None

    def draw(self, board: Board, width: int, height: int, *, chosen: bool, masked: bool) -> list[TextRow]:
        record = board.as_of_now(self.followed.record)
        state = state_of(record, grades=not masked)
        top, side, bottom = _HEAVY if chosen else _LIGHT
        role = "faint" if record.status == "running" else "rule"
        if chosen:
            role = "primary"
        expected = self._task.reference if chosen and record.gradable else None
        key = (self.followed.events, width, height, chosen, masked, state)
        if key != self._drawn:
            self._drawn = key
            inner, room = width - 4, height - 2
            lines: list[TextRow]
            if masked:
                lines = [[]] * ((room - 1) // 2) + [[(f"{state.glyph} {state.word}".center(inner), "muted")]]
            else:
                lines = self._content(record, expected, inner, room)
            left, right = (f"{side} ", role), (f" {side}", role)
            self._body = [[left, *fit(line, inner), right] for line in (lines + [[]] * room)[:room]]

        parts = figures(board, self.followed, masked=masked)
        framed = (width, role, state, parts)
        if framed != self._framed:
            self._framed = framed
            name = row((session_name(record, board.manifest), "muted"), " ", (record.arm, "bold"))
            badge = state.row if width_of(name + state.row) + 6 <= width else [(state.glyph, state.role)]
            fitting = (joined(parts[:count]) for count in range(len(parts), 0, -1))
            foot = next((line for line in fitting if width_of(line) <= width - 4), [])
            self._top = _edge(top, name, badge, width, role)
            self._bottom = _edge(bottom, [], foot, width, role)
        return [self._top, *self._body, self._bottom]

    def _content(self, record: SessionRecord, expected: str | None, width: int, height: int) -> list[TextRow]:
        below: list[TextRow] = []
        if expected and height >= 6:
            below = wrap(row(("expected ", "good bold"), (one_line(expected, 2000), "muted")), width)
            if len(below) > height // 2 - 1:
                below = below[: height // 2 - 1]
                below[-1] = clip([*below[-1], (" " * width, "")], width)
            below = [[("┄" * width, "rule")], *below]
        room = height - len(below)
        lines: list[TextRow] = []
        for entry in reversed(self.followed.transcript.entries):
            if len(lines) >= room:
                break
            lines[:0] = self._entry(entry, width, room)[-room:]
        if not lines and record.status == "pending":
            lines = [[("Not started yet.", "faint")]]
        return (lines[-room:] + [[]] * room)[:room] + below

    def _entry(self, entry: Entry, width: int, room: int) -> Sequence[TextRow]:
        match entry:
            case Said(kind="reasoning"):
                flow = self._flows.of(entry, width - 2)
                return flow.rows("faint strike" if entry.void else "muted italic", [("┆ ", "faint")])
            case Said():
                return self._flows.of(entry, width).rows("faint strike" if entry.void else "")
            case ev.Prompted():
                step = f"{entry.step}: " if entry.step else ""
                prompt = one_line(step + entry.prompt, width * 2 - 16)
                return wrap(row((prompt, "muted")), width, [("❯ ", "accent")])
            case Call():
                call = [("▸ ", "secondary"), *entries.call_row(entry.call)]
                outcome = [(" …", "faint")]
                if entry.result:
                    outcome = [(" → ", "faint"), *entries.outcome_row(entry)]
                return [clip(call, max(width - width_of(outcome), width // 2)) + outcome]
            case ev.Retrieved():
                shown = entry.pieces[: max(room - 3, 1) if entry.stage == "result" else 0]
                pieces = [
                    row(
                        (f"{rank:>2} ", "faint"),
                        ("✓ ", "good") if each.path in self._task.files else "  ",
                        entries.place(each),
                    )
                    for rank, each in enumerate(shown, 1)
                ]
                return [[("▸ ", "secondary"), *entries.stage_row(entry)], *pieces]
            case ev.Ended(status="done"):
                said = any(isinstance(each, Said | ev.Retrieved) for each in self.followed.transcript.entries)
                return [] if said else wrap(row(one_line(entry.answer, width * room)), width)
        return wrap(entries.remark_row(entry), width)[:3]
