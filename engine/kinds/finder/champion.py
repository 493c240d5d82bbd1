"""The champion's file, in the target's `.claude/graph-memory`."""

import hashlib
import re
from pathlib import Path

from msgspec import Struct

from armlab.engine.arms.briefs import RECORD_MARK, Candidate, as_file, read_candidate, split_brief
from armlab.engine.core.arms import HunterArm
from armlab.engine.core.errors import FatalError, InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.spec import ArmSpec
from armlab.engine.kinds.finder.contest import STATEMENT, contest_of, plant_count
from armlab.engine.kinds.finder.promotion import Decision, decision_of
from armlab.engine.kinds.finder.settings import finder_settings
from armlab.engine.store.records import Results
from armlab.engine.system.paths import resolve_path, write_atomically
from armlab.engine.text.strings import one_line, plural

OUTCOME = "promotion"  # the run's note
_PLAIN_NAME = re.compile(r"\w(?:[\w-]|\.(?!\.)){0,63}")


class Outcome(Struct, frozen=True):
    """What a finished contest did. It is recorded once, in the run's notes."""

    promoted: str | None
    note: str


def task_class_of(loaded: LoadedSet) -> str:
    return checked_task_class(finder_settings(loaded.spec).task_class or loaded.name)


def checked_task_class(name: str) -> str:
    if not _PLAIN_NAME.fullmatch(name):
        raise InputError(
            f"The task class '{one_line(name, 80)}' is not a plain name.",
            "Use up to 64 letters, digits, hyphens and underscores, as in bug-hunt.",
        )
    return name


def champion_path(loaded: LoadedSet) -> Path:
    """A fetched target lives in the cache, so its champion goes to the working directory."""
    folder = finder_settings(loaded.spec).champion_dir or next(iter(loaded.spec.corpora.values())).path
    root = resolve_path(loaded.folder, folder) if folder else Path.cwd()
    return root / ".claude" / "graph-memory" / f"{task_class_of(loaded)}.md"


def file_hash(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise InputError(f"Cannot read the champion at {path}: {error.strerror}.", "Move it away.") from None


def standing_champion(path: Path) -> Candidate | None:
    return read_candidate(str(path), (), path.parent) if file_hash(path) else None


def is_same(arm: ArmSpec, champion: Candidate) -> bool:
    return split_brief(arm.brief or "")[1] == split_brief(champion.text)[1] and arm.steps == champion.steps


def _file_text(results: Results, decision: Decision) -> str:
    manifest = results.manifest
    arm, runner_up = manifest.arms[decision.leader], list(decision.caught)[1]
    assert isinstance(arm, HunterArm)
    return (
        f"{as_file(Candidate(arm.brief, arm.steps)).strip()}\n\n{RECORD_MARK}\n"
        f"Champion: {decision.leader}, delta +{decision.delta} over {runner_up}, "
        f"K = {plant_count(manifest)}, "
        f"p = {decision.p:.2g}, {arm.model_label}, run {results.run.id}.\n\n"
        f"A synthetic-plant selection signal, to use as a prior and not as a guarantee. {STATEMENT}\n"
    )


def settle(results: Results) -> Outcome:
    """Write the champion if it is earned. Doing so again for the same run changes nothing."""
    contest, decision = contest_of(results.manifest), decision_of(results)
    named = "" if contest.champion == "champion" else f", {contest.champion},"
    if decision.refusal:
        stays = f" The standing champion{named} stays." if contest.champion else ""
        return Outcome(None, decision.refusal + stays)
    if decision.leader == contest.champion:
        return Outcome(None, f"no promotion — the standing champion{named} won again.")
    path, data = Path(contest.champion_path), _file_text(results, decision).encode()
    found = file_hash(path)
    if found not in ("", contest.champion_hash, hashlib.sha256(data).hexdigest()):
        cause = f"the champion at {path} changed during this contest, and {decision.leader} has not met it"
        return Outcome(None, f"no promotion — {cause}. Run the contest again.")
    try:
        write_atomically(path, data)
    except OSError as error:
        fix = f"Make the folder writable, then run: armlab resume {results.run.id}"
        raise FatalError(f"Cannot write the champion to {path}: {error.strerror}.", fix) from None
    rivals = plural(len(decision.p_against), "rival")
    return Outcome(str(path), f"{decision.leader} beat {rivals} and is promoted: {path}")
