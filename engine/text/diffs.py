"""Unified diffs, for reading."""

import re
from collections.abc import Iterator
from typing import Literal

from armlab.engine.text.strings import plural, split_lines

Role = Literal["file", "hunk", "added", "removed", "same"]
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_CONTEXT = 3  # lines
_SAID = ("new file", "deleted file", "new mode", "rename from", "GIT binary patch", "Binary files")


def diff_lines(patch: str) -> Iterator[tuple[Role, str]]:
    """Without hashes and the bodies of binary files."""
    old = new = 0  # the lines that are left of a hunk
    is_named = False
    for line in split_lines(patch):
        if (old > 0 or new > 0) and not line.startswith("\\"):
            old, new = old - (line[:1] != "+"), new - (line[:1] != "-")
            yield "added" if line[:1] == "+" else "removed" if line[:1] == "-" else "same", line
        elif hunk := _HUNK.match(line):
            old, new, is_named = int(hunk[1] or 1), int(hunk[2] or 1), False
            yield "hunk", line
        elif line.startswith("diff --git "):
            is_named = True
            yield "file", re.split(r' "?b/', line)[-1].removesuffix('"')
        elif line.startswith("+++ ") and not is_named:
            yield "file", line[4:].partition("\t")[0].removeprefix("b/")
        elif line.startswith((*_SAID, "\\")):
            yield "hunk", line.replace("GIT binary patch", "binary").removesuffix(" mode 100644")


def untrimmed(patch: str) -> str:
    """With the empty lines that a cell or an editor trimmed from its end."""
    if "\nGIT binary patch\n" in patch.rpartition("diff --git ")[2]:
        return f"{patch.rstrip()}\n\n"
    lines = split_lines(patch)
    hunks = [(at, found) for at, line in enumerate(lines) if (found := _HUNK.match(line))]
    if not hunks:
        return patch
    at, hunk = hunks[-1]
    body = [line[:1] for line in lines[at + 1 :] if line[:1] != "\\"]
    old = int(hunk[1] or 1) - len(body) + body.count("+")
    new = int(hunk[2] or 1) - len(body) + body.count("-")
    lost = old if old == new and old <= _CONTEXT else 0
    return patch.removesuffix("\n") + "\n" + " \n" * lost


def diff_summary(patch: str) -> str:
    """As in "2 files, +10 −3"."""
    roles = [role for role, _ in diff_lines(patch)]
    if not roles:
        return "no change"
    return f"{plural(roles.count('file'), 'file')}, +{roles.count('added'):,} −{roles.count('removed'):,}"
