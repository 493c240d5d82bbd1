"""Wording a request, whatever the protocol."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from armlab.engine.core.arms import Endpoint
from armlab.engine.core.messages import Request
from armlab.engine.models.wire.reader import Reader

Fields = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """A setting that servers word in different ways. Each form is sent until the server refuses it."""

    name: str
    sign: str  # a pattern that finds this setting in the server's error
    forms: tuple[Fields, ...]
    caveat: str = ""  # what it means for the results when the first form is refused


def thinking_choice(on: bool, *forms: Fields) -> Choice:
    """A model that cannot think refuses even to be told not to, so "off" may in the end go unsaid."""
    if on:
        return Choice("thinking on", "think|reasoning", forms)
    caveat = "If this model can think, it may have, although the arm has `thinking = false`."
    return Choice("thinking off", "think|reasoning|chat_template_kwargs", (*forms, {}), caveat)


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

    @abstractmethod
    def body(self, request: Request) -> Fields:
        """The fields that every server of this protocol takes."""

    @abstractmethod
    def choices(self, request: Request) -> list[Choice]:
        """The rest, the most particular first."""
