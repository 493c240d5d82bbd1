"""Checks, exits and updates that are left out or go the wrong way."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from armlab.engine.kinds.finder.mistakes.calls import dropped_call
from armlab.engine.kinds.finder.mistakes.edits import (
    MEMBERS,
    Edit,
    Edits,
    drop_statement,
    is_field,
    one_line,
    operations,
    replace,
    statements,
)
from armlab.engine.kinds.finder.source import CALLS, FUNCTIONS, Function, ancestors, field, parts, text

_EXITS = ("return_statement", "raise_statement", "throw_statement", "continue_statement", "break_statement")
_ABOUT_ERRORS = re.compile(r"(?i)(?:\b|_)(?:err|errors?|ok|success|failed|returncode)\b")
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_LOGIC = ("and", "or", "&&", "||")


def _guards(function: Function, about_errors: bool) -> Iterator[Node]:
    """Each `if` that only leaves, and has no `else`."""
    for node in function.all("if_statement"):
        body = statements(field(node, "consequence"))
        leaves = body and (body[-1].type in _EXITS or text(body[-1]).startswith("panic("))
        fits = bool(_ABOUT_ERRORS.search(text(field(node, "condition")))) == about_errors
        if leaves and fits and not field(node, "alternative"):
            yield node


def dropped_guard(function: Function) -> Edits:
    for guard in _guards(function, about_errors=False):
        if not field(guard, "initializer") and ":=" not in text(guard):
            yield from drop_statement(function, guard)


def dropped_error_check(function: Function) -> Edits:
    yield from dropped_call(function, "check")
    for guard in _guards(function, about_errors=True):
        first = field(guard, "initializer")
        value = parts(field(first, "right"))
        if first is None:
            yield from drop_statement(function, guard)
        elif value and value[0].type in CALLS and not is_field(guard, "alternative"):
            # Go's `if err := f(); err != nil { ... }` becomes `f()`.
            only_error = all(text(name) in ("_", "err") for name in parts(field(first, "left")))
            if only_error and guard.end_point.row - guard.start_point.row < 4:
                yield replace(guard, value[0])


def swallowed_error(function: Function) -> Edits:
    for node in function.all("raise_statement", "throw_statement"):
        handler = node.parent and node.parent.parent
        if handler and handler.type in ("except_clause", "catch_clause"):
            if len(parts(node.parent)) > 1:
                yield from drop_statement(function, node)
            elif function.language == "python" and one_line(node):
                yield replace(node, "pass")
    if function.language == "go":
        for guard in _guards(function, about_errors=True):
            for returned in parts(statements(field(guard, "consequence"))[-1]):
                if "!= nil" in text(field(guard, "condition")) and text(returned).endswith("err"):
                    yield from (replace(last, "nil") for last in parts(returned)[-1:] if text(last) == "err")


def _is_condition(node: Node) -> bool:
    while node.parent and (
        node.parent.type == "parenthesized_expression" or _operator(node.parent) in _LOGIC
    ):
        node = node.parent
    return is_field(node, "condition")


def _operator(node: Node) -> str:
    return text(field(node, "operator"))


def missing_condition(function: Function) -> Edits:
    for node, left, _, right in operations(function, *_LOGIC):
        if _is_condition(node) and ":=" not in text(node):
            if one_line(right) and right.end_point.row - left.end_point.row < 2:
                yield Edit(left.end_byte, node.end_byte, b"")
            # Go's `ok &&` is often implied by what follows it.
            implied = text(left) in ("ok", "!ok")
            if one_line(node) and right.type != "parenthesized_expression" and not implied:
                yield replace(node, right)


def wrong_logic(function: Function) -> Edits:
    for node, _, operator, _ in operations(function, *_LOGIC):
        if _is_condition(node):
            yield replace(operator, _LOGIC[_LOGIC.index(text(operator)) ^ 1])


def inverted_condition(function: Function) -> Edits:
    for node in function.all("not_operator", "unary_expression"):
        negated = parts(node)[0] if text(node.children[0]) in ("not", "!") else None
        if negated and negated.type != "parenthesized_expression" and _is_condition(node):
            yield replace(node, negated)
    flips = ("==", "!=", "===", "!==", "is", "is not", "in", "not in")
    for node, _, operator, _ in operations(function, *flips[: 8 if function.language == "python" else 4]):
        if _is_condition(node):
            yield replace(operator, flips[flips.index(text(operator)) ^ 1])


def lost_default(function: Function) -> Edits:
    for node, left, _, right in operations(function, "or", "||", "??"):
        plain = left.type in ("identifier", "subscript", "subscript_expression", *MEMBERS, *CALLS)
        used = is_field(node, "right", "value") and node.parent and _operator(node.parent) not in _LOGIC
        fits = used and plain and one_line(node) and function.language != "go"
        in_place = text(field(node.parent, "left")) == text(left)
        if fits and not in_place and text(right) not in ("None", "undefined"):
            yield replace(node, left)


def wrong_loop_exit(function: Function) -> Edits:
    for node in function.all("break_statement", "continue_statement"):
        around = (o for o in ancestors(node) if o.type in _LOOPS or re.match(r".*switch|select_", o.type))
        if (inner := next(around, None)) and inner.type in _LOOPS and not parts(node):
            keyword = node.children[0]
            yield replace(keyword, "continue" if text(keyword) == "break" else "break")


def missing_return(function: Function) -> Edits:
    for node in function.all("return_statement"):
        value = parts(node)
        branch = node.parent
        while branch and branch.type in ("block", "statement_block", "statement_list"):
            branch = branch.parent
        if not value:  # It matters only where more code follows the branch.
            in_if = branch and branch.type == "if_statement" and not field(branch, "alternative")
            if branch and in_if and branch.next_named_sibling:
                yield from drop_statement(function, node)
        elif value[0].type in CALLS and not function.source.typed and one_line(node):
            owner = next(outer for outer in ancestors(node) if outer.type in FUNCTIONS)
            if text(field(owner, "return_type")) != "None":
                yield Edit(node.start_byte, value[0].start_byte, b"")


def missing_update(function: Function) -> Edits:
    """State that is not written back. A constructor is spared, since a missing field fails at once."""
    if text(field(function.node, "name")) in ("__init__", "constructor"):
        return
    kinds = ("assignment", "assignment_expression", "assignment_statement", "inc_statement")
    for node in function.all(*kinds, "augmented_assignment", "augmented_assignment_expression"):
        left = text(field(node, "left") or parts(node)[0])
        statement = node if node.type.endswith("_statement") else node.parent
        stored = "." in left or "[" in left or "augmented" in node.type or node.type == "inc_statement"
        if stored and statement and statement.type.endswith("_statement"):
            yield from drop_statement(function, statement)
