import re

from armlab.engine.core.events import Piece, Retrieved, Text
from tests.support.lab import create
from tests.support.retrieval import write_queries
from tests.support.screens import LARGE, open_lab
from tests.support.staged import Staged, stage
from tests.support.targets import write_target


async def test_the_tokens_grid_tells_hits_from_misses(store, tmp_path):
    write_queries(tmp_path, {"total price": ["shop/cart.py"]}, toml='[arms.mine]\npipeline = "symbols"\n')
    staged = Staged(store, await create(store, tmp_path))
    for position, path in enumerate(("shop/cart.py", "README.md")):
        staged.begin(position, 0)
        staged.say(position, Retrieved((Piece(path, tokens=40),)), at=1)
        staged.end(position, path, 1)
    staged.finish()
    async with open_lab(store, "watch", staged.run, LARGE) as user:
        await user.sees("◆ 1.00", "○ 0.00", "✓ shop/cart.py")
        await user.until(lambda: re.search(r"mine +1\.00 +40 +1", user.text))


async def test_a_finder_session_marks_its_findings_once_the_run_is_over(store, tmp_path):
    write_target(tmp_path / "target")
    (tmp_path / "mine.md").write_text("Look hard.")
    (tmp_path / "other.md").write_text("Look harder.")
    (tmp_path / "set.toml").write_text(
        'kind = "finder"\ncorpus = "target"\n[finder]\ntask_class = "bugs"\nplants = 10\n'
        '[arms.mine]\nbrief = "mine.md"\n[arms.other]\nbrief = "other.md"\n'
    )
    staged = await stage(store, tmp_path)
    task = staged.manifest.task_by_id[staged.records[0].task]
    plant = task.plants[0]
    answer = f"{plant.span.path}:{plant.span.start} is off\nother.py:3 too"
    staged.begin(0, 0)
    staged.say(0, Text(answer), at=1)
    staged.end(0, answer, 1)
    async with open_lab(store, "watch", staged.run, LARGE) as user:
        await user.press("home", "enter")
        await user.sees("▸ system", "is off")
        assert plant.archetype not in user.text
        staged.finish()
        await user.sees(f"◆ hit: {plant.archetype}", "○ not counted: outside the shard  other.py:3 too")
