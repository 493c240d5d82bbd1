"""A prompt as its writer meant it, without the wrapping and quoting of the page."""

import re

from armlab.engine.tasks.fields import CODE_SPAN

_BLOCK = re.compile(r"\s*(?:[-*+•]\s|\d+[.)]\s|[>|#]|```|~~~)|\s{4}|\t")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_QUOTES = {'"': '"', "“": "”", "„": "“", "«": "»"}


def _unwrap(lines: list[str]) -> str:
    """Join the lines of each paragraph. Lists, tables and code keep their own."""
    parts: list[str] = []
    fence, joins = "", False
    for line in lines:
        marks = _FENCE.match(line)
        if fence or marks:
            if marks and marks[1].startswith(fence):
                fence = "" if fence else marks[1]
            parts += ["\n", line]
            joins = False
        elif joins and line.strip() and not _BLOCK.match(line):
            parts += [" ", line.strip()]
        else:
            parts += ["\n", line]
            joins = bool(line.strip()) and not line.startswith(("    ", "\t", "|", "#"))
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
        lines = [line[1:].removeprefix(" ") for line in lines]
    return _unquote(_unwrap(lines))
