"""How a model's Markdown is read, in the lab and in the HTML report."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


@functools.cache
def parser() -> "MarkdownIt":
    """It has no rule for HTML, links, images or escapes, which therefore stay text."""
    from markdown_it import MarkdownIt

    rules = ["backticks", "blockquote", "emphasis", "fence", "heading", "hr", "list", "newline", "table"]
    return MarkdownIt("zero", {"maxNesting": 100, "breaks": True}).enable(rules)


def is_literal(tokens: Sequence["Token"], at: int) -> bool:
    """Of a token that opens emphasis: __init__ and a*b*c are code far more often than they are that."""
    return "_" in tokens[at].markup or (at > 0 and tokens[at - 1].content[-1:].isalnum())
