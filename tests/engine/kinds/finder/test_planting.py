import ast
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.finder.catalog import load_catalog
from armlab.engine.kinds.finder.key import Refused, applied, diffed, plant_of
from armlab.engine.kinds.finder.mistakes.table import MISTAKES, edits_for
from armlab.engine.kinds.finder.planting import is_usable, plant_by_code
from armlab.engine.kinds.finder.prepare import without_telltales
from armlab.engine.kinds.finder.shards import cut, territory
from armlab.engine.kinds.finder.source import Source
from tests.support.targets import PYTHON, SOURCES, module

CATALOG = load_catalog()


def plant(files, count, seed=0, catalog=CATALOG):
    rng = random.Random(seed)
    functions = territory(Snapshot.of(files), count, lambda function: is_usable(function, catalog), rng)
    return plant_by_code(cut(functions, min(len(functions), count // 3 + 1)), catalog, count, rng)


def variants(path, code, archetype):
    source = Source(path, code.encode())
    return {
        (source.data[: edit.start] + edit.new + source.data[edit.end :]).decode()
        for function in source.functions
        for edit in edits_for(archetype, CATALOG[archetype], function)
    }


def patched(lines, plants):
    """The key's diffs applied as `patch` would, checking each line that they quote."""
    lines = list(lines)
    for each in sorted(plants, key=lambda each: each.span.start):
        _, _, header, *rows = each.diff.split("\n")[:-1]
        start = int(re.match(r"@@ -\d+,\d+ \+(\d+),", header)[1]) - 1
        old, new = ([row[1:] for row in rows if row[0] in marks] for marks in (" -", " +"))
        assert lines[start : start + len(old)] == old
        lines[start : start + len(old)] = new
        first = start + next(n for n, row in enumerate(rows) if row[0] != " ")
        added = sum(row[0] == "+" for row in rows)
        assert (each.span.start, each.span.end) == (first + bool(added), first + added)
    return lines


@settings(max_examples=40)
@given(
    extension=st.sampled_from(list(SOURCES)),
    ending=st.sampled_from(["\n", "\r\n"]),
    head=st.sampled_from(["", "\ufeff"]),
    count=st.integers(1, 6),
    seed=st.integers(0, 10**9),
)
def test_plants_parse_and_the_key_equals_the_diff(extension, ending, head, count, seed):
    path, text = f"src/a.{extension}", module(extension, range(3)).replace("no ", "nö ")
    original = (head + text.replace("\n", ending)).encode()
    changes = plant({path: original}, count, seed)
    planted = applied(changes)[path]

    assert len(changes) == len({change.function for change in changes}) == count
    after = Source(path, planted)
    assert not after.tree.root_node.has_error
    assert after.names <= Source(path, original).names
    assert planted.count(b"\n") == planted.count(ending.encode())
    if extension == "py":
        assert ast.dump(ast.parse(planted)) != ast.dump(ast.parse(original))
    key = [plant_of(change, changes, n) for n, change in enumerate(changes)]
    assert patched(Snapshot.of({path: original}).lines(path), key) == Snapshot.of({path: planted}).lines(path)


def test_the_catalog_has_a_working_planter_for_every_archetype():
    assert set(MISTAKES) == set(CATALOG)
    assert len(CATALOG) >= 16
    for name in CATALOG:
        assert any(variants(f"a.{extension}", code, name) for extension, code in SOURCES.items()), name


@pytest.mark.parametrize(
    ("extension", "archetype", "old", "new"),
    [
        ("py", "wrong-variable", "(start, end)", None),
        ("py", "wrong-attribute", "self.read_count +=", "self.write_count +="),
        ("py", "missing-argument", ", binary=True", ""),
        ("py", "dropped-guard", '        if not path:\n            raise ValueError("no path")\n\n', ""),
        ("py", "missing-wrapper", "path.strip()", "path"),
        ("py", "dropped-await", "await ", ""),
        ("go", "wrong-attribute", "start < b.min", "start < b.max"),
        ("go", "swallowed-error", "return 0, err", "return 0, nil"),
        ("go", "missing-cleanup", "\tdefer b.mu.Unlock()\n", ""),
        ("go", "swapped-arguments", "copy(start, end)", "copy(end, start)"),
        ("js", "missing-condition", "reply.ok && ", ""),
        ("js", "off-by-one", "i < retries", "i <= retries"),
        ("ts", "lost-default", " ?? this.tail", ""),
        ("ts", "wrong-attribute", "this.head +=", "this.tail +="),
    ],
)
def test_archetypes_make_the_slips_that_people_make(extension, archetype, old, new):
    code = SOURCES[extension]
    found = variants(f"a.{extension}", code, archetype)
    if new is None:  # No one writes `slice(end, end)`.
        assert all(old in variant for variant in found)
    else:
        assert code.replace(old, new) in found


@pytest.mark.parametrize(
    ("path", "code", "archetype"),
    [
        ("a.js", "async function f(a) {\n  return await g(a);\n}\n", "dropped-await"),
        ("a.py", "def f(a, b):\n    if a > b:\n        a = b\n    return a\n", "off-by-one"),
        ("a.py", "def f(a, b):\n    return max(a, b)\n", "swapped-arguments"),
        ("a.py", "def f(a):\n    logger.info(a)\n    return a\n", "missing-call"),
        ("a.py", "def f(a):\n    # Tell them.\n    notify(a)\n    return a\n", "missing-call"),
        ("a.go", "package a\nfunc f(a int, b string) {\n\tg(a, b)\n}\n", "swapped-arguments"),
        (
            "a.go",
            "package a\nfunc f() {\n\terr := g()\n\tif err != nil {\n\t\treturn\n\t}\n\th()\n}\n",
            "dropped-error-check",
        ),
    ],
)
def test_no_plant_is_harmless_leaves_a_trace_or_would_not_compile(path, code, archetype):
    assert not variants(path, code, archetype)


def test_a_function_that_is_local_to_another_is_not_in_scope():
    code = "def f(read_head):\n    read_head(1)\n\ndef g(a):\n    read_body(a)\n\ndef read_body(a): ...\n"
    assert variants("a.py", code, "wrong-function") == {code.replace("read_head(1)", "read_body(1)")}


def test_only_the_projects_own_code_takes_plants():
    paths = ["tests/a.py", "a_test.py", "vendor/a.py", "build/lib/a.py", "docs/a.py", "a.pyi", "src/a.py"]
    files = dict.fromkeys(paths, PYTHON.encode())
    files |= {
        "gen.py": b"# Generated. DO NOT EDIT.\n" + PYTHON.encode(),
        "bad.py": PYTHON.encode() + b"def (",
    }
    files |= {"wide.py": PYTHON.encode("utf-16"), "empty.py": b""}
    assert [change.path for change in plant(files, 30)] == ["src/a.py"] * 3


def test_the_seed_decides_the_plants():
    files = {"a.py": module("py", range(10)).encode()}
    assert applied(plant(files, 9, 1)) == applied(plant(files, 9, 1)) != applied(plant(files, 9, 2))


def test_shards_tile_a_large_file_by_the_places_of_functions_alone():
    source = Source("a.py", module("py", range(15)).encode())
    spans = [span for shard in cut(source.functions, 15) for span in shard.spans]
    assert [n for span in spans for n in range(span.start, span.end + 1)] == [
        *range(1, len(source.lines) + 1)
    ]
    assert {span.end for span in spans} <= {function.last for function in source.functions}


def test_caches_backups_and_second_copies_are_left_out():
    code = PYTHON.encode()
    traces = ["__pycache__/a.cpython-311.pyc", ".mypy_cache/a.json", "a.py.orig", "a.py~", "dist/a.js.map"]
    files = {"a.py": code, "build/lib/a.py": code, "README.md": b"hi", **dict.fromkeys(traces, b"old")}
    assert list(without_telltales(Snapshot.of(files)).files) == ["README.md", "a.py"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("limit - 1", "limit - 1", "nothing changed"),
        ("limit - 1", "(limit  -  1)", "only layout"),
        ("between two", "among two", "only layout"),
        ("limit - 1]", "limit]  # BUG", "adds a comment"),
        ("limit - 1", "planted", "does not have"),
        ("limit - 1]", "limit - 1", "no longer parses"),
        ("MAX_SIZE = 64", "MAX_SIZE = 1", "outside the function"),
        ("        handle.close()\n", "        handle.close()\n" * 9, "more than 6 lines"),
    ],
)
def test_an_edit_that_is_no_plant_is_refused(old, new, reason):
    function = Source("a.py", PYTHON.encode()).functions[0]
    with pytest.raises(Refused, match=reason):
        diffed(function, "off-by-one", PYTHON.replace(old, new).encode())


def test_a_users_rule_plants_a_new_archetype(tmp_path):
    (file := tmp_path / "more.toml").write_text(
        '[archetypes.unbounded]\ndescription = "Drop a slice."\n[[archetypes.unbounded.rules]]\n'
        'language = "python"\nquery = "(subscript value: (_) @whole (slice)) @it"\nreplace = "{whole}"\n'
    )
    (change,) = plant({"a.py": PYTHON.encode()}, 3, catalog={"unbounded": load_catalog(file)["unbounded"]})
    assert change.new == [b"        return data\n"]
