"""Which runs take grades."""

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Manifest
from armlab.engine.kinds.registry import kind_named


def require_graded(run_id: str, manifest: Manifest) -> None:
    """Refuses a run whose report would never show the grades."""
    if not kind_named(kind := manifest.spec.kind).graded:
        raise InputError(f"Run {run_id} is of the kind '{kind}', which is scored by code and is not graded.")
    if not any(task.reference for task in manifest.tasks):
        raise InputError(
            f"Run {run_id} has no canonical answers to grade against.", "Write them, and run the set again."
        )
    if manifest.cost_only:
        raise InputError(
            f"Run {run_id} measured cost only, so its report shows no grades.",
            "Run the set again without --cost-only.",
        )


def graded(manifest: Manifest) -> bool:
    return kind_named(manifest.spec.kind).graded and not manifest.cost_only
