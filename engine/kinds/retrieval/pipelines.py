"""The pipelines that a retrieval set has when it names none."""

from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.spec import ArmSpec

BASELINE, SUBJECT, CONTROL = "ripgrep-full", "symbols", "query-blind"
STANDARD = {
    name: ArmSpec(pipeline=name, description=description)
    for name, description in {
        BASELINE: "Every file that holds the query, read whole",
        "ripgrep-context": "Fifty lines on either side of every match",
        "ripgrep-keywords": "The files that hold most of the query's keywords, two lines around each match",
        "ripgrep-definition": "Where the query's name is defined, with the body below it",
        SUBJECT: "search_symbols, then the source of the top hits",
        CONTROL: "The control: one line of each file, largest first, whatever the query",
    }.items()
}


def is_ripgrep(pipeline: str | None) -> bool:
    return pipeline in STANDARD and pipeline.startswith("ripgrep")


def pipelines_of(manifest: Manifest) -> dict[str, str]:
    """By arm."""
    return {name: arm.pipeline for name, arm in manifest.arms.items() if isinstance(arm, PipelineArm)}
