"""An edit task's prompt: what a change's message and its changelog entry say, less what shows the fix."""

import re
from collections.abc import Iterable, Sequence

from armlab.engine.mining import messages
from armlab.engine.text.diffs import diff_lines

OPENING = "This describes a change that has not been made yet:"
_CHANGELOG = re.compile(
    r"(?:^|/)(?:(?:change_?(?:s|log)|news|history|release[-_]?notes)(?:\.(?:md|rst|txt))?"
    r"|(?:changelog\.d|changelog|changes|news|newsfragments|\.changeset)/[^/]+\.(?:md|rst|txt))$",
    re.IGNORECASE,
)
_BULLET = r"[*+-]\s"
_HEADING = re.compile(r"#+ |\.\. |---|.*\n[-=~^]{3,}")
_ROLE = r"(?::(?:\w+:)?({0}):|\{{(?:\w+:)?({0})\}})"  # of Sphinx, in reStructuredText and in Markdown
_POINTER = _ROLE.format("issue|pr|pull|user|ghsa|gh") + "`+[^`]*`+"
_POINTERS_APART = re.compile(rf"(?:(?<=[.()])|(?=[^.]*$))(?:[\s,]*{_POINTER})+")  # not part of a sentence
_OTHER_ROLE = re.compile(_ROLE.format(r"\w+") + "`[~.!]*")
_FENCED = re.compile(r"^(```|~~~)(?s:.*?)(?:^\1|\Z)", re.MULTILINE)
_STATEMENT = re.compile(
    r"(?:return|if|elif|while|raise|throw|const|let) .*|[\w.\[\]]+ [:+|-]?= .*|[\w.]+\(.+\)"
)
_TEST_NAME = re.compile(r"\b(?:def|func|fn|void) +([tT]est\w{4,})")
_FEWEST_PLAIN_WORDS = 12
_MOST_ENTRIES = 3  # More are a release's notes, or those of several changes.
_TELLING_LINE = 12  # characters of code, spaces aside, that a description does not hold by chance


def is_changelog(path: str) -> bool:
    return _CHANGELOG.search(path) is not None


def _entries(changelog: bytes) -> list[str]:
    text = changelog.decode(errors="replace").replace("\r\n", "\n")
    blocks = re.split(rf"\n\s*\n|\n(?={_BULLET})", _FENCED.sub("", text))
    return [block.strip() for block in blocks if block.strip() and not _HEADING.match(block.strip())]


def new_entries(before: bytes, after: bytes) -> list[str]:
    """One that begins as an old one does was only reworded, or moved."""
    old = {tuple(entry.split()[:8]) for entry in _entries(before)}
    new = [entry for entry in _entries(after) if tuple(entry.split()[:8]) not in old]
    return [entry for entry in map(_plain, new) if len(entry.split()) > 3]


def _plain(entry: str) -> str:
    text = re.sub(_POINTER, "an earlier change", _POINTERS_APART.sub("", entry))
    return messages.cleaned(
        re.sub(r"\*\*(\w[^*`]+)\*\*", r"\1", _OTHER_ROLE.sub("`", text)).replace("``", "`")
    )


def _without_commit_list(message: str) -> str:
    """A squash lists its commits. Only the first one's body tells of the change, and not of the review."""
    subject, _, body = _FENCED.sub("", message).partition("\n")
    if re.search(r"\(#\d+\)$", subject):
        body = "\n".join(re.split(r"^\* .*", body, flags=re.MULTILINE)[:2])
    return f"{subject}\n\n{body}"


def describe(message: str, entries: Sequence[str]) -> list[str]:
    """Paragraphs. None are given of a change that says too little."""
    if len(entries) > _MOST_ENTRIES:
        return []
    said = messages.description(_without_commit_list(message))
    if not entries:
        return said
    # An entry tells what users will see. Below its subject, a message mostly tells how it was done.
    subject = [each for each in said[:1] if not any(messages.repeats(each, entry) for entry in entries)]
    return [*entries, *subject]


def is_specific(paragraphs: list[str]) -> bool:
    """A few words, as in "Fix broken completion", are enough only if they name some code."""
    text = " ".join(paragraphs)
    names_code = "`" in text or bool(messages.code_words(text))
    return messages.says_enough(paragraphs) and (names_code or len(text.split()) >= _FEWEST_PLAIN_WORDS)


def _squeezed(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def without_answer(paragraphs: Iterable[str], fix: str, test_patch: str) -> list[str]:
    """Less each paragraph that quotes a statement of the fix, or names a new test."""
    lines = [(role, line[1:].strip().rstrip(":;,{")) for role, line in diff_lines(fix)]
    old = {_squeezed(line) for role, line in lines if role != "added"}
    statements = {_squeezed(line) for role, line in lines if role == "added" and _STATEMENT.fullmatch(line)}
    added_tests = "\n".join(line for role, line in diff_lines(test_patch) if role == "added")
    telling = [each for each in statements - old if len(each) >= _TELLING_LINE]
    telling += _TEST_NAME.findall(added_tests)
    return [each for each in paragraphs if not any(text in _squeezed(each) for text in telling)]
