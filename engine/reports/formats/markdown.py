"""GitHub-flavoured Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterable, Iterator

from armlab.engine.core.blocks import Bars, Block, Curves, Heading, Intervals, Listing, Paragraph, Table
from armlab.engine.reports.formats.plots import bars_table, cell_text, curves_table
from armlab.engine.reports.report import Report
from armlab.engine.text.strings import printable

_MARKUP = re.compile(
    r"[\\`*|#]"
    r"|^\[|\](?=[(\[:])"  # other brackets make no link
    r"|(?<=\S)~|~(?!\d)"  # the sign of an estimate, as in ~584, cannot close a strikethrough
    r"|(?<![^\W_])_|_(?![^\W_])"  # inside a word, as in ranked_search, an underscore is only text
    r"|\$(?!\d)"  # a formula needs a closing dollar sign that no digit follows
    r"|:(?=//)|(?<=www)\."  # bare links
    r"|(?<![A-Za-z])@|@(?!\d)|@(?=[\w-]*\.[\w-])"  # mentions and addresses, but not recall@2k
    r"|^[-+=](?!\d)"
)
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape(text: str) -> str:
    line = _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))
    return _NUMBERED.sub(r"\1\\\2", line).translate(_ENTITIES)


def write(report: Report) -> Iterator[str]:
    yield "<!-- armlab report -->\n"  # by which a snapshot knows to leave a saved report out
    yield f"# {escape(report.title)}\n"
    for message in report.blocking:
        yield f"\n> **Blocked:** {escape(message)}\n"
    for line in report.headline.split("\n"):
        yield f"\n**{escape(line)}**\n"
    for alert in report.other_alerts:
        yield f"\n{_block(Paragraph(alert, 'alert'))}\n"
    if report.labels:
        yield "\n" + "".join(f"- {escape(label)}\n" for label in report.labels)
    yield f"\n{escape(report.subtitle)}\n"
    in_list = False
    for block in report.blocks:
        listed = isinstance(block, Paragraph) and block.tone == "note"
        gap = "" if listed and in_list else "\n"
        yield f"{gap}{_block(block)}\n"
        in_list = listed


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"## {escape(block.text)}"
        case Paragraph():
            return {"plain": "", "note": "- ", "alert": "> **Alert:** "}[block.tone] + escape(block.text)
        case Table():
            return _table(block)
        case Bars():
            return _table(bars_table(block))
        case Curves():
            return _table(curves_table(block))
        case Intervals():
            rows = tuple((row.label, *row.caption.partition("; ")[::2]) for row in block.rows)
            return _table(Table(block.title, ("", "effect", "details"), rows, 3, block.note))
        case Listing():
            text = printable(block.text).rstrip("\n")
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            language = re.sub(r"[^\w+-]", "", block.language)
            return f"{_title(block.title)}{fence}{language}\n{text}\n{fence}"


def _title(title: str) -> str:
    return f"## {escape(title)}\n\n" if title else ""


def _table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = ("---" if index < table.text_columns else "---:" for index in range(len(table.columns)))
    rows = (line(escape(cell_text(cell)) for cell in row) for row in table.rows)
    note = f"\n\n{escape(table.note)}" if table.note else ""
    return _title(table.title) + "\n".join((line(map(escape, table.columns)), line(rule), *rows)) + note
