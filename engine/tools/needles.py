"""Plain text that every match of a pattern holds, by which most files are passed over undecoded."""

import re
import string
from collections.abc import Iterator, Sequence

import regex

# The syntax that is understood. A pattern with anything else, such as a flag or a lookahead, has no needles.
_TOKEN = re.compile(
    r"""\\[^a-zA-Z0-9] | \\[bBdDsSwWnt] | \[\^?+(?:\\.|[^\[\]\\])+\] | \{\d*,?\d*\}
    | \(\?: | \((?![?*]) | [^\\\[{(]""",
    re.VERBOSE,
)
_LITERAL = re.compile(r"\\[^a-zA-Z0-9]|[^.^$|()*+?]")
_FOLDS_ODDLY = re.compile("[iks\x80-\U0010ffff]", re.ASCII | re.IGNORECASE)  # The Kelvin sign is a k.
_MOST = 16  # Each is one more pass over the text.
_DEEPEST = 50
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256)).lower()


def words_in(data: bytes) -> list[bytes]:
    """Each once, in lower case. Those of a part of a text are parts of those of the whole."""
    return list(dict.fromkeys(data.translate(_ONLY_WORDS).split()))


class Needle:
    """Finds a plain text in UTF-8."""

    def __init__(self, text: str, any_case: bool) -> None:
        data = text.encode(errors="surrogatepass")
        self.pattern = regex.compile(regex.escape(data), regex.IGNORECASE if any_case else 0)
        self.words = sorted(words_in(data), key=len, reverse=True)  # A long one is the likeliest to lack.


Needles = Sequence[Needle]
"""A match holds one of them at least."""


def needles_of(pattern: str, *, literal: bool, any_case: bool = False) -> Needles | None:
    if literal:
        choices = [_safe_part(pattern, any_case)]
    else:
        tokens = _TOKEN.findall(pattern)
        if "".join(tokens) != pattern or pattern.count("(") > _DEEPEST:
            return None
        choices = _required(iter(tokens), any_case)
    if not all(choices) or len(choices) > _MOST:
        return None
    return [Needle(text, any_case) for text in choices]


def _safe_part(text: str, any_case: bool) -> str:
    return max(_FOLDS_ODDLY.split(text), key=len) if any_case else text


def _required(tokens: Iterator[str], any_case: bool) -> list[str]:
    """Up to the end of a group: texts of which any match holds one. An empty one says nothing."""
    choices: list[str] = []
    branch: list[str | list[str]] = []  # a character, or a group's texts; "" for anything else
    for token in tokens:
        if token == ")":
            break
        if token == "|":
            choices += _best(branch, any_case)
            branch = []
        elif token[0] == "(":
            branch.append(_required(tokens, any_case))
        elif token[0] in "*+?{":
            branch[-1:] = [""]
        else:
            branch.append(token[-1] if _LITERAL.fullmatch(token) else "")
    return choices + _best(branch, any_case)


def _best(branch: list[str | list[str]], any_case: bool) -> list[str]:
    options, run = [], ""
    for item in [*branch, ""]:
        if item and isinstance(item, str):
            run += item
            continue
        options.append([_safe_part(run, any_case)])
        run = ""
        if isinstance(item, list):
            options.append(item)
    return max(options, key=lambda texts: min(map(len, texts)))
