"""What the mistakes share: small edits that keep a file's layout, and the shapes of common nodes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from armlab.engine.kinds.finder.source import CALLS, Function, field, parts, text

MEMBERS = ("attribute", "member_expression", "selector_expression")
BLOCKS = ("block", "statement_block", "statement_list")
OPERATIONS = ("binary_expression", "binary_operator", "boolean_operator", "comparison_operator")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Edit(NamedTuple):
    """Bytes `start` to `end` of the file give way to `new`."""

    start: int
    end: int
    new: bytes


Edits = Iterator[Edit]


def replace(node: Node, new: Node | str) -> Edit:
    return Edit(node.start_byte, node.end_byte, new.encode() if isinstance(new, str) else new.text or b"")


def one_line(node: Node) -> bool:
    return node.start_point.row == node.end_point.row


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def member_name(node: Node | None) -> Node | None:
    return field(node, "attribute") or field(node, "property") or field(node, "field")


def member_owner(node: Node | None) -> Node | None:
    return field(node, "object") or field(node, "operand")


def callee(call: Node) -> str:
    """The last name of what is called."""
    function = field(call, "function")
    return text(member_name(function) or function)


def arguments(call: Node) -> list[Node]:
    listed = field(call, "arguments")
    return parts(listed) if listed and listed.type in ("argument_list", "arguments") else []


def is_field(node: Node, *names: str) -> bool:
    return any(field(node.parent, name) == node for name in names)


def operations(function: Function, *operators: str) -> Iterator[tuple[Node, Node, Node, Node]]:
    """Each use of one of the binary operators, with its left side, operator and right side."""
    for node in function.all(*OPERATIONS):
        if len(node.children) == 3 and text(node.children[1]) in operators:
            left, operator, right = node.children
            yield node, left, operator, right


def statements(block: Node | None) -> list[Node]:
    if block is None or block.type not in BLOCKS:
        return [block] if block else []
    inside = parts(block)
    return parts(inside[0]) if len(inside) == 1 and inside[0].type == "statement_list" else inside


def called(statement: Node) -> Node | None:
    """The call that a statement consists of."""
    node = statement
    wrappers = ("expression_statement", "defer_statement", "await", "await_expression")
    while node.type in wrappers and parts(node):
        node = parts(node)[0]
    return node if node.type in CALLS else None


def drop_lines(function: Function, node: Node, most: int = 4) -> Edits:
    """Remove a node with its lines, unless that would leave a trace such as an orphaned comment."""
    lines = function.source.lines
    first, last = node.start_point.row, node.end_point.row
    before, after = lines[first][: node.start_point.column], lines[last][node.end_point.column :]
    if last - first >= most or before.strip() or after.strip(b",; \t\r\n") or not first:
        return
    above = lines[first - 1].strip()
    if above.startswith((b"#", b"//")) or above.endswith(b"*/"):
        return
    start, end = node.start_byte - len(before), node.end_byte + len(after)
    below = lines[last + 1] if last + 1 < len(lines) else b""
    ends_block = node.next_named_sibling is None
    if not above and ends_block:
        start -= len(lines[first - 1])
    elif not below.strip() and not ends_block and (not above or above.endswith((b":", b"{", b'"""'))):
        end += len(below)
    yield Edit(start, end, b"")


def drop_statement(function: Function, statement: Node) -> Edits:
    """Never the only one of its block, since an empty block would point at the plant."""
    if statement.parent and statement.parent.type in BLOCKS:
        others = [other for other in parts(statement.parent) if other != statement]
        if any(text(other)[:1] not in "\"'" for other in others):
            yield from drop_lines(function, statement)


def drop_item(function: Function, item: Node) -> Edits:
    """Remove one of several items that commas separate."""
    items = parts(item.parent)
    if len(items) < 2 or not one_line(item):
        return
    index = items.index(item)
    if index and items[index - 1].end_point.row == item.start_point.row:
        yield Edit(items[index - 1].end_byte, item.end_byte, b"")
    elif index + 1 < len(items) and items[index + 1].start_point.row == item.end_point.row:
        yield Edit(item.start_byte, items[index + 1].start_byte, b"")
    elif text(item.next_sibling) == ",":
        yield from drop_lines(function, item)
