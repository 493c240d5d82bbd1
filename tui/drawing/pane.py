"""One session on the wall: a frame with its figures, around the end of its transcript."""

from armlab.engine.analysis.session_metrics import running_totals
from armlab.engine.core.metrics import format_figure
from armlab.tui.drawing.labels import Labels
from armlab.tui.drawing.rows import TextRow, clip, fit, joined, width_of
from armlab.tui.drawing.states import clock
from armlab.tui.drawing.steps import Steps
from armlab.tui.playback.board import Board, Followed

_LIGHT, _HEAVY = ("╭─╮", "│", "╰─╯"), ("┏━┓", "┃", "┗━┛")
_WAITS = {"rate_limit": "rate limit", "retry": "retrying", "startup": "starting"}
_SOON = 30  # seconds before the deadline from which it is worth naming


def figures(board: Board, followed: Followed) -> list[TextRow]:
    """Time, tokens and cost so far, the most telling first."""
    record, transcript = board.as_of_now(followed.record), followed.transcript
    found: list[TextRow] = []
    elapsed = board.elapsed(followed)
    left = board.manifest.spec.deadline - elapsed
    if record.status == "running" and transcript.paused:
        found.append([(f"‖ {_WAITS.get(transcript.paused, 'waiting')}", "warn")])
    elif record.status == "running" and left < _SOON:
        found.append([(f"times out in {clock(left)}", "warn")])
    elif record.status == "running":
        found.append([(clock(elapsed), "muted")])
    elif transcript.ended:
        found.append([(format_figure(elapsed, "seconds"), "muted")])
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
    def __init__(self, labels: Labels, followed: Followed) -> None:
        self.followed = followed
        self._labels = labels
        self._steps: Steps | None = None
        self._body: list[TextRow] = []
        self._top: TextRow = []
        self._bottom: TextRow = []
        self._drawn: object = None
        self._framed: object = None

    def draw(self, width: int, height: int, *, chosen: bool, reasoning: bool) -> list[TextRow]:
        labels, followed = self._labels, self.followed
        state, masked = labels.state(followed.record), labels.masked
        top, side, bottom = _HEAVY if chosen else _LIGHT
        role = "faint" if state.word == "running" else "rule"
        if chosen:
            role = "primary"
        key = (followed.events, width, height, chosen, masked, reasoning, state)
        if key != self._drawn:
            self._drawn = key
            inner, room = width - 4, height - 2
            if not self._steps or self._steps.made_for != (followed, inner, masked, reasoning):
                self._steps = Steps(labels, followed, inner, reasoning=reasoning)
            lines = self._content(self._steps, room)
            left, right = (f"{side} ", role), (f" {side}", role)
            self._body = [[left, *fit(line, inner), right] for line in (lines + [[]] * room)[:room]]

        parts = [] if masked else figures(labels.board, followed)
        framed = (width, role, masked, state, parts)
        if framed != self._framed:
            self._framed = framed
            name = labels.name(followed.record)
            badge = state.row if width_of(name + state.row) + 6 <= width else [(state.glyph, state.role)]
            fitting = (joined(parts[:count]) for count in range(len(parts), 0, -1))
            foot = next((line for line in fitting if width_of(line) <= width - 4), [])
            self._top = _edge(top, name, badge, width, role)
            self._bottom = _edge(bottom, [], foot, width, role)
        return [self._top, *self._body, self._bottom]

    def _content(self, steps: Steps, room: int) -> list[TextRow]:
        if self._labels.masked:
            return list(steps.blind()[-room:])
        if not self.followed.events:
            return [self._labels.state(self.followed.record).row]
        lines: list[TextRow] = []
        for entry in reversed(self.followed.transcript.entries):
            if len(lines) >= room:
                break
            lines[:0] = steps.of(entry, room)[-room:]
        return lines[-room:]
