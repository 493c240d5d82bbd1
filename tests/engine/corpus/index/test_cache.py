import threading

import pytest

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index import workers
from armlab.engine.corpus.index.cache import OutlineCache
from armlab.engine.corpus.index.index import build_index
from armlab.engine.corpus.index.outline import outline_file
from armlab.engine.corpus.index.ranking import search
from armlab.engine.corpus.index.terms import Vocabulary
from armlab.engine.system.paths import cache_dir
from tests.support.lab import wait_for
from tests.support.retrieval import SHOP, index_of


def test_only_content_that_changed_is_parsed_again():
    assert index_of(SHOP).parsed == len(SHOP)
    assert index_of({f"moved/{path}": text for path, text in SHOP.items()}).parsed == 0
    edited = index_of(SHOP | {"shop/cart.py": "def checkout(): ...\n"})
    assert edited.parsed == 1
    assert [symbol.name for symbol in edited.symbols_in("shop/cart.py")] == ["checkout"]


def test_the_same_bytes_in_another_language_are_parsed_apart():
    index = index_of({"a.py": "def f(): ...\n", "a.txt": "def f(): ...\n"})
    assert [index.symbols_in(path)[0].kind for path in index.paths] == ["function", "lines"]


@pytest.mark.parametrize(
    "damage", [lambda d: d[: len(d) // 2], lambda d: b"", lambda d: d[:-9] + b"\1" + d[-8:]]
)
def test_a_damaged_entry_is_made_again(damage):
    before = search(index_of(SHOP), "retry policy", 5)
    for entry in cache_dir().glob("symbols/*/*/*"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert search(index_of(SHOP), "retry policy", 5) == before
    assert index_of(SHOP).parsed == 0


def test_a_cache_that_cannot_be_written_is_done_without():
    cache_dir().write_text("not a folder")
    assert search(index_of(SHOP), "RetryPolicy", 1)[0].symbol.name == "RetryPolicy"


def test_workers_fill_the_cache_with_what_the_indexer_would_make(monkeypatch):
    monkeypatch.setattr(workers, "BYTES_A_PROCESS", 1)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    sources = {f"{n}" * 64: f"def f{n}(): ...".encode() for n in range(4)}
    jobs = [(content, "python") for content in sources]
    with workers.shared_out(jobs, sources.__getitem__) as ordered:
        assert ordered == [jobs[0], jobs[2], jobs[3], jobs[1]]
        made = wait_for(lambda: OutlineCache().get(*jobs[3]))
    assert made == outline_file(sources[jobs[3][0]], "python", Vocabulary())
    assert search(index_of(SHOP), "RetryPolicy", 1)[0].symbol.name == "RetryPolicy"


def test_indexing_can_be_stopped():
    stop = threading.Event()
    stop.set()
    with pytest.raises(InterruptedError):
        build_index(Snapshot.of({"a.py": b"x = 1\n"}), stop)
