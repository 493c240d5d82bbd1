"""The values of a task's fields, which read the same in Markdown and in a table."""

import json
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from armlab.engine.core.task import Input, Span, Verify
from armlab.engine.text.patterns import compile_pattern
from armlab.engine.text.strings import one_line, plain_spaces
from armlab.engine.userfiles.notes import Notes

CODE_SPAN = re.compile(r"(?<!`)(`{1,4})(?!`)((?:(?!\n[ \t]*\n).){1,4000}?)(?<!`)\1(?!`)", re.DOTALL)
FACT_CHECK_CHARS = 2000

_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")
_NOTHING = ("", "none", "n/a", "-", "—", ".")
_LINES = re.compile(r"(?::|#L)(\d{1,9})(?:[-–]L?(\d{1,9}))?$")
_LINK = re.compile(r"\[[^][]*\]\(([^()\s]+)\)")
_CALL = re.compile(r"([A-Za-z_][\w.-]*)\s*(\{.*)", re.DOTALL)
_VERIFY_FORM = 'Write it as `grep {"pattern": "NAME"}` shows `text`.'


def span_text(span: re.Match[str]) -> str:
    """What a code span holds, as Markdown reads it: line breaks are spaces, and padding goes."""
    text = re.sub(r"\n[ \t]*", " ", span[2])
    return text[1:-1] if text[0] == text[-1] == " " and text.strip() else text


def _split(line: str, separators: str) -> list[str]:
    """Split outside brackets, so that the pattern `a{1,3}` stays whole."""
    pieces, depth, start = [], 0, 0
    for mark in re.finditer(rf"\\[][(){{}}]|[][(){{}}{separators}]", line):
        if mark[0] in "([{":
            depth += 1
        elif mark[0] in ")]}":
            depth = max(0, depth - 1)
        elif mark[0] in separators and not depth:
            pieces.append(line[start : mark.start()])
            start = mark.end()
    return [piece.strip() for piece in (*pieces, line[start:]) if piece.strip()]


def split_list(text: str, separators: str = ",;") -> tuple[str, ...]:
    """Items in backticks, or else between separators, on one line or as bullets."""
    text = plain_spaces(text)
    spans = iter([span_text(span) for span in CODE_SPAN.finditer(text)])
    items: list[str] = []
    for line in CODE_SPAN.sub("\0", text.replace("\0", " ")).split("\n"):
        pieces = _split(_BULLET.sub("", line), separators)
        # Words beside a code span are a remark on it, unless the line is a plain list.
        remarks = "\0" in line and any(" " in piece for piece in pieces)
        for piece in pieces:
            if "\0" in piece:
                items.extend(next(spans) for _ in range(piece.count("\0")))
            elif not remarks and piece.lower() not in _NOTHING:
                items.append(piece[1:-1] if len(piece) > 2 and piece[0] == piece[-1] == '"' else piece)
    return tuple(dict.fromkeys(items))


def corpus_path(written: str) -> str:
    """A path as the snapshot spells it: `./src\\a.py` is `src/a.py`."""
    return posixpath.normpath(written.strip().replace("\\", "/"))


def split_files(items: Iterable[str]) -> tuple[tuple[str, ...], tuple[Span, ...]]:
    """The distinct paths of `a.py`, `a.py:10-20`, `a.py::name` and `[a](a.py)`, and their spans of lines."""
    paths, spans = [], []
    for item in filter(None, map(str.strip, items)):
        link = _LINK.fullmatch(item)
        item = (link[1] if link else item).partition("::")[0]
        lines = _LINES.search(item)
        paths.append(corpus_path(item[: lines.start()] if lines else item))
        if lines:
            start, end = sorted((int(lines[1]), int(lines[2] or lines[1])))
            spans.append(Span(paths[-1], start, end))
    return tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(spans))


def split_criteria(text: str, *, wrapped: bool = False) -> tuple[str, ...]:
    """One for each bullet. With no bullets, one for each line, or each paragraph if lines are `wrapped`."""
    lines = text.split("\n")
    has_bullets = any(_BULLET.match(line) for line in lines)
    criteria = [""]
    for line in lines:
        if _BULLET.match(line) or not line.strip() or not (wrapped or has_bullets):
            criteria.append("")
        criteria[-1] += " " + re.sub(r"^\[[ x]\]\s", "", _BULLET.sub("", line)).strip()
    return tuple(dict.fromkeys(each.strip() for each in criteria if each.strip().lower() not in _NOTHING))


def expected_names(items: Iterable[str], path: Path, line: int, notes: Notes) -> tuple[str, ...]:
    names = []
    for item in items:
        file, separator, name = item.partition("::")
        if separator:
            names.append(f"{corpus_path(file)}::{name.strip()}")
        elif item.lower().rstrip(".") != "none":
            notes.warn(
                path, line, f"The name '{one_line(item, 60)}' has no file. Write path::Qualified.name."
            )
            names.append(item)
    return tuple(dict.fromkeys(names))


def input_files(items: Iterable[str]) -> tuple[Input, ...]:
    return tuple(Input(path, path) for path in dict.fromkeys(map(corpus_path, items)))


def _pattern_fault(pattern: str) -> str:
    if len(pattern) > FACT_CHECK_CHARS:
        return f"it is over the limit of {FACT_CHECK_CHARS:,} characters"
    if "\b" in pattern:
        return r"it holds a backspace, since JSON reads \b so; write \\b"
    try:
        compile_pattern(pattern)
    except ValueError as error:
        return str(error)
    return ""


def valid_patterns(patterns: Iterable[str], path: Path | None, line: int, notes: Notes) -> tuple[str, ...]:
    valid = []
    for pattern in patterns:
        if fault := _pattern_fault(pattern):
            cause = f"The fact check `{one_line(pattern, 60)}` is not a valid regular expression: {fault}."
            notes.error(path, line, f"{cause} Put a backslash before a character that is meant literally.")
        else:
            valid.append(pattern)
    return tuple(valid)


def parse_verify(text: str, path: Path, line: int, notes: Notes) -> tuple[Verify, ...]:
    """Each code span that holds a tool call, with the spans after it as the texts it must show."""
    text = plain_spaces(text)
    calls: list[tuple[re.Match[str], list[str], int]] = []
    end = 0
    for span in CODE_SPAN.finditer(text):
        gap, content = text[end : span.start()], span_text(span)
        line += gap.count("\n")
        call = _CALL.fullmatch(content.strip())
        follows = calls and re.search(r"shows?:?[\s*-]*$", gap[-40:], re.IGNORECASE)
        if call and not follows and (call[2].startswith('{"') or not calls or "\n" in gap):
            calls.append((call, [], line))
        elif calls:
            calls[-1][1].append(content)
        line += span[0].count("\n")
        end = span.end()
    if not calls and text.strip():
        notes.warn(path, line, f"Verify holds no tool call, so nothing is verified. {_VERIFY_FORM}")
    found = []
    for call, shows, call_line in calls:
        try:
            found.append(Verify(call[1], json.loads(call[2]), tuple(shows), call_line))
        except (ValueError, RecursionError) as error:
            cause = f"The arguments of `{call[1]}` are not valid JSON: {getattr(error, 'msg', 'too large')}."
            notes.error(path, call_line, f"{cause} {_VERIFY_FORM} A backslash is written twice.")
    return tuple(found)
