"""A commit's message as the description of a change."""

import re

_LONGEST = 700  # characters: further paragraphs tell how, not what
_FEWEST_WORDS = 6
_CHORE = re.compile(
    r"^\W*(?:chore|docs?|tests?|testing|ci|build|style|refactor\w*|release|bump|revert\w*|merge|lint\w*|wip"
    r"|meta|maint|deps|perf|clean\w*|tidy|renam\w+|mov(?:e[ds]?|ing)|simplif\w+|upgrade|prepare|fixup|squash"
    r"|inline|extract|reorgani[sz]\w+|rewrite|rework|optimi[sz]\w+|deprecate"
    r"|(?:add|more|fix|update)\w* (?:\w+ )?tests?)\b"
    r"|\b(?:typos?|refactor\w*|clean-? ?ups?|changelog|docstrings?|pep ?8|flake8|pyupgrade|pre-commit|clippy"
    r"|rustfmt|gofmt|golangci\w*|(?:es|py)?lint(?:s|ers?|ing)?|revert|mypy|pyright|typing"
    r"|type (?:hints?|annotations?)|coverage|code review|review comments|feedback"
    r"|unused|unnecessary|redundant|minor|misc\w*)\b",
    re.IGNORECASE,
)
_TRAILER = re.compile(
    r"^[ \t]*(?:[\w-]+-(?:by|id|to|on):|(?:cc|refs?|link|see|see also|issue|pr):|\(cherry picked"
    r"|see merge request|#? ?conflicts:(?s:.*)|-{3,}).*$",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = r"(?:(?:[\w.-]+/[\w.-]+)?#\d+|\bgh-\d+|(?<!\w)!\d+|<?https?://(?!localhost|example\.)[^\s)]+)"
_POINTER = r"(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see|addresses|related(?: to)?|for|in|from|per)"
_REFERENCE = re.compile(
    rf"(?:\b{_POINTER}\b:? *)?(?:\b(?:issue|pr|bug|pull request) *)?{_NUMBER}"
    rf"|\b(?:issue|pr|ticket) ?\d+|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{{7,40}}\b",
    re.IGNORECASE,
)
_PREFIX = re.compile(r"^(?:\[[^]]*\] *|(?:fix|feat|feature|bug|bugfix)(?:\([^)]*\))?!?: *)+", re.IGNORECASE)
_FIX = re.compile(
    r"\b(?:fix\w*|bug|crash\w*|panic\w*|(?:in)?correct\w*|wrong\w*|prevent|stop|avoid|ensure|handle"
    r"|don't|do not|when|if)\b",
    re.IGNORECASE,
)
_CODE_WORD = re.compile(r"`([^`\s]{3,40})`|(--[a-z][\w-]+|\b[A-Za-z]\w*(?:_[A-Za-z]|[a-z][A-Z])\w*)")


def is_chore(message: str) -> bool:
    return _CHORE.search(message.strip().partition("\n")[0]) is not None


def is_fix(message: str) -> bool:
    """Whether its subject speaks of behaviour."""
    return _FIX.search(message.partition("\n")[0]) is not None


def cleaned(paragraph: str) -> str:
    text = _REFERENCE.sub("", " ".join(paragraph.split()))
    text = re.sub(r"\[([^]]*)\]\(\)|[(\[][\s,.]*[)\]](?<!\w\(\))(?<!\w\[\])", r"\1", text)
    text = re.sub(r"\s+(?=[,.](?:\s|$))", "", re.sub(r"([.,])(?: [.,])+", r"\1", text))
    return " ".join(text.split()).lstrip("*-.,: ").rstrip(",: ")


def _without_pointers(paragraph: str) -> str:
    """A sentence about several commits or issues says nothing once their numbers are gone."""
    sentences = re.split(r"(?<=[.!?])\s+", paragraph)
    return " ".join(each for each in sentences if len(_REFERENCE.findall(each)) < 2)


def repeats(one: str, other: str) -> bool:
    first, second = set(_words(one)), set(_words(other))
    return len(first & second) >= 0.6 * len(first | second)


def description(message: str) -> list[str]:
    """Its paragraphs, without trailers, links and numbers. None are given of one that says too little."""
    text = _TRAILER.sub("", re.sub(r"(?s)<!--.*?(?:-->|$)", "", _PREFIX.sub("", message.strip())))
    kept: list[str] = []
    for written in re.split(r"\n\s*\n|\n(?=[ \t]*[*-] )", text):
        paragraph = cleaned(_without_pointers(written) if kept else written)
        if sum(map(len, kept)) + len(paragraph) > _LONGEST:
            break
        if not paragraph or (kept and (is_chore(paragraph) or len(paragraph.split()) < 3)):
            continue
        if kept and repeats(paragraph, kept[0]):  # as a commit does its pull request's title
            kept[0] = max(kept[0], paragraph, key=len)
        else:
            kept.append(paragraph)
    return kept if says_enough(kept) else []


def says_enough(paragraphs: list[str]) -> bool:
    return len(" ".join(paragraphs).split()) >= _FEWEST_WORDS


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+", text)]


def says_name(text: str, name: str) -> bool:
    """Whether the text holds a name in any spelling, as "Format usage" holds `format_usage`."""
    wanted = " ".join(_words(name))
    said = f" {' '.join(_words(text))} "
    return any(f" {form}{end} " in said for form in (wanted, wanted.replace(" ", "")) for end in ("", "s"))


def code_words(text: str) -> tuple[str, ...]:
    """The words that look like code, which are the ones that a person would search for."""
    return tuple(
        dict.fromkeys(quoted.removesuffix("()") or bare for quoted, bare in _CODE_WORD.findall(text))
    )
