import pytest

from armlab.engine.text.patterns import compile_pattern


@pytest.mark.parametrize(
    "pattern",
    ["a{100001}", "(a{999}){999}", "(?x)(a{999}) {999}", "a{99999}b{99999}", "a{" + "9" * 5000 + "}"],
)
def test_repeats_that_would_fill_the_memory_are_refused(pattern):
    with pytest.raises(ValueError, match="100,000 counted repeats"):
        compile_pattern(pattern)


def test_counts_side_by_side_and_escaped_braces_are_not_multiplied():
    assert compile_pattern(".{100}a.{100}b.{100}").fullmatch("a" * 201 + "b" * 101)
    assert compile_pattern(r"\{999999}").fullmatch("{999999}")
