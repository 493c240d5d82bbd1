"""Unified diffs between snapshots. Git makes and applies them, in a repository that no arm has seen."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.corpus.git import GitError, git
from armlab.engine.system.paths import is_inside, remove_folder
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.copies import scratch_folder, write_snapshot

NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AS_THEY_ARE = "* -text -filter -ident -working-tree-encoding"  # whatever a .gitattributes says


class PatchError(Exception):
    """A patch is malformed or does not apply. Holds git's words."""


def part_of(snapshot: Snapshot, paths: Sequence[str]) -> Snapshot:
    hashes = {path: snapshot.hashes[path] for path in paths if path in snapshot.hashes}
    return Snapshot(hashes, snapshot.contents, snapshot.executable)


def with_part(snapshot: Snapshot, source: Snapshot, paths: Sequence[str]) -> Snapshot:
    """The snapshot with these paths as `source` has them, or gone where it has none."""
    return snapshot.changed(EMPTY, paths).changed(part_of(source, paths))


def differing_paths(before: Snapshot, after: Snapshot) -> list[str]:
    changed = {path for path, _ in before.hashes.items() ^ after.hashes.items()}
    return sorted(changed | (before.executable ^ after.executable))


class _Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.tree = root / "tree"
        self.tree.mkdir()
        self("init", "--quiet", "--template=")
        (root / "git" / "info").mkdir(exist_ok=True)
        self.set_attributes("")

    def __call__(self, *arguments: str) -> bytes:
        places = {"GIT_DIR": str(self.root / "git"), "GIT_WORK_TREE": str(self.tree)}
        return git(self.tree, *arguments, **places, **NO_SETTINGS)

    def set_attributes(self, further: str) -> None:
        (self.root / "git" / "info" / "attributes").write_text(f"{_AS_THEY_ARE} {further}\n")

    def tree_of(self, snapshot: Snapshot) -> str:
        remove_folder(self.tree)
        write_snapshot(snapshot, self.tree)
        self("read-tree", "--empty")  # Every file has the same time, so the index would miss changes.
        self("add", "--all", "--force")
        return self("write-tree").decode().strip()


@contextmanager
def _repository() -> Iterator[_Repository]:
    with scratch_folder() as root:
        try:
            yield _Repository(root)
        except GitError as error:
            said = str(error).replace("error: ", "").replace(str(root / "patch"), "the patch")
            raise PatchError(one_line(said, 300)) from None


def _is_utf8_text(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def make_patch(before: Snapshot, after: Snapshot) -> str:
    """A file that is not UTF-8 is written as a binary one, so the patch is text and loses no byte."""
    groups: dict[bool, list[str]] = {True: [], False: []}
    for path in differing_paths(before, after):
        groups[all(_is_utf8_text(side.files.get(path, b"")) for side in (before, after))].append(path)
    patch = ""
    for is_text, paths in groups.items():
        if paths:
            with _repository() as repository:
                repository.set_attributes("diff" if is_text else "-diff")
                trees = [repository.tree_of(part_of(side, paths)) for side in (before, after)]
                # Git may cut the line that it quotes after @@ in the middle of a character.
                patch += repository("diff", "--binary", "--no-renames", *trees).decode(errors="ignore")
    return patch


def apply_patch(snapshot: Snapshot, patch: str) -> Snapshot:
    """Only the files that it names are written to disk. Raises PatchError."""
    if not patch.strip():
        return snapshot
    with _repository() as repository:
        file, tree = repository.root / "patch", repository.tree
        file.write_bytes(patch.encode() if patch.endswith("\n") else f"{patch}\n".encode())
        # Read backwards too, for the old names of renamed files.
        listed = b"".join(repository("apply", "--numstat", "-z", *way, str(file)) for way in ((), ("-R",)))
        paths = sorted({os.fsdecode(entry.split(b"\t", 2)[-1]) for entry in listed.split(b"\0") if entry})
        if outside := [path for path in paths if not is_inside(path)]:
            raise PatchError(f"{one_line(outside[0])} is outside the corpus")
        write_snapshot(part_of(snapshot, paths), tree)
        repository("apply", "--whitespace=nowarn", str(file))
        left = [path for path in paths if (tree / path).is_file() and not (tree / path).is_symlink()]
        executable = [path for path in left if (tree / path).stat().st_mode & 0o100]
        patched = Snapshot.of({path: (tree / path).read_bytes() for path in left}, executable)
    return with_part(snapshot, patched, paths)
