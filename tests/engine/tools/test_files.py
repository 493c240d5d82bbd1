import json
import re

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from armlab.engine.core.messages import ToolCall
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Span
from armlab.engine.text.strings import split_lines
from armlab.engine.tools import grep
from armlab.engine.tools.base import call_tool
from armlab.engine.tools.files import TOOLS

FILES = {
    "README.md": b"Port: see src\n",
    "docs/long.txt": "".join(f"línea {n}\n" for n in range(1, 301)).encode(),
    "empty": b"",
    "logo.png": b"\0port",
    "min.js": b"a" * 5000 + b"needle" + b"b" * 5000,
    "src/a.py": b"one\r\nPORT = 1\r\ntwo\r\nport(2)\r\n",
    "src/deep/b.ts": b"port",
    "src-old/a.py": b"port",
}


async def call(tool, cap=50_000, **arguments):
    session = Session(prompt="", snapshot=Snapshot.of(FILES), emit=print, tool_bytes=cap)
    return await call_tool(
        {t.spec.name: t for t in TOOLS}, ToolCall("1", tool, json.dumps(arguments)), session
    )


def test_the_parameters_have_pis_names():
    assert {tool.spec.name: " ".join(tool.spec.parameters["properties"]) for tool in TOOLS} == {
        "read": "path offset limit",
        "grep": "pattern path glob ignoreCase literal context limit",
        "find": "pattern path limit",
        "ls": "path limit",
    }


@pytest.mark.parametrize("path", ["src/a.py", "./src/a.py", "/src/a.py", "src\\a.py", "docs/../src//a.py"])
async def test_read_takes_a_path_as_models_write_it(path):
    result = await call("read", path=path, offset=2, limit=2)
    assert result.text == "2: PORT = 1\n3: two\n[Lines 2-3 of 4. Use offset=4 for more.]"
    assert result.opened == (Span("src/a.py", 2, 3),)


@pytest.mark.parametrize(
    "path", ["../tasks.md", "src/../../x", "..\\x", "/etc/passwd", "~/.ssh", "..", "a\0"]
)
@pytest.mark.parametrize("tool", ["read", "grep", "find", "ls"])
async def test_no_tool_leaves_the_corpus(tool, path):
    pattern = {"pattern": "x"} if tool in ("grep", "find") else {}
    assert (await call(tool, path=path, **pattern)).outcome == "error"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"path": "b.ts"}, "Did you mean src/deep/b.ts?"),
        ({"path": "src"}, "is a folder"),
        ({"path": "logo.png"}, "binary"),
        ({"path": "empty"}, "empty"),
        ({"path": "src/a.py", "offset": 9}, "ends at line 4"),
    ],
)
async def test_read_says_why_there_is_nothing_to_show(arguments, said):
    assert said in (await call("read", **arguments)).text


async def test_following_the_hints_under_a_small_cap_reads_each_line_once():
    lines, offset = [], 1
    while offset:
        result = await call("read", 256, path="docs/long.txt", offset=offset)
        assert len(result.text.encode()) <= 256
        lines += range(result.opened[0].start, result.opened[0].end + 1)
        offset = (hint := re.search(r"offset=(\d+)", result.text)) and int(hint[1])
    assert lines == list(range(1, 301))


async def test_only_the_lines_that_fit_count_as_shown():
    result = await call("grep", 256, pattern="línea")
    *rows, hint = result.text.split("\n")
    assert result.shown == (Span("docs/long.txt", 1, len(rows)),)
    assert "Narrow" in hint and result.cut_bytes > 0 and len(result.text.encode()) <= 256


async def test_a_very_long_line_is_cut_around_what_matters():
    assert "needle" in (await call("grep", pattern="needle")).text
    assert len((await call("read", 256, path="min.js")).text.encode()) <= 256


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "port"}, "src-old/a.py:1: port|src/a.py:4: port(2)|src/deep/b.ts:1: port"),
        ({"pattern": "port", "path": "src/", "glob": "*.{ts,tsx}"}, "src/deep/b.ts:1: port"),
        ({"pattern": "^port:", "ignoreCase": True, "glob": "!src"}, "README.md:1: Port: see src"),
        ({"pattern": "T(", "literal": True, "ignoreCase": True}, "src/a.py:4: port(2)"),
        ({"pattern": "^one$|two", "context": 1, "path": "src/a.py"},
         "src/a.py:1: one|src/a.py-2- PORT = 1|src/a.py:3: two|src/a.py-4- port(2)"),
        ({"pattern": r"one\s+PORT"}, "No matches."),
    ],
)  # fmt: skip
async def test_grep(arguments, expected):
    assert (await call("grep", **arguments)).text.split("\n") == expected.split("|")


@settings(max_examples=300)
@given(
    st.text("ab \n", max_size=12),
    st.lists(
        st.sampled_from(["a", "b*", r"\s", r"\s*", "^", "$", "[^a]", r"\b", r"(?!\s)", r"\A", "|"]),
        max_size=4,
    ),
)
def test_grep_finds_what_a_search_of_each_line_would(text, parts):
    pattern = "".join(parts)
    session = Session(prompt="", snapshot=Snapshot.of({"f": text.encode()}), emit=print)
    spans = grep.grep(grep.GrepArguments(pattern), session).shown
    found = [number for span in spans for number in range(span.start, span.end + 1)]
    assert found == [n for n, line in enumerate(split_lines(text), 1) if re.search(pattern, line)]


@pytest.mark.parametrize("pattern", ["^a", "^$", "^?a", "^{0}a", "^b|a", r"^\s*a", "^(?:a)+$", "^(?<!b)a"])
def test_a_pattern_that_starts_a_line_finds_the_first_a_later_and_the_last(pattern):
    text = "a\n\nba\n a\nb\na"
    session = Session(prompt="", snapshot=Snapshot.of({"f": text.encode()}), emit=print)
    spans = grep.grep(grep.GrepArguments(pattern), session).shown
    found = [number for span in spans for number in range(span.start, span.end + 1)]
    assert found == [n for n, line in enumerate(split_lines(text), 1) if regex.search(pattern, line)]


@pytest.mark.parametrize("pattern", ["(", "a{99999999999}", "((a{999}){999}){999}", "(" * 5000 + ")" * 5000])
async def test_a_bad_pattern_is_a_validation_failure(pattern):
    assert (await call("grep", pattern=pattern)).outcome == "invalid"


async def test_a_runaway_pattern_is_ended(monkeypatch):
    monkeypatch.setattr(grep, "SECONDS", 0.1)
    assert "took over" in (await call("grep", pattern=r"(a|aa)+\1$")).text


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "*.py"}, "src-old/a.py src/a.py"),
        ({"pattern": "src/**/*.{py,ts}"}, "src/a.py src/deep/b.ts"),
        ({"pattern": "./*.md"}, "README.md"),
        ({"pattern": "src\\*.py"}, "src/a.py"),
        ({"pattern": "deep/*", "path": "src"}, "src/deep/b.ts"),
        ({"pattern": "de*"}, "src/deep/"),
    ],
)
async def test_find(arguments, expected):
    assert (await call("find", **arguments)).text.split("\n") == expected.split()


async def test_a_runaway_glob_is_refused():
    assert (await call("find", pattern="{a,b}" + "*a" * 40)).outcome == "invalid"


async def test_ls():
    assert (await call("ls", path="src")).text == "a.py\ndeep/"
    assert (await call("ls", path="/", limit=2)).text == "docs/\nempty\n[2 of 7 shown. Raise limit for more.]"
