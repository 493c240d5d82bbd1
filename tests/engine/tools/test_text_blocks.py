"""A corpus whose text is kept in the cache answers as one whose text is in memory."""

import shutil
from types import SimpleNamespace

import pytest
import regex
from hypothesis import example, given, settings
from hypothesis import strategies as st

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.index import build_index
from armlab.engine.system.paths import cache_dir
from armlab.engine.tools import listing, text_blocks
from armlab.engine.tools.files import ReadArguments, read
from armlab.engine.tools.grep import GrepArguments, grep
from armlab.engine.tools.listing import hand_on_texts, listing_of
from armlab.engine.tools.needles import needles_of, words_in
from armlab.engine.tools.symbols import UsagesArguments, find_usages

FILES = {
    **{f"src/m{n}.py": f"def f{n}():\r\n    return retry({n})\r\n".encode() for n in range(30)},
    "src/m3.txt": "Ça coûte 3 \u212aelvin, retry".encode(),
    "src/m4.bin": b"\0retry",
    "src/m5.txt": b"",
    "wide.txt": "retry ünd\n".encode("utf-16"),
}
SEARCHES = [
    GrepArguments("retry", context=1),
    GrepArguments("retry", glob="*.txt"),
    GrepArguments("retrydef"),
    GrepArguments("urn ret"),
    GrepArguments("URN RETRY", ignore_case=True),
    GrepArguments("Ça coû"),
    GrepArguments("():", literal=True),
    GrepArguments("retry(2", literal=True, path="src", limit=3),
    GrepArguments(r"f1\d\(|ünd$"),
    GrepArguments("KELVIN|ÇA", ignore_case=True),
    GrepArguments(r"(?<=\()7"),
]


def answers(snapshot):
    session = SimpleNamespace(snapshot=snapshot, tool_bytes=50_000)
    return [
        *(grep(search, session) for search in SEARCHES),
        *(read(ReadArguments(path), session) for path in ("src/m3.txt", "src/m5.txt", "wide.txt")),
        find_usages(build_index(snapshot), UsagesArguments("retry"), 50_000),
    ]


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(listing, "CACHED_BYTES", 100)
    monkeypatch.setattr(listing, "HELD_BYTES", 100)
    monkeypatch.setattr(text_blocks, "_USUAL_FILES", 8)
    monkeypatch.setattr(text_blocks, "_FULL_BYTES", 200)

    def opened(files):
        snapshot = Snapshot.of(files)
        listing_of(snapshot).decode_all()
        assert listing_of(snapshot).is_on_disk
        return snapshot

    return opened


def test_the_answers_are_the_same_from_a_new_a_full_a_damaged_and_a_pruned_cache(on_disk):
    expected = answers(Snapshot.of(FILES))
    assert answers(on_disk(FILES)) == answers(on_disk(FILES)) == expected
    for entry in cache_dir().glob("texts/*/*"):
        entry.write_bytes(entry.read_bytes().replace(b"retry", b"RETRY"))
    snapshot = on_disk(FILES)
    assert answers(snapshot) == expected
    shutil.rmtree(cache_dir())
    assert answers(snapshot) == expected


def test_a_cache_that_cannot_be_written_is_done_without(on_disk):
    cache_dir().write_text("not a folder")
    assert answers(on_disk(FILES)) == answers(Snapshot.of(FILES))


def test_a_changed_file_costs_one_block(on_disk):
    on_disk(FILES)
    before = len(list(cache_dir().glob("texts/*/*")))
    changed = FILES | {"wide.txt": b"retry\n"}
    assert answers(on_disk(changed)) == answers(Snapshot.of(changed))
    assert len(list(cache_dir().glob("texts/*/*"))) == before + 1 > 3


def test_an_edit_is_seen(on_disk):
    before, edits = on_disk(FILES), {"src/m2.py": b"retry = 1\n", "src/m21a.py": b"retry(2)\n"}
    after = before.changed(Snapshot.of(edits), ["src/m20.py"])
    hand_on_texts(before, after)
    assert answers(after) == answers(Snapshot.of(dict(after.files)))


PIECES = [
    *"aabbkÉ.|()?*+^$[]{}",
    "(?:",
    "(?i)",
    "(?!",
    r"\.",
    r"\b",
    r"\w",
    r"\x61",
    "{0,1}",
    "{e<=1}",
    "[^]a]",
]
TEXTS = ["", "a", "b", "ab", "AB", "ba", "aab", "abb", "a.b", "\u212a", "é", "]", "a{}", "bk"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join), st.booleans())
@example("(aa|bb)?b", False)
@example("aa(k|)|ba", False)
@example("bk", True)
def test_every_text_that_matches_holds_a_needle(pattern, any_case):
    try:
        compiled = regex.compile(pattern, regex.IGNORECASE if any_case else 0)
    except regex.error:
        return
    needles = needles_of(pattern, literal=False, any_case=any_case)
    for text in filter(compiled.search, TEXTS) if needles else ():
        words = b" ".join(words_in(text.encode()))
        found = [needle for needle in needles if needle.pattern.search(text.encode())]
        assert found
        assert all(word in words for needle in found for word in needle.words)


def test_the_longest_text_that_a_match_needs_is_looked_for():
    needles = needles_of(r"^class \w+Paginators?\(|a (foo|bar)", literal=False)
    assert [needle.pattern.pattern for needle in needles] == [b"Paginator", b"foo", b"bar"]
