"""The two themes, and the styles that the roles of drawn text take in any theme."""

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from armlab.tui.drawing.rows import TextRow, width_of

DARK = Theme(
    name="armlab-dark",
    primary="#7aa7ff",
    secondary="#c3a0ff",
    accent="#5fd7d0",
    success="#8bd68f",
    warning="#f0c070",
    error="#ff8590",
    foreground="#d9deea",
    background="#13161f",
    surface="#1a1e2a",
    panel="#232838",
)
LIGHT = Theme(
    name="armlab-light",
    primary="#2456c4",
    secondary="#7a3fc4",
    accent="#06727a",
    success="#1d7a35",
    warning="#955c00",
    error="#c0283c",
    foreground="#232733",
    background="#fbfaf7",
    surface="#f1f0eb",
    panel="#e6e5df",
    dark=False,
)

_COLOURS = {
    "primary": "primary",
    "secondary": "secondary",
    "accent": "accent",
    "link": "accent",
    "good": "success",
    "warn": "warning",
    "bad": "error",
}
_FADES = {"muted": 0.3, "faint": 0.48, "rule": 0.76}


class Ink(dict[str, Style]):
    """Styles by role. Several roles combine, the later winning."""

    def __init__(self, app: App[None], background: Color) -> None:
        colours = {
            name: Color.parse(app.theme_variables[name]) for name in ("foreground", *_COLOURS.values())
        }
        text, primary = colours["foreground"], colours["primary"]
        roles = {name: Style.parse(name) for name in ("bold", "italic", "underline", "strike")}
        roles |= {role: Style(color=colours[name].rich_color) for role, name in _COLOURS.items()}
        if text.ansi is None:
            roles |= {role: Style(color=text.blend(background, by).rich_color) for role, by in _FADES.items()}
            roles["cursor"] = Style(color=background.rich_color, bgcolor=primary.rich_color, bold=True)
            roles["chosen"] = Style(bgcolor=background.blend(primary, 0.2).rich_color, bold=True)
        else:  # the terminal's own colours cannot be blended
            roles |= dict.fromkeys(_FADES, Style(dim=True))
        if app.no_color or text.ansi is not None:
            roles |= {"cursor": Style(reverse=True), "chosen": Style(bold=True, underline=True)}
        roles["reverse"] = Style(reverse=True)
        self._roles = roles
        self[""] = Style(color=text.rich_color, bgcolor=background.rich_color)

    def __missing__(self, roles: str) -> Style:
        known = (self._roles[role] for role in roles.split() if role in self._roles)
        style = self[roles] = Style.chain(self[""], *known)
        return style

    def strip(self, parts: TextRow, width: int, left: int = 0) -> Strip:
        strip = Strip([Segment(text, self[role]) for text, role in parts if text], width_of(parts))
        if left:
            return strip.crop_extend(left, left + width, self[""])
        return strip if strip.cell_length == width else strip.adjust_cell_length(width, self[""])
