"""The base of every widget that draws rows: only the lines in view are ever made."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from armlab.engine.text.strings import one_line
from armlab.tui.drawing.rows import TextRow, clip
from armlab.tui.theme import Ink


def title(text: str) -> Content:
    """For borders and labels, which would read a plain string as markup."""
    return Content(one_line(text, 200))


def styled_title(parts: TextRow, ink: Ink) -> Content:
    return Content.assemble(*((text, Style.from_rich_style(ink[role])) for text, role in parts))


class Lines(ScrollView, inherit_bindings=False, can_focus=False):
    ALLOW_SELECT = False
    ALLOW_MAXIMIZE = False
    _ink: Ink | None = None
    _room = 0
    rows: Sequence[TextRow] = ()  # those in view, for a widget that makes them ahead

    @property
    def room(self) -> int:
        """The width that there is to draw in."""
        return self.scrollable_content_region.width

    @property
    def page(self) -> int:
        return self.scrollable_content_region.height

    @property
    def ink(self) -> Ink:
        if self._ink is None:
            self._ink = Ink(self.app, self.background_colors[1])
        return self._ink

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._ink = None

    def name_panel(self, name: str, detail: str = "") -> None:
        if (name, detail) != getattr(self, "_names", None):
            self._names = name, detail
            self.border_title = title(name)
            self.border_subtitle = title(detail) if detail else None

    def row_at(self, y: int) -> TextRow:
        """The row at a line of the view."""
        return self.rows[y] if y < len(self.rows) else []

    def render_lines(self, crop: Region) -> list[Strip]:
        self._room = self.room  # costly to look up, and the same for every line
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self.ink.strip(self.row_at(y), self._room, round(self.scroll_x))

    def bring_into_view(self, y: int, *, above: int = 0, margin: int = 1) -> None:
        """`above` rows at the top of the view are a heading that does not scroll."""
        top, page = round(self.scroll_y), self.page - above
        margin = margin if page > 2 * margin + 1 else 0
        if page > 0:
            self.scroll_to(y=max(min(top, y - margin), y + margin - page + 1), animate=False)


class StatusLine(Lines):
    """A few rows that its owner sets."""

    def show(self, *rows: TextRow) -> None:
        if rows != self.rows:
            if len(rows) != len(self.rows):
                self.styles.height = len(rows)
            self.rows = rows
            self.refresh()

    def row_at(self, y: int) -> TextRow:
        return clip(super().row_at(y), self._room)
