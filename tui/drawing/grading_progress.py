"""The lines around a card: where it is among its task's answers, the run's tasks, and the marks."""

from collections.abc import Collection, Mapping, Sequence

from armlab.engine.grading.cards import Card
from armlab.engine.grading.queue import GradingQueue
from armlab.tui.drawing.rows import TextRow, row, spread, width_of
from armlab.tui.drawing.states import STATES

_MOST_DOTS = 12


def answer_title(queue: GradingQueue, card: Card) -> str:
    answers = queue.answers.get(card.task.id, [])
    if card.session not in answers:
        return "Answer"
    title = f"Answer {answers.index(card.session) + 1:,} of {len(answers):,}"
    return f"{title} · {len(card.identical):,} identical" if len(card.identical) > 1 else title


def task_dots(queue: GradingQueue, card: Card) -> TextRow:
    """This grader's rulings on the task's answers, in the order that they come."""
    answers = queue.answers.get(card.task.id, [])
    dots: TextRow = []
    for session in answers if len(answers) <= _MOST_DOTS else ():
        mine = queue.grades.mine(session)
        if session in card.identical:
            dots.append(("●", "primary"))
        elif mine and mine.ruling:
            dots.append((STATES[mine.ruling].glyph, STATES[mine.ruling].role))
        else:
            dots.append(("○", "faint"))
    return dots


def task_row(queue: GradingQueue, task_id: str, width: int) -> TextRow:
    task = queue.manifest.task_by_id[task_id]
    done, total = queue.done_in(task_id), len(queue.answers[task_id])
    count = ("✓", "good") if done == total else (f"{done:,}/{total:,}", "muted")
    return spread(row((f"{task.id} ", "bold"), (task.title or task.prompt[:80], "muted")), [count], width)


def mark_rows(
    marks: Mapping[str, str], keys: Sequence[str], chosen: Collection[str], width: int
) -> tuple[list[TextRow], dict[str, tuple[int, range]]]:
    """With their meanings if those fit on one line. Also gives each mark's row and columns."""

    def boxes(labels: Mapping[str, str]) -> dict[str, TextRow]:
        return {
            mark: row(
                (f" {key} ", "accent bold"),
                (f"[x] {labels[mark]} ", "warn bold")
                if mark in chosen
                else (f"[ ] {labels[mark]} ", "muted"),
            )
            for mark, key in zip(marks, keys, strict=False)
        }

    rows: list[TextRow] = [[("Marks:", "muted")]]
    indent = width_of(rows[0])
    shown = boxes(marks)
    if indent + sum(map(width_of, shown.values())) > width:
        shown = boxes({mark: mark for mark in marks})
    places: dict[str, tuple[int, range]] = {}
    for mark, box in shown.items():
        if places and width_of(rows[-1] + box) > width:
            rows.append([(" " * indent, "")])
        start = width_of(rows[-1])
        rows[-1] += box
        places[mark] = len(rows) - 1, range(start, start + width_of(box))
    return rows, places
