"""Files of a corpus that give a set's answers away: copies of its tasks or truth, as they are or were."""

import re
import string
from collections.abc import Sequence
from pathlib import Path

import msgspec

from armlab.engine.core.manifest import digest
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.core.task import Task
from armlab.engine.corpus.folder_snapshot import left_out_warning
from armlab.engine.corpus.named_files import mentions
from armlab.engine.system.cache_entries import read_entry, write_entry
from armlab.engine.system.paths import cache_dir
from armlab.engine.text.decoding import decode_source, edition

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml", ".xml")
_BACKUPS = (".bak", ".orig", ".old", "~")
_PROSE = (".md", ".markdown", ".txt", ".rst")
_SAMPLED = 40  # A copy holds most of the tasks, so a sample of them finds it.
_TELLING_WITH_ANSWER = 12  # letters of a prompt that are no coincidence, beside its answer
_TELLING_ALONE = 24
_ANSWER_START = 40
_ROW = 300  # characters after a query, in which a file of truth names its files
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
# Curly quotes, dashes and odd spaces; and emoji, which JSON escapes in halves.
_TYPOGRAPHY = re.compile("[\xa0\u2000-\u206f\ud800-\udfff\U00010000-\U0010ffff]")
_LAYOUT = (string.punctuation + string.whitespace).encode()
_FEWEST_REMEMBERED = 100  # files

_Holding = tuple[bool, list[int]]  # whether a file holds a prompt with its answer, and which prompts it holds
_DECODER = msgspec.msgpack.Decoder(dict[str, _Holding])


def without_answers(snapshot: Snapshot, tasks: Sequence[Task]) -> tuple[Snapshot, list[str]]:
    """With warnings that name what was left out. A file that a task expects is evidence, and stays."""
    sample = tasks[:: len(tasks) // _SAMPLED + 1]
    expected = {path for task in tasks for path in task.files}
    copies, warnings = [], []
    for path, (answered, numbers) in _holdings(snapshot, sample).items() if tasks else ():
        if path in expected:
            if answered:
                warnings.append(
                    f"The corpus file {path} holds a task's prompt and canonical answer. A task lists it "
                    "as relevant, so it stays where the arms can read it."
                )
            continue
        present = [sample[number] for number in numbers]
        telling = sum(len(_letters(task.prompt)) >= _TELLING_ALONE for task in present)
        is_truth = not path.lower().endswith(_PROSE) and _is_truth(path, present, len(sample), snapshot)
        if answered or is_truth or telling >= max(2, len(sample) / 2):
            copies.append(path)
    if not copies:
        return snapshot, warnings
    return snapshot.changed(EMPTY, copies), [
        left_out_warning("a copy of the tasks or answers", copies),
        *warnings,
    ]


def _holdings(snapshot: Snapshot, sample: Sequence[Task]) -> dict[str, _Holding]:
    """Of each file that holds a prompt. A content is searched once for the same tasks, in any run."""
    letters = [(_letters(task.prompt), _expected_letters(task)) for task in sample]
    suffixes = (*_TABLES, *_BACKUPS, *_PROSE)
    hashes = {path: content for path, content in snapshot.hashes.items() if path.lower().endswith(suffixes)}
    entry = ""
    if len(hashes) >= _FEWEST_REMEMBERED:
        entry = str(cache_dir() / "copies" / digest([letters, Path(__file__).read_bytes(), edition()])[:32])
    known = (read_entry(entry, _DECODER) if entry else None) or {}
    found = {
        content: known.get(content) or _holding(snapshot.uncached(content), letters)
        for content in dict.fromkeys(hashes.values())
    }
    if entry and not found.keys() <= known.keys():
        write_entry(entry, found)
    return {path: found[content] for path, content in hashes.items() if found[content][1]}


def _holding(data: bytes, letters: Sequence[tuple[bytes, list[bytes]]]) -> _Holding:
    text = decode_source(data)
    if not text:
        return False, []
    held = _letters(text)
    numbers = [number for number, (prompt, _) in enumerate(letters) if prompt in held]
    answered = any(
        len(prompt) >= _TELLING_WITH_ANSWER and any(each in held for each in answers)
        for prompt, answers in map(letters.__getitem__, numbers)
    )
    return answered, numbers


def _expected_letters(task: Task) -> list[bytes]:
    # A criterion made from an assertion has the author's own words only between its quotes.
    quoted = [text for criterion in task.criteria for text in re.findall(r'"([^"]{4,})"', criterion)]
    texts = (task.answer or "", *task.criteria, *quoted, *(task.names or ()))
    return [letters[:_ANSWER_START] for letters in map(_letters, texts) if letters]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else " ", text)


def _letters(text: str) -> bytes:
    """What is left of a text however a format wraps, quotes or escapes it."""
    return _TYPOGRAPHY.sub("", _unescaped(text)).lower().encode().translate(None, _LAYOUT)


def _is_truth(path: str, present: Sequence[Task], sampled: int, snapshot: Snapshot) -> bool:
    """A query can be one common word, so it must be a whole value, with files of the corpus after it."""
    enough = max(min(2, sampled), sampled / 10)
    if len(present) < enough:
        return False
    plain = _unescaped(snapshot.text(path) or "")
    rows = right = 0
    for task in present:
        value = rf"""(?:^|["',;\t>]|[:-] ) *{re.escape(task.prompt)}(?:$|["',;\t<:\r])"""
        if found := re.search(value, plain, re.MULTILINE):
            named = {span.path for span in mentions(plain[found.end() :][:_ROW], snapshot.files)}
            rows += bool(named)
            right += not named.isdisjoint(task.files)
    return rows >= enough and right > 0
