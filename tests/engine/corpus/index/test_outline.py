import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armlab.engine.corpus.index import outline, syntax
from armlab.engine.corpus.index.outline import outline_file
from armlab.engine.corpus.index.ranking import search
from armlab.engine.corpus.index.terms import Vocabulary
from tests.support.retrieval import index_of

SOURCES = {
    "a.py": (
        "LIMIT = 3\n# Why.\n@cache\nclass Pool:\n    size = 1\n    async def take(self):\n"
        "        def inner(): ...\nif WINDOWS:\n    def close(): ...\n",
        ["1 variable LIMIT", "2-7 class Pool", "6-7 method Pool.take", "9 function close"],
    ),
    "a.go": (
        "package a\n\n// Stack holds things.\ntype Stack[T any] struct{}\n"
        "func (s *Stack[T]) Push(v T) {}\nconst (\n\tA = 1\n\tB = 2\n)\nfunc New() {}\n",
        ["3-4 type Stack", "5 method Stack.Push", "7 variable A", "8 variable B", "10 function New"],
    ),
    "a.js": (
        "const fs = require('fs');\n/** Doc. */\nexport const load = async () => {\n  const local = 1;\n};\n"
        "Queue.prototype.push = function () {};\nmodule.exports = { stop() {}, go: () => 1, n: 2 };\n"
        "class View { #draw() {} click = () => {} }\n",
        [
            *("2-5 function load", "6 function Queue.push", "7 function stop", "7 function go"),
            *("8 class View", "8 method View.#draw", "8 method View.click"),
        ],
    ),
    "a.ts": (
        "export interface Shape { area(): number }\ntype Id = string;\nenum Tone { A }\n"
        "namespace Geo {\n  export function near() {}\n}\n@Injectable()\nexport abstract class Base {\n"
        "  abstract run(): void;\n}\n",
        [
            *("1 interface Shape", "2 type Id", "3 enum Tone", "4-6 namespace Geo", "5 function Geo.near"),
            *("7-10 class Base", "9 method Base.run"),
        ],
    ),
    "a.tsx": ("export const Card = memo(() => <b>x</b>);\n", ["1 variable Card"]),
    "a.rs": (
        "/// Doc.\n#[derive(Debug)]\npub struct Ring<T>(T);\nimpl<T> Drop for Ring<T> {\n"
        "    fn drop(&mut self) {}\n}\nmod other;\nmacro_rules! ring { () => {} }\n"
        "trait Spin { fn spin(); }\n",
        [
            *("1-3 struct Ring", "4-6 impl Ring", "5 method Ring.drop", "8 macro ring"),
            *("9 interface Spin", "9 method Spin.spin"),
        ],
    ),
    "A.java": (
        "package a;\n/** Doc. */\npublic class A {\n  A() {}\n  @Override\n  int size() { return 0; }\n"
        "  enum Mode { ON; void flip() {} }\n}\n",
        ["2-8 class A", "4 method A.A", "5-6 method A.size", "7 enum A.Mode", "7 method A.Mode.flip"],
    ),
    "a.md": (
        "intro\n# Set up v1.2 #\ntext\n```sh\n# not a heading\n```\n\nUsage\n-----\nmore\n",
        ["2-5 section Set up v1.2", "8-10 section Usage"],
    ),
}


def described(index, path):
    named = [symbol for symbol in index.symbols_in(path) if symbol.name]
    return [f"{str(symbol.span).partition(':')[2]} {symbol.kind} {symbol.name}" for symbol in named]


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_definitions_have_their_names_kinds_and_lines(path, line_end):
    source, expected = SOURCES[path]
    assert described(index_of({path: source.replace("\n", line_end)}), path) == expected


def test_other_text_is_divided_into_windows_that_cover_it():
    index = index_of({"a.c": "".join(f"int word{n};\n" for n in range(130))})
    assert [str(symbol.span) for symbol in index.symbols_in("a.c")] == [
        "a.c:1-60",
        "a.c:61-120",
        "a.c:121-130",
    ]


def test_awkward_files_never_stop_the_index(monkeypatch):
    monkeypatch.setattr(outline, "PARSED_BYTES", 50_000)
    index = index_of(
        {
            "image.py": b"\x89PNG\0\0def hidden(): ...",
            "bundle.js": "function a(){};" * 2000,
            "latin.py": "def caf\xe9_latin(): ...\n".encode("latin-1"),
            "wide.py": "def wide_text(): ...\n".encode("utf-16"),
            "broken.py": "def (((:\n    mangled words\n",
            "deep.js": "[\n" * 5000 + "buried\n" + "]\n" * 5000,
            "indented.py": "".join(f"{' ' * n}if x:\n" for n in range(700)) + " " * 700 + "'steep'\n",
            "huge.py": "x = 1\n" * 10_000 + "def enormous(): ...\n",
            "empty.py": "",
        }
    )
    assert index.skipped == {"binary": 1, "minified": 1}
    words = {"café_latin": "latin.py", "wide_text": "wide.py", "mangled": "broken.py", "buried": "deep.js"}
    for word, path in (words | {"enormous": "huge.py", "steep": "indented.py"}).items():
        assert search(index, word, 1)[0].symbol.span.path == path


def test_a_parse_that_takes_too_long_falls_back_to_windows(monkeypatch):
    monkeypatch.setattr(syntax, "_PARSE_SECONDS", 0)
    index = index_of({"a.py": "def slow(): ...\n" * 3000})
    assert {symbol.kind for symbol in index.symbols_in("a.py")} == {"lines"}


@settings(max_examples=150)
@given(st.sampled_from(list(SOURCES)), st.data())
def test_symbols_stay_inside_a_damaged_file_and_cover_its_words(path, data):
    source = SOURCES[path][0]
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(source))] * 2)))
    damaged = source[:start] + data.draw(st.text("{}()\"'\n\r\f #/*é", max_size=4)) + source[end:]
    language = {
        "py": "python",
        "go": "go",
        "js": "javascript",
        "rs": "rust",
        "java": "java",
        "md": "markdown",
    }
    found = outline_file(damaged.encode(), language.get(path.partition(".")[2], "tsx"), Vocabulary())
    lines = damaged.removesuffix("\n").split("\n")
    assert all(1 <= each.start <= each.end <= len(lines) for each in found.definitions)
    covered = {line for each in found.definitions for line in range(each.start, each.end + 1)}
    assert covered >= {number for number, line in enumerate(lines, 1) if any(map(str.isalnum, line))}
