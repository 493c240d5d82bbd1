"""Where a corpus comes from: a folder, a git revision or a PyPI release. The last two are fetched once."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.core.spec import CorpusSpec
from armlab.engine.corpus.git import GitError, git
from armlab.engine.system.paths import cache_dir
from armlab.engine.text.strings import one_line

_COMMIT = re.compile("[0-9a-f]{4,40}")


def locate(spec: CorpusSpec, folder: Path, progress: Progress = no_progress) -> Path:
    """The folder that holds a corpus. `folder` is the set's. Blocks while it downloads."""
    if spec.git:
        url = spec.git if ":" in spec.git else str(folder / spec.git)
        return _once(_cached(url, spec), lambda into: _fetch_git(url, spec.rev or "HEAD", into, progress))
    if spec.pypi:
        from armlab.engine.corpus.pypi import fetch_release

        release = spec.pypi
        return _once(_cached(release, spec), lambda into: fetch_release(release, spec.sha256, into, progress))
    return Path(os.path.normpath(folder / os.path.expanduser(spec.path or ".")))  # noqa: PTH111 (never raises)


def revision_of(spec: CorpusSpec, folder: Path) -> str:
    """In words. Empty for a folder that no repository tracks."""
    if spec.git or spec.pypi:
        return spec.pypi or spec.rev or "HEAD"
    place = locate(spec, folder)
    if not any((parent / ".git").exists() for parent in (place, *place.parents)):
        return ""
    try:
        commit, _ = git(place, "rev-parse", "HEAD", "HEAD:./").decode().split()
        changed = git(place, "status", "--porcelain", "--untracked-files=no", ".", GIT_OPTIONAL_LOCKS="0")
    except (GitError, InputError, OSError):
        return ""
    return f"{commit[:12]} with uncommitted changes" if changed else commit[:12]


def _cached(source: str, spec: CorpusSpec) -> Path:
    key = hashlib.sha256(f"{source}\0{spec.rev}\0{spec.sha256}".encode()).hexdigest()[:16]
    name = re.sub(r"[^\w.]+", "-", source.rstrip("/").rpartition("/")[2])[:40]
    return cache_dir() / "corpora" / f"{name}-{key}"


def _once(target: Path, fetch: Callable[[Path], None]) -> Path:
    """The folder appears whole or not at all, so an interrupted download is never taken for a corpus."""
    if target.is_dir():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as partial:
            into = Path(partial, "corpus")
            into.mkdir()
            fetch(into)
            into.rename(target)
    except OSError as error:
        if not target.is_dir():  # Otherwise another process got there first.
            raise InputError(
                f"Cannot keep the corpus in {target.parent}: {error.strerror or error}.",
                "Free some space, or set ARMLAB_HOME to a folder that you can write.",
            ) from None
    return target


def _fetch_git(url: str, rev: str, into: Path, progress: Progress) -> None:
    shown = re.sub(r"//[^/@]*@", "//", url)
    if rev.startswith("-"):
        raise InputError(f"'{rev}' is not a git revision.", "Set `rev` to a commit, a tag or a branch.")
    progress(f"Fetching {shown} at {rev}")
    try:
        git(into, "init", "--quiet")
        git(into, "checkout", "--quiet", "--detach", f"{_fetch_commit(url, rev, into)}^{{commit}}")
    except GitError as error:
        said = one_line(str(error).replace(url, shown), 240)
        fix = "Check the corpus's `git` and `rev`, and your access."
        raise InputError(f"Cannot fetch '{rev}' of {shown}: {said}", fix) from None
    shutil.rmtree(into / ".git", ignore_errors=True)


def _fetch_commit(url: str, rev: str, into: Path) -> str:
    try:
        git(into, "fetch", "--quiet", "--depth=1", "--", url, rev)
    except GitError:
        if not _COMMIT.fullmatch(rev):
            raise
        # A short hash, or a server that serves only named revisions, needs the whole history.
        git(into, "fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/origin/*")
        return rev
    return "FETCH_HEAD"


def check_out(folder: Path, rev: str, scratch: Path) -> Path:
    """A folder of a repository as it was at a commit, written below `scratch`.

    The repository is only read. With the same `scratch`, a later call rewrites only the files that differ.
    """
    tree = scratch / "tree"
    tree.mkdir(exist_ok=True)
    try:
        repository = os.fsdecode(git(folder, "rev-parse", "--absolute-git-dir")).removesuffix("\n")
        found = git(folder, "rev-parse", "--verify", "--end-of-options", f"{rev}:./").decode().strip()
        places = {"GIT_DIR": repository, "GIT_WORK_TREE": str(tree), "GIT_INDEX_FILE": str(scratch / "index")}
        git(tree, "read-tree", "--reset", "-u", found, **places)
    except GitError as error:
        raise InputError(
            f"Cannot read {folder} at the revision '{one_line(rev, 60)}': {one_line(str(error), 240)}",
            "A task's `rev` is a commit of its corpus. In a shallow clone, run `git fetch --unshallow`.",
        ) from None
    return tree
