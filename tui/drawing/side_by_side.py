"""One task's sessions in columns, with like beside like: why one arm won and another lost."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from armlab.engine.analysis.context_sources import context_parts, source_name
from armlab.engine.analysis.figures import GRADE, figure
from armlab.engine.core.metrics import Metric
from armlab.engine.core.task import Task
from armlab.engine.core.transcript import Call
from armlab.engine.reports.session_account import Account, aligned_calls
from armlab.engine.text.diffs import diff_summary
from armlab.engine.text.strings import one_line, plural
from armlab.tui.drawing import entries
from armlab.tui.drawing.code import diff
from armlab.tui.drawing.folds import Fold, Folds
from armlab.tui.drawing.markdown import markdown
from armlab.tui.drawing.rows import (
    LazyRows,
    TextRow,
    fit,
    joined,
    prose,
    row,
    spread,
    styled,
    unwrapped,
    wrap,
)
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.states import meter, state_of
from armlab.tui.drawing.task import draw_expectations, draw_findings, draw_grades

NARROWEST = 36  # of a column
_BETWEEN = (" │ ", "rule")
_MOST = 12  # of a list in the summary
_RESULT_LINES = 40
_PIECES = 50


class Column(NamedTuple):
    name: str
    colour: str
    account: Account


class SideBySide:
    def __init__(
        self, task: Task, columns: Sequence[Column], metrics: Sequence[Metric], folds: Folds
    ) -> None:
        self.task = task
        self.columns = columns
        self.names: TextRow = []  # the row that heads the columns
        self.names_at = 0
        self._accounts = [column.account for column in columns]
        self._metrics = [metric for metric in metrics if metric.name != GRADE]
        self._folds = folds
        self._width = 0

    def draw(self, sheet: Sheet, *, raw: bool, plants: bool) -> None:
        self._width = max((sheet.width + 3) // len(self.columns) - 3, 8)
        self._question(sheet, plants=plants)
        self._names(sheet)
        self._beside(sheet, self._outcome)
        if any(account.patch is not None for account in self._accounts):
            sheet.heading("Patches")
            self._beside(sheet, _patch)
        sheet.heading("Returned" if any(account.returned for account in self._accounts) else "Answers")
        self._beside(sheet, lambda column, account: self._answer(column, account, raw=raw))
        if any(account.calls for account in self._accounts):
            sheet.heading("Tool calls (= marks a shared step)")
            self._calls(sheet)
        self._tokens(sheet)
        self._figures(sheet)

    def _join(self, cells: Sequence[TextRow | None]) -> TextRow:
        return joined([fit(cell or [], self._width) for cell in cells], _BETWEEN)

    def _beside(self, sheet: Sheet, draw: Callable[[Sheet, Account], None]) -> None:
        sheets = [Sheet(self._width) for _ in self._accounts]
        for column, account in zip(sheets, self._accounts, strict=True):
            draw(column, account)
        height = max(column.height for column in sheets)
        sheet.add(LazyRows(height, lambda y: self._join([column[y] for column in sheets])))

    def _question(self, sheet: Sheet, *, plants: bool) -> None:
        task, bar = self.task, [("▌ ", "accent")]
        rows = prose(unwrapped(task.prompt), sheet.width, "bold", bar)
        preview = row((f"  {one_line(task.prompt, 300)}", "bold"))
        if len(rows) <= 3 or self._folds.line(sheet, "question", row(("Task", "muted bold")), preview):
            sheet.add(rows)
        expected = Sheet(sheet.width)
        draw_expectations(expected, task, plants=plants)
        planted = ", ".join(f"{plant.archetype} at {plant.span}" for plant in task.plants if plants)
        gist = ", ".join(task.names or ()) or task.reference or planted or ", ".join(task.files)
        preview = row((f"  {one_line(gist, 300)}", "muted"))
        if expected.height and self._folds.line(sheet, "expected", row(("Expected", "muted bold")), preview):
            sheet.add(list(expected))
        sheet.gap()

    def _names(self, sheet: Sheet) -> None:
        cells = []
        for at, (name, colour, account) in enumerate(self.columns):
            left = at * (self._width + 3)
            sheet.stop(account.session, left, left + self._width)
            cells.append(spread(row((name, colour)), state_of(account.session).row, self._width))
        self.names, self.names_at = styled(self._join(cells), "chosen"), sheet.height
        sheet.add([self.names])

    def _outcome(self, sheet: Sheet, account: Account) -> None:
        session = account.session
        if session.reason:
            sheet.text(one_line(session.reason, 400), "bad" if session.failed else "muted")
        for flag in session.flags:
            sheet.line((one_line(flag, 300), "warn"), bullet=("⚑ ", "warn"))
        for metric in self._metrics[:1]:
            if session.value(metric.name) is not None:
                sheet.line(
                    (f"{metric.label} ", "muted"), figure(session.value(metric.name), metric, [session])
                )
        if account.evaluated:
            sheet.add(wrap(entries.remark_row(account.evaluated), sheet.width))
            faults = [(each.name, each.remark) for each in account.evaluated.details if not each.passed]
            _listed(sheet, faults, "bad")
        _relevant_files(sheet, account)
        if broken := [(each.text, each.problem) for each in account.citations if each.problem]:
            sheet.line((f"{len(broken)} of {plural(len(account.citations), 'citation')} broken", "bad"))
            _listed(sheet, broken, "bad")
        draw_findings(sheet, account.findings)
        draw_grades(sheet, [grade for grade in account.grades if not grade.by_code])

    def _answer(self, sheet: Sheet, account: Account, *, raw: bool) -> None:
        if account.returned:
            pieces = account.returned.pieces
            for rank, piece in enumerate(pieces[:_PIECES], 1):
                mark = ("✓ ", "good") if piece.path in self.task.files else "  "
                line = row((f"{rank:>2} ", "faint"), mark, entries.place(piece))
                sheet.add([spread(line, row((f"{piece.tokens:,} tok", "muted")), sheet.width)])
            if len(pieces) > _PIECES or not pieces:
                sheet.line((f"and {len(pieces) - _PIECES:,} more" if pieces else "Nothing.", "muted"))
        elif account.session.answer.strip():
            sheet.add((prose if raw else markdown)(account.session.answer, sheet.width))
        else:
            sheet.line(("It said nothing." if account.session.has_result else "It has no result.", "muted"))

    def _calls(self, sheet: Sheet) -> None:
        ids = tuple(account.session.id for account in self._accounts)
        for number, (is_shared, calls) in enumerate(aligned_calls([each.calls for each in self._accounts])):
            is_open = self._folds.is_open((ids, number))
            sheet.stop(Fold((ids, number)))
            sheet.add([self._join([self._call(call, is_shared=is_shared) if call else [] for call in calls])])
            if is_open:
                bodies = [list(self._result(call)) if call else [] for call in calls]
                sheet.add([self._join(cells) for cells in zip_longest(*bodies)])

    def _call(self, call: Call, *, is_shared: bool) -> TextRow:
        line = [("= ", "faint") if is_shared else ("+ ", "warn"), *entries.call_row(call.call)]
        outcome = entries.outcome_row(call)
        has_failed = call.result is not None and call.result.outcome != "ok"
        return spread(line, outcome, self._width) if has_failed or self._width > 60 else line

    def _result(self, call: Call) -> Iterator[TextRow]:
        bar = [("  ▏ ", "rule")]
        yield from prose(one_line(call.call.arguments, 1000), self._width, "", bar)
        rows = prose(call.result.text if call.result else "No result came.", self._width, "muted", bar)
        yield from rows[:_RESULT_LINES]
        if len(rows) > _RESULT_LINES:
            yield [*bar, ("The rest is in the session.", "faint italic")]

    def _tokens(self, sheet: Sheet) -> None:
        splits = [context_parts(account.session.metrics) for account in self._accounts]
        parts = list(dict.fromkeys(part for split in splits for part in split if split[part]))
        if not parts:
            return
        sheet.heading("Where the tokens went (a tiktoken estimate, over all turns)")
        most = max(value for split in splits for value in split.values())
        for part in sorted(parts, key=lambda part: -max(split.get(part, 0) for split in splits)):
            sheet.add(
                [self._join([self._bar(part, split.get(part, 0), most) if split else [] for split in splits])]
            )

    def _bar(self, part: str, tokens: float, most: float) -> TextRow:
        digits = len(f"{most:,.0f}") + 2
        words = min(22, self._width - digits)
        label, number = row((source_name(part), "muted")), row(f"{tokens:,.0f} ")
        bar = meter(tokens / most, self._width - words - digits)
        return [*fit(label, words), *fit(number, digits, right=True), *bar]

    def _figures(self, sheet: Sheet) -> None:
        sessions = [account.session for account in self._accounts]
        known = [m for m in self._metrics if any(each.value(m.name) is not None for each in sessions)]
        if known:
            sheet.heading("Figures")
        for metric in known:
            label = row((metric.label, "muted"))
            values = [row(figure(each.value(metric.name), metric, [each])) for each in sessions]
            sheet.add([self._join([spread(label, value, min(self._width, 44)) for value in values])])


def _listed(sheet: Sheet, faults: Sequence[tuple[str, str]], role: str) -> None:
    for name, remark in faults[:_MOST]:
        sheet.line(one_line(name, 300), (f" {remark}", "muted"), bullet=("  ✗ ", role))
    if len(faults) > _MOST:
        sheet.line((f"  and {len(faults) - _MOST:,} more", "muted"))


def _relevant_files(sheet: Sheet, account: Account) -> None:
    files = account.files
    if not files or "unknown" in files.values():
        return
    missed = [(path, contact) for path, contact in files.items() if contact not in ("read", "returned")]
    verb = "returned" if account.returned else "read"
    text = f"{verb} {len(files) - len(missed)} of {plural(len(files), 'relevant file')}"
    sheet.line((text, "warn" if missed else "good"))
    _listed(sheet, missed, "warn")


def _patch(sheet: Sheet, account: Account) -> None:
    if account.patch is not None:
        sheet.line((diff_summary(account.patch), "muted"))
        sheet.add(diff(account.patch, sheet.width))
