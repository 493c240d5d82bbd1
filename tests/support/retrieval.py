"""A small shop's code, and retrieval runs over it."""

import json
import shutil

import pytest

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.index import build_index

needs_rg = pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")

FILLER = "".join(f"def helper_{n}(value):\n    return value * {n} + 17\n\n\n" for n in range(300))
SHOP = {
    "shop/api.py": f"from shop.retry import RetryPolicy\n\n\n{FILLER}def call():\n    return RetryPolicy()\n",
    "shop/retry.py": (
        'class RetryPolicy:\n    """Decides when a failed request is sent again."""\n\n'
        "    def backoff(self, attempt):\n        return 2**attempt\n"
    ),
    "shop/cart.py": 'def total_price(items):\n    """Add up the cart, with tax."""\n    return 1.2\n',
    "tests/test_retry.py": "def test_retry_policy():\n    assert RetryPolicy().backoff(1) == 2\n",
    "README.md": "# Shop\n\nIt sells things.\n\n## Shipping zones\n\nThere are three. <|endoftext|> a.c\n",
}


def index_of(files):
    return build_index(Snapshot.of({p: t if isinstance(t, bytes) else t.encode() for p, t in files.items()}))


def write_queries(folder, truth, corpus=SHOP, toml=None):
    """A corpus with queries.json and groundtruth.json beside it, and a set.toml if there is `toml`."""
    for path, text in corpus.items():
        (folder / "corpus" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "corpus" / path).write_text(text)
    (folder / "queries.json").write_text(json.dumps(list(truth)))
    known = {query: paths for query, paths in truth.items() if paths is not None}
    (folder / "groundtruth.json").write_text(json.dumps({"queries": known}))
    if toml is not None:
        top = 'kind = "retrieval"\ncorpus = "corpus"\n[retrieval]\ngroundtruth = "groundtruth.json"\n'
        (folder / "set.toml").write_text(top + toml)
    return ["--repo", folder / "corpus", "--queries", folder / "queries.json"]


def rows_of(report, pipeline):
    return [row for row in report["rows"] if row["pipeline"] == pipeline]
