import pytest

from armlab.engine.corpus.index import evidence
from armlab.engine.corpus.index.ranking import search
from armlab.engine.corpus.index.roles import Role, role_of, roles_of
from armlab.engine.corpus.index.words import is_identifier, keywords
from tests.support.retrieval import SHOP, index_of


def top(files, query):
    symbol = search(index_of(files), query, 1)[0].symbol
    return symbol.span.path, symbol.name


@pytest.mark.parametrize(
    ("query", "path", "name"),
    [
        ("RetryPolicy", "shop/retry.py", "RetryPolicy"),
        ("retrypolicy", "shop/retry.py", "RetryPolicy"),
        ("RetryPolicy.backoff", "shop/retry.py", "RetryPolicy.backoff"),
        ("totalPrice", "shop/cart.py", "total_price"),
        ("how are taxes added to carts?", "shop/cart.py", "total_price"),
        ("test_retry_policy", "tests/test_retry.py", "test_retry_policy"),
        ("shipping zones", "README.md", "Shipping zones"),
        ('It crashes\n  File "/srv/app/shop/cart.py", line 3', "shop/cart.py", "total_price"),
    ],
)
def test_the_best_hit(query, path, name):
    assert top(SHOP, query) == (path, name)


def test_source_outranks_the_same_code_in_tests_examples_and_vendored_folders():
    code = "def parse_header(line):\n    return line.split()\n"
    files = dict.fromkeys(["examples/a.py", "src/z.py", "tests/a.py", "vendor/a.py"], code)
    assert top(files, "parse_header")[0] == top(files, "parsing a header line")[0] == "src/z.py"


def test_a_type_outranks_its_constructor_and_its_impl():
    index = index_of({"A.java": "class Ring {\n  Ring() {}\n}\n", "a.rs": "impl Rope {}\nstruct Rope;\n"})
    assert [search(index, name, 1)[0].symbol.kind for name in ("Ring", "Rope")] == ["class", "struct"]


def test_a_function_outranks_its_overloads_and_methods_of_the_same_name():
    files = {
        "a.ts": "class Parser { parse() { parse(parse()) } }\n",
        "b.ts": "function parse(a: string): Tree;\nfunction parse(a: any) {\n  return walk(a)\n}\n",
    }
    assert str(search(index_of(files), "parse", 1)[0].symbol.span) == "b.ts:2-4"


def test_adjacent_words_outrank_scattered_ones():
    files = {"a.py": "# cache miss, slow response\n", "b.py": "# slow miss, response cache\n"}
    assert top(files, "response cache")[0] == "b.py"


def test_text_without_spaces_is_found():
    assert top({"a.txt": "请求失败后自动重试三次\n", "b.txt": "购物车总价\n"}, "自动重试")[0] == "a.txt"


def test_no_hit_repeats_the_source_of_another():
    spans = [hit.symbol.span for hit in search(index_of(SHOP), "retry policy backoff", 10)]
    assert len(spans) > 2
    assert not any(one.overlaps(other) for n, one in enumerate(spans) for other in spans[:n])


@pytest.mark.parametrize("query", ["", "  ", "the of", "zzzz", '"(*', "\ud800\0", "a." * 50_000])
@pytest.mark.parametrize("files", [{"x.py": "def go(): ...\n"}, {}, {"a.bin": b"\0"}, {"x.txt": "the\n"}])
def test_a_query_that_matches_nothing_finds_nothing(files, query):
    assert search(index_of(files), query, 5) == []


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (Role.SOURCE, "src/contest.py lib/latest/a.rb src/main/java/com/example/A.java app/testing.py"),
        (Role.TEST, "a_test.go src/a.spec.ts src/test/java/a/B.java FooTest.java app/tests.py conftest.py"),
        (Role.ASIDE, "examples/a.rs third_party/a.c index.d.ts api.pb.go"),
        (Role.PROSE, "README.md docs/a.rst"),
        (Role.DATA, "package.json locale/de.po"),
    ],
)
def test_roles_follow_the_conventions_of_paths(role, paths):
    assert {role_of(path) for path in paths.split()} == {role}


def test_a_testing_folder_without_tests_inside_a_package_is_source():
    library = ["lib/__init__.py", "lib/testing/client.py", "lib/testing/tests/test_client.py"]
    assert roles_of(library) == [Role.SOURCE, Role.SOURCE, Role.TEST]
    assert roles_of(["lib/__init__.py", "lib/test/util.py", "lib/test/test_a.py"])[1] == Role.TEST


def test_one_name_is_an_identifier_and_anything_else_is_natural_language():
    assert all(map(is_identifier, ["g", "Client.send", "io::Read", "`parse()`", "$scope"]))
    assert not any(map(is_identifier, ["session management", "why?", ""]))


def test_keywords_leave_out_stop_words_and_keep_names_first():
    assert keywords("How does the cache expire in get_page or the Cache?", 2) == ["Cache", "get_page"]
    assert keywords("g", 5) == ["g"]


@pytest.mark.parametrize("part", [1, 40])
def test_an_index_that_is_sorted_in_parts_gives_the_same_scores(monkeypatch, part):
    whole = index_of(SHOP)
    monkeypatch.setattr(evidence, "LARGE_TERMS", 0)
    monkeypatch.setattr(evidence, "PART_TERMS", part)
    parted = index_of(SHOP)
    assert len(list(parted.evidence.streams.parts(parted.file_of))) > 1
    for query in SHOP.values():
        assert search(parted, query, 100) == search(whole, query, 100)
