"""The keys under [edit]."""

from armlab.engine.core.spec import Keys, Seconds


class EditSettings(Keys, frozen=True, kw_only=True):
    test_command: tuple[str, ...] = ()  # {junit} is the report's path, and {tests} the test files
    prepare: tuple[str, ...] = ()  # run once, to build the environment
    deadline: Seconds = 600  # for one run of the tests
    env: tuple[str, ...] = ()  # for both commands: NAME passes a variable on; NAME=value sets one
    protect: tuple[str, ...] = ()  # gitignore patterns of further files to restore; `!` frees one
