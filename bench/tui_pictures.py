"""Draws the pictures in docs/images from the recordings: python -m bench.tui_pictures"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from armlab.engine.recordings import add_recording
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


async def draw_pilot(store):
    """Its sessions have tool calls and citations, which the code map's lack."""
    add_recording(store, "pilot")
    async with open_lab(store, size=SIZE) as user:
        await save(user, "sets", "stays on this machine")
        await user.press("g")
        await user.sees("graded")
        for _ in range(16):  # on to an answer that cites something, if one does
            if "no citations" in user.text:
                await user.press("s")
        await save(user, "grade", "Canonical answer")
        await user.pilot.resize_terminal(SIZE[0], 38)
        await user.press("r")
        await user.sees("caveats")
        await user.press("enter")
        await save(user, "task", "Answers")


async def draw_code_map(store):
    async with open_lab(store, "replay", add_recording(store, "code-map"), (SIZE[0], 38)) as user:
        await user.sees("idle skipped")
        await user.press("space")
        player = user.lab.screen.player
        player.seek(player.start + 0.75 * player.length)
        await save(user, "watch", "paused")
        await user.pilot.resize_terminal(*SIZE)
        await user.press("r")
        await save(user, "results", "caveats")


async def draw_tokens(store):
    async with open_lab(store, "replay", add_recording(store, "armlab-tokens"), SIZE) as user:
        await user.press("r")
        await user.sees("caveats")
        await user.press("v")
        await save(user, "plots", "log scale")


def main():
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch, "store.sqlite")) as store:
        os.environ.update(ARMLAB_HOME=scratch, ARMLAB_GRADER="you")
        for draw in (draw_pilot, draw_code_map, draw_tokens):
            asyncio.run(draw(store))


if __name__ == "__main__":
    main()
