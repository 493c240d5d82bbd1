"""HTTP headers that users write. A value names its secret as ${VARIABLE}, so that no run stores it."""

import re
from collections.abc import Mapping

from armlab.engine.core.errors import InputError
from armlab.engine.system.variables import expand, variables_in
from armlab.engine.text.strings import one_line

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def header_variables(headers: Mapping[str, str]) -> list[str]:
    """The variables whose values the headers would send."""
    return list(dict.fromkeys(name for text in headers.values() for name in variables_in(text)))


def expand_headers(headers: Mapping[str, str], owner: str) -> dict[str, str]:
    """As they are sent, with names in lower case. One that comes out empty is left out."""
    expanded = {}
    for name, written in headers.items():
        if not _NAME.fullmatch(name):
            raise InputError(f"{owner} has a header '{one_line(name)}', which is not a header's name.")
        value = expand(written, owner, are_keys=True).strip()
        if not (value.isascii() and value.isprintable()):
            raise InputError(
                f"{owner} has a line break or another character that cannot be sent in the header '{name}'.",
                "Copy its value again.",
            )
        if value:
            expanded[name.lower()] = value
    return expanded
