"""How states and figures read. Every state has a glyph and a word, so none rests on colour."""

from collections.abc import Sequence
from typing import NamedTuple

from armlab.engine.core.blocks import Badge
from armlab.engine.core.manifest import Manifest
from armlab.engine.store.records import SessionRecord
from armlab.tui.drawing.rows import TextRow


class State(NamedTuple):
    glyph: str
    word: str
    role: str

    @property
    def row(self) -> TextRow:
        return [(f"{self.glyph} {self.word}", self.role)]


STATES = {
    "pending": State("·", "pending", "faint"),
    "running": State("▶", "running", "primary"),
    "paused": State("‖", "paused", "warn"),
    "done": State("●", "done", ""),
    "correct": State("✓", "correct", "good"),
    "partial": State("◐", "partial", "warn"),
    "wrong": State("✗", "wrong", "bad"),
    "hit": State("◆", "hit", "good"),
    "miss": State("○", "miss", "bad"),
    "empty": State("∅", "no answer", "bad"),
    "timeout": State("T", "timeout", "bad"),
    "turn_limit": State("L", "turn limit", "bad"),
    "context_overflow": State("O", "overflow", "bad"),
    "provider_error": State("!", "provider error", "warn"),
    "stopped": State("■", "stopped", "bad"),
    "cancelled": State("–", "cancelled", "muted"),
    "skipped": State("»", "skipped", "muted"),
    "interrupted": State("~", "interrupted", "warn"),
}


_ARM_COLOURS = ("accent", "secondary", "primary", "warn", "good", "bad")  # those of rulings come last


def arm_colour(arm: str, arms: Sequence[str]) -> str:
    return _ARM_COLOURS[arms.index(arm) % len(_ARM_COLOURS)]


_TONES = {"good": ("▲", "good"), "bad": ("▼", "bad"), "open": ("◇", "warn"), "none": ("·", "muted")}
CLASSES = {
    "a": State("▲", "helped", "good"),
    "b": State("=", "level", "faint"),
    "c": State("▼", "hurt", "bad"),
}


def badge_state(badge: Badge) -> State:
    glyph, role = _TONES[badge.tone]
    return State(glyph, badge.text, role)


def state_of(record: SessionRecord) -> State:
    if record.status != "done":
        return STATES[record.status]
    return STATES["empty" if record.failed and record.grade else record.grade or "done"]


def session_name(record: SessionRecord, manifest: Manifest) -> str:
    return f"{record.task} #{record.repetition}" if manifest.spec.repetitions > 1 else record.task


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds / 5) * 5, 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size(count: int) -> str:
    if count < 1024:
        return f"{count} B"
    return f"{count / 1024:.1f} KiB" if count < 1024**2 else f"{count / 1024**2:.1f} MiB"


def meter(fraction: float, width: int, role: str = "primary") -> TextRow:
    filled = round(min(max(fraction, 0), 1) * width)
    return [("━" * filled, role), ("─" * (width - filled), "rule")]
