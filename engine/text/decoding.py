"""Bytes into text."""

import functools
from pathlib import Path

# The encodings that editors save today. Among all that chardet knows, it takes plain source for EBCDIC or
# UTF-7, and short Western text for a DOS or Mac code page.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030"),
)
_REMEMBERED = 200_000
_by_content: dict[int, str] = {}  # by hash, so that no file's bytes are kept alive


@functools.cache
def edition() -> str:
    """Changes with whatever decides a file's text, so that a cache never gives text of another reading."""
    import chardet

    return chardet.__version__ + Path(__file__).read_text(encoding="utf-8")


def encoding_of(data: bytes) -> str:
    """chardet names none for what it takes to be binary, which includes text that starts with "BM25"."""
    import chardet

    encoding = _by_content.get(hash(data))
    if encoding is None:
        found = chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False
        )
        encoding = found["encoding"] or "utf-8"
        if len(_by_content) >= _REMEMBERED:
            _by_content.clear()
        _by_content[hash(data)] = encoding
    return encoding


def decode_source(data: bytes) -> str | None:
    """The text of a corpus file, or None if it is binary: as in git, if a NUL comes early. Never fails."""
    text = data.decode(encoding_of(data), "replace")
    return None if "\0" in text[:8192] else text
