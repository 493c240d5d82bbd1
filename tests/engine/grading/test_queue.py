import itertools
import json

import pytest

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.grading.citations import CorpusFiles
from armlab.engine.grading.masking import MASK, blind_answer
from armlab.engine.grading.queue import GradingQueue
from armlab.engine.store.records import Grade, SessionRecord
from tests.support.lab import draft, run_set, write_set
from tests.support.rulings import write_criteria_set
from tests.support.scripted import Say
from tests.support.staged import finished_run


@pytest.fixture
async def run(tmp_path, store, server):
    answer = "The candidate used grep: 3 attempts (src/retry.py:1, docs/retry.md:3, gone.py:4)."
    numbers = itertools.count()

    def script(seen):
        if not seen.tool_results:
            return Say(calls=[("read", {"path": "src/retry.py"})])
        return Say(f"{answer} Answer {next(numbers)}.")

    server.script = script
    return await run_set(store, write_set(tmp_path, tasks=8), server, parallel=4)


def blind(answer, manifest):
    place = {"position": 0, "task": manifest.tasks[0].id, "arm": "baseline", "repetition": 1, "attempt": 1}
    return blind_answer(SessionRecord(id="s", run="r", status="done", answer=answer, **place), manifest)


def rule_all(queue):
    order = []
    while queue.current:
        order.append(queue.current.session)
        queue.rule("correct")
    return order


async def test_each_grader_meets_every_answer_once_in_their_own_order(store, run):
    planned = [session.id for session in store.sessions.of_run(run)]
    ann, bo = (rule_all(GradingQueue(store, run, name)) for name in ("ann", "bo"))
    assert sorted(ann) == sorted(bo) == sorted(planned)
    assert len({tuple(ann), tuple(bo), tuple(planned)}) == 3
    assert GradingQueue(store, run, "ann").current is None
    assert all(session.blind for session in store.sessions.of_run(run))


async def test_a_card_is_masked_and_hints_never_become_grades(store, run):
    card = GradingQueue(store, run).current
    assert card.answer.startswith(f"The {MASK} used {MASK}: 3 attempts")
    assert card.facts == {r"\b3 attempts": True}
    assert [citation.problem for citation in card.citations] == ["", "", "no such file"]
    assert store.sessions.get(card.session).grade is None


async def test_undo_returns_to_the_card_and_restores_the_earlier_grade(store, run):
    queue = GradingQueue(store, run)
    session = queue.current.session
    queue.rule("partial", "thin", ("facts",))
    queue.go_to(session)
    queue.rule("wrong")
    queue.undo()
    assert (queue.current.session, queue.current.mine.ruling, queue.current.mine.note) == (
        session,
        "partial",
        "thin",
    )
    queue.undo()
    assert (queue.done, store.sessions.get(session).grade, queue.can_undo) == (0, None, False)
    assert [grade.ruling for grade in store.grades.history(session)] == ["partial", "wrong", "partial", None]


async def test_a_skipped_card_comes_last(store, run):
    queue = GradingQueue(store, run)
    skipped = queue.current.session
    queue.skip()
    assert rule_all(queue)[-1] == skipped


async def test_a_task_stays_until_its_answers_are_graded_and_their_arms_are_shuffled(store, run):
    order = [store.sessions.get(session) for session in rule_all(GradingQueue(store, run))]
    assert [each.task for each in order] == [f"1.{n}" for n in range(1, 9) for _ in range(2)]
    planned = {each.task: each.arm for each in reversed(store.sessions.of_run(run))}
    leading = [
        [store.sessions.get(answers[0]).arm for answers in GradingQueue(store, run, name).answers.values()]
        for name in "abcdefgh"
    ]
    assert any(arms != [planned[task] for task in sorted(planned)] for arms in leading)
    assert {arms[0] for arms in leading} | {arms[1] for arms in leading} == {"baseline", "candidate"}


async def test_identical_answers_get_one_ruling_one_undo_and_share_their_blindness(store, tmp_path):
    def answer(record):
        return (
            "Five."
            if (record.arm, record.repetition) == ("baseline", 2)
            else "Three.\n"[: 5 + record.repetition]
        )

    run = await finished_run(store, write_set(tmp_path, tasks=1), answer, repetitions=2)
    three = [each.id for each in store.sessions.of_run(run) if each.answer != "Five."]
    store.grades.expose(three[:1], "ann", "watched")
    queue = GradingQueue(store, run, "ann")
    queue.go_to(three[1])
    queue.rule("correct")
    assert {(g.session, g.blind) for g in store.grades.standing(run)} == {(each, False) for each in three}
    assert (queue.done, queue.current.answer) == (3, "Five.")
    queue.step(1)
    assert queue.current.session in three
    queue.step(1)
    assert queue.current.answer == "Five."
    queue.undo()
    assert (queue.done, store.grades.standing(run)) == (0, [])


async def test_a_ruling_reads_no_more_of_the_store_as_grades_pile_up(store, run):
    queue, read = GradingQueue(store, run), []
    since = store.grades.since
    store.grades.since = lambda *given: read.append(since(*given)) or read[-1]
    store.grades.standing = store.sessions.answered = None
    rule_all(queue)
    assert [len(grades) for grades, _ in read] == [1] * 16


async def test_revealing_is_recorded_and_shows_what_was_read(store, run):
    queue = GradingQueue(store, run, "ann")
    reveal = queue.reveal()
    assert [reading for _, reading in reveal.readings] == ["read", "not read", "not read"]
    queue.rule("correct")
    assert store.sessions.get(reveal.record.id).blind is False
    GradingQueue(store, run, "bo").rule_on(reveal.record.id, "wrong")
    assert store.sessions.get(reveal.record.id).blind is True


async def test_disagreements_with_a_judge_come_first_until_ruled_again(store, run):
    disputed = rule_all(GradingQueue(store, run, "ann"))[5]
    store.grades.add(Grade(session=disputed, grader="model", ruling="wrong", judge=True))
    newcomer = GradingQueue(store, run, "bo").current
    assert (newcomer.session, newcomer.disputed, newcomer.judge) == (disputed, True, None)
    assert rule_all(GradingQueue(store, run, "ann")) == [disputed]


@pytest.mark.parametrize(
    ("answer", "masked"),
    [
        ("I used ranked_search, then Ranked Search.", "I used _, then _."),
        ("As Scripted (openai/scripted), arm baseline.", "As _ (_), arm _."),
        ("I read it with `read`, read(x) and the find tool.", "I read it with `_`, _(x) and the _ tool."),
        ("Call response.read() to find a value.", "Call response.read() to find a value."),
        ("See src/baseline.py:3 and grep/main.go", "See src/baseline.py:3 and grep/main.go"),
        ("mcp__mine__lookup said so", "_ said so"),
        ("A client retries; arm a and `client` differ.", "A client retries; arm _ and `client` differ."),
        ("The cache holds 20 items, says the cache arm.", "The cache holds 20 items, says the _ arm."),
        ("It is with-graph, or With Graph.", "It is _, or _."),
    ],
)
def test_names_are_masked_and_ordinary_words_are_not(tmp_path, answer, masked):
    arms = '[arms.baseline]\n[arms.a]\ntools = ["read", "ranked_search"]\n[arms.client]\n'
    arms += "[arms.cache]\n[arms.20]\n[arms.with-graph]\n"
    manifest = draft(write_set(tmp_path, arms=arms), model="openai/scripted").design
    assert blind(answer, manifest) == masked.replace("_", MASK)


def test_a_name_that_the_task_asks_about_stays_even_as_code(tmp_path):
    manifest = draft(write_set(tmp_path, answer="`Response.read`"), model="openai/scripted").design
    answer = "`read`, as in read(), found with the read tool."
    assert blind(answer, manifest) == f"`read`, as in read(), found with the {MASK} tool."


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ("see `src/a.py:2`.", [("src/a.py:2", "")]),
        ("(./src/a.py:1-3) and src\\a.py#L2-L3", [("src/a.py:1-3", ""), ("src/a.py:2-3", "")]),
        (
            "a.py, lines 1 to 2; `a.py` (line 3); Makefile:1",
            [("src/a.py:1-2", ""), ("src/a.py:3", ""), ("Makefile:1", "")],
        ),
        ("/tmp/copy/src/a.py:2:7", [("src/a.py:2", "")]),
        ("src/a.py:4", [("src/a.py:4", "no such line: the file has 3 lines")]),
        ("src/a.py:0", [("src/a.py:0", "no such line: the file has 3 lines")]),
        (
            "old/a.py:1 ../../etc/x.py:1",
            [("old/a.py:1", "no such file"), ("../../etc/x.py:1", "no such file")],
        ),
        ("b.py:1", [("b.py:1", "could be any of 2 files")]),
        ("localhost:8080, http://example.com:443, 127.0.0.1:80, 12:30, ratio 3:1", []),
    ],
)
def test_citations_resolve_against_the_snapshot(store, answer, found):
    snapshot = Snapshot.of({"src/a.py": b"1\n2\n3\n", "x/b.py": b"", "y/b.py": b"", "Makefile": b"all:\n"})
    store.snapshots.add(snapshot)
    citations = CorpusFiles(store, snapshot.id).citations(answer)
    assert [(str(citation.span), citation.problem) for citation in citations] == found


async def test_tasks_that_code_has_graded_come_last(store, tmp_path):
    folder = write_criteria_set(tmp_path)
    rows = [
        {"id": "by-code", "prompt": "Who retries?", "names": "none"},
        {"id": "by-hand", "prompt": "How often?", "answer": "Three times."},
    ]
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = await finished_run(store, folder, lambda record: f"As {record.position} says.")
    task_of = store.sessions.answered(run)
    order = [task_of[session] for session in rule_all(GradingQueue(store, run))]
    assert order == ["by-hand", "by-hand", "by-code", "by-code"]
