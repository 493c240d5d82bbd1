"""Turning code and prose into terms: identifiers split, stemmed, and hashed to 32 bits.

A hash needs no vocabulary, so a file's terms can be cached apart from any corpus.
"""

import functools
import re
import struct
import zlib

import numpy as np
import Stemmer
from numpy.typing import NDArray

from armlab.engine.corpus.index.words import STOP_WORDS

Terms = NDArray[np.uint32]

_JOINED = 1  # The lowest bit marks a whole identifier, which follows its parts in a stream.
_LONGEST_WORD = 120  # Anything longer is data, such as base64.
_SPACES = bytes(c if c >= 128 or chr(c).isalnum() or chr(c) in "_\n" else 32 for c in range(256))
_ASCII_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words
_OTHER_PARTS = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)")


def blank_punctuation(source: bytes) -> bytes:
    """UTF-8 text with only its words and line breaks left."""
    return source.translate(_SPACES)


class Vocabulary(dict[bytes, bytes]):
    """Each word's terms as packed hashes, worked out once."""

    def __init__(self) -> None:
        stem = Stemmer.Stemmer("english", 0).stemWord
        self._hash = functools.cache(lambda part: zlib.crc32(stem(part).encode()) & ~_JOINED)

    def stream(self, blanked: bytes) -> bytes:
        """The packed terms of text that went through `blank_punctuation`, in order."""
        return b"".join(map(self.__getitem__, blanked.split()))

    def stream_of(self, text: str) -> bytes:
        return self.stream(blank_punctuation(text.encode(errors="replace")))

    def __missing__(self, word: bytes) -> bytes:
        hashes = self._split(word.decode(errors="replace")) if word.isascii() else self._split_other(word)
        packed = self[word] = struct.pack(f"<{len(hashes)}I", *hashes)
        return packed

    def _split(self, word: str) -> list[int]:
        if len(word) > _LONGEST_WORD:
            return []
        parts = " ".join(_ASCII_PARTS.findall(word)).lower().split()
        hashes = [self._hash(part) for part in parts if part not in STOP_WORDS]
        if len(parts) > 1:
            hashes.append(self._hash("".join(parts)) | _JOINED)
        return hashes

    def _split_other(self, word: bytes) -> list[int]:
        hashes: list[int] = []
        for pair, run in _OTHER_PARTS.findall(word.decode(errors="replace")):
            if run.isascii() and run:
                hashes += self._split(run)
            else:
                hashes.append(zlib.crc32((pair or run).casefold().encode()) & ~_JOINED)
        return hashes


def unpack(stream: bytes) -> Terms:
    return np.frombuffer(stream, "<u4")


def is_part(stream: Terms) -> NDArray[np.bool_]:
    """Which terms are plain words or parts of an identifier, as against whole identifiers."""
    found: NDArray[np.bool_] = (stream & _JOINED) == 0
    return found


def unmarked(stream: Terms) -> Terms:
    """So that `QuerySet`, `query_set` and `queryset` share a term."""
    return stream & ~np.uint32(_JOINED)


def adjacent_pairs(parts: Terms) -> Terms:
    """One hash for each two neighbours: "request context" meets `RequestContext` here."""
    return parts[:-1] * np.uint32(0x9E3779B1) + (parts[1:] >> np.uint32(1))
