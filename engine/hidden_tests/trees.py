"""The tree that tests run on: a change, less its edits to tests and their settings, plus the hidden tests."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.core.task import HiddenTests
from armlab.engine.corpus.patterns import Patterns
from armlab.engine.corpus.python_layout import import_roots
from armlab.engine.hidden_tests.settings import EditSettings
from armlab.engine.system.processes import SCRIPTS
from armlab.engine.workspace.patches import apply_patch, differing_paths, with_part

_TEST_FILES = (
    *("test_*.py", "*_test.py", "tests.py", "*_test.go", "*_test.rb", "*_spec.rb", "*Test.java", "*Test.php"),
    *(f"*.{word}.{suffix}" for word in ("test", "spec") for suffix in ("[jt]s", "[jt]sx", "[cm][jt]s")),
)
_TEST_FOLDERS = ("tests/", "__tests__/", "testdata/", "/test/", "/testing/", "/spec/", "**/src/test/")
# What a runner reads or loads unasked.
_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg"),
    *("pyproject.toml", "sitecustomize*", "usercustomize*", "*.pth", "*.pyc", "*.dist-info/", "*.egg-info/"),
    *("package.json", ".npmrc", "jest.config.*", "vitest.config.*", ".mocharc*", "node.config.json"),
    *("node_modules/", ".venv/"),
)
_RUNNER_MODULES = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py", "xdist")


@dataclass(frozen=True)
class Tree:
    snapshot: Snapshot
    test_files: tuple[str, ...]  # what {tests} stands for
    python_roots: tuple[str, ...]
    changed: tuple[str, ...]  # the paths in which the change counts
    restored: tuple[str, ...]  # those in which it was undone


def protected_paths(settings: EditSettings) -> Patterns:
    """Tests and their configuration."""
    return Patterns((*_TEST_FILES, *_TEST_FOLDERS, *_CONFIGURATION, *settings.protect), "protect")


def _shadows_the_runner(path: str, base: Snapshot, roots: Sequence[str], command: Sequence[str]) -> bool:
    """Whether Python would import a new file in place of a part of itself or of the runner."""
    for prefix in {"", *(f"{root}/" for root in roots)}:
        name = path.removeprefix(prefix).partition("/")[0].partition(".")[0]
        is_taken = name in (*_RUNNER_MODULES, *command) or name in sys.stdlib_module_names
        if path.startswith(prefix) and path.endswith((".py", ".so")) and (is_taken or name[:7] == "pytest_"):
            own = (f"{prefix}{name}/", f"{prefix}{name}.py")
            if not any(known.startswith(own) for known in base.files):
                return True
    return False


def _test_files(hidden: Collection[str], tests: HiddenTests, tree: Snapshot) -> tuple[str, ...]:
    """Fixtures and helpers are hidden too, but a runner must not be given them."""
    named = {name.partition("::")[0] for name in tests.required}
    usual = Patterns(_TEST_FILES)
    found = [path for path in {*named, *filter(usual.covers, hidden)} if path in tree.files]
    if not found:
        scripts = [path for path in hidden if path.endswith(SCRIPTS) and path in tree.files]
        found = [path for path in scripts if not path.endswith(("conftest.py", "__init__.py"))]
    return tuple(sorted(found))


def _in_the_way(tree: Snapshot, paths: Sequence[str]) -> list[str]:
    """Files where one of the paths needs a folder, and the other way round."""
    folders = {path[:at] for path in paths for at, letter in enumerate(path) if letter == "/"}
    below = tuple(f"{path}/" for path in paths)
    return [path for path in tree.files if path in folders or path.startswith(below)]


def tree_for(base: Snapshot, tests: HiddenTests, patch: str, settings: EditSettings) -> Tree:
    """Raises PatchError if the patch, or that of the tests, does not apply to `base`."""
    with_tests = apply_patch(base, tests.patch).changed(Snapshot.of(tests.files))
    hidden = sorted({*differing_paths(base, with_tests), *tests.files})
    patched, protected = apply_patch(base, patch), protected_paths(settings)
    sources = [path for path in base.files if path.endswith(".py") and not protected.covers(path)]
    roots = tuple(dict.fromkeys((*import_roots(sources, base.files), ".")))
    command = [word.removeprefix("./") for word in settings.test_command]
    test_files = _test_files(hidden, tests, with_tests)
    fixed = {*hidden, *test_files, *command}
    changed, restored = [], []
    for path in differing_paths(base, patched):
        if path in fixed or protected.covers(path) or _shadows_the_runner(path, base, roots, command):
            restored.append(path)
        else:
            changed.append(path)
    ours = [*restored, *hidden]
    cleared = patched.changed(
        EMPTY, _in_the_way(patched, [path for path in ours if path in with_tests.files])
    )
    return Tree(with_part(cleared, with_tests, ours), test_files, roots, tuple(changed), tuple(restored))
