"""What kind of reply a tool gave, and whether two replies say the same."""

import json
import re
import zlib

from armlab.engine.core.events import ToolReturned
from armlab.engine.core.trace import CallTrace, ReplyKind
from armlab.engine.system.scratch import WORK_PREFIX

_STATUS_LENGTH = 400  # A longer reply is data, unless it opens with a status and goes on to advise.
_ADVICE_LENGTH = 2000
_WORK_FOLDER = re.compile(rf"{WORK_PREFIX}\w+")
_UNREADY = re.compile(
    r"warming up|still (?:indexing|loading|starting|building)|(?:indexing|index build) (?:is )?in progress"
    r"|\bno (?:active |current )?(?:project|index|repository|workspace|codebase)\b(?! (?:match|nam))"
    r"|\bno \w+ (?:project|index|repo\w*|workspace) (?:is |was |has been )?(?:loaded|open|set|found|built)\b"
    r"|(?:project|index|repo\w*|workspace|codebase|server|graph)\b[^\n]{0,60}"
    r"(?:\bnot|n't) (?:yet |been |yet been )?(?:set|loaded|indexed|initiali[sz]ed|ready|built|configured)\b"
    r'|^\W*indexing\W+\d+ ?%|"(?:status|state)": ?"(?:indexing|loading|initiali[sz]ing|not.ready)"',
    re.IGNORECASE,
)
_NOTHING = re.compile(
    r"^\W*$|\bno (?:\w+ ){0,2}?(?:match|result|hit|symbol|file|output|reference|definition)"
    r"|not found|\bnothing\b|\b0 (?:match|result|hit)|\bfound 0\b|(?:not|n't|unable to|failed to) find\b",
    re.IGNORECASE,
)
_EMPTY_LIST = re.compile(r'": ?\[\]')
_FILLED_LIST = re.compile(r'": ?\[\s*[^\]\s]')
# Many servers catch an exception and return its text as an ordinary result.
_ERROR = re.compile(
    r"\W*(?:(?:\w*error|\w*exception|fatal):|error (?!handling)\w+ing\b"
    r"|(?:failed|unable) to\b|traceback \(most)"
    r'|\s*\{\s*(?:"(?:success|ok)": ?false,\s*)?"error": ?(?:"[^"]|\{)',
    re.IGNORECASE,
)
_SOURCE_LINE = re.compile(r"\w\.\w{1,5}:\d")
_FILE = re.compile(r"\w\.[A-Za-z]\w{0,4}\b")
# An echoed path is left in: a linter may rightly say of every file that it is fine.
_QUERY_KEY = re.compile(r"quer[yi]|^q$|pattern|question|search|term|keyword|symbol|^name", re.IGNORECASE)
_STAMP = re.compile(r"\b\d+(?:\.\d+)? ?m?s\b|\b\d\d:\d\d:\d\d[.\d]*|\b[\da-f]{8}(?:-[\da-f]{4,12}){4}\b")


def trace_call(arguments: str, result: ToolReturned, prompt: str = "") -> CallTrace:
    """A status or a heading says the same, whichever query or time it echoes."""
    said, queries = result.text, [prompt, *_queries(arguments)]  # A pipeline's query is its prompt.
    if len(said) <= _ADVICE_LENGTH:
        said = _without_queries(said, queries)
    if len(said) <= _STATUS_LENGTH and not _FILE.search(said):
        reply = _STAMP.sub("", said)
    else:
        reply = _with_plain_heading(result.text, queries)
    kind = _kind(said, worked=result.outcome == "ok")
    return CallTrace(result.name, _hash(arguments), _hash(reply), kind, round(result.seconds, 3))


def _with_plain_heading(text: str, queries: list[str]) -> str:
    heading, _, results = text.partition("\n")
    if len(heading) > _STATUS_LENGTH or _FILE.search(heading) or not _FILE.search(results):
        return text
    return f"{_STAMP.sub('', _without_queries(heading, queries))}\n{results}"


def _hash(text: str) -> int:
    """Each copy of the corpus has its own path, which would make one reply look like many."""
    return zlib.crc32(_WORK_FOLDER.sub("", text).encode(errors="replace"))


def _queries(arguments: str) -> list[str]:
    try:
        given = json.loads(arguments).items()
    except (ValueError, AttributeError, RecursionError):
        return []
    return [value for key, value in given if isinstance(value, str) and _QUERY_KEY.search(key)]


def _without_queries(text: str, queries: list[str]) -> str:
    for query in filter(str.strip, queries):
        for echo in (query, json.dumps(query)[1:-1]):
            if echo in text:
                text = re.sub(rf"(?<![\w/]){re.escape(echo)}(?![\w/]|\.\w)", "QUERY", text)
    return text


def _kind(text: str, *, worked: bool) -> ReplyKind:
    is_prose = len(text) <= _ADVICE_LENGTH and not _SOURCE_LINE.search(text)
    is_status = is_prose and len(text) <= _STATUS_LENGTH
    opening = text.lstrip().partition("\n")[0][:_STATUS_LENGTH]
    if is_status and _UNREADY.search(text):
        return "unready"
    if is_prose and "```" not in text and _UNREADY.search(opening):
        return "unready"
    if not worked:
        return "failed"
    if is_status and (_NOTHING.search(text) or _holds_no_items(text)):
        return "nothing"
    return "failed" if is_prose and _ERROR.match(text) else "data"


def _holds_no_items(text: str) -> bool:
    """An empty list, as of warnings, may stand beside the results."""
    has_place = '"line' in text and _FILE.search(text)
    return bool(_EMPTY_LIST.search(text)) and not _FILLED_LIST.search(text) and not has_place
