"""What is wrong with a user's files, and where."""

from dataclasses import dataclass, field
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import plural

SHOWN_ERRORS = 10


def at(path: Path | None, line: int, message: str) -> str:
    """`file:line: message`, the form that editors and terminals link."""
    if path is None:
        return message
    here = Path.cwd()
    shown = path.relative_to(here) if path.is_relative_to(here) and path != here else path
    return f"{shown}:{line}: {message}" if line else f"{shown}: {message}"


@dataclass
class Notes:
    """Faults that do not stop the reading, so that one pass can report them all."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def error(self, path: Path | None, line: int, message: str) -> None:
        self.errors.append(at(path, line, message))

    def warn(self, path: Path | None, line: int, message: str) -> None:
        self.warnings.append(at(path, line, message))

    def raise_errors(self) -> None:
        if self.errors:
            more = len(self.errors) - SHOWN_ERRORS
            tail = [f"... and {plural(more, 'more error')}."] if more > 0 else []
            raise InputError("\n".join(self.errors[:SHOWN_ERRORS] + tail))
