import pytest

from armlab.engine.arms.findings import MOST_FINDINGS, findings_in
from armlab.engine.core.task import Plant, Span, Task
from armlab.engine.kinds.finder.scoring import caught_by, marked_findings, score

SCOPE = (Span("src/a.py", 1, 200), Span("my lib/b.py", 1, 9))
CODE = {"src/a.py": range(1, 201)}


def shard(*lines):
    plants = tuple(Plant(f"P{line}", "x", Span("src/a.py", line, line), "") for line in lines)
    return Task(id="S1", prompt="", scope=SCOPE, plants=plants)


@pytest.mark.parametrize(
    "line",
    [
        "src/a.py:12",
        "./src/a.py:12: wrong",
        "- `src/a.py:12` is wrong",
        "3. **src/a.py:12** is wrong",
        "src\\a.py:12:5 wrong",
        "/tmp/copy/src/a.py:L12",
        "a.py:12 wrong",
        "### 1. `src/a.py:12` wrong",
        "| src/a.py:11-13 | wrong |",
        "src/a.py:10-200 all of it",
    ],
)
def test_findings_are_read_as_models_write_them(line):
    assert findings_in(f"Findings: 1\n{line}", SCOPE) == [Span("src/a.py", 12, 12)]


def test_prose_that_mentions_a_line_is_no_finding():
    assert findings_in("I checked src/a.py:12 and it is fine.\nmy lib/b.py:3", SCOPE) == [
        Span("my lib/b.py", 3, 3)
    ]


def test_a_finding_catches_one_plant_within_the_window():
    assert caught_by(shard(10, 50), "src/a.py:12\nsrc/a.py:53\nother/a.py:50") == {"P10"}
    assert caught_by(shard(10, 12), "src/a.py:12\nsrc/a.py:12") == {"P12"}
    assert caught_by(shard(10, 12), "src/a.py:12\nsrc/a.py:14") == {"P10", "P12"}


def test_flagging_everything_cannot_win():
    task = shard(50, 100, 150)
    everything = score(task, "\n".join(f"src/a.py:{line}" for line in range(1, 201)), CODE)
    assert (everything["caught"], everything["findings_over_cap"]) == (0, 200 - MOST_FINDINGS)
    assert score(task, "src/a.py:1-200", CODE)["caught"] == 0


def test_findings_outside_the_shard_use_up_no_allowance():
    elsewhere = "".join(f"src/a.py:{line}\n" for line in range(300, 320))
    assert caught_by(shard(10), f"{elsewhere}src/a.py:10") == {"P10"}


def test_chance_is_what_the_same_findings_catch_when_slid_over_the_code():
    metrics = score(shard(20), "src/a.py:20", {"src/a.py": range(1, 51)})
    assert metrics["caught_by_chance"] == 5 / 50
    assert metrics["aim_over_chance"] == 2.8


@pytest.mark.parametrize(
    "answer",
    [
        "**Location**: src/a.py:12",
        "- **Location:** `src/a.py:12`",
        "Where: src/a.py:11-13",
        "[HIGH] src/a.py:12 wrong",
        "HIGH|src/a.py:12 - 404 is wrong",
        "Finding 2: a.py:12 wrong",
        "### 1. Wrong bound (src/a.py:12)",
        "1. **Wrong bound** — `src/a.py:12`",
        "| High | src/a.py:12 | wrong |",
        "| src/a.py | 12 | wrong |",
        "src/a.py, line 12: wrong",
        "`src/a.py` (line 12)",
        "[src/a.py#L12](src/a.py#L12)",
        "**File**: src/a.py\n**Line**: 12",
        "## src/a.py (lines 1-200)\n- Line 12: wrong",
        "Line 12: wrong",
        '{"severity": "high", "file": "src/a.py", "line": 12}',
        '{\n  "file": "src/a.py",\n  "line": 12\n}',
    ],
)
def test_a_briefs_own_layout_is_read(answer):
    assert findings_in(answer, SCOPE) == [Span("src/a.py", 12, 12)]
    assert score(shard(12), answer, CODE)["lines_unread"] == 0


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        ("The bound at src/a.py:12 is wrong.", 1),
        ("**Fix**: do as src/a.py:40 does", 1),
        ("Line 5: wrong, in one of two files", 1),
        ("src/a.py:12 wrong\nAs I said, src/a.py:13 is wrong. See also other.py:7.", 0),
        ("I reviewed src/a.py (lines 1-200) and found nothing.", 0),
    ],
)
def test_a_line_that_names_a_place_and_is_not_read_is_counted(answer, count):
    assert score(shard(12), answer, CODE)["lines_unread"] == count
    assert len(findings_in(answer, SCOPE)) <= 1 - count


def test_each_finding_is_marked_as_it_was_scored():
    lines = ["other.py:1 far", *(f"src/a.py:{line} wrong" for line in (11, 12, 30, 40, 50, 60, 90))]
    marked = marked_findings(shard(10, 90), "\n".join(lines))
    assert [each.name for each in marked if each.passed] in (["src/a.py:11 wrong"], ["src/a.py:12 wrong"])
    assert marked[0].remark == "not counted: outside the shard"
    assert [each.remark for each in marked[-3:]] == [
        "hit no plant",
        "not counted: only the first 6 are",
        "missed: x",
    ]
