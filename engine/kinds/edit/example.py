"""The task of a new set. It asks for a new file, so it suits any corpus."""

from armlab.engine.core.snapshot import Snapshot
from armlab.engine.workspace.patches import make_patch

_PROMPT = """\
Add a module `{module}.py` at the top of the project, with a function `slugify(title)`. It returns the title's
words in lower case, joined by hyphens, and drops everything but ASCII letters and digits.
"""
_TESTS = """\
import unittest

from {module} import slugify


class Slugs(unittest.TestCase):
    def test_words_are_joined_by_hyphens(self):
        self.assertEqual(slugify("Hello  big World"), "hello-big-world")

    def test_punctuation_is_dropped(self):
        self.assertEqual(slugify("Ready, set: go 2!"), "ready-set-go-2")
"""
_FIX = """\
import re


def slugify(title):
    return "-".join(re.sub(r"[^a-z0-9\\s]", "", title.lower()).split())
"""


def example_files(corpus: Snapshot) -> dict[str, str]:
    module = "slugs"
    while any(path.startswith(module) for path in corpus.files):
        module += "_new"
    fixed = corpus.changed(Snapshot.of({f"{module}.py": _FIX.encode()}))
    return {
        "tasks/slugify/prompt.md": _PROMPT.format(module=module),
        f"tasks/slugify/hidden/test_{module}.py": _TESTS.format(module=module),
        "tasks/slugify/fix.patch": make_patch(corpus, fixed),
    }
