"""HTTP headers that users write. A value names its secret as ${VARIABLE}, so that no run stores it."""

import re
from collections.abc import Mapping

from armlab.engine.core.errors import InputError
from armlab.engine.system import secrets
from armlab.engine.text.strings import one_line

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def header_variables(headers: Mapping[str, str]) -> list[str]:
    """The variables whose values the headers would send."""
    return list(dict.fromkeys(match[1] for text in headers.values() for match in _VARIABLE.finditer(text)))


def expand_variables(text: str, owner: str) -> str:
    """Fill in ${VARIABLE} and ${VARIABLE:-default}. `owner` is a subject, as in "The MCP server 'a'"."""

    def value(match: re.Match[str]) -> str:
        found = secrets.read(match[1]) or match[2]
        if found is None:
            raise InputError(f"{owner} needs {match[1]}, which is not set.", f"Run `export {match[1]}=...`.")
        return found

    return _VARIABLE.sub(value, text)


def expand_headers(headers: Mapping[str, str], owner: str) -> dict[str, str]:
    """As they are sent, with names in lower case. One that comes out empty is left out."""
    expanded = {}
    for name, written in headers.items():
        if not _NAME.fullmatch(name):
            raise InputError(f"{owner} has a header '{one_line(name)}', which is not a header's name.")
        value = expand_variables(written, owner).strip()
        if not (value.isascii() and value.isprintable()):
            raise InputError(
                f"{owner} has a line break or another character that cannot be sent in the header '{name}'.",
                "Copy its value again.",
            )
        if value:
            expanded[name.lower()] = value
    return expanded
