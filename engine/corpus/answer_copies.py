"""Files of a corpus that give a set's answers away: copies of its tasks or truth, as they are or were."""

import re
import string
from collections.abc import Sequence

from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.core.task import Task
from armlab.engine.corpus.folder_snapshot import left_out_warning
from armlab.engine.corpus.named_files import mentions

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


def without_answers(snapshot: Snapshot, tasks: Sequence[Task]) -> tuple[Snapshot, list[str]]:
    """With warnings that name what was left out. A file that a task expects is evidence, and stays."""
    sample = tasks[:: len(tasks) // _SAMPLED + 1]
    letters = [(_letters(task.prompt), _expected_letters(task)) for task in sample]
    expected = {path for task in tasks for path in task.files}
    copies, warnings = [], []
    for path in snapshot.files if tasks else ():
        name = path.lower()
        text = snapshot.text(path) if name.endswith((*_TABLES, *_BACKUPS, *_PROSE)) else None
        if not text:
            continue
        held = _letters(text)
        answered = any(
            len(prompt) >= _TELLING_WITH_ANSWER and prompt in held and any(each in held for each in answers)
            for prompt, answers in letters
        )
        if path in expected:
            if answered:
                warnings.append(
                    f"The corpus file {path} holds a task's prompt and canonical answer. A task lists it "
                    "as relevant, so it stays where the arms can read it."
                )
            continue
        present = [task for task, (prompt, _) in zip(sample, letters, strict=True) if prompt in held]
        telling = sum(len(_letters(task.prompt)) >= _TELLING_ALONE for task in present)
        is_truth = not name.endswith(_PROSE) and _is_truth(text, present, len(sample), snapshot)
        if answered or is_truth or telling >= max(2, len(sample) / 2):
            copies.append(path)
    if not copies:
        return snapshot, warnings
    return snapshot.changed(EMPTY, copies), [
        left_out_warning("a copy of the tasks or answers", copies),
        *warnings,
    ]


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


def _is_truth(text: str, present: Sequence[Task], sampled: int, snapshot: Snapshot) -> bool:
    """A query can be one common word, so it must be a whole value, with files of the corpus after it."""
    enough = max(min(2, sampled), sampled / 10)
    if len(present) < enough:
        return False
    plain = _unescaped(text)
    rows = right = 0
    for task in present:
        value = rf"""(?:^|["',;\t>]|[:-] ) *{re.escape(task.prompt)}(?:$|["',;\t<:\r])"""
        if found := re.search(value, plain, re.MULTILINE):
            named = {span.path for span in mentions(plain[found.end() :][:_ROW], snapshot.files)}
            rows += bool(named)
            right += not named.isdisjoint(task.files)
    return rows >= enough and right > 0
