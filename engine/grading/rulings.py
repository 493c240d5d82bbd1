"""Reading a ruling from a judge's reply. In any doubt there is none: a guess could be the wrong one."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from armlab.engine.core.text import one_line
from armlab.engine.store.records import Ruling

WORDS: dict[str, Ruling] = {
    "partially correct": "partial",
    "partly correct": "partial",
    "partial": "partial",
    "correct": "correct",
    "incorrect": "wrong",
    "wrong": "wrong",
}
_LONGEST_REPLY = 50_000
_REASON_CHARACTERS = 600
_KEYS = ("grade", "ruling", "verdict", "judgement", "judgment", "rating", "label", "result")
_REASONS = ("reason", "reasoning", "explanation", "rationale")
_WORD = "|".join(word.replace(" ", "[ _-]") for word in WORDS)
_MARKS = r"""[*_`"'\[\]]{0,4}"""
# The word must end its phrase: "Correct answers name the limit" and "correct | wrong" rule nothing.
_ALONE = (
    rf"{_MARKS}(?P<word>{_WORD}){_MARKS}(?=[ \t]*(?:$|[.,:;!}}(<—–]|- ))"
    rf"(?!, *(?:or )?{_MARKS}(?:{_WORD})\b)"
)
_LABELLED = re.compile(
    rf"\b(?:{'|'.join(_KEYS)}){_MARKS}(?: ?[:=>]| is\b){_MARKS}\s{{0,8}}{_ALONE}",
    re.IGNORECASE | re.MULTILINE,
)
_BARE = re.compile(rf"^[# ]{{0,5}}{_ALONE}", re.IGNORECASE | re.MULTILINE)
_THOUGHTS = re.compile(r"\s*<think>.*?(</think>|\Z)", re.DOTALL)


class Ruled(NamedTuple):
    ruling: Ruling
    reason: str


class _Said(NamedTuple):
    ruling: Ruling | None  # None when it names a ruling that does not exist
    reason: str
    source: str


def ruling_named(word: str) -> Ruling | None:
    return WORDS.get(" ".join(re.split(r"[\s_-]+", word.lower().strip(" \t\n.*\"'"))))


def read_ruling(reply: str, answer: str = "") -> Ruled | None:
    """The one ruling that a reply states. None if it states none, or two, or only quotes the answer's."""
    if thoughts := _THOUGHTS.match(reply):
        reply = reply[thoughts.end() :]
    if len(reply) > _LONGEST_REPLY:
        return None
    said = list(_statements(reply.replace("\r\n", "\n").strip()))
    if len({one.ruling for one in said}) != 1 or not (ruling := said[0].ruling):
        return None
    quotable = _squeezed(answer)
    own = [
        one for one in said if ruling == "wrong" or not one.source or _squeezed(one.source) not in quotable
    ]
    return Ruled(ruling, one_line(own[0].reason, _REASON_CHARACTERS)) if own else None


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _statements(reply: str) -> Iterator[_Said]:
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=tuple)  # pairs, so a repeated key shows
    prose, taken = "", 0
    for brace in re.finditer(r'\{\s*"', reply):
        if brace.start() < taken:
            continue
        try:
            pairs, end = decoder.raw_decode(reply, brace.start())
        except ValueError:
            continue
        except RecursionError:
            break
        if found := list(_in_object(pairs, reply[brace.start() : end])):
            yield from found
            prose, taken = f"{prose}{reply[taken : brace.start()]}\n", end
    prose += reply[taken:]
    labelled = list(_LABELLED.finditer(prose))
    for match in labelled:
        yield _Said(ruling_named(match["word"]), _without(prose, match), match[0])
    # A bare word rules only when it opens the reply. Elsewhere on a line of its own, it can still object.
    opening = _BARE.match(prose)
    if opening or labelled or taken:
        for match in _BARE.finditer(prose):
            if match.start() == 0 and opening:
                yield _Said(ruling_named(match["word"]), _without(prose, match), "")
            elif not prose[match.end() :].partition("\n")[0].strip(". "):
                yield _Said(ruling_named(match["word"]), _without(prose, match), match[0])


def _in_object(pairs: tuple[tuple[str, Any], ...], source: str) -> Iterator[_Said]:
    reason = next((value for key, value in pairs if key.lower() in _REASONS and isinstance(value, str)), "")
    for key, value in pairs:
        if (
            key.lower() in _KEYS
            and isinstance(value, str)
            and (ruling_named(value) or key.lower() == "grade")
        ):
            yield _Said(ruling_named(value), reason, source)


def _without(prose: str, match: re.Match[str]) -> str:
    rest = f"{prose[: match.start()]} {prose[match.end() :]}"
    return re.sub(r"""^[\W_]*(reason\W*)?|[\s{}"'`,*]{1,20}$""", "", rest, flags=re.IGNORECASE)
