import pytest

from armlab.engine.mining.edits import fairness, prompts
from tests.support.edits import FILES, SOURCE, TEST_FILE, patch_of, snapshot_of

OLD = b"Version 2\n---------\n\n-   Totals are rounded to whole cents when they are shown.\n"


def test_only_a_new_changelog_entry_counts_and_it_loses_its_pointers():
    new = OLD.replace(b"shown.", b"printed.") + (
        b"-   :meth:`~Cart.total` counts ``None``, as it did\n    before :pr:`7`. :issue:`12`, :pr:`13`\n"
        b"\nVersion 3 of the shop\n---------\n"
    )
    assert prompts.new_entries(OLD, new) == [
        "`Cart.total` counts `None`, as it did before an earlier change."
    ]


def test_an_entry_takes_the_place_of_a_body_that_tells_how():
    message = "Keep the cart when a login fails\n\nCopy the session before it is cleared."
    entry = "A wrong password no longer empties anything."
    assert prompts.describe(message, [entry]) == [entry, "Keep the cart when a login fails"]
    assert prompts.describe(message, [])[1] == "Copy the session before it is cleared."


def test_a_squash_loses_its_list_of_commits_and_its_code():
    message = "Keep the cart at login (#4)\n\n* First try\n\nIt was lost.\n```\nx = 1\n```\n* Try it again"
    assert prompts.describe(message, []) == ["Keep the cart at login", "It was lost."]


def test_a_paragraph_that_quotes_the_fix_or_names_a_new_test_is_dropped():
    fix = patch_of({SOURCE: "def add(a, b):\n    return sum([a, b], 0)\n"})
    tests = patch_of({TEST_FILE: FILES[TEST_FILE] + "def test_both_sides(): pass\n"})
    said = ["`add(a, b)` subtracts.", "Write `return sum([a,b], 0)`.", "See test_both_sides."]
    assert prompts.without_answer(said, fix, tests) == said[:1]


@pytest.mark.parametrize(
    ("source", "test", "prompt", "needed"),
    [
        ("def plus(): pass", "calc.plus()", "Add a sum.", "plus"),
        ("def plus(): pass", "calc.plus()", "Add `plus`.", ""),
        ("def plus(): pass", "calc.add(1, 2)  # not plus", "Add a sum.", ""),
        ("raise E(f'add return {a}')", "assert 'add return 1' in said", "Refuse it.", "add return"),
        ("raise E(f'add return {a}')", "assert 'add return 1' in said", "Say 'add return'.", ""),
        ("def f():\n    '''Gives nothing.'''", "assert said == 'Gives nothing'", "Refuse it.", ""),
    ],
)
def test_a_name_or_text_that_only_the_fix_brings_cannot_be_guessed(source, test, prompt, needed):
    base = snapshot_of(FILES)
    after = snapshot_of(
        FILES | {SOURCE: f"{FILES[SOURCE]}{source}\n", TEST_FILE: f"{FILES[TEST_FILE]}{test}\n"}
    )
    in_fix, in_tests = (fairness.added_vocabulary(base, after, [path]) for path in (SOURCE, TEST_FILE))
    assert fairness.unguessable(in_fix, in_tests, base, prompt) == needed
