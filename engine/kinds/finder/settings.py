"""The keys under [finder]."""

from typing import Literal

import msgspec

from armlab.engine.core.spec import Count, Keys, SetSpec

USUAL_PLANTS = 120


class FinderSettings(Keys, frozen=True, kw_only=True):
    task_class: str = ""
    plants: Count | None = None
    planter: Literal["code", "agent"] = "code"
    plant_model: str | None = None
    reader_model: str | None = None  # reads the briefs for archetypes named in other words
    catalog: str | None = None  # a file of further archetypes
    test_command: tuple[str, ...] = ()
    shards: Count | None = None
    champion_dir: str | None = None  # where `.claude/graph-memory` goes when the corpus is not a folder


def finder_settings(spec: SetSpec) -> FinderSettings:
    return msgspec.convert(spec.settings, FinderSettings)
