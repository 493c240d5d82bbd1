"""A model's Markdown as HTML. Only its layout is rendered: HTML, links and images in it stay text."""

from markdown_it.token import Token
from markupsafe import Markup

from armlab.engine.text.markdown import is_literal, parser
from armlab.engine.text.strings import printable


def _keep_underscores(tokens: list[Token]) -> None:
    opened: list[bool] = []
    for at, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(is_literal(tokens, at))
        stays_text = token.nesting != 0 and opened[-1]
        if token.nesting < 0:
            opened.pop()
        if stays_text:
            tokens[at] = Token("text", "", 0, content=token.markup)


def rendered(text: str) -> Markup:
    markdown = parser()
    tokens = markdown.parse(printable(text))
    for token in tokens:
        if token.type.startswith("heading"):  # below the page's own, so that none passes for a verdict
            token.tag = "h5"
        _keep_underscores(token.children or [])
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
