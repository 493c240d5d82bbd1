"""Did the change reach the model?"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Side, shared_tasks
from armlab.engine.analysis.differences import arm_keys, changed_keys
from armlab.engine.analysis.figures import some_names
from armlab.engine.analysis.skills import added_skills, sessions_by_skill
from armlab.engine.analysis.tracing import SKILL_FILE
from armlab.engine.arms.context_files import is_guide, loads_itself, runs_programs, shadowed_by
from armlab.engine.core.arms import AgentArm, ExternalArm, PipelineArm
from armlab.engine.core.checks import Check
from armlab.engine.core.spec import GUIDES
from armlab.engine.core.task import first_tasks
from armlab.engine.text.strings import plural

_FILE_KEYS = {"files", "remove", "home", "content hash"}
_PATH_NOISE = 15  # tokens by which the names of temporary folders can move a first request


@dataclass(frozen=True)
class _Change:
    """What sets an arm apart from its baseline. Any key but those of files is sent as a matter of course."""

    evidence: Evidence
    baseline: Side
    side: Side

    @cached_property
    def keys(self) -> set[str]:
        before, after = (arm_keys(self.evidence.results(s).manifest, s.arm) for s in self.both)
        return {each.key for each in changed_keys(self.side.arm, before, after)}

    @property
    def both(self) -> tuple[Side, Side]:
        return self.baseline, self.side

    @cached_property
    def idle_keys(self) -> set[str]:
        """Those that nothing in either arm would read."""
        arms = [self.evidence.arm(side) for side in self.both]
        idle = set() if any(arm.ranks for arm in arms) else {"scorer"}
        if all(isinstance(arm, AgentArm) and not runs_programs(arm) and not arm.ranks for arm in arms):
            idle.add("env")
        if "context_files" in self.keys and not any(map(self.has_a_guide, self.both)):
            idle.add("context_files")
        return self.keys & idle

    @cached_property
    def paths(self) -> list[str]:
        found: dict[str, None] = {}
        for task in first_tasks(self.evidence.results(self.side).manifest.tasks):
            if task.id in self.evidence.results(self.baseline).manifest.task_by_id:
                old, new = (self.evidence.overlays[s.run].changes(task, s.arm) for s in self.both)
                found |= dict.fromkeys(path for path in old | new if old.get(path, "") != new.get(path, ""))
        return list(found)

    def files(self, side: Side) -> list[dict[str, str]]:
        tasks = first_tasks(self.evidence.results(side).manifest.tasks)
        return [self.evidence.overlays[side.run].files(task, side.arm) for task in tasks]

    def has_a_guide(self, side: Side) -> bool:
        return any(name in files for files in self.files(side) for name in GUIDES)

    @cached_property
    def file_keys(self) -> set[str]:
        """Those that change files and nothing else."""
        setups = [setup for side in self.both for setup in self.evidence.arm(side).facts.setup.values()]
        writes_only_guides = setups and all(setup.only_guides for setup in setups)
        return _FILE_KEYS | {"setup"} if writes_only_guides else _FILE_KEYS

    @cached_property
    def reached(self) -> set[str]:
        """A removed file has reached the model if the other arm's sessions saw it."""
        found: set[str] = set()
        for side in self.both:
            arm = self.evidence.arm(side)
            found.update(path for session in side.sessions if session.trace for path in session.trace.seen)
            for files in self.files(side):
                found.update(path for path in self.paths if loads_itself(arm, path, files))
        return found.intersection(self.paths)

    def moved_the_first_request(self) -> bool:
        """An external agent keeps its prompt to itself, but not the prompt's size."""
        gaps = []
        for task in shared_tasks(*self.both):
            before, after = (side.on([task])[0].trace for side in self.both)
            if before and after and before.first_input and after.first_input:
                gaps.append(after.first_input - before.first_input)
        return bool(gaps) and abs(median(gaps)) > _PATH_NOISE

    def fix(self) -> str:
        arm = self.evidence.arm(self.side)
        if "context_files" in self.idle_keys:
            return "The corpus has no AGENTS.md or CLAUDE.md at its top. If git ignores it, `include` it."
        if not self.paths:
            return "Nothing in the arm uses the keys, or its files are the same as the baseline's."
        for path in filter(is_guide, self.paths):
            if isinstance(arm, AgentArm) and not arm.context_files and path in GUIDES:
                return "Set `context_files = true`, so that armlab's agent reads it."
            if other := shadowed_by(arm, path, self.files(self.side)[0]):
                return f"The agent reads {other} in its place: change that file, or `remove` it in every arm."
        if isinstance(arm, AgentArm) and any(map(SKILL_FILE.search, self.paths)):
            return "armlab's own agent has no skills: use an external `agent`, or `append_system`."
        return "Put it where the agent loads it, or point to it in `append_system`."


def change_reached(evidence: Evidence) -> Iterator[Check]:
    for baseline, side in evidence.pairs:
        change, arm = _Change(evidence, baseline, side), evidence.arm(side)
        if isinstance(arm, PipelineArm) or not arm.actor.shows_its_work or not shared_tasks(baseline, side):
            continue
        by_setup = "setup" in change.keys and change.paths
        if not change.keys & change.file_keys and not change.idle_keys and not by_setup:
            continue
        # A run does not watch a file that only another run changes.
        if baseline.run != side.run and (not change.paths or "remove" in change.keys):
            continue
        guides = [path for path in change.paths if is_guide(path)]
        is_alone = change.keys <= change.file_keys | change.idle_keys
        if change.reached or (not is_alone and not guides):
            continue
        if is_alone and isinstance(arm, ExternalArm) and change.moved_the_first_request():
            continue
        is_certain = not change.paths or len(guides) == len(change.paths)
        if not is_certain and not evidence.settled(side):  # The model may yet open it.
            continue
        could_be_unseen = runs_programs(arm) or evidence.results(side).run.trial
        what = some_names(guides or change.paths or sorted(change.keys - {"content hash"}), 5)
        yield Check(
            "change-unseen",
            side.arm,
            "blocking" if is_alone and (is_certain or not could_be_unseen) else "warning",
            f"{side.name} differs from {baseline.name} in {what}, but no session shows that this reached "
            f"the model. {change.fix()}",
        )


def skills_loaded(evidence: Evidence) -> Iterator[Check]:
    for side in evidence.sides:
        if not evidence.settled(side) or not isinstance(evidence.arm(side), ExternalArm):
            continue
        offered = added_skills(evidence.results(side).manifest, evidence.overlays[side.run], side.arm)
        loaded = sessions_by_skill(side.sessions)
        if offered and not loaded.keys() & set(offered):
            yield Check(
                "skill-unused",
                side.arm,
                "warning",
                f"{side.name} loaded the skill {some_names(offered, 5)} in 0 of "
                f"{plural(len(side.sessions), 'session')}, so this run tests only its description. "
                "Say there when to use it, or name it in `prompt_prefix`.",
            )


CHECKERS = (change_reached, skills_loaded)
