import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armlab.engine.core.messages import ToolCall
from armlab.engine.core.protocols import Score
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ScorerSpec
from armlab.engine.core.task import Span
from armlab.engine.text.strings import split_lines
from armlab.engine.tools.base import TypedTool, call_tool
from armlab.engine.tools.passages import split
from armlab.engine.tools.ranked import RankedSearch, SearchArguments


class LastIsBest:
    async def score(self, question, snippets, session):
        self.snippets = snippets
        return [Score(index) for index in range(len(snippets))]


async def search(files, scorer=None, tool_bytes=50_000, **arguments):
    snapshot = Snapshot.of({path: text.encode() for path, text in files.items()})
    session = Session(prompt="", snapshot=snapshot, emit=[].append, tool_bytes=tool_bytes)
    tool = TypedTool("search", "", SearchArguments, RankedSearch(ScorerSpec(), scorer).call)
    call = ToolCall("1", "search", json.dumps({"question": "Which?", **arguments}))
    return await call_tool({"search": tool}, call, session)


async def test_it_gives_paths_and_lines_and_opens_nothing():
    result = await search({"a.py": "\n\nx = 1\nPORT = 80\n", "b.py": "y = 2\n"}, terms=["port"])
    assert result.text == "a.py:3-4\nx = 1\nPORT = 80"
    assert (result.shown, result.opened) == ((Span("a.py", 3, 4),), ())


async def test_terms_are_literal_and_a_rare_one_weighs_more():
    files = {"a": "axb(", "b": "a.b(", **{f"c{n}": "common" for n in range(4)}}
    result = await search(files, terms=["common", "a.b("])
    assert [span.path for span in result.shown] == ["b", "c0", "c1", "c2", "c3"]


async def test_without_terms_the_question_supplies_them():
    result = await search({"a": "the port", "b": "the host"}, question="Which is the port?")
    assert [span.path for span in result.shown] == ["a"]


async def test_the_scorer_sees_64_candidates_and_picks_five():
    scorer = LastIsBest()
    result = await search({f"{n:03}": "port" for n in range(100)}, scorer, terms=["port"])
    assert len(scorer.snippets) == 64
    assert [span.path for span in result.shown] == ["063", "062", "061", "060", "059"]


@pytest.mark.parametrize("limit", [256, 600, 1500])
async def test_a_small_limit_shrinks_every_snippet_around_its_match(limit):
    files = {f"{n}.py": "é filler line of some length\n" * 10 + "the port\n" + "more\n" * 4 for n in range(5)}
    result = await search(files, tool_bytes=limit, terms=["port"])
    assert len(result.text.encode()) <= limit
    assert result.text.count("the port") == 5
    assert result.cut_bytes > 0


async def test_a_match_deep_in_a_very_long_line_is_shown():
    result = await search({"min.js": "x" * 100_000 + "needle" + "y" * 100_000}, terms=["needle"])
    assert "needle" in result.text and len(result.text) < 2000


async def test_no_match_and_an_empty_corpus_are_results():
    for files in ({}, {"a": "host", "binary": "port\0"}):
        result = await search(files, LastIsBest(), terms=["port"])
        assert result.outcome == "ok" and "No snippet" in result.text


@pytest.mark.parametrize("arguments", [{"question": " "}, {"terms": "port"}, {"terms": list("ab" * 20)}])
async def test_wrong_arguments_are_validation_failures(arguments):
    assert (await search({"a": "port"}, **arguments)).outcome == "invalid"


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["", " ", "a", "b" * 90, "c" * 750]), max_size=60))
def test_passages_hold_every_line_at_its_number(lines):
    text = "\n".join(lines)
    held = {
        number: line
        for passage in split("f", text)
        for number, line in enumerate(passage.text.split("\n"), passage.start)
        if line.strip()
    }
    assert held == {number: line for number, line in enumerate(split_lines(text), 1) if line.strip()}
