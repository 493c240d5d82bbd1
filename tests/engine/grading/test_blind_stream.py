import random

from msgspec.structs import replace

from armlab.engine.grading.masking import MASK, BlindStream, blind_answer
from armlab.engine.store.store import Store
from tests.support.lab import write_set
from tests.support.staged import stage

WORDS = "find_callers|find callers|`read`|read|tool|the|grep(|candidate|src/candidate.py|mcp__a__" + "b" * 70


async def test_however_a_text_is_cut_up_its_stream_is_the_start_of_its_blind_view(tmp_path):
    with Store(tmp_path / "store.sqlite") as store:
        staged = await stage(store, write_set(tmp_path))
        staged.finish()
    manifest, rng = staged.manifest, random.Random(1)
    for _ in range(200):
        text = " ".join(rng.choices(WORDS.split("|"), k=30)) + " and so on." * 5
        record = replace(staged.records[0], answer=text, metrics={"calls.find_callers": 1})
        stream, shown = BlindStream(manifest, manifest.tasks[0], ["find_callers"]), ""
        while text:
            size = rng.randint(1, 12)
            shown, text = shown + stream.add(text[:size]), text[size:]
        whole = blind_answer(record, manifest)
        assert MASK in shown and whole.startswith(shown) and len(whole) - len(shown) < 30
