"""Patterns in the syntax of `.gitignore`: the files' own, and those that a set names."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from armlab.engine.core.errors import InputError
from armlab.engine.text.decoding import decode_source
from armlab.engine.text.strings import split_lines


class Patterns:
    """As in git, the last pattern that matches a path decides, and `!` reverses one."""

    def __init__(self, lines: Iterable[str], key: str = "") -> None:
        """A bad pattern is an error if it comes from the set's `key`. In a file, git skips it."""
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for line in lines:
            folders_only = line.rstrip().endswith("/")
            try:
                pattern = GitIgnoreSpecPattern(line.rstrip().removesuffix("/") if folders_only else line)
                if pattern.include is not None and pattern.regex is not None:
                    self._rules.insert(0, (pattern.regex, pattern.include, folders_only))
            except (ValueError, re.error):
                if key:
                    raise InputError(
                        f"'{line}' in `{key}` is not a valid pattern.", "Write it as in a .gitignore file."
                    ) from None

    def __bool__(self) -> bool:
        return bool(self._rules)

    def decide(self, path: str, is_folder: bool) -> bool | None:
        """Whether this very path matches, or None if no pattern speaks of it."""
        for regex, include, folders_only in self._rules:
            found = regex.search(path) if is_folder or not folders_only else None
            # A pattern also matches what lies under a match, and then captures the slash between them.
            if found and not any(found.groups()):
                return include
        return None

    def covers(self, file: str) -> bool:
        """Whether the file matches, or else the nearest of its folders that a pattern speaks of."""
        path = file
        while path:
            if (decision := self.decide(path, path != file)) is not None:
                return decision
            path = path.rpartition("/")[0]
        return False


Ignores = tuple[tuple[str, Patterns], ...]
"""The ignore files that bear on a folder, nearest first, each after its folder's path and a slash."""


def with_file(ignores: Ignores, folder: Path, name: str = ".gitignore") -> Ignores:
    with contextlib.suppress(OSError):
        if (folder / name).is_file():
            patterns = Patterns(split_lines(decode_source((folder / name).read_bytes()) or ""))
            return ((folder.as_posix().rstrip("/") + "/", patterns), *ignores)
    return ignores


def is_ignored(ignores: Ignores, path: str, is_folder: bool) -> bool:
    """`path` is absolute, with forward slashes."""
    for base, patterns in ignores:
        if (decision := patterns.decide(path[len(base) :], is_folder)) is not None:
            return decision
    return False


def inherited(folder: Path) -> Ignores:
    """The rules of the repository around a folder. None hold if they ignore the folder itself."""
    chain = [folder, *folder.parents]
    top = next((depth for depth, parent in enumerate(chain) if (parent / ".git").exists()), None)
    if top is None:
        return ()
    ignores = with_file((), chain[top], ".git/info/exclude")
    for depth in range(top, 0, -1):
        ignores = with_file(ignores, chain[depth])
        if is_ignored(ignores, chain[depth - 1].as_posix(), True):
            return ()
    return ignores
