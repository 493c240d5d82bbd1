"""Reading a ruling from a judge's reply. In any doubt there is none: a guess could be the wrong one."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from armlab.engine.store.records import Prefer, Ruling
from armlab.engine.text.strings import one_line

_LONGEST_REPLY = 50_000
_MOST_OBJECTS = 200
_REASON_CHARACTERS = 600
_THOUGHTS = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=list)  # pairs, so that a repeated key shows

T = TypeVar("T")


@dataclass(frozen=True)
class Scale(Generic[T]):
    """The rulings that one question to a judge can have."""

    keys: tuple[str, ...]  # under which a reply may give one
    words: Mapping[str, T]
    unflattering: T  # what no answer gains by quoting

    def named(self, word: str) -> T | None:
        return self.words.get(" ".join(re.split(r"[\s_-]+", word.lower().strip(" \t\n.*\"'"))))

    @cached_property
    def labelled(self) -> re.Pattern[str]:
        keys, words = "|".join(self.keys), "|".join(self.words)
        return re.compile(rf"(?:final )?(?:{keys})\W{{1,6}}({words})\b", re.IGNORECASE)


_GRADE_WORDS: dict[str, Ruling] = {
    "partially correct": "partial",
    "partly correct": "partial",
    "partial": "partial",
    "correct": "correct",
    "incorrect": "wrong",
    "wrong": "wrong",
}
_PREFER_WORDS: dict[str, Prefer] = {
    "1": "first",
    "answer 1": "first",
    "2": "second",
    "answer 2": "second",
    "tie": "tie",
    "neither": "tie",
}
GRADES: Scale[Ruling] = Scale(("grade", "ruling", "verdict"), _GRADE_WORDS, "wrong")
PREFERS: Scale[Prefer] = Scale(("prefer", "preference"), _PREFER_WORDS, "tie")
MET: Scale[bool] = Scale(
    ("met", *GRADES.keys),
    {"yes": True, "true": True, "met": True, "no": False, "false": False, "not met": False}
    | {word: ruling == "correct" for word, ruling in _GRADE_WORDS.items()},
    False,
)


class Ruled(NamedTuple, Generic[T]):
    ruling: T
    reason: str


class _Statement(NamedTuple):
    word: str
    reason: str
    source: str
    quoted: bool  # It is part of a sentence, so it can contradict a ruling but cannot give one.


def ruling_named(word: str) -> Ruling | None:
    return GRADES.named(word)


def read_reply(scale: Scale[T], reply: str, answer: str = "") -> Ruled[T] | None:
    """The one ruling that a reply states. None if it states none, or two, or only quotes one."""
    reply = _THOUGHTS.sub("", reply)
    if len(reply) > _LONGEST_REPLY:
        return None
    statements = list(_statements(scale, reply))
    stated = {scale.named(one.word) for one in statements}
    ruling = stated.pop() if len(stated) == 1 else None
    if ruling is None:
        return None
    for _, reason, source, quoted in statements:
        # An answer must not be able to void a "wrong" by holding the same words.
        copied = ruling != scale.unflattering and _squeezed(source) in _squeezed(answer)
        if not quoted and not copied:
            return Ruled(ruling, one_line(reason, _REASON_CHARACTERS))
    return None


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _statements(scale: Scale[T], reply: str) -> Iterator[_Statement]:
    """Those of each JSON object, then those of the prose around them."""
    prose, taken = "", 0
    for brace in itertools.islice(re.finditer(r'\{\s*"', reply), _MOST_OBJECTS):
        start = brace.start()
        try:
            pairs, end = _DECODER.raw_decode(reply, start)
        except (ValueError, RecursionError):
            continue
        words = [str(value) for key, value in pairs if key.lower() in scale.keys]
        if words and start >= taken:
            reason = next((str(value) for key, value in pairs if key.lower().startswith("reason")), "")
            quoted = _in_a_sentence(reply[:start].rpartition("\n")[2], reply[end:].partition("\n")[0])
            yield from (_Statement(word, reason, reply[start:end], quoted) for word in words)
            prose += reply[taken:start] + "\n"
            taken = end
    yield from _labelled_lines(scale, prose + reply[taken:])


def _in_a_sentence(before: str, after: str) -> bool:
    """Whether JSON is, with this text before and after it on its line."""
    before = before.replace("```json", "").strip("` \t")
    introduced = before.endswith((":", ".", "!")) and not after.strip("` \t\r")
    return bool(before) and not introduced


def _labelled_lines(scale: Scale[T], prose: str) -> Iterator[_Statement]:
    """A ruling such as `Grade: partial` counts only on a line of its own."""
    for line in prose.splitlines():
        if match := scale.labelled.fullmatch(line.strip("#*. \t")):
            reason = prose.replace(line, "").strip().removeprefix("Reason:")
            yield _Statement(match[1], reason, line, quoted=False)
        else:
            yield from (_Statement(word, "", line, True) for word in scale.labelled.findall(line))
