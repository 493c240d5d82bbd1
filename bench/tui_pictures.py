"""Draws the pictures in docs/images from the recorded pilot run: python -m bench.tui_pictures"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from armlab.engine.exchange import add_recording
from armlab.engine.store.store import Store
from tests.support.screens import open_lab

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIZE = (132, 27)


async def save(user, name, *texts):
    await user.sees(*texts)
    await user.pilot.pause(0.5)
    svg = user.lab.export_screenshot(title="armlab", simplify=True)
    (IMAGES / f"{name}.svg").write_text(
        re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    )  # fetches nothing


async def draw(store):
    add_recording(store)
    async with open_lab(store, size=SIZE) as user:
        await save(user, "sets", "stays on this machine")
        await user.press("g")
        await user.sees("graded")
        for _ in range(16):  # on to an answer that cites something, if one does
            if "no citations" in user.text:
                await user.press("s")
        await save(user, "grade", "Canonical answer")
        await user.press("r")
        await save(user, "results", "caveats")
        await user.pilot.resize_terminal(SIZE[0], 38)
        await user.press("enter")
        await save(user, "task", "Answers")
        await user.press("p")
        await user.sees("idle skipped")
        await user.press("space")
        await user.press("j", "j", "l")
        telling = user.lab.screen.grid.current
        user.lab.screen.player.seek(telling.ended_at - telling.started_at + 0.1)
        await save(user, "watch", "1.3 #1 ranked")


def main():
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch, "store.sqlite")) as store:
        os.environ.update(ARMLAB_HOME=scratch, ARMLAB_GRADER="you")
        asyncio.run(draw(store))


if __name__ == "__main__":
    main()
