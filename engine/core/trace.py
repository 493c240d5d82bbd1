"""What checks need of a session's events, summed up when it ends so that no report reads them again.

Stored as JSON: a field may be added with a default.
"""

from typing import Literal

from msgspec import Struct

ReplyKind = Literal["data", "nothing", "unready", "failed"]


class CallTrace(Struct, frozen=True, array_like=True, gc=False):
    tool: str
    asked: int  # a hash of the arguments
    reply: int  # a hash of the reply
    kind: ReplyKind
    seconds: float


class Trace(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    calls: tuple[CallTrace, ...] = ()  # the first few of each tool, apart from an agent's basic ones
    first_input: int | None = None  # the tokens of the first request, as the provider counted them
    models: tuple[str, ...] = ()  # as the replies named them
    cut: tuple[int, int] | None = None  # the tokens sent and reported, of a request that the server cut
    call_as_text: bool = False  # the answer is a tool call
    refused: bool = False  # a reply was filtered or refused
    seen: tuple[str, ...] = ()  # of the files that any arm adds or removes, those that reached the model
    skills: tuple[str, ...] = ()  # those that were loaded
