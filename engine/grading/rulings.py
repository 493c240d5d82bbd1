"""Reading a ruling from a judge's reply. In any doubt there is none: a guess could be the wrong one."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from armlab.engine.store.records import Ruling
from armlab.engine.text.strings import one_line

WORDS: dict[str, Ruling] = {
    "partially correct": "partial",
    "partly correct": "partial",
    "partial": "partial",
    "correct": "correct",
    "incorrect": "wrong",
    "wrong": "wrong",
}
_LONGEST_REPLY = 50_000
_MOST_STATEMENTS = 200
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
_IN_PASSING = re.compile(rf"\b(?:this|the) answer is {_MARKS}(?P<word>{_WORD}){_MARKS}\.", re.IGNORECASE)
_SENTENCE_START = re.compile(
    r"""([\n.!]|```json|["'],)[\s*_#`"'<-]*((final|my|overall) )?\Z""", re.IGNORECASE
)
_THOUGHTS = re.compile(r"\s*<think>.*?(</think>|\Z)", re.DOTALL)


class Ruled(NamedTuple):
    ruling: Ruling
    reason: str


class _Said(NamedTuple):
    ruling: Ruling | None  # None when it names a ruling that does not exist
    reason: str
    source: str | None  # None for a mention, which can contradict a ruling but cannot give one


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
    given = [(one.reason, _squeezed(one.source)) for one in said if one.source is not None]
    own = [reason for reason, source in given if ruling == "wrong" or not source or source not in quotable]
    return Ruled(ruling, one_line(own[0], _REASON_CHARACTERS)) if own else None


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _statements(reply: str) -> Iterator[_Said]:
    prose, taken = "", 0
    for start, end, pairs in _objects(reply):
        if start >= taken and (found := list(_in_object(pairs, reply[start:end]))):
            prose += reply[taken:start]
            yield from (one if _meant(prose, one.ruling) else one._replace(source=None) for one in found)
            prose, taken = f"{prose}\n", end
    prose += reply[taken:]
    for match in itertools.islice(_LABELLED.finditer(prose), _MOST_STATEMENTS):
        ruling = ruling_named(match["word"])
        yield _Said(
            ruling, _without(prose, match), match[0] if _meant(prose[: match.start()], ruling) else None
        )
    # Before a JSON ruling, "Correct: the count" heads a list of findings.
    opening = None if taken and re.match(r"\w+:", prose) else _BARE.match(prose)
    if opening:
        yield _Said(ruling_named(opening["word"]), _without(prose, opening), "")
    for match in (*_BARE.finditer(prose), *_IN_PASSING.finditer(prose)):
        if (
            opening
            or prose[match.end() : match.end() + 2].strip(". ")[:1] in ("", "\n")
            or match.re is _IN_PASSING
        ):
            yield _Said(ruling_named(match["word"]), "", None)


def _objects(reply: str) -> Iterator[tuple[int, int, tuple[tuple[str, Any], ...]]]:
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=tuple)  # pairs, so a repeated key shows
    for brace in itertools.islice(re.finditer(r'\{\s*"', reply), _MOST_STATEMENTS):
        with suppress(ValueError, RecursionError):
            pairs, end = decoder.raw_decode(reply, brace.start())
            yield brace.start(), end, pairs


def _meant(before: str, ruling: Ruling | None) -> bool:
    """A ruling in the middle of a sentence, after talk of another one, may be only an example."""
    others = {ruling_named(word) for word in re.findall(rf"\b(?:{_WORD})\b", before, re.IGNORECASE)} - {
        ruling
    }
    return not others or _SENTENCE_START.search(before[-40:]) is not None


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
