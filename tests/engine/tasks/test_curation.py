import pytest

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.tasks.curation import asks_several
from armlab.engine.tasks.mentions import Vocabulary, mentions

CORPUS = Snapshot.of(
    {
        "src/shop/cart.py": (
            b'class Cart:\n    def add_item(self):\n        open("shop.toml"), "text/plain", r.json()\n'
        ),
        "src/shop/pay.py": b"def pay(): ...\n",
    }
)


def faults(answer):
    named = mentions(answer)
    vocabulary = Vocabulary(CORPUS, named, "repo")
    return {each.written: fault for each in named if (fault := vocabulary.fault(each))}


@pytest.mark.parametrize(
    "answer",
    [
        "`Cart.add_item(x, y=1)` in `src/shop/cart.py:2-3`, or just cart.py.",
        "`repo/src/shop/cart.py::Cart.add_item`, `./src\\shop\\pay.py` and `src/shop/`",
        "`shop.cart` reads `shop.toml` as `text/plain`, calls `r.json()` and may raise `KeyError`.",
        "Read and/or write, e.g. I/O in Node.js 3.5, see https://example.com/a/b.html or `*_test.go`.",
        "Run `shop --some flag` with `3`:\n```\nmade_up(`other`)\n```",
    ],
)
def test_what_the_corpus_has_or_is_no_name_passes(answer):
    assert faults(answer) == {}


@pytest.mark.parametrize(
    ("answer", "written", "fault"),
    [
        ("See `src/shop/basket.py`.", "src/shop/basket.py", "not in the corpus"),
        ("See lib/cart.py.", "lib/cart.py", "not in the corpus"),
        ("See `lib/billing`.", "lib/billing", "not in the corpus"),
        ("`Cart.add` does it.", "Cart.add", "not in the corpus"),
        ("`drop_item('a.py')` does it.", "drop_item", "not in the corpus"),
        ("It is MAX_ITEMS, I think.", "MAX_ITEMS", "not in the corpus"),
        ("See `cart.py:4`.", "cart.py:4", "ends at line 3"),
        ("See `pay.py::Cart`.", "pay.py::Cart", "has no `Cart`"),
    ],
)
def test_what_the_corpus_lacks_is_named(answer, written, fault):
    found = faults(answer)
    assert list(found) == [written]
    assert fault in found[written]


@pytest.mark.parametrize(
    ("prompt", "several"),
    [
        ("What does it do? Who calls it?", True),
        ("What does the cart do, and how does it reach the till?", True),
        ("Where is the port set and what is its default?", True),
        ("How does it retry? Also list the ports.", True),
        ("I am removing it. What breaks?", False),
        ("Which files and which folders does it skip?", False),
        ("What is the policy: how many tries, and how long a wait?", False),
        ('Why does `a ? b : c` print "what?" for /x?y=1?', False),
    ],
)
def test_a_prompt_that_asks_several_questions_is_told_apart(prompt, several):
    assert asks_several(prompt) is several
