"""Which definition of the corpus a written name means."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.outline import PARSED_BYTES
from armlab.engine.corpus.index.roles import module_of
from armlab.engine.corpus.index.syntax import Definition, parse
from armlab.engine.kinds.qa.names.answer_block import Mention


@dataclass(frozen=True, order=True)
class Name:
    path: str
    parts: tuple[str, ...]  # empty for a whole file

    def __str__(self) -> str:
        return "::".join(filter(None, (self.path, ".".join(self.parts))))


class Resolver:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._definitions: dict[str, list[Definition]] = {}

    def definitions(self, path: str) -> list[Definition]:
        """Outer before inner."""
        if path not in self._definitions:
            grammar = GRAMMARS.get(language_of(path))
            source = (self._snapshot.text(path) or "").encode(errors="replace") if grammar else b""
            found = parse(source, grammar) if grammar and len(source) <= PARSED_BYTES else None
            self._definitions[path] = [each for each in found or () if each.name]
        return self._definitions[path]

    def around(self, path: str, line: int) -> list[Name]:
        """The definitions that hold a line, outer before inner."""
        inside = [each for each in self.definitions(path) if each.start <= line <= each.end]
        return [Name(path, tuple(each.name.split("."))) for each in inside]

    def files_with(self, word: str) -> list[str]:
        """The source files that hold the text."""
        needle, files = word.encode(errors="replace"), self._snapshot.files
        return [path for path in files if language_of(path) in GRAMMARS and needle in files[path]]

    def _paths(self, written: str) -> list[str]:
        """A path may lack its first folders, or have those of the arm's copy before it."""
        files = self._snapshot.files
        if written in files:
            return [written]
        inside_a_copy = [path for path in files if written.startswith("/") and written.endswith(f"/{path}")]
        if inside_a_copy:
            return [max(inside_a_copy, key=len)]
        longer = [path for path in files if path.endswith(f"/{written}")]
        _, copy, within = f"/{written}".partition("/corpus/")  # as a copy's folder is named
        return longer or ([within] if copy and within in files else [])

    def meanings(self, mention: Mention, expected: Sequence[Name] = ()) -> list[Name]:
        """One name, or several if it is ambiguous. What is `expected` counts even if no parser finds it."""
        if not mention.parts:
            paths = self._paths(mention.path)
            if len(paths) == 1 and mention.line:
                return _innermost(self.around(paths[0], mention.line), expected) or [Name(paths[0], ())]
            return [Name(path, ()) for path in paths]
        paths = self._paths(mention.path) if mention.path else self.files_with(mention.parts[-1])
        known = {Name(path, tuple(each.name.split("."))) for path in paths for each in self.definitions(path)}
        known.update(name for name in expected if name.path in (*paths, "", mention.path) or not mention.path)
        fitting = sorted(name for name in known if _fits(mention.parts, name))
        if len(fitting) > 1 and mention.path and mention.line:
            there = [name for name in fitting if name in self.around(name.path, mention.line)]
            fitting = there[-1:] or fitting
        exact = [name for name in fitting if name.parts == mention.parts]
        return exact or fitting or self._hosts(paths, mention.parts)

    def _hosts(self, paths: Iterable[str], parts: tuple[str, ...]) -> list[Name]:
        """A nested function is no definition of the outline. It stands for the function around it."""
        defines = re.compile(rf"\b(?:def|function|fn|const|let)\s+{re.escape(parts[-1])}\s*(?:[(<]|=.*=>)")
        hosts = {
            host
            for path in paths
            for number, line in enumerate(self._snapshot.lines(path), 1)
            if defines.search(line)
            for host in self.around(path, number)[-1:]
        }
        nested = (host for host in hosts if host.parts[-1] != parts[-1])
        return sorted(host for host in nested if _fits(parts, Name(host.path, (*host.parts, parts[-1]))))


def _innermost(around: list[Name], expected: Iterable[Name]) -> list[Name]:
    """A line of a nested function is also a line of the function around it."""
    return ([name for name in around if name in expected] or around)[-1:]


def _fits(written: tuple[str, ...], name: Name) -> bool:
    """Whether it is the end of the name, with or without the name's module before that."""
    whole = (*module_of(name.path), *name.parts) if name.path else name.parts
    package = (*name.path.split("/")[:-1], *name.parts)  # Go and Java leave the file out.
    return bool(name.parts) and written in (whole[-len(written) :], package[-len(written) :])
