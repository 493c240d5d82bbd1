"""What the user chose last time. It is a convenience, so a file that cannot be used is ignored."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, field

from armlab.engine.system.paths import config_dir, write_atomically


class SetChoices(Struct, omit_defaults=True):
    """Arms and tasks are kept as those left out, so that one added to the set later is ticked."""

    arms_off: list[str] = field(default_factory=list)
    tasks_off: list[str] = field(default_factory=list)
    baseline: str = ""
    options: dict[str, str] = field(default_factory=dict)  # as they were typed


class Choices(Struct, omit_defaults=True):
    last_set: str = ""
    opened: list[str] = field(default_factory=list)  # sets from other folders, latest first
    sets: dict[str, SetChoices] = field(default_factory=dict)  # by path
    model: str = ""
    base_url: str = ""
    max_cost: str = ""
    judge_model: str = ""
    judge_base_url: str = ""
    masked: bool = False  # how the next run starts; each run then keeps its own
    theme: str = ""

    def of_set(self, path: Path) -> SetChoices:
        return self.sets.setdefault(str(path), SetChoices())

    def pick(self, path: Path) -> None:
        """Have Sets list this set, from whatever folder, and open on it."""
        self.last_set = str(path)
        self.opened = list(dict.fromkeys([self.last_set, *self.opened]))[:12]

    def save(self) -> None:
        with suppress(OSError, UnicodeEncodeError):
            write_atomically(_path(), msgspec.json.encode(self))


def _path() -> Path:
    return config_dir() / "choices.json"


def load_choices() -> Choices:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=Choices)
    except (OSError, ValueError, RecursionError):
        return Choices()
