"""Dialogs to fill in."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.widgets import TextArea

from armlab.engine.core.errors import ArmlabError
from armlab.tui.keys import active_keys, bind
from armlab.tui.widgets.dialogs import Dialog
from armlab.tui.widgets.fields import Field, FieldList, FieldRow, ProblemLine
from armlab.tui.widgets.lines import title

T = TypeVar("T")
Typed = Mapping[str, str]
Problems = Mapping[str, ArmlabError]  # by field; under any other name if no one field is at fault


class _Fields(Dialog[T], Generic[T]):
    BINDINGS = bind("form.save")
    AUTO_FOCUS = "Input, TextArea"
    share = 0.3

    def __init__(self, name: str, text: str, fields: Sequence[Field]) -> None:
        super().__init__(name, text)
        self.rows = [FieldRow(field) for field in fields]
        self.problem = ProblemLine()
        self.page.can_focus = False
        self.page.display = bool(text)

    def compose_body(self) -> ComposeResult:
        yield FieldList(*self.rows, self.problem)

    def on_descendant_focus(self) -> None:
        key = active_keys(self).get("form.save", [""])[0] if isinstance(self.focused, TextArea) else "enter"
        self.query_one("#dialog").border_subtitle = title(f"esc {self.closing} · {key} confirm")

    def key_up(self) -> None:
        if not isinstance(self.focused, TextArea):
            self.focus_previous()

    def key_down(self) -> None:
        if not isinstance(self.focused, TextArea):
            self.focus_next()

    async def on_input_submitted(self) -> None:
        await self.run_action("save")


class Form(_Fields[Sequence[str]]):
    """Gives the text of each field."""

    closing = "cancel"

    def __init__(self, name: str, text: str, *fields: Field) -> None:
        super().__init__(name, text, fields)

    def action_save(self) -> None:
        self.close([row.text for row in self.rows])


class CheckedForm(_Fields[Typed]):
    """It stays open, with all that was typed, until `submit` finds no problem. That runs in a thread."""

    def __init__(
        self,
        name: str,
        text: str,
        fields: Mapping[str, Field],
        submit: Callable[[Typed], Problems],
        closing: str = "cancel",
    ) -> None:
        super().__init__(name, text, list(fields.values()))
        self.closing = closing
        self._named = dict(zip(fields, self.rows, strict=True))
        self._submit = submit

    def on_field_row_changed(self, changed: FieldRow.Changed) -> None:
        changed.row.problem.show(None)

    async def action_save(self) -> None:
        typed = {name: row.text for name, row in self._named.items()}
        try:
            problems = await asyncio.to_thread(self._submit, typed)
        except ArmlabError as error:
            problems = {"": error}
        if not problems:
            self.close(typed)
            return
        for name, row in self._named.items():
            row.problem.show(problems.get(name))
        self.problem.show(next((each for name, each in problems.items() if name not in self._named), None))
        first = next((row for name, row in self._named.items() if name in problems), None)
        if first:
            first.editor.focus()
        self.call_after_refresh((first or self.problem).scroll_visible, animate=False)


@contextmanager
def blaming(problems: dict[str, ArmlabError], field: str) -> Iterator[None]:
    try:
        yield
    except ArmlabError as error:
        problems[field] = error
