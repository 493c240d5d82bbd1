"""Parts of a page that open and shut."""

from collections.abc import Hashable
from typing import NamedTuple

from armlab.tui.drawing.rows import TextRow, clip
from armlab.tui.drawing.sheet import Sheet


class Fold(NamedTuple):
    """The value of a cursor stop that folds."""

    name: Hashable


class Folds:
    def __init__(self) -> None:
        self.unfolded = False  # the state of every fold that is not in `flipped`
        self.flipped: set[Fold] = set()

    def is_open(self, name: Hashable) -> bool:
        return self.unfolded != (Fold(name) in self.flipped)

    def flip_all(self) -> None:
        self.unfolded = not self.unfolded
        self.flipped.clear()

    def line(self, sheet: Sheet, name: Hashable, head: TextRow, preview: TextRow) -> bool:
        """Draw the line that folds, with `preview` while it is shut, and say whether it is open."""
        is_open = self.is_open(name)
        sheet.stop(Fold(name))
        line = [("▾ ", "accent"), *head] if is_open else [("▸ ", "accent"), *head, *preview]
        sheet.add([clip(line, sheet.width)])
        return is_open
