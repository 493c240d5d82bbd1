"""What a contest settles before its first session. It is stored as the manifest's `kind_data`."""

import msgspec
from msgspec import Struct

from armlab.engine.core.manifest import Manifest

STATEMENT = "This is relative prompt-selection on synthetic plants; not a recall figure for any real repo."


class PlantAgent(Struct, frozen=True, kw_only=True):
    model: str
    attempts: int
    tokens: int
    estimated: bool
    cost_usd: float | None


class BriefReader(Struct, frozen=True, kw_only=True):
    model: str
    tokens: int
    estimated: bool
    cost_usd: float | None


class Contest(Struct, frozen=True, kw_only=True):
    task_class: str
    held_out: tuple[str, ...]
    named: dict[str, str]  # each archetype left out, with the brief and the words that named it
    champion_path: str
    champion: str | None = None  # the arm that is the standing champion
    champion_hash: str = ""  # of its file at the start; empty if there was none
    absent: tuple[str, ...] = ()  # candidates of the set that were not run
    code_lines: dict[str, dict[str, tuple[int, ...]]] = {}  # by task and path: where guesses are thrown
    control: dict[str, float] = {}  # by task: what random guesses catch on average
    plant_agent: PlantAgent | None = None
    brief_reader: BriefReader | None = None


def contest_of(manifest: Manifest) -> Contest:
    return msgspec.convert(manifest.kind_data, Contest)


def plant_count(manifest: Manifest) -> int:
    return sum(len(task.plants) for task in manifest.tasks)
