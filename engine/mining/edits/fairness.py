"""Names and texts that a change's tests need, and that only its real fix brings. No one could guess them."""

import difflib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.mining.functions import is_docstring, tree_of

_WORD = re.compile(r"[^\W\d]\w+")
_NOT_WORDS = re.compile(r"\\[a-zA-Z]|%\(\w+\)s")  # escapes, and the fields of a format
_MISSING = re.compile(
    r"(?:unexpected keyword argument|(?<!'NoneType' object )has no attribute|cannot import name"
    r"|No module named|export named) '(?:\w+\.)*(\w+)'|(\w+) is not a (?:function|constructor)"
    r"|(?:undefined:|has no field or method) (?:\w+\.)?(\w+)"
)


@dataclass
class Vocabulary:
    """Of the code that a change adds, comments and docstrings aside."""

    names: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)  # in its strings
    phrases: set[tuple[str, str]] = field(default_factory=set)  # two of those in a row


def _added_lines(before: bytes, after: bytes) -> set[int]:
    old, new = ([line.strip() for line in text.split(b"\n")] for text in (before, after))
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return {line for step, _, _, start, end in steps if step != "equal" for line in range(start, end)}


def _leaves(root: Node, lines: set[int]) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        is_outside = lines.isdisjoint(range(node.start_point[0], node.end_point[0] + 1))
        if is_outside or "comment" in node.type or is_docstring(node):
            continue
        if node.child_count and node.type != "string_content":
            pending += node.children
        else:
            yield node


def added_vocabulary(before: Snapshot, after: Snapshot, paths: Iterable[str]) -> Vocabulary:
    found = Vocabulary()
    for path in paths:
        old, new = before.files.get(path, b""), after.files.get(path, b"")
        if language_of(path) in GRAMMARS:
            root = tree_of(path, new)
            leaves = _leaves(root, _added_lines(old, new)) if root else ()
            pieces = [(leaf.type, leaf.text or b"") for leaf in leaves]
        else:  # such as a file of expected output
            lines = new.split(b"\n")
            pieces = [("string", lines[number]) for number in _added_lines(old, new)]
        for kind, text in pieces:
            words = _WORD.findall(_NOT_WORDS.sub(" ", text.decode(errors="replace")))
            if "identifier" in kind:
                found.names.update(words)
            elif "string" in kind and kind != "string_start":
                found.words.update(words)
                found.phrases.update(itertools.pairwise(words))
    return found


def _pattern(words: Iterable[str]) -> str:
    return r"\b" + r"\W+".join(words) + r"\b"


def unguessable(fix: Vocabulary, tests: Vocabulary, base: Snapshot, prompt: str) -> str:
    """One that both bring, and that neither the prompt nor the code before the change holds."""
    shared = (fix.names | fix.words) & (tests.names | tests.words)
    wanted = [*((word,) for word in sorted(shared)), *sorted(fix.phrases & tests.phrases)]
    code = (path for path in base.files if role_of(path) in (Role.SOURCE, Role.TEST))
    for text in itertools.chain([prompt], (base.text(path) or "" for path in code)):
        wanted = [words for words in wanted if words[0] not in text or not re.search(_pattern(words), text)]
        if not wanted:
            return ""
    return " ".join(wanted[0])


def missing_name(output: str, fix: Vocabulary, tests: Vocabulary, prompt: str) -> str:
    """A name may be old in the project and new in its place, which only the unfixed code's errors show."""
    names = {name for found in _MISSING.findall(output) for name in found}
    brought = names & (fix.names | fix.words) & (tests.names | tests.words)
    return next((name for name in sorted(brought) if not re.search(_pattern([name]), prompt)), "")
