"""Driving the lab as a user does: by keys, and by what the screen shows."""

import asyncio
import contextlib
import time

from textual.geometry import Offset
from textual.widgets import TextArea

from armlab.tui.app import Lab

SMALL, LARGE = (80, 24), (200, 50)


def screen_text(lab):
    return "\n".join(strip.text.rstrip() for strip in lab.screen._compositor.render_strips())


class User:
    def __init__(self, lab, pilot):
        self.lab, self.pilot = lab, pilot

    @property
    def text(self):
        return screen_text(self.lab)

    @property
    def told(self):
        return " ".join(each.message for each in self.lab._notifications)

    def colours(self, text):
        """Those in which a text is drawn, wherever it is."""
        strips = self.lab.screen._compositor.render_strips()
        return {part.style.color.triplet for strip in strips for part in strip if text in part.text}

    async def press(self, *keys):
        """Each key is dealt with before the next, as a person's would be."""
        for key in keys:
            await self.pilot.press(key)

    async def type(self, text):
        """As a paste, which is far quicker than a press for each letter."""
        field = self.lab.focused
        field.insert(text) if isinstance(field, TextArea) else field.insert_text_at_cursor(text)
        await self.pilot.pause()

    async def until(self, condition, seconds=60):
        give_up = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < give_up, f"it never held; the screen was:\n{self.text}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def sees_no(self, text):
        await self.until(lambda: text not in self.text)

    async def click(self, text, times=1):
        await self.sees(text)
        await self.pilot.pause()  # for a layout that is still to come
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        widget, region = self.lab.screen.get_widget_at(line.index(text), y)
        await self.pilot.click(widget, Offset(line.index(text), y) - region.offset, times=times)


@contextlib.asynccontextmanager
async def open_lab(store, screen="home", run=None, size=SMALL, notifications=False):
    lab = Lab(store.path, screen, run)
    async with lab.run_test(size=size, notifications=notifications) as pilot:
        yield User(lab, pilot)
