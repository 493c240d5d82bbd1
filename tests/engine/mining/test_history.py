import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.mining.messages import description
from tests.support.histories import shop

pytestmark = pytest.mark.usefixtures("no_checkers")
FIX = "Round half cents down for every customer"
CART = """\
    class Cart:
        def total(self, rate):
            "The sum."
            return rate + 1

        def empty(self):
            return 2
"""
LANGUAGES = {  # The part between the bars is deleted.
    "cart.py": "class Cart:\n def total(self):\n  return 1\n| def old_rebate(self): pass\n|",
    "cart.go": "package a\nfunc (c *Cart) total() int { return 1 }\n|func (c *Cart) old_rebate() {}\n|",
    "cart.js": "class Cart {\n total() { return 1; }\n| old_rebate() {}\n|}\n",
    "cart.ts": "class Cart {\n total(): number { return 1; }\n| old_rebate() {}\n|}\n",
    "cart.rs": "impl Cart {\n fn total() -> u8 { 1 }\n| fn old_rebate() {}\n|}\n",
    "Cart.java": "class Cart {\n int total() { return 1; }\n| void old_rebate() {}\n|}\n",
}


@pytest.mark.parametrize("path", LANGUAGES)
def test_changes_and_deleted_names_are_mined_in_each_language(tmp_path, path):
    repo = shop(tmp_path / "repo", fixes=5)
    before, deleted, after = LANGUAGES[path].split("|")
    repo.commit("Add", {path: before + deleted + after})
    parent = repo.commit("Trim", {path: before + after})
    fix = repo.fix(FIX, path, "1", "7")
    repo.mine()
    (task,) = repo.tasks(f"history {fix[:12]}")
    assert (task.names, task.rev, task.files) == ((f"{path}::Cart.total",), parent, (path,))
    assert FIX in task.prompt and fix in task.evidence and task.category == "Bug localization"
    (absent,) = repo.tasks("absent")
    assert (absent.names, absent.rev, absent.terms) == ((), fix, ("old_rebate",))
    assert f"`Cart.old_rebate` in `{path}`" in absent.prompt


def test_a_deleted_name_that_a_file_still_holds_is_not_called_absent(tmp_path):
    repo = shop(tmp_path / "repo", fixes=6)
    repo.commit("Add", {"a.py": "def keep(): pass\ndef old_rebate(): pass\n"})
    repo.commit("Trim", {"a.py": "def keep(): pass\n", "b.js": "function oldRebate() {}\n"})
    assert "absent" in repo.mine().skipped


@pytest.mark.parametrize(
    ("message", "old", "new"),
    [
        ("Fix the rounding", "+ 1", "+ 3"),
        ("Refactor how half cents are rounded down", "+ 1", "+ 3"),
        ("Round the Totals down for every customer", "+ 1", "+ 3"),
        ("Round half cents down in cart.py for everyone", "+ 1", "+ 3"),
        (FIX, "+ 1", "+ 1  # half cents"),
        (FIX, "The sum.", "All of it."),
        (FIX, "rate):", "rate: int) -> int:"),
        (FIX, "+ 1", "+ 3\n\n    def cents(self):\n        return 0"),
    ],
)
def test_an_unfair_change_is_not_asked_about(repo, message, old, new):
    repo.commit("Start", {"cart.py": CART})
    repo.fix(message, "cart.py", old, new)
    with pytest.raises(InputError, match="No task could be mined"):
        repo.mine()
    assert not repo.set.exists()


def test_a_pull_request_is_one_change_and_a_merged_branch_is_walked_into(repo):
    start = repo.commit("Start", {"cart.py": CART})
    repo.git("switch", "-qc", "stable")
    repo.git("switch", "-qc", "topic")
    repo.fix("First try at getting the cents right", "cart.py", "+ 1", "+ 3")
    repo.fix("Second try at getting the cents right", "cart.py", "+ 3", "+ 4")
    repo.git("switch", "-q", "stable")
    repo.git("merge", "--no-ff", "topic", "-m", f"Merge pull request #7 from a/topic\n\n{FIX}")
    repo.git("switch", "-q", "main")
    repo.git("merge", "--no-ff", "stable", "-m", "Bring the stable branch and its fixes into main")
    repo.mine()
    (task,) = repo.tasks()
    assert task.rev == start and FIX in task.prompt and "#7" not in task.prompt


def test_few_tasks_share_an_answer_and_the_control_knows_only_earlier_changes(repo):
    repo.commit("Start", {"cart.py": CART})
    repo.fix("Keep a basket that has one item", "cart.py", "return 2", "return 0")
    for number in range(1, 6):
        repo.fix(f"{FIX} of class {number}", "cart.py", f"+ {number}", f"+ {number + 1}")
    repo.mine()
    repo.mine()
    first, *others = sorted(repo.tasks(), key=lambda task: task.names)
    assert (first.names, first.most_changed) == (("cart.py::Cart.empty",), "")
    assert [task.names for task in others] == [("cart.py::Cart.total",)] * 2
    assert all(task.most_changed.startswith("cart.py::Cart.") for task in others)


def test_rust_tests_in_the_source_file_are_tests_and_no_part_of_the_answer(repo):
    code = "fn total() -> u8 {{\n    {0}\n}}\n\n#[cfg(test)]\nmod tests {{\n    fn sums() {{ {0}; }}\n}}\n"
    repo.commit("Start", {"src/lib.rs": code.format(1)})
    repo.commit(FIX, {"src/lib.rs": code.format(2)})
    repo.mine()
    assert [task.names for task in repo.tasks()] == [("src/lib.rs::total",)]


def test_a_folder_of_a_repository_gets_paths_from_that_folder(tmp_path):
    repo = shop(tmp_path / "repo", fixes=1)
    repo.folder /= "shop"
    repo.mine()
    assert [task.names for task in repo.tasks()] == [("steps.py::step_a",)]


def test_a_description_has_no_trailers_links_or_numbers():
    message = (
        "fix(cart): Keep `sum()` exact past 99 items (#12)\n\nKeep `sum()` exact past 99 items\n\n"
        "It lost a\ncent. Fixes #3, see https://tracker.test/3\n\nSigned-off-by: A <a@example.com>\n"
    )
    assert description(message) == ["Keep `sum()` exact past 99 items", "It lost a cent."]


def test_a_message_that_looks_like_markdown_stays_text(repo):
    repo.commit("Start", {"cart.py": CART})
    body = "### 9.9 This is no task\n\n**Names**: `a.py::b` and more\n\n```\nan open fence <!-- \x1b[2J"
    repo.fix(f"{FIX}\n\n{body}", "cart.py", "+ 1", '+ len("""\n```\n### 9.8 x\n-->\n""")')
    repo.mine()
    (task,) = repo.tasks()
    assert task.names == ("cart.py::Cart.total",) and "### 9.9" in task.prompt and "+```" in task.evidence


def test_a_path_with_spaces_and_accents_is_read_back(repo):
    repo.commit("Start", {"my café/cart.py": CART})
    repo.fix(FIX, "my café/cart.py", "+ 1", "+ 3")
    repo.mine()
    assert [task.names for task in repo.tasks()] == [("my café/cart.py::Cart.total",)]
