"""Running git, without the hooks and settings that would change files or the user's repository."""

import os
import shutil
import subprocess
from pathlib import Path

from armlab.engine.core.errors import InputError

_SECONDS = 1800
# In a git hook these name the user's own repository.
_LOCAL = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_OFF = ("core.autocrlf", "core.fsmonitor", "core.sparseCheckout", "core.splitIndex", "submodule.recurse")


class GitError(Exception):
    """Holds what git said."""


def git(folder: Path, *arguments: str, feed: str = "", **variables: str) -> bytes:
    """Its output, given `feed` as its input. Blocks until it ends."""
    if not shutil.which("git"):
        raise InputError("This corpus needs git, which is not installed.", "Install git.")
    env = {name: value for name, value in os.environ.items() if name not in _LOCAL}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", **variables}
    command = ["git", "-c", f"core.hooksPath={os.devnull}"]
    for setting in _OFF:
        command += ["-c", f"{setting}=false"]
    try:
        done = subprocess.run(
            [*command, *arguments],
            cwd=folder,
            env=env,
            input=feed.encode(),
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"no answer in {_SECONDS // 60} minutes") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace"))
    return done.stdout
