"""A model's Markdown. Nothing that it wrote may vanish, so HTML, links and escapes stay as text."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from armlab.engine.core.blocks import Table
from armlab.engine.text.markdown import is_literal, parser
from armlab.tui.drawing.code import listing
from armlab.tui.drawing.rows import Flow, LazyRows, TextRow, plain, prose, safe, width_of, wrap
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.drawing.tables import draw_table

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MOST = 40_000  # characters; longer text is shown as it was written
_DEEPEST = re.compile(r"^(?: {24}|(?: *(?:>|[-*+] |\d+[.)] )){8})", re.MULTILINE)
_FENCE = re.compile(r" {0,3}(```|~~~)")
_INLINE = [(re.compile(r"`[^`]+`"), "accent"), (re.compile(r"\*\*[^*]+\*\*"), "bold")]
_BAR = ("▏ ", "rule")


def _inline(node: "SyntaxTreeNode", role: str) -> list[TextRow]:
    lines: list[TextRow] = [[]]
    roles = [role]
    tokens = (node.token.children if node.token else None) or []
    for at, token in enumerate(tokens):
        if token.type.endswith("break"):
            lines.append([])
        elif token.nesting > 0:
            emphasis = "bold" if token.tag == "strong" else "italic"
            if is_literal(tokens, at):
                emphasis = "literal"
                lines[-1].append((token.markup, roles[-1]))
            roles.append(f"{roles[-1]} {emphasis}")
        elif token.nesting < 0:
            if roles[-1].endswith("literal"):
                lines[-1].append((token.markup, roles[-1]))
            roles.pop()
        else:
            lines[-1].append((token.content, "accent" if token.type == "code_inline" else roles[-1]))
    return lines


def _children(node: "SyntaxTreeNode", width: int, role: str = "") -> list[TextRow]:
    rows: list[TextRow] = []
    for child in node.children:
        if rows and node.type == "root":
            rows.append([])
        rows += _node(child, width, role)
    return rows


def _node(node: "SyntaxTreeNode", width: int, role: str) -> Sequence[TextRow]:
    match node.type:
        case "inline":
            return [each for line in _inline(node, role) for each in wrap(line, width)]
        case "heading":
            return _children(node, width, "primary bold")
        case "fence":
            return listing(node.content, node.info.strip().partition(" ")[0], width, [_BAR])
        case "hr":
            return [[("─" * width, "rule")]]
        case "blockquote":
            return [[("▌ ", "rule"), *line] for line in _children(node, width - 2, "italic")]
        case "list_item":
            bullet = f"{node.info}. " if node.info else "• "
            lines = _children(node, width - len(bullet), role) or [[]]
            return [[(" " * len(bullet) if at else bullet, "muted"), *line] for at, line in enumerate(lines)]
        case "table":
            head, *body = (
                tuple(plain(_inline(cell.children[0], "")[0]) for cell in line.children)
                for part in node.children
                for line in part.children
            )
            sheet = Sheet(width)
            draw_table(sheet, Table("", head, tuple(body), text_columns=len(head)))
            return [
                each for line in sheet for each in (wrap(line, width) if width_of(line) > width else [line])
            ]
    return _children(node, width, role)


def _blocks(text: str) -> Iterator[str]:
    """Blocks that parse alone, so that a growing answer has only its last one parsed again."""
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        if not fence and lines and not lines[-1] and line[:1].strip():
            yield "\n".join(lines)
            lines = []
        if match := _FENCE.match(line):
            fence = "" if fence == match[1] else fence or match[1]
        lines.append(line)
    yield "\n".join(lines)


@functools.lru_cache(maxsize=1024)
def _block(text: str, width: int) -> Sequence[TextRow]:
    from markdown_it.tree import SyntaxTreeNode

    if not _FENCE.match(text) and (_DEEPEST.search(text) or text.count("*") + text.count("_") > 400):
        return prose(text.rstrip(), width)
    return _children(SyntaxTreeNode(parser().parse(text)), width)


def markdown(text: str, width: int) -> Sequence[TextRow]:
    if len(text) > MOST:
        return prose(text, width)
    blocks = [_block(block, width) for block in _blocks(safe(text))]
    return [line for rows in blocks if rows for line in ([], *rows)][1:]


class MarkdownFlow:
    """Markdown as it streams. A block is parsed once, when it is whole; until then it is only wrapped."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._whole: list[TextRow] = []
        self._open = ""
        self._flow = Flow(width)

    def add(self, text: str) -> None:
        new_line = "\n" in text or self._open.endswith("\n")
        self._open += text
        self._flow.add(text)
        if new_line and len(self._open) <= MOST:
            *whole, self._open = _blocks(self._open)
            for rows in filter(None, (markdown(block, self._width) for block in whole)):
                self._whole += [*rows, []]
            if whole:
                self._flow = Flow(self._width, self._open)

    def rows(self) -> Sequence[TextRow]:
        marks = _INLINE if "`" in self._open or "**" in self._open else ()
        whole, count, rest = self._whole, len(self._whole), self._flow.rows(marks=marks)
        return LazyRows(count + len(rest), lambda at: whole[at] if at < count else rest[at - count])
