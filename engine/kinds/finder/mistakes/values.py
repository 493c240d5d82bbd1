"""Bounds, sums and literals that are slightly wrong."""

from tree_sitter import Node

from armlab.engine.kinds.finder.mistakes.edits import Edits, is_field, operations, replace, statements
from armlab.engine.kinds.finder.source import STRINGS, Function, ancestors, field, parts, text, walk

_BOUNDS = ("<", "<=", ">", ">=")
_ARITHMETIC = {"-": "+", "/": "*", "//": "%", "%": "//", "+": "-"}
_NUMBERS = ("integer", "int_literal", "number", "float", "float_literal")


def _picks_a_side(comparison: Node, *sides: str) -> bool:
    """In `if a > b: a = b`, or `a < b ? a : b`, the case of equality changes nothing."""
    choice = next(
        (outer for outer in ancestors(comparison) if outer.type != "parenthesized_expression"), None
    )
    if choice is None or choice.type not in ("if_statement", "ternary_expression", "conditional_expression"):
        return False
    taken = statements(field(choice, "consequence")) or parts(choice)[:1]
    said = text(taken[0]).rstrip(";")
    return any(said == side or said.endswith((f"= {side}", f"return {side}")) for side in sides)


def off_by_one(function: Function) -> Edits:
    for node, left, operator, right in operations(function, *_BOUNDS):
        always = text(operator) == ">" and text(right) in ("0", "-1")  # `len(x) >= 0` is no one's slip.
        if not always and not _picks_a_side(node, text(left), text(right)):
            yield replace(operator, _BOUNDS[_BOUNDS.index(text(operator)) ^ 1])
    for node, left, _, right in operations(function, "+", "-"):
        if text(right) == "1" and text(field(node.parent, "left")) != text(left):
            yield replace(node, left)
    for node in function.all(*_NUMBERS):
        if text(node) == "1" and node.parent and node.parent.type in ("slice", "slice_expression"):
            yield replace(node, "2")
        elif text(node) == "0" and is_field(node, "subscript", "index"):
            yield replace(node, "1")


def wrong_arithmetic(function: Function) -> Edits:
    for node, _, operator, right in operations(function, *_ARITHMETIC):
        sign = text(operator)
        # Without types, only a number on the right shows that `+` and `%` are not about text.
        on_numbers = sign in ("-", "//") or right.type in _NUMBERS
        neutral = text(right) == "0" or (text(right) == "1" and sign not in "+-")
        if on_numbers and not neutral and not any(inner.type in STRINGS for inner in walk(node)):
            yield replace(
                operator, "/" if sign == "%" and function.language != "python" else _ARITHMETIC[sign]
            )
    for node in function.all(
        "augmented_assignment", "augmented_assignment_expression", "assignment_statement"
    ):
        if (assigns := field(node, "operator")) and text(assigns) == "+=":
            yield replace(assigns, "=")


def flipped_boolean(function: Function) -> Edits:
    flips = ("True", "False", "true", "false")
    for node in function.all("true", "false"):
        if not is_field(node, "condition") and not (node.parent and is_field(node.parent, "condition")):
            yield replace(node, flips[flips.index(text(node)) ^ 1])
