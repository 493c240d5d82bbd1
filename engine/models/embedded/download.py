"""Fetching files from the hub. An interrupted download goes on from where it stopped.

The hub client's own cache throws a partial file away, which is a poor answer for gigabytes.
"""

import hashlib
import io
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from msgspec.structs import replace

from armlab.engine.core.errors import ArmlabError, FatalError
from armlab.engine.core.protocols import Progress
from armlab.engine.models.embedded.hub import HubFile, missing_bytes, size_text
from armlab.engine.text.strings import one_line


def locked(path: Path, title: str, progress: Progress) -> AbstractContextManager[object]:
    """Only one process makes `path`. The lock is the system's, so it ends with its holder."""
    lock = FileLock(f"{path}.lock")
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        progress(f"Waiting for another armlab that is preparing {title}")
        return lock.acquire()


def require_space(folder: Path, size: int, title: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise FatalError(
            f"{title} needs {size_text(size)} in {folder}, which has {size_text(free)} free.",
            "Free some space, or set ARMLAB_HOME to a folder on another disk.",
        )


@contextmanager
def _explained(file: HubFile) -> Iterator[None]:
    try:
        yield
    except ArmlabError:
        raise
    except Exception as error:  # The client raises its own errors, its transport's and the system's.
        cause = f"Could not download {file.repo}/{file.name} from the Hugging Face hub"
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status in (401, 403, 404):
            fix = "Check the name; a gated or private model also needs HF_TOKEN."
            raise FatalError(f"{cause}: HTTP {status}.", fix) from None
        reason = one_line(str(error) or type(error).__name__, 160).rstrip(".")
        fix = "Check the network and try again: the download goes on from where it stopped."
        raise FatalError(f"{cause}: {reason}.", fix) from None


class _Appender(io.FileIO):
    def __init__(self, path: Path, grew: Callable[[], None]) -> None:
        super().__init__(path, "ab")
        self._grew = grew

    def write(self, data: Any) -> int:
        written = super().write(data)
        self._grew()
        return written


def _download(file: HubFile, grew: Callable[[], None]) -> None:
    if file.size is None or file.received() > file.size:
        file.partial.unlink(missing_ok=True)
    with _explained(file), _Appender(file.partial, grew) as out:
        have = file.received()
        if have != file.size:
            url = hf_hub_url(file.repo, file.name, revision=file.revision)
            http_get(url, out, resume_size=have, headers=build_hf_headers(), expected_size=file.size)
    with file.partial.open("rb") as whole:
        damaged = file.sha256 and hashlib.file_digest(whole, "sha256").hexdigest() != file.sha256
    if damaged:
        file.partial.unlink()
        raise FatalError(
            f"The download of {file.repo}/{file.name} is damaged, and was removed.", "Try again."
        )
    file.partial.replace(file.target)


def _pin(file: HubFile) -> HubFile:
    """Learn a file's commit, size and hash. The commit is kept, so that a moving branch changes no run."""
    if file.size is not None:
        return file
    note = file.target.with_name(file.target.name + ".commit")
    if note.is_file():
        known = replace(file, revision=note.read_text())
        if known.find():
            return known
    with _explained(file):
        found = get_hf_file_metadata(hf_hub_url(file.repo, file.name, revision=file.revision))
    commit = found.commit_hash if re.fullmatch("[0-9a-f]{40}", found.commit_hash or "") else None
    sha256 = found.etag if re.fullmatch("[0-9a-f]{64}", found.etag or "") else None
    pinned = replace(file, revision=commit or file.revision, size=found.size, sha256=sha256)
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(pinned.revision)
    return pinned


def fetch(files: Sequence[HubFile], title: str, progress: Progress) -> dict[str, Path]:
    """Where each file is, by name, once those that were missing have been downloaded."""
    files = [_pin(file) for file in files]
    total = sum(file.size or 0 for file in files)

    def tell() -> None:
        share = 1 - missing_bytes(files) / total if total else 0
        progress(f"Downloading {title} ({size_text(total)}) from the Hugging Face hub: {share:.0%}")

    for file in files:
        if file.find():
            continue
        with locked(file.target, title, progress):
            if not file.find():
                require_space(file.target.parent, missing_bytes(files), title)
                tell()
                _download(file, tell)
    return {file.name: file.find() or file.target for file in files}
