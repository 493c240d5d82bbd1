"""Making a project's test command work on a copy of the project."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from armlab.engine.mining.candidates import Skipped
from armlab.engine.mining.repository import Repository
from armlab.engine.system.processes import find_program


def program_of(command: Sequence[str], repository: Repository) -> str | None:
    """As the user's shell would find it, or else as one in the repository would."""
    name = command[0]
    return find_program(name) or find_program(name, repository.folder) or repository.program(name)


def _in_copy(argument: str, repository: Repository, copy: Path) -> str:
    """A path of the repository would have the tests run, and write, there."""
    option, equals, written = argument.rpartition("=")
    path = Path(os.path.normpath(written))
    if not path.is_absolute() or not path.is_relative_to(repository.folder):
        return argument
    moved = copy / path.relative_to(repository.folder)
    is_environment = path.exists() and not moved.exists()  # such as a program in .venv
    return argument if is_environment else f"{option}{equals}{moved}"


def command_in_copy(command: Sequence[str], repository: Repository, copy: Path) -> list[str]:
    program = program_of(command, repository)
    if program is None:
        raise Skipped(f"The test command's program '{command[0]}' was not found.")
    return [_in_copy(argument, repository, copy) for argument in (program, *command[1:])]


def add_built_files(repository: Repository, copy: Path) -> None:
    """Copy what a build left beside the Python sources and git ignores, such as `_version.py`."""
    folders = {Path(path).parent for path in repository.sources(["python"])} - {Path()}
    for folder in folders:
        for file in (repository.folder / folder).glob("*"):
            target = copy / folder / file.name
            is_built = file.suffix == ".so" or file.name in ("_version.py", "version.py", "__version__.py")
            if is_built and file.is_file() and not os.path.lexists(target):
                shutil.copy(file, target)
