"""The values of a task's fields, which read the same in Markdown and in a table."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from armlab.engine.core.task import Input, Span, Verify
from armlab.engine.text.patterns import compile_pattern
from armlab.engine.text.strings import one_line, plain_spaces
from armlab.engine.userfiles.notes import Notes

CODE_SPAN = re.compile(r"(?<!`)(`{1,4})(?!`)((?:(?!\n[ \t]*\n).){1,4000}?)(?<!`)\1(?!`)", re.DOTALL)
FACT_CHECK_CHARS = 2000

_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")
_NOTHING = ("", "none", "n/a", "-", "—", ".")
_NO_BULLET = -1  # the depth of such a line
_NONE = re.compile(r"[-*+ `(]*none[`)]*(?: ?[-–—(.,:](?:(?!::).)*)?", re.IGNORECASE | re.DOTALL)
_REMARK = re.compile(r"\s[-–—#]\s.*|\s\([^()]*\)\.?$")
_NEXT_NAME = re.compile(r"\s(?:and\s)?(?=[^\s:]+\.\w+::)")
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
    depths, items = [_NO_BULLET], [""]
    for line in lines:
        is_bullet = _BULLET.match(line)
        if is_bullet or not line.strip() or not (wrapped or has_bullets):
            depths.append(len(line) - len(line.lstrip()) if is_bullet else _NO_BULLET)
            items.append("")
        items[-1] += " " + re.sub(r"^\[[ x]\]\s", "", _BULLET.sub("", line)).strip()
    written = [(depth, item.strip()) for depth, item in zip(depths, items, strict=True)]
    return tuple(dict.fromkeys(_led_in([each for each in written if each[1].lower() not in _NOTHING])))


def _led_in(items: Sequence[tuple[int, str]]) -> Iterator[str]:
    """A line such as "Must not:" is no criterion, and the bullets under it mean little without it."""
    leads: list[tuple[int, str]] = []
    for place, (depth, text) in enumerate(items):
        leads = [lead for lead in leads if lead[0] < depth]
        has_children = place + 1 < len(items) and items[place + 1][0] > depth
        if has_children and text.rstrip("*_").endswith(":"):
            leads.append((depth, text))
        else:
            yield " ".join([*(lead for _, lead in leads), text])


def expected_names(
    written: object, items: Iterable[str], path: Path, line: int, notes: Notes
) -> tuple[str, ...] | None:
    """`items` are those of the field as it was `written`. A blank such as N/A does not say "none"."""
    if isinstance(written, str):
        if _NONE.fullmatch(plain_spaces(written).strip()):
            return ()
        if written.strip().lower() in _NOTHING:
            return None
    names: list[str] = []
    for item in items:
        if "::" in item:
            names += _names_with_files(item)
        elif not _NONE.fullmatch(item):
            notes.warn(
                path, line, f"The name '{one_line(item, 60)}' has no file. Write path::Qualified.name."
            )
            names.append(item)
    return tuple(dict.fromkeys(names))


def _names_with_files(item: str) -> Iterator[str]:
    """No answer could match a name that had a remark, or the next name, as a part of it."""
    file, _, rest = item.partition("::")
    first, *others = _NEXT_NAME.split(_REMARK.sub("", rest.strip()))
    yield f"{corpus_path(file)}::{first}"
    for other in others:
        file, _, name = other.partition("::")
        yield f"{corpus_path(file)}::{name}"


def input_files(items: Iterable[str]) -> tuple[Input, ...]:
    paths = (corpus_path(link[1] if (link := _LINK.fullmatch(item)) else item) for item in items)
    return tuple(Input(path, path) for path in dict.fromkeys(paths))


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
