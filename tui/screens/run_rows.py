"""The columns of the list of runs, and the panel about the one under the cursor."""

import time

from armlab.engine.core.metrics import format_figure
from armlab.engine.store.records import Run
from armlab.tui.drawing.rows import TextRow, clip, fit, joined, row, width_of
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import STATES, badge_state
from armlab.tui.summaries import LARGEST, Summary

_WIDE = 150
_GAP = ("  ", "")
_FIGURES = ("graded", "cost", "sessions")


def _widths(width: int) -> dict[str, int]:
    if width < _WIDE:
        rest = max(width - 42, 16)
        name = rest * 9 // 20
        return {"run": 7, "set": name, "verdict": rest - name, "graded": 7, "cost": 7, "started": 11}
    rest = width - 100
    fixed = {"status": 13, "sessions": 13, "graded": 13, "cost": 9, "started": 16}
    share = rest // 4
    return {
        "run": 12,
        "set": share + 4,
        "verdict": share + 2,
        **fixed,
        "arms": share,
        "models": rest - 3 * share,
    }


def _line(cells: dict[str, TextRow], width: int) -> TextRow:
    columns = _widths(width).items()
    return joined((fit(cells[name], size, right=name in _FIGURES) for name, size in columns), _GAP)


def head_row(width: int) -> TextRow:
    return _line({name: row(name) for name in _widths(width)}, width)


def _name(run: Run, width: int) -> TextRow:
    """The tag is never what is cut."""
    tag = "trial" if run.trial else "" if run.origin == "local" else run.origin
    tags = row((f" {tag}", "accent")) if tag else []
    name = row((run.name, "bold"), (f" {run.set_name}", "muted")) if run.name else row((run.set_name, "bold"))
    if run.name and width_of(name + tags) > width:
        name = name[:1]
    return clip(name, width - width_of(tags)) + tags


def _verdict(run: Run, summary: Summary | None) -> TextRow:
    if summary and summary.badge:
        state = badge_state(summary.badge)
        return row((f"{state.glyph} {state.word}", state.role))
    if run.live:
        return []
    return [("open it to see" if run.planned > LARGEST else "…", "faint")]


def _share(part: int, whole: int, width: int, role: str = "") -> TextRow:
    """A share that does not fit is a percentage, rounded down: a cut figure would be a wrong one."""
    counts = row((f"{part:,}", role), (f"/{whole:,}", "muted"))
    return counts if width_of(counts) <= width else [(f"{100 * part // whole}%", role)]


def _graded(run: Run, summary: Summary | None, width: int) -> TextRow:
    if not summary or summary.tally.graded is None or run.trial:
        return [("–", "faint")] if summary else []
    graded, results = summary.tally.graded, summary.tally.results
    return _share(graded, results, width, "warn" if graded < results else "")


def _cost(run: Run, summary: Summary | None) -> TextRow:
    """An unknown cost is never written as 0."""
    if not summary:
        return []
    tally, spent = summary.tally, summary.spent
    if not spent and (tally.unpriced or not tally.results):
        return [("unknown" if run.models and tally.results else "–", "faint")]
    if 0 < spent < 0.01:
        return row("<$0.01")
    mark = "≥" if tally.unpriced else "~" if tally.estimated else ""
    return row(f"{mark}${spent:,.0f}" if spent >= 100 else f"{mark}${spent:.2f}")


def run_row(run: Run, summary: Summary | None, width: int, *, is_baseline: bool) -> TextRow:
    widths = _widths(width)
    is_wide = "status" in widths
    started = time.strftime("%Y-%m-%d %H:%M" if is_wide else "%m-%d %H:%M", time.localtime(run.created_at))
    status, verdict = STATES[run.status].row, _verdict(run, summary)
    if not is_wide and run.status != "done":
        verdict = [
            *status,
            (" ", ""),
            *_share(run.finished, run.planned, widths["verdict"] - width_of(status) - 1),
        ]
    cells = {
        "run": row(("before", "warn bold") if is_baseline else (run.id[: widths["run"]], "muted")),
        "set": _name(run, widths["set"]),
        "verdict": verdict,
        "status": status,
        "sessions": _share(run.finished, run.planned, 13),
        "graded": _graded(run, summary, widths["graded"]),
        "cost": _cost(run, summary),
        "started": row((started, "muted")),
        "arms": row(", ".join(run.arms)),
        "models": row((", ".join(run.models), "muted")),
    }
    return _line(cells, width)


def draw_summary(sheet: Sheet, run: Run, summary: Summary | None) -> None:
    facts = [row(", ".join(run.arms)), row((", ".join(run.models), "muted"))]
    facts.append(row((f"{run.finished:,} of {run.planned:,} sessions", "muted")))
    if summary and summary.spent:
        facts.append(row((f"{format_figure(summary.spent, 'usd')} known to be spent", "muted")))
    sheet.add([clip(joined(facts), sheet.width)])
    sheet.text(run.reason or run.activity, "warn")
    sheet.text(summary.headline if summary else "")
