import pytest

from armlab.engine.core.blocks import Table
from armlab.engine.grading.agreement import agreement_sentence, agreements, cohens_kappa, judge_section
from armlab.engine.reports.build import build_report
from armlab.engine.store.records import Grade
from tests.support.judging import answered as answered


@pytest.mark.parametrize(
    ("counts", "kappa"),
    [
        ([[20, 5], [10, 15]], 0.4),  # observed 0.7, by chance 0.5
        ([[3, 0, 0], [0, 2, 0], [0, 0, 1]], 1),
        ([[0, 4], [4, 0]], -1),
        ([[4, 0], [4, 0]], 0),
        ([[5, 0], [0, 0]], None),
        ([[0, 0], [0, 0]], None),
    ],
)
def test_kappa(counts, kappa):
    assert cohens_kappa(counts) == pytest.approx(kappa)


def test_each_judge_is_set_against_the_latest_persons_grade(answered):
    store, run = answered
    assert judge_section(store, store.results(run)).blocks == ()
    sessions = sorted((one for one in store.results(run).sessions if one.gradable), key=lambda one: one.arm)

    def grade(grader, *rulings, judge=False):
        pairs = zip(sessions, rulings, strict=False)
        store.grades.add(*(Grade(session=s.id, grader=grader, ruling=r, judge=judge) for s, r in pairs))

    grade("a/judge", "correct", "wrong", "wrong", "correct", "correct", judge=True)
    assert "unknown" in agreement_sentence(agreements(store, store.results(run))[0])
    grade("ada", "wrong")
    grade("bob", "correct", "wrong", "wrong", "partial")

    [found] = agreements(store, store.results(run))
    assert (found.judged, found.compared, found.agreed, found.cost_usd) == (5, 4, 3, None)
    assert found.kappa == pytest.approx(0.6)
    assert found.leniency == {"baseline": 0, "candidate": 0.5}
    section = judge_section(store, store.results(run))
    table, _ = [block for block in section.blocks if isinstance(block, Table)]
    assert [[cell.text for cell in row[1:]] for row in table.rows] == [list("100"), list("100"), list("002")]
    assert table.rows[1][1].sessions == (sessions[3].id,)
    assert section.data["judges"][0]["judge"] == "a/judge"


def test_the_embedded_judges_grades_carry_a_warning(answered):
    store, run = answered
    store.grades.add(
        Grade(session=store.results(run).sessions[0].id, grader="local", ruling="wrong", judge=True)
    )
    assert any("expect wrong rulings" in label for label in build_report(store, run).labels)
