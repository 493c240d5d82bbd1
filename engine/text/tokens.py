"""Counting tokens with tiktoken, from vocabularies that ship with armlab."""

import binascii
import functools
import gzip
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from armlab.engine.text.strings import storable

if TYPE_CHECKING:
    import tiktoken

ENCODINGS = ("cl100k_base", "o200k_base")
DEFAULT_ENCODING = "cl100k_base"
_VOCABULARIES = Path(__file__).with_name("vocabularies")
_PIECE = 50_000  # tiktoken's pattern overflows its stack on very long runs of one character


@functools.cache
def encoding(name: str, /) -> "tiktoken.Encoding":
    """`name` is one of ENCODINGS."""
    import tiktoken

    lines = io.BytesIO(gzip.decompress((_VOCABULARIES / f"{name}.gz").read_bytes()))
    ranks = {binascii.a2b_base64(token): int(rank) for token, rank in map(bytes.split, lines)}
    pattern = json.loads((_VOCABULARIES / "patterns.json").read_bytes())[name]
    built = tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # It encodes from a copy of its own, and keeps these 10 MB only to be pickled.
    return built


def _pieces(text: str) -> Iterator[str]:
    """Cut where a line starts with a letter, since no token spans that point."""
    start = 0
    while len(text) - start > _PIECE:
        end = cut = start + _PIECE
        while (cut := text.rfind("\n", start, cut)) > start and not text[cut + 1].isalpha():
            pass
        end = cut + 1 if cut > start else end
        yield text[start:end]
        start = end
    yield text[start:]


def count_tokens(text: str, name: str = DEFAULT_ENCODING) -> int:
    """Tokens in `text`. Markers such as <|endoftext|> count as the ordinary text they are."""
    encode = encoding(name).encode_ordinary
    return sum(len(encode(piece)) for piece in _pieces(storable(text)))
