import gzip
import struct

import pytest

from armlab.engine.text.decoding import decode_source

CODE = "def total(cart):\n    return sum(line.price for line in cart)\n"
POLISH = "prompt,answer\nGdzie liczę podatek i zniżkę?,W koszyku łącznie\n"
SAVED = {
    "polish": (POLISH, "cp1250"),
    "russian": ("prompt,answer\nГде считается налог?,В корзине\n", "cp1251"),
    "western": ("# © José Müller’s “total”\n" + CODE, "cp1252"),
    "japanese": ("prompt,answer\n税金はどこで計算されますか,カートの中\n", "shift_jis"),
    **{name: (POLISH, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")},
    "empty": ("", "utf-8"),
    "no-break space": ("10\xa0kg\n", "utf-8"),
    "late accent": (CODE * 9000 + "é", "utf-8"),
    "escapes": ("print('\x1b[31mred\x1b[0m\x1b(B\x1b$B')\n", "utf-8"),
    "delete": ("a\x7fb\n", "utf-8"),
    "like utf-7": ("x = a+AGEAYgBj-c\n", "utf-8"),
    "like a bitmap": ("BM25 für alle\n", "utf-8"),
    "stale declaration": ("# coding: cp1251\nname = 'żółć'\n", "utf-8"),
}


@pytest.mark.parametrize("case", SAVED)
def test_text_comes_out_as_typed(case):
    text, encoding = SAVED[case]
    assert decode_source(text.encode(encoding)) == text


@pytest.mark.parametrize("data", [gzip.compress(b"a", mtime=0), struct.pack("<99I", *range(99)), b"a\0b"])
def test_binary_files_have_no_text(data):
    assert decode_source(data) is None
