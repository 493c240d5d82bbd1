"""Reading a ruling from a judge's reply. In any doubt there is none: a guess could be the wrong one."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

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
_MOST_OBJECTS = 200
_REASON_CHARACTERS = 600
_KEYS = ("grade", "ruling", "verdict")
_THOUGHTS = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_LABELLED = re.compile(rf"(?:final )?(?:{'|'.join(_KEYS)})\W{{1,6}}({'|'.join(WORDS)})\b", re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=list)  # pairs, so that a repeated key shows


class Ruled(NamedTuple):
    ruling: Ruling
    reason: str


class _Statement(NamedTuple):
    ruling: Ruling | None  # None when it names a ruling that does not exist
    reason: str
    source: str
    quoted: bool  # It is part of a sentence, so it can contradict a ruling but cannot give one.


def ruling_named(word: str) -> Ruling | None:
    return WORDS.get(" ".join(re.split(r"[\s_-]+", word.lower().strip(" \t\n.*\"'"))))


def read_ruling(reply: str, answer: str = "") -> Ruled | None:
    """The one ruling that a reply states. None if it states none, or two, or only quotes one."""
    reply = _THOUGHTS.sub("", reply)
    if len(reply) > _LONGEST_REPLY:
        return None
    statements = list(_statements(reply))
    if len({one.ruling for one in statements}) != 1:
        return None
    for ruling, reason, source, quoted in statements:
        # An answer must not be able to void a "wrong" by holding the same words.
        copied = ruling != "wrong" and _squeezed(source) in _squeezed(answer)
        if ruling and not quoted and not copied:
            return Ruled(ruling, one_line(reason, _REASON_CHARACTERS))
    return None


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _statements(reply: str) -> Iterator[_Statement]:
    """Those of each JSON object, then those of the prose around them."""
    prose, taken = "", 0
    for brace in itertools.islice(re.finditer(r'\{\s*"', reply), _MOST_OBJECTS):
        start = brace.start()
        try:
            pairs, end = _DECODER.raw_decode(reply, start)
        except (ValueError, RecursionError):
            continue
        words = [str(value) for key, value in pairs if key.lower() in _KEYS]
        if words and start >= taken:
            reason = next((str(value) for key, value in pairs if key.lower().startswith("reason")), "")
            quoted = _in_a_sentence(reply[:start].rpartition("\n")[2], reply[end:].partition("\n")[0])
            yield from (_Statement(ruling_named(word), reason, reply[start:end], quoted) for word in words)
            prose += reply[taken:start] + "\n"
            taken = end
    yield from _labelled_lines(prose + reply[taken:])


def _in_a_sentence(before: str, after: str) -> bool:
    """Whether JSON is, with this text before and after it on its line."""
    before = before.replace("```json", "").strip("` \t")
    introduced = before.endswith((":", ".", "!")) and not after.strip("` \t\r")
    return bool(before) and not introduced


def _labelled_lines(prose: str) -> Iterator[_Statement]:
    """A ruling such as `Grade: partial` counts only on a line of its own."""
    for line in prose.splitlines():
        if match := _LABELLED.fullmatch(line.strip("#*. \t")):
            reason = prose.replace(line, "").strip().removeprefix("Reason:")
            yield _Statement(ruling_named(match[1]), reason, line, quoted=False)
        else:
            yield from (_Statement(ruling_named(word), "", line, True) for word in _LABELLED.findall(line))
