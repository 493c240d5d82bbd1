"""Wording a request, whatever the protocol."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.messages import Request
from armlab.engine.models.wire.reader import Reader

Fields = dict[str, Any]
# The cue of an error that refuses a field's value, and not the field itself.
KNOWN_FIELD = (
    r"^(?!.*(unrecognized|(unknown|unsupported) (parameter|field|name)|extra inputs|support thinking))"
)


@dataclass(frozen=True)
class Choice:
    """A setting that servers word in different ways. Each form is sent until the server refuses it."""

    name: str
    sign: str  # a pattern that finds this setting in the server's error
    forms: tuple[Fields, ...]
    caveat: str = ""  # what it means for the results when the first form is refused
    cues: Mapping[int, str] = field(
        default_factory=dict
    )  # a form is skipped unless the error matches its cue

    def form_after(self, refused: int, error: str) -> int:
        later = range(refused + 1, len(self.forms))
        return next(form for form in later if re.search(self.cues.get(form, ""), error, re.IGNORECASE))


def thinking_on(*forms: Fields) -> Choice:
    return Choice("thinking on", "think|reasoning", forms)


def thinking_off(off: Fields, *levels: tuple[str, Fields]) -> Choice:
    """Newer models refuse "off", and may think the most when it goes unsaid, so the least `levels` come next.

    Each level has its cue. A model that cannot think refuses them all, and the field is left out.
    """
    caveat = "If this model can think, it may have, although the arm has `thinking = false`."
    forms = (off, *(form for _, form in levels), {})
    cues = {number: cue for number, (cue, _) in enumerate(levels, 1)}
    return Choice("thinking off", "think|reasoning|chat_template_kwargs", forms, caveat, cues)


def overlay(body: Fields, fields: Mapping[str, Any]) -> Fields:
    """`body` with `fields` laid over it, table by table."""
    merged = dict(body)
    for name, value in fields.items():
        both = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = overlay(merged[name], value) if both else value
    return merged


def given(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


class Wire(ABC):
    title: str
    route: str
    reader: type[Reader]

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def extra(self, request: Request) -> Mapping[str, Any]:
        """The user's own fields, which are laid over all else."""
        return request.extra

    @abstractmethod
    def body(self, request: Request) -> Fields:
        """The fields that every server of this protocol takes."""

    @abstractmethod
    def choices(self, request: Request) -> list[Choice]:
        """The rest, the most particular first."""
