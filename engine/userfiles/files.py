"""The text of the files that users write, however their editor saved them."""

import re
from pathlib import Path

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.text.decoding import encoding_of
from armlab.engine.text.strings import suggest
from armlab.engine.userfiles.notes import Notes, at

FILE_ITEMS = 2_000_000  # lines of a file, or values of a JSON file: each costs memory beyond its bytes

_SAVE_AS_UTF8 = "Save it as UTF-8."


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def over_limit(path: Path, limit: str) -> InputError:
    return InputError(at(path, 0, f"It is over the limit of {limit}."), "Split it.")


def missing_fix(path: Path) -> str:
    """What to do about a path that does not exist."""
    try:
        nearest = suggest(path.name, sorted(other.name for other in path.parent.iterdir()))
    except (OSError, ValueError):
        nearest = ""
    return nearest if nearest.startswith("Did") else "Check the path."


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(at(path, 0, "There is no such file."), missing_fix(path)) from None
    except IsADirectoryError:
        raise InputError(at(path, 0, "This is a folder."), "Name a file in it.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(at(path, 0, f"It cannot be read: {reason}.")) from None
    if len(data) > limit:
        raise over_limit(path, f"{limit // limits.MIB} MiB")
    return data


def _decode(path: Path, data: bytes, notes: Notes | None) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            at(path, 0, "This is a workbook or an archive, not text."),
            "Save it as CSV, or as a file that ends in .xlsx.",
        )
    encoding = encoding_of(data)
    if notes and not data.isascii() and not encoding.startswith("utf"):
        guess = f"It is not UTF-8 throughout, and is read as {encoding}."
        notes.warn(path, 0, f"{guess} If letters come out wrong, save it as UTF-8.")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(at(path, line, f"This is not {encoding} text."), _SAVE_AS_UTF8) from None


def read_text(path: Path, limit: int = limits.USER_FILE_BYTES, notes: Notes | None = None) -> str:
    """With no BOM, and with every line ended by \\n. `notes` is told when the encoding is a guess."""
    text = _decode(path, read_bytes(path, limit), notes).lstrip("\ufeff").rstrip("\0\x1a")
    # A BOM at the start of a later line is left by joining files.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    if "\0" in text:
        raise InputError(at(path, line_at(text, text.index("\0")), "This is not text."), _SAVE_AS_UTF8)
    if text.count("\n") > FILE_ITEMS:
        raise over_limit(path, f"{FILE_ITEMS:,} lines")
    return text


def unfenced(text: str) -> str:
    """Without a code fence around the whole, as text copied from a chat has. Lines keep their numbers."""
    opening = re.match(r"(\s*+)(`{3,}+)[\w \xa0]*+(?=\n)", text)
    if opening and (body := text.rstrip()).endswith(f"\n{opening[2]}"):
        return opening[1] + body[opening.end() : -len(opening[2])]
    return text


def too_deep(path: Path, line: int) -> InputError:
    return InputError(at(path, line, f"It nests deeper than the limit of {limits.NESTING}."), "Flatten it.")


def check_depth(path: Path, value: object) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        holders = [each for each in level if isinstance(each, dict | list)]
        if not holders:
            return
        level = []
        for each in holders:
            level += each.values() if isinstance(each, dict) else each
            if len(level) > FILE_ITEMS:  # A few aliases in YAML can stand for billions.
                raise over_limit(path, f"{FILE_ITEMS:,} values")
    raise too_deep(path, 0)
