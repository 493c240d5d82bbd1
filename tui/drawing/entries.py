"""The short forms of a transcript's entries, which the wall and the session screen share."""

import functools

import msgspec

from armlab.engine.core import events as ev
from armlab.engine.core.task import Span
from armlab.engine.core.transcript import Call, Said
from armlab.engine.text.diffs import diff_summary
from armlab.engine.text.strings import one_line, plural
from armlab.tui.drawing.rows import Flow, TextRow, clip, row
from armlab.tui.drawing.states import STATES, size

_NOTES = {"info": ("note: ", "muted"), "stderr": ("stderr: ", "faint"), "flag": ("⚑ ", "warn")}


@functools.lru_cache(maxsize=512)
def parsed(arguments: str) -> dict[str, object] | None:
    try:
        return msgspec.json.decode(arguments, type=dict[str, object])
    except (ValueError, RecursionError):
        return None


def call_row(call: ev.ToolCalled) -> TextRow:
    line = row((one_line(call.name, 60), "secondary bold"))
    if (arguments := parsed(call.arguments)) is None:
        return line + row(" ", (one_line(call.arguments, 200), "muted"))
    for name, value in list(arguments.items())[:12]:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        line += row((f" {one_line(name, 30)}=", "faint"), one_line(text, 160))
    return line


def outcome_row(call: Call) -> TextRow:
    result = call.result
    if not result:
        return [("no result yet", "faint")]
    if result.outcome != "ok":
        return [("✗ invalid call" if result.outcome == "invalid" else "✗ error", "bad")]
    lines = result.text.count("\n") + (result.text[-1:] not in ("", "\n"))
    cut = [(f" · {size(result.cut_bytes)} cut", "warn")] if result.cut_bytes else []
    short = lines == 1 and len(result.text) <= 32  # "1 line" would pass "No matches." off as a hit
    return [*row((result.text.strip() if short else plural(lines, "line"), "muted")), *cut]


def reasoning_row(said: Said, width: int, *, growing: bool) -> TextRow:
    """Folded to one line: its first words, or its latest while it grows."""
    if growing:
        words = " ".join("".join(said.parts[-width:])[-2 * width :].split())[-max(width - 10, 1) :]
    else:
        words = one_line("".join(said.parts[:width])[: 2 * width], width)
    return clip(row(("reasoning ", "muted"), (words, "faint italic")), width)


def place(piece: ev.Piece) -> str:
    if not piece.path:
        return one_line(piece.text, 40)
    return str(Span(piece.path, piece.start, piece.end)) if piece.start else piece.path


def stage_row(stage: ev.Retrieved) -> TextRow:
    figures = [plural(len(stage.pieces), "piece")]
    if tokens := sum(piece.tokens for piece in stage.pieces):
        figures.append(plural(tokens, "token"))
    return row((stage.stage, "secondary bold"), (f" {' · '.join(figures)}", "muted"))


def remark_row(entry: ev.Retried | ev.Note | ev.Changed | ev.Evaluated | ev.Ended) -> TextRow:
    match entry:
        case ev.Retried():
            return row((f"↻ sent again after {entry.wait_s:.1f} s: {one_line(entry.reason, 400)}", "warn"))
        case ev.Note():
            mark, role = _NOTES[entry.kind]
            return row((mark + one_line(entry.text, 600), role))
        case ev.Changed():
            return row(("patch ", "secondary bold"), (diff_summary(entry.patch), "muted"))
        case ev.Evaluated():
            if entry.ruling is None:
                return row((f"⚑ not graded: {one_line(entry.summary, 600)}", "warn"))
            return STATES[entry.ruling].row + row((f" by code: {one_line(entry.summary, 600)}", "muted"))
    state = STATES[entry.status]
    return state.row + row((f": {one_line(entry.reason, 600)}" if entry.reason else "", state.role))


class Flows:
    """Each stretch of streamed text, wrapped once."""

    def __init__(self) -> None:
        self._flows: dict[int, tuple[Said, Flow, int]] = {}  # the entry is held so that its id stays its own

    def of(self, said: Said, width: int) -> Flow:
        _, flow, taken = self._flows.get(id(said)) or (said, None, 0)
        if not flow or flow.width != max(width, 2):
            flow, taken = Flow(width), 0
        if taken < len(said.parts):
            flow.add("".join(said.parts[taken:]))
        self._flows[id(said)] = said, flow, len(said.parts)
        return flow
