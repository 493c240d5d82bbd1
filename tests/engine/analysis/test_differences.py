import pytest

from armlab.engine.analysis.differences import changed_keys

SERVER = {
    "command": "my-server",
    "args": ["--stdio", "--collection", "the-shop-and-its-documents", "--top", "5"],
}
LONG = "Answer the question about the repository, and cite each file that you rely on. "


@pytest.mark.parametrize(
    ("before", "after", "summaries"),
    [
        (
            {"mcp": {"m": SERVER}},
            {"mcp": {"m": SERVER | {"shared": True, "args": [*SERVER["args"][:-1], "9"]}}},
            ["mcp.m.args: …--top 5 → …--top 9", "mcp.m.shared: (none) → true"],
        ),
        (
            {"mcp": {"m": SERVER | {"tools": ["a"]}}},
            {"mcp": {"m": SERVER | {"tools": ["a", "b"]}, "n": {"command": "other"}}},
            ["mcp: + n (other)", "mcp.m.tools: + b"],
        ),
        ({}, {"extra": {"reasoning": {"effort": "low"}}}, ["extra.reasoning.effort: (none) → low"]),
        ({"files": {"A.md": "a"}}, {"files": {"A.md": "b"}}, ["files.A.md: a → b"]),
        ({"system": LONG + "Be brief."}, {"system": LONG + "Be full."}, ["system: …Be brief. → …Be full."]),
    ],
)
def test_a_difference_shows_the_keys_and_the_words_that_differ(before, after, summaries):
    assert [each.summary for each in changed_keys("b", before, after)] == summaries
