"""Which skills an arm was given, and which sessions loaded them."""

from collections.abc import Sequence

from armlab.engine.analysis.overlays import Overlays
from armlab.engine.analysis.tracing import SKILL_FILE
from armlab.engine.core.manifest import Manifest
from armlab.engine.store.records import SessionRecord


def added_skills(manifest: Manifest, overlays: Overlays, arm: str) -> list[str]:
    """Those of which the arm adds or changes the SKILL.md, by the name of their folder."""
    changes = overlays.changes(manifest.tasks[0], arm) if manifest.tasks else {}
    found = (SKILL_FILE.search(path) for path, content in changes.items() if content)
    return list(dict.fromkeys(match[1] for match in found if match))


def sessions_by_skill(sessions: Sequence[SessionRecord]) -> dict[str, list[str]]:
    loaded: dict[str, list[str]] = {}
    for session in sessions:
        for skill in session.trace.skills if session.trace else ():
            loaded.setdefault(skill, []).append(session.id)
    return loaded
