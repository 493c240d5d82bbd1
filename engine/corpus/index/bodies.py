"""Python source without the bodies of its functions, which hold most of its text and no symbol."""

import re

# A signature, on one line or closed by a bracket on a later one, and then the lines indented below it.
_FUNCTION = re.compile(
    rb"""(\n(\ *+)(?:async\ )?def\ \w++\((?:[^\n]*+(?:\n\2\ [^\n]*+)*+\n\2\))??[^\n\#]*+(?<=:))
    (\n\2\ (?:[^\n]*+\n++\2\ )*+[^\n]*+)""",
    re.VERBOSE,
)


def _emptied(match: re.Match[bytes]) -> bytes:
    signature, indent, body = match.groups()
    if body.count(b'"""') % 2 or body.count(b"'''") % 2:  # a string runs on, less indented
        return match[0]
    return (
        b"%b%b%b pass" % (signature, b"\n" * body.rstrip().count(b"\n"), indent) + body[len(body.rstrip()) :]
    )


def without_bodies(source: bytes) -> bytes:
    """Every line keeps its number. Odd layouts may come out unparsable, so check the result's tree."""
    return _FUNCTION.sub(_emptied, source)
