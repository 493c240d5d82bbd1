"""A session in short, for the wall and the large pane: its text, and a line for each other step."""

from collections.abc import Sequence

from armlab.engine.core import events as ev
from armlab.engine.core.transcript import Call, Entry, Said
from armlab.engine.grading.masking import BlindStream
from armlab.engine.text.strings import one_line
from armlab.tui.drawing import entries
from armlab.tui.drawing.labels import Labels
from armlab.tui.drawing.markdown import MarkdownFlow, markdown
from armlab.tui.drawing.rows import TextRow, clip, row, width_of, wrap
from armlab.tui.playback.board import Followed

_PIECES = 200


class Steps:
    """For one width, and for the mask as it was when this was made."""

    def __init__(self, labels: Labels, followed: Followed, width: int, *, reasoning: bool) -> None:
        self.made_for = (followed, width, labels.masked, reasoning)
        self._labels = labels
        self._followed = followed
        self._task = labels.board.manifest.task_by_id[followed.record.task]
        self._width = width
        self._reasoning = reasoning
        self._flows = entries.Flows()
        self._streams: dict[int, tuple[MarkdownFlow, BlindStream | None, int]] = {}

    def _blind_stream(self) -> BlindStream:
        seen = self._followed.transcript.entries
        tools = [tool.name for each in seen if isinstance(each, ev.Prompted) for tool in each.tools]
        tools += [each.call.name for each in seen if isinstance(each, Call)]
        return BlindStream(self._labels.board.manifest, self._task, tools)

    def _streaming(self, said: Said) -> Sequence[TextRow]:
        if id(said) not in self._streams:
            blind = self._blind_stream() if self._labels.masked else None
            self._streams[id(said)] = MarkdownFlow(self._width), blind, 0
        flow, blind, taken = self._streams[id(said)]
        text = "".join(said.parts[taken:])
        flow.add(blind.add(text) if blind else text)
        self._streams[id(said)] = flow, blind, len(said.parts)
        return flow.rows()

    def blind(self) -> Sequence[TextRow]:
        """Only the text that may be the answer. Calls, reasoning and retries would each hint at the arm."""
        record = self._labels.board.as_of_now(self._followed.record)
        if record.gradable:
            return markdown(self._labels.answer(record), self._width)
        if record.status != "running":
            return [self._labels.state(record).row]
        steps = reversed(self._followed.transcript.entries)
        said = next((each for each in steps if isinstance(each, Said) and each.kind == "text"), None)
        rows = self._streaming(said) if said and not said.void else []
        return rows or [[("Working…", "faint")]]

    def of(self, entry: Entry, room: int = _PIECES) -> Sequence[TextRow]:
        width, transcript = self._width, self._followed.transcript
        match entry:
            case Said(void=True):
                return self._flows.of(entry, width).rows("faint strike")
            case Said(kind="reasoning") if self._reasoning:
                return self._flows.of(entry, width - 2).rows("muted italic", [("┆ ", "faint")])
            case Said(kind="reasoning"):
                line = entries.reasoning_row(entry, width - 2, growing=entry is transcript.entries[-1])
                return [[("┆ ", "faint"), *line]]
            case Said() if entry is transcript.entries[-1]:
                return self._streaming(entry)
            case Said():
                return markdown(entry.text, width)
            case ev.Prompted():
                step = f"{entry.step}: " if entry.step else ""
                prompt = one_line(step + entry.prompt, width * 2 - 16)
                return wrap(row((prompt, "muted")), width, [("❯ ", "accent")])
            case Call():
                call = [("▸ ", "secondary"), *entries.call_row(entry.call)]
                outcome = [(" …", "faint")]
                if entry.result:
                    outcome = [(" → ", "faint"), *entries.outcome_row(entry)]
                return [clip(call, max(width - width_of(outcome), width // 2)) + outcome]
            case ev.Retrieved():
                shown = entry.pieces[: max(room - 3, 1) if entry.stage == "result" else 0]
                pieces = [
                    row(
                        (f"{rank:>2} ", "faint"),
                        ("✓ ", "good") if each.path in self._task.files else "  ",
                        entries.place(each),
                    )
                    for rank, each in enumerate(shown, 1)
                ]
                return [[("▸ ", "secondary"), *entries.stage_row(entry)], *pieces]
            case ev.Ended(status="done"):
                said = any(isinstance(each, Said | ev.Retrieved) for each in transcript.entries)
                return [] if said else markdown(entry.answer, width)
        return wrap(entries.remark_row(entry), width)[:3]
