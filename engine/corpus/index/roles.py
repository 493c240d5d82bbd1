"""What the conventions of its path say of a file: what it is for, and which module it is."""

import re
from collections.abc import Sequence
from enum import IntEnum

from armlab.engine.corpus.index.grammars import GRAMMARS, extension_of, language_of


class Role(IntEnum):
    """In the order in which a reader of code wants them."""

    SOURCE = 0
    TEST = 1
    ASIDE = 2  # examples, benchmarks, stubs, and code that is vendored or generated
    PROSE = 3
    DATA = 4


_OTHER_CODE = re.compile(
    r"c|h|cc|cpp|cxx|hh|hpp|hxx|cs|fs|rb|php|kt|kts|scala|swift|m|mm|dart|lua|exs?|erl|hs|mli?|clj[sc]?|zig|nim"
    r"|jl|r|p[lm]|sh|bash|zsh|ps1|sql|vue|svelte|pyx|pxd|cu|groovy|sol|proto|tf|el|vim|f90"
)
_PROSE = re.compile(r"md|markdown|mdx|rst|txt|adoc|org|tex")
_TEST = re.compile(
    r"(?:^|/)(?:[\w-]+[_.-])?(?:tests?|__tests__|specs?|testdata|testing|e2e|__mocks__)/"
    r"|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$|[_.-](?:tests?|spec)\.\w+$|[a-z](?:Tests?|Spec)\.\w+$"
)
_ASIDE = re.compile(
    r"(?:^|/)(?:_?examples?|samples?|demos?|docs?|docs_src|bench(?:es|marks?)?|_?vendor(?:ed)?|third[_-]?party"
    r"|node_modules|dist|generated)/|\.(?:min\.js|d\.[cm]?ts|pyi|pb\.go)$|_pb2\.py$"
)
_TEST_LIBRARY = re.compile(r"(.+?)/test(?:ing)?/")
_JAVA_PACKAGE = re.compile(r"(?<=/java/).*/")
_PACKAGE_FILES = frozenset({"__init__", "index", "mod", "lib"})
_TEST_AFFIXES = re.compile(r"^(?:unit)?tests?_|[_.-]?(?:[tT]ests?|[sS]pec)$|^_+")


def module_of(path: str) -> list[str]:
    """A path as an import would name it: `a/b/__init__.py` and `a/b.rs` are both a, b."""
    *folders, name = path.split("/")
    stem = name.rpartition(".")[0] or name
    return folders if folders and stem in _PACKAGE_FILES else [*folders, stem]


def subject_of(path: str) -> str:
    """The same for a module and for its tests."""
    return _TEST_AFFIXES.sub("", module_of(path)[-1]).lower()


def roles_of(paths: Sequence[str]) -> list[Role]:
    """A package's `test` or `testing` folder that holds no test, such as `numpy/testing`, is a library."""
    known = set(paths)
    tested = {path.rpartition("/")[0] for path in paths if _TEST.search(path.rpartition("/")[2])}

    def plain(path: str) -> str:
        found = _TEST_LIBRARY.match(path)
        is_library = found and f"{found[1]}/__init__.py" in known and found[0][:-1] not in tested
        return path.replace(found[0], f"{found[1]}/", 1) if found and is_library else path

    return [role_of(plain(path)) for path in paths]


def role_of(path: str) -> Role:
    extension = extension_of(path)
    if language_of(path) not in GRAMMARS and not _OTHER_CODE.fullmatch(extension):
        return Role.PROSE if _PROSE.fullmatch(extension) else Role.DATA
    path = _JAVA_PACKAGE.sub("", path)  # com/example/ is a name, not a folder of examples
    if _TEST.search(path):
        return Role.TEST
    return Role.ASIDE if _ASIDE.search(path) else Role.SOURCE
