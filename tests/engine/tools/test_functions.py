import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from armlab.engine.core.errors import ToolError
from armlab.engine.tools.functions import function_tool


@dataclass
class Hit:
    path: Path
    line: int


async def stream():
    yield "a"


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda: {"naïve": "日本語"}, '{"naïve": "日本語"}'),
        (lambda: [Hit(Path("a.py"), 1)], '[{"path": "a.py", "line": 1}]'),
        (lambda: (name for name in "ab"), '["a", "b"]'),
        (lambda: {"a": 1}.keys(), '["a"]'),
        (lambda: {"a"}, '["a"]'),
        (lambda: "é".encode(), "é"),
        (lambda suffixes=[".py"]: suffixes, '[".py"]'),
        (stream, '["a"]'),
    ],
)
async def test_the_model_reads_what_a_function_returns(function, text):
    assert (await function_tool("mine", function, {}).call({}, None)).text == text


async def test_a_function_that_exits_is_a_tool_error():
    with pytest.raises(ToolError, match="SystemExit: 2"):
        await function_tool("mine", lambda: sys.exit(2), {}).call({}, None)
