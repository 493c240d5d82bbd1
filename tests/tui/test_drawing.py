import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from armlab.engine.core import blocks
from armlab.engine.core import events as ev
from armlab.engine.core.task import Span, Task
from armlab.engine.core.transcript import Transcript
from armlab.tui.drawing.blocks import draw_blocks
from armlab.tui.drawing.code import excerpt
from armlab.tui.drawing.highlights import as_rendered, highlighted
from armlab.tui.drawing.markdown import markdown
from armlab.tui.drawing.rows import Flow, fit, plain, prose, row, safe, unwrapped, width_of, wrap
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.task import draw_expectations
from armlab.tui.drawing.transcript import TranscriptPage

TEXT = st.text("ab 漢é\n\r\t\x1b[/", max_size=80)


def lines(rows):
    return [plain(line).rstrip() for line in rows]


@given(TEXT, st.integers(2, 20))
def test_wrapping_loses_nothing_and_stays_within_the_width(text, width):
    for rows in (prose(text, width), wrap(row(text[:9], (text[9:], "bold")), width)):
        assert all(width_of(line) <= width for line in rows)
    kept = "".join(lines(prose(text + ".", width)))
    assert kept.replace(" ", "") == "".join(safe(text + ".").split())
    assert width_of(fit(row(text), width)) == width


def test_text_that_streams_wraps_as_it_would_whole():
    text = "one two three\r\nfour five six seven\n\neight"
    flow = Flow(10)
    for character in text:
        flow.add(character)
    assert (
        lines(flow.rows())
        == lines(prose(text, 10))
        == ["one two", "three", "four five", "six seven", "", "eight"]
    )


@pytest.mark.parametrize(
    "text",
    [
        "x[i] and a[/",
        "List<T> <b>x</b>",
        "__init__ and _a_",
        "a*b*c",
        r"\d+\.",
        "&#27; &amp;",
        "[x]: y",
        "[a](b)",
    ],
)
def test_markdown_hides_nothing_that_may_be_code(text):
    assert lines(markdown(text, 40)) == [text]


def test_markdown_draws_lists_tables_and_highlighted_code():
    rows = markdown("# T\n\n2. **a**\n   - b\n\n|h|i|\n|-|-|\n|1||\n\n```python\nreturn 1\n\n# c\n```", 20)
    assert lines(rows) == ["T", "", "2. a", "   • b", "", "h  i", "────", "1", "", "▏ return 1", "▏", "▏ # c"]
    assert ("return", "secondary") in rows[9]


@pytest.mark.parametrize(
    "text",
    ["> " * 500 + "deep", "- " * 500 + "deep", "*a " * 5000 + "deep", "**a " * 150 + "deep" + " a**" * 40],
)
def test_markdown_of_any_depth_keeps_its_text(text):
    assert "deep" in "".join(lines(markdown(text, 60)))


def test_paragraphs_wrapped_by_hand_are_joined_and_lists_are_not():
    long = "word " * 14 + "end"
    assert unwrapped(f"{long}\nmore\n{long}\n- item") == f"{long} more\n{long}\n- item"


def test_a_table_too_wide_is_split_and_every_figure_can_be_opened():
    columns = ("arm", *(f"metric{n}" for n in range(12)))
    sheet = Sheet(40)
    draw_blocks(
        sheet,
        [blocks.Table("", columns, (("base", *(blocks.Cell(f"{n}.5", (str(n),)) for n in range(12))),))],
    )
    assert all(width_of(line) <= 40 for line in sheet)
    assert [plain(sheet[s.y])[s.left : s.right].strip() for s in sheet.stops] == [f"{n}.5" for n in range(12)]
    assert [stop.value for stop in sheet.stops] == [(str(n),) for n in range(12)]


def test_plots_of_nothing_and_of_zeros_draw():
    sheet = Sheet(60)
    draw_blocks(
        sheet,
        [
            blocks.Bars("bars", ("a", "b"), {"x": (0, 0)}),
            blocks.Curves("point", "x", "y", (5,), {"a": (0,)}, log_x=True),
            blocks.Curves("none", "x", "y", (), {}),
            blocks.Intervals("open", (blocks.Interval("m", None, None, None, "ratio", "unknown"),)),
            blocks.Table("empty", ("a",), ()),
        ],
    )
    assert [name for _, name in sheet.headings] == ["bars", "point", "none", "open", "empty"]
    assert sum("●" in line for line in lines(sheet)) == 2  # the point and its legend; no effect was invented


def test_an_excerpt_that_starts_at_the_end_of_a_docstring_is_coloured_as_in_its_file():
    lines = ["def f():", '    """About.', '    """', "    return 1"]
    closing, code = excerpt(lines, "a.py", range(3, 5), 40, range(4, 5))
    assert (closing[-1][1], dict(code)["return"]) == ("good", "secondary")


def test_what_a_session_read_or_retrieved_is_coloured_as_in_its_file():
    source = ["def f():", '    """About.', '    """', "    return 1"]
    transcript = Transcript()
    for event in (
        ev.ToolCalled("1", "read", "{}"),
        ev.ToolReturned("1", "read", '3:     """\n4:     return 1', "ok", 0, opened=(Span("a.py", 3, 4),)),
        ev.Retrieved(stage="search", pieces=(ev.Piece("a.py", 3, 4),)),
    ):
        transcript.add(event)
    page, sheet = TranscriptPage(Task(id="1", prompt="?"), {"a.py": source}.get), Sheet(60)
    page.unfolded = True
    page.draw(sheet, transcript)
    assert [role for line in sheet for text, role in line if "return" in text] == ["secondary"] * 2


def test_a_match_is_lit_across_a_line_break_and_rendered_marks():
    rows = markdown("It waits for **three** `attempts` in all.", 20)
    lit = highlighted(rows, [(re.compile(as_rendered("**three** `attempts`")), "lit")])
    assert [text for line in lit for text, role in line if "lit" in role and text.strip()] == [
        "three",
        "attempts",
    ]


def test_a_canonical_answer_is_rendered_like_the_answers_beside_it():
    sheet = Sheet(40)
    draw_expectations(sheet, Task(id="1", prompt="?", answer="- `total` in `pkg/__init__.py`"))
    assert lines(sheet)[-1] == "• total in pkg/__init__.py"
