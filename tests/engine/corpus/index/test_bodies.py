import inspect
from pathlib import Path

import pytest

from armlab.engine.corpus.index import bodies, syntax
from armlab.engine.corpus.index.grammars import GRAMMARS

ODD = {
    "a string": '\ndef f():\n    x = """\ndef fake():\n    pass\n"""\n    return x\ndef g():\n    1\n',
    "a comment in the margin": "\ndef f():\n    if a:\n        b\n# why\n        c\n    d\nX = 1\n",
    "a bracket in the margin": "\ndef f():\n    x = [\n1,\n]\n    return x\nX = 1\n",
    "a long signature": "\nclass A:\n  async def f(\n    self,\n  ) -> int:\n    a\n\n    b\n\nX = 1\n",
    "a hanging signature": "\ndef f(a=lambda:\n      1):\n    return a\nX = 1\n",
    "spaces after the body": "\ndef f():\n    a\n    \n\nX = 1\n",
    "tabs and CRLF": "\r\ndef f():\r\n\ta\r\n\tb\r\nX = 1\r\n",
    "real code": Path(inspect.__file__).read_text(),
}


def test_a_body_goes_and_every_line_keeps_its_number():
    assert bodies.without_bodies(b"\ndef f():\n    a\n\n    b\nX = 1\n") == b"\ndef f():\n\n\n pass\nX = 1\n"


@pytest.mark.parametrize("name", ODD)
def test_the_symbols_are_those_of_the_whole_source(name, monkeypatch):
    quick = syntax.parse(ODD[name].encode(), GRAMMARS["python"])
    monkeypatch.setattr(syntax, "without_bodies", bytes)
    assert quick == syntax.parse(ODD[name].encode(), GRAMMARS["python"]) != []
