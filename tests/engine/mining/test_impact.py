import sys

import pytest

from tests.support.histories import shop

pytestmark = pytest.mark.usefixtures("no_checkers")
PYTEST = [sys.executable, "-m", "pytest", "-x"]
FILES = {
    "src/till/__init__.py": """\
        import functools

        def net():
            "Before tax."
            return 1

        def gross():
            if net():
                return 2

        def rate(): return 3

        @functools.cache
        def cached():
            return 4

        def optional():
            return 5

        def unfinished():
            return 6
    """,
    "tests/test_till.py": """\
        import contextlib, pathlib, pytest, till

        @pytest.mark.parametrize("times", [1, 2])
        def test_before_tax(times):
            pathlib.Path("litter").touch()
            assert till.net() == 1 and till.net.__doc__ == "Before tax."

        class TestTax:
            def test_after(self):
                assert till.gross() == 2

        def test_first_use():
            till.cached()

        def test_second_use():
            till.cached()

        def test_swallows():
            with contextlib.suppress(Exception):
                till.optional()

        def test_fails_anyway():
            assert till.unfinished() == 0

        def test_percent():
            assert till.rate() == 3
    """,
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    repo = shop(tmp_path / "repo", fixes=1)
    repo.commit("Add", FILES)
    return repo


def test_only_what_a_run_of_the_copy_confirms_is_asked(repo, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(repo.folder / "src"))  # as an editable install does
    before = repo.contents()
    mined = repo.mine(test_command=[*PYTEST, str(repo.folder / "tests")])
    assert repo.answers("impact") == {
        "net": {"tests/test_till.py::test_before_tax", "tests/test_till.py::TestTax.test_after"},
        "gross": {"tests/test_till.py::TestTax.test_after"},
        "rate": {"tests/test_till.py::test_percent"},
    }
    assert "test_fails_anyway" in mined.notes[0]
    assert repo.contents() == before


def test_a_suite_that_imports_the_original_is_refused(repo):
    repo.commit("Pin", {"conftest.py": f"import sys\nsys.path.insert(0, {str(repo.folder / 'src')!r})\n"})
    assert "installed elsewhere" in repo.mine(test_command=PYTEST).skipped["impact"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["no-such-program"], "was not found"),
        (["true"], "did not run pytest"),
        ([*PYTEST, "--no-such-flag"], "unrecognized arguments"),
    ],
)
def test_a_failing_command_is_explained_and_the_rest_is_mined(repo, command, said):
    mined = repo.mine(test_command=command)
    assert said in mined.skipped["impact"] and mined.added["history"] == 1
