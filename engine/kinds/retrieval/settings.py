"""The keys under [retrieval]."""

from typing import Annotated, Literal

import msgspec

from armlab.engine.core.arms import RANKED_SEARCH
from armlab.engine.core.spec import SearchSettings, SetSpec


class RetrievalSettings(SearchSettings, frozen=True, kw_only=True):
    # "tokens" is the token benchmark. "ranking" follows relevant files through a ranked search alone.
    stage: Literal["tokens", "ranking"] | None = None
    groundtruth: str | None = None
    spans: str | None = None
    budget_ratio: Annotated[float, msgspec.Meta(ge=0)] = 0.5
    gate: str | None = None  # the arm or pipeline that the gate judges, if not `symbols`


def retrieval_settings(spec: SetSpec) -> RetrievalSettings:
    """With the stage named, also where the set or an older manifest leaves it to its arms."""
    settings = msgspec.convert(spec.settings, RetrievalSettings)
    only_ranks = {arm.pipeline for arm in spec.arms.values()} == {RANKED_SEARCH}
    return msgspec.structs.replace(settings, stage=settings.stage or ("ranking" if only_ranks else "tokens"))
