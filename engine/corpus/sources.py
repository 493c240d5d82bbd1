"""Where a corpus comes from: a folder, a git revision or a PyPI release. The last two are fetched once."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.core.protocols import Progress, no_progress
from armlab.engine.core.spec import CorpusSpec
from armlab.engine.system.paths import cache_dir
from armlab.engine.text.strings import one_line

_GIT_SECONDS = 1800
_COMMIT = re.compile("[0-9a-f]{4,40}")


def locate(spec: CorpusSpec, folder: Path, progress: Progress = no_progress) -> Path:
    """The folder that holds a corpus. `folder` is the set's. Blocks while it downloads."""
    if spec.git:
        url, rev = _git_url(spec.git, folder), spec.rev or "HEAD"
        return _once(_cached(spec, folder), lambda into: _fetch_git(url, rev, into, progress))
    if spec.pypi:
        from armlab.engine.corpus.pypi import fetch_release

        release = spec.pypi
        return _once(_cached(spec, folder), lambda into: fetch_release(release, spec.sha256, into, progress))
    return Path(os.path.normpath(folder / os.path.expanduser(spec.path or ".")))  # noqa: PTH111 (never raises)


def _git_url(url: str, folder: Path) -> str:
    return url if ":" in url else str(folder / url)


def _cached(spec: CorpusSpec, folder: Path) -> Path:
    source = _git_url(spec.git, folder) if spec.git else spec.pypi or ""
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
    if not shutil.which("git"):
        raise InputError(f"The corpus {shown} needs git, which is not installed.", "Install git.")
    if rev.startswith("-"):
        raise InputError(f"'{rev}' is not a git revision.", "Set `rev` to a commit, a tag or a branch.")
    # In a git hook these name the user's own repository, which must not be touched.
    local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    env = {name: value for name, value in os.environ.items() if name not in local}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}

    def git(*arguments: str) -> None:
        command = ["git", "-c", "core.autocrlf=false", "-c", f"core.hooksPath={os.devnull}", *arguments]
        try:
            done = subprocess.run(
                command,
                cwd=into,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_GIT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            said = f"no answer in {_GIT_SECONDS // 60} minutes"
        else:
            if done.returncode == 0:
                return
            said = one_line(done.stderr.decode(errors="replace").replace(url, shown), 240)
        raise InputError(
            f"Cannot fetch '{rev}' of {shown}: {said}", "Check the corpus's `git` and `rev`, and your access."
        )

    progress(f"Fetching {shown} at {rev}")
    git("init", "--quiet")
    try:
        git("fetch", "--quiet", "--depth=1", "--", url, rev)
        commit = "FETCH_HEAD"
    except InputError:
        if not _COMMIT.fullmatch(rev):
            raise
        # A short hash, or a server that serves only named revisions, needs the whole history.
        git("fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/remotes/origin/*")
        commit = rev
    git("checkout", "--quiet", "--detach", f"{commit}^{{commit}}")
    shutil.rmtree(into / ".git", ignore_errors=True)
