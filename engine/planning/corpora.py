"""Taking the snapshots of a set's corpora, with the set's expectations out of reach."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.manifest import Design
from armlab.engine.core.protocols import Progress
from armlab.engine.core.snapshot import Archive, Snapshot
from armlab.engine.core.spec import CorpusSpec
from armlab.engine.core.task import Task
from armlab.engine.corpus.answer_copies import without_answers
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.corpus.overlay import arm_snapshots, input_snapshots, with_inputs
from armlab.engine.corpus.sources import check_out, locate, revision_of
from armlab.engine.system.content_pool import ContentPool
from armlab.engine.workspace.copies import scratch_folder

# An agent could start the servers in them, or read their keys, in an arm that is meant to have none.
_SERVER_FILES = ("/.mcp.json", "/.cursor/mcp.json", "/.vscode/mcp.json")


def snapshot_corpora(
    loaded: LoadedSet,
    tasks: Sequence[Task],
    progress: Progress,
    store: Path | None = None,
    names: Iterable[str] = (),
    archive: Archive | None = None,
) -> tuple[dict[str, Snapshot], list[str]]:
    """The snapshots that the tasks see, and those of `names`, with warnings of what was left out."""
    # What an arm adds to its own copy must not reach the others through the corpus.
    added = [
        (loaded.folder / source).resolve()
        for arm in loaded.spec.arms.values()
        for source in (*arm.files.values(), *arm.home.values())
    ]
    own_files = [*loaded.own_files, *([store] if store else [])]
    leave_out = [*own_files, *added, *loaded.input_files.values()]
    wanted = {name: (name, "") for name in sorted(names)}
    wanted |= {task.revision_key: (task.corpus, task.rev) for task in tasks}
    pool = ContentPool()
    snapshots, warnings = {}, []
    with scratch_folder() as scratch:
        for key, (name, rev) in wanted.items():
            spec = loaded.spec.corpora[name]
            folder = locate(_at_revision(name, spec, rev), loaded.folder, progress)
            progress(f"Taking a snapshot of {folder}" + (f" at {rev}" if rev else ""))
            hidden, kept = leave_out, archive
            if rev and spec.path:  # The set's own files may have been committed.
                root, folder = folder.resolve(), check_out(folder, rev, scratch)
                kept = None  # Its files are new each time.
                hidden = [folder / path.relative_to(root) for path in leave_out if path.is_relative_to(root)]
            snapshots[key], found = take_snapshot(
                folder,
                include=spec.include,
                exclude=(*_SERVER_FILES, *spec.exclude),
                leave_out=hidden,
                pool=pool,
                archive=kept,
            )
            # All of the set's tasks, so that a run of some of them sees the same corpus.
            own_tasks = [task for task in loaded.tasks if task.revision_key == key]
            snapshots[key], copies = without_answers(snapshots[key], own_tasks)
            warnings += found + copies
    by_key = {task.corpus_key: task for task in tasks}
    for key, inputs in input_snapshots(tasks, loaded.input_files, own_files).items():
        snapshots[key] = with_inputs(by_key[key], snapshots[by_key[key].revision_key], inputs)
    return snapshots, list(dict.fromkeys(warnings))


def with_arm_snapshots(
    corpora: Mapping[str, Snapshot], loaded: LoadedSet, design: Design, tasks: Sequence[Task], store: Path
) -> dict[str, Snapshot]:
    """By the keys of `Manifest.snapshots`."""
    snapshots, own_files = dict(corpora), [*loaded.own_files, store]
    inputs = input_snapshots(tasks, loaded.input_files, own_files)
    for arm in design.arms.values():
        snapshots |= arm_snapshots(arm, corpora, [*own_files, *loaded.input_files.values()], inputs)
    return snapshots


def corpus_commits(loaded: LoadedSet, tasks: Sequence[Task]) -> dict[str, str]:
    """Of the corpora that some task sees as the set names them."""
    names = dict.fromkeys(task.corpus for task in tasks if not task.rev)
    found = {
        name: revision_of(loaded.spec.corpora[name], loaded.folder)
        for name in names
        if name in loaded.spec.corpora
    }
    return {name: revision for name, revision in found.items() if revision}


def _at_revision(name: str, spec: CorpusSpec, rev: str) -> CorpusSpec:
    if rev and spec.pypi:
        cause = f"A task names the revision '{rev}', but the corpus '{name}' is a release, with no history."
        raise InputError(cause, "Take the corpus from a repository, or remove the task's `rev`.")
    return replace(spec, rev=rev) if rev and spec.git else spec
