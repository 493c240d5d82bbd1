"""Who is grading, and what they have seen."""

import getpass
import hashlib
import os
from contextlib import suppress

from armlab.engine.core.errors import StoreError
from armlab.engine.core.manifest import Manifest
from armlab.engine.kinds.registry import kind_named
from armlab.engine.store.records import Results
from armlab.engine.store.store import Store
from armlab.engine.userfiles.settings import load_settings


def grader_name() -> str:
    if name := os.environ.get("ARMLAB_GRADER", "").strip() or load_settings().grader:
        return name
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "grader"


def shuffle_key(manifest: Manifest, grader: str, name: str) -> bytes:
    """For an order that is one grader's own, and that a new answer does not disturb."""
    return hashlib.sha256(f"{manifest.seed}{grader}{name}".encode(errors="replace")).digest()


def record_report_seen(store: Store, results: Results) -> None:
    """This user's later rulings on the sessions that have begun are not blind."""
    if kind_named(results.run.kind).graded:
        begun = [session.id for session in results.sessions if session.status != "pending"]
        with suppress(StoreError):  # a store that cannot be written takes no grade either
            store.grades.expose(begun, grader_name(), "reported")
