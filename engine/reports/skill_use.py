"""How many sessions loaded each skill."""

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.skills import added_skills, sessions_by_skill
from armlab.engine.core.blocks import Cell, Table
from armlab.engine.kinds.base import Section


def skills_section(evidence: Evidence) -> Section:
    rows: list[tuple[Cell | str, ...]] = []
    data = []
    for side in evidence.sides:
        offered = added_skills(evidence.results(side).manifest, evidence.overlays[side.run], side.arm)
        loaded, count = sessions_by_skill(side.sessions), len(side.sessions)
        for skill in dict.fromkeys((*offered, *loaded)):
            behind = tuple(loaded.get(skill, ()))
            rows.append((side.name, skill, Cell(f"{len(behind):,} of {count:,}", behind)))
            data.append({"arm": side.arm, "skill": skill, "loaded": len(behind), "sessions": count})
    table = Table("Skills", ("arm", "skill", "sessions that loaded it"), tuple(rows), 2)
    return Section(blocks=(table,) if rows else (), data={"skills": data})
