"""What tasks are proved under: the [edit] keys and the sandbox of the set, as it is or as it will be."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec

from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import SetSpec
from armlab.engine.hidden_tests.settings import EditSettings
from armlab.engine.mining.candidates import MiningOptions, Skipped
from armlab.engine.mining.repository import Repository
from armlab.engine.mining.test_command import command_in_copy
from armlab.engine.planning.sandboxing import is_sandboxed
from armlab.engine.workspace.sandbox import Sandbox

DEADLINE = 120  # seconds for one run of a task's test files
_PYTEST_ARGUMENTS = ("--junitxml={junit}", "{tests}")
_EXAMPLE = "Pass --test-command .venv/bin/pytest, or any command with {junit} and {tests} in it."


def _for_the_set(command: Sequence[str], repository: Repository) -> tuple[str, ...]:
    if not any("{junit}" in word for word in command):
        if not any("pytest" in word and " " not in word.rpartition("/")[2] for word in command):
            raise InputError("The test command is not told where to write its JUnit XML.", _EXAMPLE)
        command = [*command, *(word for word in _PYTEST_ARGUMENTS if word not in command)]
    if command[0].startswith("{"):
        return tuple(command)
    with repository.copy() as copy:
        try:
            return tuple(word.replace(str(copy), ".") for word in command_in_copy(command, repository, copy))
        except Skipped as missing:
            raise InputError(str(missing), "Give its path.") from None


def settings_for(options: MiningOptions, repository: Repository) -> EditSettings:
    """A set may come from anyone, so its commands run only if the user typed them too, or trusts it."""
    given = _for_the_set(options.test_command, repository) if options.test_command else ()
    if options.spec is None:
        if not given:
            raise InputError("Edit tasks are proved by running their tests.", _EXAMPLE)
        return EditSettings(test_command=given, deadline=DEADLINE)
    own = msgspec.convert(options.spec.settings, EditSettings)
    if not own.test_command:
        raise InputError("The set has no test command.", "Add `test_command` under [edit] in its set.toml.")
    if given and given != own.test_command:
        raise InputError(
            f"The set's tasks are tested with another command: {shlex.join(own.test_command)}",
            "Change it in set.toml, or pass --trust in place of --test-command.",
        )
    if not options.trust and (not given or own.prepare or own.env):
        commands = " and ".join(shlex.join(each) for each in (own.prepare, own.test_command) if each)
        variables = f", given {' '.join(own.env)}" if own.env else ""
        raise InputError(
            f"Mining into this set would run {commands}{variables}.", "Pass --trust to allow it."
        )
    return own


def sandbox_for(options: MiningOptions, repository: Repository, folder: Path) -> Sandbox | None:
    """A test that needs the network must not be required of a patch that is graded without it."""
    if not is_sandboxed(options.spec or SetSpec(kind="edit")):
        return None
    return Sandbox.hiding(filter(Path.is_dir, (repository.folder, folder)), ())
