import csv
import dataclasses
import io
import json
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from armlab.engine.core import blocks as b
from armlab.engine.core.events import Prompted, Text, ToolCalled, ToolReturned
from armlab.engine.core.manifest import Amendment
from armlab.engine.core.task import Task
from armlab.engine.reports.build import build_report
from armlab.engine.reports.formats import html, markdown
from armlab.engine.reports.render import FORMATS, render
from tests.support.reported import by_arm, report_of, store_run

ODD = (
    "=1+1 <img src=x> [a](http://b.example) **c** _d_ | `e` ~~f~~ &amp; \x1b[2J\x9b\x00\u202e [/bold] {{ g }}"
)
EVERY_BLOCK = (
    b.Heading(ODD),
    b.Paragraph(ODD, "alert"),
    b.Table(ODD, (ODD, ODD), ((ODD, b.Cell(ODD)),), note=ODD),
    b.Table("Empty", ("a", "b"), ()),
    b.Bars(ODD, (ODD, "b"), {ODD: (1, 2), "none": (0, 0)}, ODD, ODD),
    b.Bars("No rows", ("a",), {}),
    b.Curves(ODD, ODD, ODD, (100, 1000), {ODD: (0.1, 0.9)}, log_x=True),
    b.Curves("No points", "x", "y", (), {}),
    b.Intervals(
        ODD, (b.Interval(ODD, 0.5, 0.2, 2, "ratio", ODD), b.Interval("", None, None, None, "ratio", ""))
    ),
    b.Listing(ODD, f"```\n{ODD}", ODD),
)


def words(text):
    return " ".join(text.split())


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def odd_report(store):
    events = [Prompted(ODD, ODD), ToolCalled("1", ODD, ODD), ToolReturned("1", ODD, ODD, "error"), Text(ODD)]
    session = {"answer": ODD, "flags": (ODD,), "events": events, f"calls.{ODD}": 1, f"context.tool.{ODD}": 5}
    session["grade"] = {"ruling": "correct", "grader": ODD, "judge": True, "note": ODD}
    tasks = [
        Task(id=f"{ODD}{n}", prompt=ODD, title=ODD, answer=ODD, category=ODD * (n % 2)) for n in range(6)
    ]
    spec = {"labels": (ODD,), "limits": (ODD,)}
    report = report_of(store, lambda *_: session, tasks=tasks, arms=("a", ODD), set_name=ODD, spec=spec)
    return dataclasses.replace(report, closing=report.closing + EVERY_BLOCK)


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_lets_a_control_character_through(store, odd_report, format):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", render(odd_report, format, store))


def test_json_keeps_text_exactly(store, odd_report):
    data = json.loads(render(odd_report, "json", store))
    assert data == odd_report.data
    assert data["sessions"][0]["answer"] == ODD


def test_text_is_never_markdown(store, odd_report):
    page = Page(MarkdownIt().enable(["table", "strikethrough"]).render(render(odd_report, "markdown", store)))
    assert not page.tags & {"img", "a", "em", "s"}
    assert "<img src=x> [a](http://b.example) **c** _d_ | `e` ~~f~~ &amp;" in page.text


def test_text_is_never_html_and_the_page_needs_nothing_else(store, odd_report):
    page = Page(render(odd_report, "html", store))
    assert not page.tags & {"img", "script", "link", "iframe"}
    assert "<img src=x>" in page.text
    targets = {f"#{value}" for name, value in page.attributes if name == "id"}
    links = {value for name, value in page.attributes if name in ("href", "src")}
    assert links and links <= targets


def test_text_is_never_a_spreadsheet_formula(store, odd_report):
    rows = list(csv.reader(io.StringIO(render(odd_report, "csv", store))))
    assert len(rows) == 13
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for row in rows for cell in row)
    assert rows[1][rows[0].index("answer")].startswith("'=1+1")


@pytest.mark.parametrize("width", [40, 80, 200])
def test_text_fits_its_width_and_loses_no_figure(store, odd_report, width):
    arms = [f"検索-with-a-long-name-{n}" for n in range(7)]
    wide = report_of(store, lambda task, arm, rep: {"total_tokens": 1_234_560 + int(arm[-1])}, arms=arms)
    for report in (odd_report, wide):
        text = render(report, "text", store, width=width)
        assert max(map(cell_len, text.splitlines())) <= width
    arm_table = text[text.index("\nArms\n") : text.index("Metrics are means")]
    assert all(f"1,234,56{n}" in arm_table for n in range(7))


def test_colour_changes_no_word(store, odd_report):
    coloured, plain = (render(odd_report, "text", store, color=color) for color in (True, False))
    assert coloured != plain
    assert re.sub("\x1b\\[[0-9;]*m", "", coloured) == plain


@pytest.mark.parametrize("format", FORMATS)
def test_every_label_travels_into_every_format(store, format):
    def outcome(task, arm, repetition):
        judged = {"ruling": "correct", "judge": True, "grader": "openai/judge"}
        grade = [judged, {"ruling": "wrong", "blind": False}, "partial", None][task % 4]
        return {"grade": grade, "estimated": task == 0, "read_recall": 0.5, "fact_score": 1.0}

    amendment = Amendment("A typo.", ("t2", "t5"))
    run = store_run(
        store, outcome, labels=("Recorded.",), spec={"labels": ("Synthetic.",)}, amendment=amendment
    )
    store.runs.note(run, "load", "The machine was busy.")
    text = words(render(build_report(store, run), format, store))
    for label in (
        *("provisional: 12 of 16 graded", "4 of 12 grades came from a judge (openai/judge): model-labelled"),
        *("4 of 12 grades were not blind", "tiktoken estimate", "tasks t2, t5. Reason: A typo.", "Recorded."),
        *("Synthetic.", "The machine was busy.", "Read recall counts", "screening only", "exploratory"),
    ):
        assert label in text
    cost_only = report_of(store, outcome, cost_only=True, primary="total_tokens")
    assert "quality not measured" in words(render(cost_only, format, store))


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
def test_limits_warnings_and_one_time_work_are_reported(store, format):
    run = store_run(
        store, by_arm({}, {}), spec={"limits": ("One model only.",)}, warnings=("A file was big.",)
    )
    store.runs.note(run, "timings", {"indexing": 12.5})
    text = render(build_report(store, run), format, store)
    assert all(part in text for part in ("One model only.", "A file was big.", "indexing", "12.5"))


@pytest.mark.parametrize("format", FORMATS)
def test_a_run_with_no_results_has_a_report(store, format):
    report = report_of(store, lambda *_: {"status": "pending"})
    assert report.headline == "No session has a result."
    assert "Unfinished: 0 of 16 sessions" in render(report, format, store)


def test_an_unknown_figure_is_an_empty_csv_cell(store):
    row = next(csv.DictReader(io.StringIO(render(report_of(store, by_arm({}, {})), "csv", store))))
    assert (row["cost_usd"], row["grade"], row["total_tokens"]) == ("", "", "1000")


def test_only_html_reads_events(store, monkeypatch):
    run = store_run(store, by_arm({"events": [Text("Said along the way.")]}, {}))
    assert "Said along the way." in render(build_report(store, run), "html", store)
    monkeypatch.setattr(store, "events", None)
    for format in ("text", "markdown", "json", "csv"):
        assert run in render(build_report(store, run), format, store)


def test_text_points_to_other_formats_for_what_would_bury_the_verdict(store):
    listings = tuple(b.Listing(f"Plant {n}", "- old") for n in range(7))
    report = dataclasses.replace(report_of(store, by_arm({}, {}), tasks=51), closing=listings)
    text, markdown = render(report, "text", store), render(report, "markdown", store)
    assert "7 listings are shown" in text and "72 more rows" in text
    assert "Plant 6" in markdown and "| t50 |" in markdown


def test_html_says_what_it_had_no_room_for(store, monkeypatch):
    monkeypatch.setattr(html, "_MOST_TRANSCRIPTS", 50_000)
    page = render(report_of(store, lambda *_: {"answer": "line\n" * 100_000}), "html", store)
    assert "480,000 more characters" in page
    assert "at its size limit" in page
    assert len(page) < 150_000


def test_csv_rows_carry_the_alerts_and_the_limits(store):
    report = report_of(store, by_arm({}, {"status": "timeout"}), spec={"limits": ("One repository.",)})
    rows = list(csv.DictReader(io.StringIO(render(report, "csv", store))))
    alert = "In ranked, 8 of 8 sessions failed and count as wrong: 8 timed out."
    assert {(row["alerts"], row["limits"]) for row in rows} == {(alert, "One repository.")}


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("recall@2k, NDCG@10. Used ~584 and ~590. [provisional]", None),
        ("@ann @2k a@b.example a@2k.example", r"\@ann \@2k a\@b.example a\@2k.example"),
        ("[a]: b [c](d) [e][f] ~1~ ~g", r"\[a\]: b [c\](d) [e\][f] ~1\~ \~g"),
    ],
)
def test_markdown_escapes_only_what_could_act(text, escaped):
    assert markdown.escape(text) == (escaped or text)


def test_html_renders_an_answers_layout_and_nothing_that_could_act(store):
    answer = (
        "# Verdict\n\n**Bold** __init__ a*b*c <script>x()</script> ![i](http://a.example/i.png) "
        '<http://a.example> [l](javascript:x)\n\n```"><img src=x>\n<b>code</b>\n```\n\n- item'
    )
    text = render(report_of(store, lambda *_: {"answer": answer}, tasks=1), "html", store)
    shown = re.search(r'<div class="answer">(<h5>.*?)</div>', text, re.DOTALL)[1]
    page = Page(shown)
    assert page.tags == {"h5", "p", "strong", "pre", "code", "ul", "li"}
    assert [name for name, _ in page.attributes] == ["class"]
    assert "Bold __init__ a*b*c <script>x()</script> ![i](http://a.example/i.png)" in page.text


def test_html_lists_its_parts_and_sets_each_repetitions_arms_side_by_side(store):
    def outcome(task, arm, repetition):
        return {"grade": "wrong" if (task, arm) == (1, "ranked") else "correct"}

    text = render(report_of(store, outcome, tasks=2, reps=2), "html", store)
    contents = words(Page(text[text.index("<nav") : text.index("</nav>")]).text)
    assert "Verdict ranked against baseline Arms" in contents
    assert contents.endswith("hurt t1 Q1? t0 Q0?")
    rows = [re.findall(r"<b>(\w+)</b> #(\d)", part) for part in text.split('<div class="beside">')[1:]]
    assert rows == [[("baseline", n), ("ranked", n)] for n in "1212"]
