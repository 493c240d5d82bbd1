from tests.support.edits import (
    FIXED,
    FIXING,
    NEW_TESTS,
    SOURCE,
    TEST_FILE,
    patch_of,
    shell_arm,
    swe_bench_row,
    write_edit_set,
)
from tests.support.lab import armlab, armlab_json


def test_a_reused_patch_keeps_its_grade_and_is_tested_again_when_its_tests_change(tmp_path, store):
    arms = {"idle": shell_arm("echo no"), "fixer": shell_arm(FIXING)}

    def run(*flags, **keys):
        report = armlab_json("run", write_edit_set(tmp_path, arms, **keys), "--trust", *flags)
        return next(session for session in report["sessions"] if session["arm"] == "fixer")

    first, again = run(), run("--reuse", "last")
    assert (again["patch"], again["grade"], again["metrics"]) == (first["patch"], "correct", first["metrics"])
    harder = swe_bench_row(
        test_patch=patch_of({TEST_FILE: NEW_TESTS.replace("add(1, 2)", "plus(1, 2)")}),
        patch=patch_of({SOURCE: FIXED + FIXED.replace("add", "plus")}),
    )
    amended = run("--reuse", "last", "--amend", "Harder.", rows=[harder])
    assert (amended["reused_from"], amended["grade"]) == (again["run"], "wrong")
    assert len(store.grades.history(amended["id"])) == 1
    assert "+    return a + b" in armlab("show", "last", "calc-1").stdout
