"""A prompt as its writer meant it, without the wrapping and quoting of the page."""

import re

from armlab.engine.tasks.fields import CODE_SPAN
from armlab.engine.tasks.markdown.outline import blocks

_BLOCK = re.compile(r"\s*(?:[-*+•]\s|\d+[.)]\s|[>|#])|\s{4}|\t")
_QUOTES = {'"': '"', "“": "”", "„": "“", "«": "»"}


def _unwrap(lines: list[str]) -> str:
    """Join the lines of each paragraph. Lists, tables and code keep their own."""
    text = "\n".join(lines)
    tokens = blocks(text) if "```" in text or "~~~" in text else []  # parsing each prompt is slow
    fences = [token.map for token in tokens if token.type == "fence" and token.map]
    code = {index for start, end in fences for index in range(start, end)}
    parts: list[str] = []
    joins = False
    for index, line in enumerate(lines):
        is_prose = index not in code and bool(line.strip())
        if joins and is_prose and not _BLOCK.match(line):
            parts += [" ", line.strip()]
        else:
            parts += ["\n", line]
            joins = is_prose and not line.startswith(("    ", "\t", "|", "#"))
    return "".join(parts).strip()


def _unquote(text: str) -> str:
    if len(text) < 2 or _QUOTES.get(text[0]) != text[-1]:
        return text
    inner = CODE_SPAN.sub("x", text[1:-1])
    first = re.search(f"[{text[0]}{text[-1]}]", inner)
    # In `"a" or "b"` the first mark inside closes a quotation, so the outer two are not a pair.
    if first and re.match(r"[^\s(\[=\\].(?:[\s,.;:?!]|$)", inner[max(0, first.start() - 1) :]):
        return text
    return text[1:-1].replace('\\"', '"').strip() if "`" not in text else text[1:-1].strip()


def clean_prompt(text: str) -> str:
    lines = text.split("\n")
    if all(line.startswith(">") for line in lines if line):
        lines = [re.sub("^>[ \xa0]?", "", line) for line in lines]
    return _unquote(_unwrap(lines))
