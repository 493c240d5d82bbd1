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
            f"Run {run_id} has no canonical answers to grade against.",
            f"Write them, and run the set again; or compare its answers: armlab judge {run_id} --pairs",
        )
    if manifest.cost_only:
        raise InputError(
            f"Run {run_id} measured cost only, so its report shows no grades.",
            f"Run the set again without --cost-only; or compare its answers: armlab judge {run_id} --pairs",
        )


def graded(manifest: Manifest) -> bool:
    return kind_named(manifest.spec.kind).graded and not manifest.cost_only


def require_pairs(run_id: str, manifest: Manifest) -> None:
    if not kind_named(kind := manifest.spec.kind).graded:
        raise InputError(f"Run {run_id} is of the kind '{kind}', which is scored by code and has no pairs.")
    if not has_pairs(manifest):
        raise InputError(f"Run {run_id} has one arm, so it has no pairs.", "Run the set with two or more.")


def has_pairs(manifest: Manifest) -> bool:
    return kind_named(manifest.spec.kind).graded and len(manifest.arms) > 1


def takes_rulings(manifest: Manifest) -> bool:
    """Grades or preferences, and so whether it matters who has seen which arm gave an answer."""
    return graded(manifest) or has_pairs(manifest)
