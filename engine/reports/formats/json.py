"""JSON, with one line for each session, task and comparison."""

import re
from collections.abc import Iterator

import msgspec

from armlab.engine.reports.report import Report

# JSON allows these raw, but a terminal would act on them.
_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def write(report: Report) -> Iterator[str]:
    opening = "{"
    for key, value in report.stream().items():
        yield f"{opening}\n  {_line(key)}: "
        opening = ","
        if isinstance(value, Iterator | list | tuple):
            empty = True
            for item in value:
                yield f"{'[' if empty else ','}\n    {_line(item)}"
                empty = False
            yield "[]" if empty else "\n  ]"
        else:
            yield _line(value)
    yield "\n}\n"


def _line(value: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
