"""Values into rows and back. What is stored is valid Unicode, with no key in it."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from armlab.engine.system.secrets import holds_key, redact
from armlab.engine.text.strings import map_strings, storable

R = TypeVar("R", bound=msgspec.Struct)


def clean(text: str) -> str:
    return redact(storable(text))


def to_json(value: object) -> str:
    try:
        text = msgspec.json.encode(value).decode()
        if not holds_key(text):
            return text
    except UnicodeEncodeError:
        pass
    # String by string, since a key may also be spelled like a number in the JSON.
    return msgspec.json.encode(map_strings(msgspec.to_builtins(value), clean)).decode()


def from_row(record: type[R], row: Sequence[Any], *json_fields: str) -> R:
    """The columns are the record's fields, in order."""
    fields = dict(zip(record.__struct_fields__, row, strict=True))
    fields |= {name: msgspec.json.decode(fields[name]) for name in json_fields}
    return msgspec.convert(fields, record, strict=False)
