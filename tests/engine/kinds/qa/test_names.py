import pytest

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.qa.names.scoring import score_answer
from armlab.engine.store.records import Grade
from tests.support.lab import armlab, armlab_json, model_flags, write_set
from tests.support.scripted import Say

CORPUS = {
    "shop/cart.py": """\
class Cart:
    def total(self):
        def line(item):
            return tax(item)
        return sum(map(line, self.items))

    def save(self):
        pass


class Order:
    def save(self):
        return tax(self)


def tax(item):
    return 0.2


def discount(coupon):
    "Take the coupon's share off the price."
    return coupon.share
""",
    "tests/test_cart.py": "class TestCart:\n    def test_total(self):\n        assert Cart().total() == 0\n",
    "cmd/run.go": "package cmd\n\ntype Command struct{}\n\nfunc (c *Command) Execute() {}\n",
}
SNAPSHOT = Snapshot.of({path: text.encode() for path, text in CORPUS.items()})
TOTAL, SAVE = "shop/cart.py::Cart.total", "shop/cart.py::Order.save"


def block(*lines):
    return "Because.\n\n```answer\n" + "\n".join(lines) + "\n```\n"


def f1(answer, *names):
    return score_answer(answer, names, SNAPSHOT).figures["answer_f1"]


@pytest.mark.parametrize(
    "line",
    [
        *(
            TOTAL,
            f"./{TOTAL}",
            f"- {TOTAL}",
            f"2. `{TOTAL}()`",
            f"* **{TOTAL}**",
            f"{TOTAL}:2",
            f'"{TOTAL}",',
        ),
        *("shop/cart.py:2::Cart.total", "shop/cart.py:Cart.total", "shop/cart.py::Cart::total"),
        *("shop/cart.py::total", "total", "Cart.total", "shop.cart.Cart.total", "cart.py::Cart.total"),
        *("shop\\cart.py::Cart.total", f"/work/copy/{TOTAL}", f"{TOTAL}(self, rate)", f"{TOTAL} (line 2)"),
        *(f"{TOTAL} - it adds, then rounds", f"{TOTAL}  # the sum", "Cart.total (shop/cart.py:2)"),
        *("Cart.total in shop/cart.py", "shop/cart.py:5", "shop/cart.py:4", "shop/cart.py#L2-L5"),
        *(f"{TOTAL}.<locals>.line", "shop/cart.py::line", f"corpus/{TOTAL}", f"../corpus/{TOTAL}"),
    ],
)
def test_a_name_is_read_however_it_is_written(line):
    assert f1(block(line), TOTAL) == 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cmd/run.go::(*Command).Execute", "cmd/run.go::Command.Execute"),
        ("cmd/run.go::func (c *Command) Execute()", "cmd/run.go::Command.Execute"),
        ("cmd.Command.Execute", "cmd/run.go::Command.Execute"),
        ("tests/test_cart.py::TestCart::test_total[a-1, b]", "tests/test_cart.py::TestCart.test_total"),
        ("shop/cart.py:12::save", SAVE),
        (TOTAL, "Cart.total"),
        (TOTAL, "shop/cart.py"),
        ("shop/cart.py::RATE", "shop/cart.py::RATE"),
    ],
)
def test_other_languages_and_what_authors_expect(line, expected):
    assert f1(block(line), expected) == 1


@pytest.mark.parametrize(
    ("line", "remark"),
    [
        ("shop/cart.py::save", "ambiguous"),
        ("save", "ambiguous"),
        ("shop/cart.py::Cart.save", "not expected"),
        ("shop/cart.py::Order", "not expected"),
        ("shop/cart.py", "not expected"),
        ("shop/cart.py::Basket.save", "invented"),
        ("shop/order.py::Order.save", "invented"),
        (f"src/{SAVE}", "invented"),
        ("tests/test_cart.py::Order.save", "invented"),
    ],
)
def test_a_near_miss_is_wrong_and_says_why(line, remark):
    scored = score_answer(block(line), [SAVE], SNAPSHOT)
    assert (scored.ruling, [each.remark for each in scored.details]) == ("wrong", [remark, "missed"])


@pytest.mark.parametrize(
    ("lines", "score", "ruling"),
    [
        ((TOTAL, SAVE), 1, "correct"),
        ((f"{TOTAL}, {SAVE}", "total"), 1, "correct"),
        ((TOTAL,), 2 / 3, "partial"),
        ((TOTAL, "made_up"), 0.5, "partial"),
        ((TOTAL, "made_up", "tax"), 0.4, "wrong"),
        (("none",), 0, "wrong"),
    ],
)
def test_misses_and_guesses_both_cost(lines, score, ruling):
    scored = score_answer(block(*lines), [TOTAL, SAVE], SNAPSHOT)
    assert (scored.figures["answer_f1"], scored.ruling) == (pytest.approx(score), ruling)


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{TOTAL} (the sum, with tax)",
            f"{TOTAL}: sums the lines",
            f"{TOTAL}(self) -> float",
            f"{TOTAL}—sums",
        ),
        *(
            f"{TOTAL}(a: dict[str, int], b=f(1))",
            f"[{TOTAL}](shop/cart.py#L2)",
            f'["{TOTAL}"]',
            f"{TOTAL}:L2",
        ),
        *(f"# Callers\n{TOTAL}", f"Callers:\n{TOTAL}", "shop/cart.py::Cart[T].total"),
    ],
)
def test_a_remark_or_a_heading_costs_nothing(line):
    assert f1(block(line), TOTAL) == 1


@pytest.mark.parametrize(
    "layout",
    [
        *("{}:\n{}", "## {}\n\n{}", "{}\n  {}", "**{}**\n- {}", "- `{}`:\n  - {}", "1. {}\n   - {}"),
        *("Callers in {}:\r\n{}\r", "// {}\n{}"),
    ],
)
def test_a_file_may_head_its_names(layout):
    twins = Snapshot.of(dict.fromkeys(("a/tax.py", "b/tax.py"), b"def rate(): ...\ndef due(): ...\n"))
    answer = block(layout.format("a/tax.py", "rate"), layout.format("b/tax.py", "due"))
    assert score_answer(answer, ["a/tax.py::rate", "b/tax.py::due"], twins).ruling == "correct"
    assert score_answer(answer, ["b/tax.py::rate", "a/tax.py::due"], twins).figures["answer_f1"] == 0


def test_a_heading_ends_with_its_list_and_a_file_in_a_list_is_a_guess():
    run = "cmd/run.go::Command.Execute"
    assert f1(block("shop/cart.py", "  total", "  Order.save", "Execute"), TOTAL, SAVE, run) == 1
    assert f1(block("shop/cart.py:", "total", "Others:", "Execute"), TOTAL, run) == 1
    assert f1(block("cmd/run.go", "total"), "cmd/run.go", TOTAL) == 1
    assert f1(block("9. cmd/run.go", "10. total"), "cmd/run.go", TOTAL) == 1
    assert f1(block("cmd/run.go", f"  {TOTAL}"), "cmd/run.go", TOTAL) == 1
    assert f1(block("cmd/run.go:", "shop/cart.py:"), "cmd/run.go", "shop/cart.py") == 1
    assert f1(block("Cart.total:", SAVE), TOTAL, SAVE) == 1


def test_a_second_name_on_a_line_counts():
    assert (
        f1(block(f"{TOTAL} and {SAVE}"), TOTAL, SAVE) == f1(block(f'["{TOTAL}", "{SAVE}"]'), TOTAL, SAVE) == 1
    )
    assert f1(block(f"{TOTAL} (or {SAVE})"), TOTAL) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "line", ["none (it does not exist)", "None found", "None. It does not exist.", "N/A"]
)
def test_none_may_give_its_reason(line):
    assert f1(block(line)) == 1


def test_a_mention_of_the_block_is_no_block():
    assert f1(block(TOTAL) + "That is the ```answer``` block.", TOTAL) == 1
    assert f1("I will end with an ```answer block.\n" + block(TOTAL), TOTAL) == 1
    assert f1("I will give an ```answer``` block next.") == f1("Here:\n```answer\n") == 0


def test_only_the_last_block_counts_and_none_needs_one():
    assert f1(block("tax") + block(TOTAL) + "```py\ntax\n```", TOTAL) == 1
    assert f1(f"~~~ Answer\r\n{TOTAL}\r\n", TOTAL) == 1
    assert (f1(block("None.")), f1(block("none", "tax")), f1("There is none.")) == (1, 0, 0)


TASKS = f"""
### 1 Callers
**Prompt**: Which functions call `tax`?
**Names**: `{TOTAL}`, `{SAVE}`

### 2 Change
**Prompt**: Where would a change to how a coupon comes off the price go?
**Names**: `shop/cart.py::discount`

### 3 Absent
**Prompt**: Which functions call `vat`?
**Names**: none
"""


@pytest.fixture
def report(tmp_path, server):
    folder = write_set(tmp_path, corpus=CORPUS, top='primary = "answer_f1"')
    (folder / "tasks.md").write_text(TASKS)
    server.script = lambda seen: Say(f"It is {SAVE}." if "Be brief" in str(seen.body) else block(SAVE))
    return armlab_json("run", folder, *model_flags(server))


def test_a_run_grades_itself_and_tells_a_missing_block_from_a_wrong_answer(report, server):
    graded = {(s["task"], s["arm"]): (s["grade"], s["graded_by"]) for s in report["sessions"]}
    assert graded["1", "baseline"] == ("partial", "code")
    assert graded["3", "baseline"] == graded["1", "candidate"] == ("wrong", "code")
    assert (report["primary"], report["no_answer_block"]) == ("answer_f1", {"baseline": 0, "candidate": 3})
    assert [alert for alert in report["alerts"] if "no `answer` block" in alert and "candidate" in alert]
    assert report["checks"] == []
    asked = {str(request.body["messages"][-1]).partition("?")[2] for request in server.requests}
    assert len(asked) == 1 and "```answer" in asked.pop()  # The wording does not give `none` away.


def test_controls_with_no_model_stand_beside_the_arms(report):
    assert report["controls"]["grep"] == pytest.approx(2 / 3)
    assert report["controls"]["bm25"] >= 1 / 3
    assert report["grep_answers"] == ["1", "3"]
    assert "no model: grep" in armlab("report", "last").stdout


def test_a_person_overrules_code_and_a_judge_does_not(report, store):
    first, second = (each["id"] for each in report["sessions"] if each["task"] == "2")
    store.grades.add(Grade(session=first, grader="ann", ruling="correct"))
    store.grades.add(Grade(session=first, grader="code", ruling="wrong", by_code=True))  # graded again
    store.grades.add(Grade(session=second, grader="model", ruling="correct", judge=True))
    ruled, judged = store.sessions.get(first), store.sessions.get(second)
    assert (ruled.graded_by, ruled.value("answer_f1"), ruled.metrics["answer_f1"]) == ("ann", 1, 0)
    assert (judged.graded_by, judged.grade) == ("code", "wrong")
    assert any("overruled code on 1 answer" in label for label in armlab_json("report", "last")["labels"])
