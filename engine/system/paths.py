"""Where armlab keeps things outside the store. `ARMLAB_HOME` moves all of them."""

import contextlib
import os
import shutil
from pathlib import Path, PurePosixPath

import platformdirs


def cache_dir() -> Path:
    """Downloads and indexes: everything here can be made again."""
    home = os.environ.get("ARMLAB_HOME")
    return Path(home, "cache") if home else platformdirs.user_cache_path("armlab")


def config_dir() -> Path:
    """The user's settings, trusted sets and last choices."""
    home = os.environ.get("ARMLAB_HOME")
    return Path(home, "config") if home else platformdirs.user_config_path("armlab")


def data_dir() -> Path:
    """What must be kept and has no other place, such as a store whose folder was deleted under a run."""
    home = os.environ.get("ARMLAB_HOME")
    return Path(home, "data") if home else platformdirs.user_data_path("armlab")


def package_dir() -> Path:
    """The folder that holds `engine`, `tui`, `cli` and `sets`, in a checkout or an install."""
    return Path(__file__).resolve().parents[2]


def resolve_path(folder: Path, written: str) -> Path:
    """A path of a set file. Backslashes separate folders, as the set may come from Windows."""
    return (folder / Path(written.replace("\\", "/")).expanduser()).resolve()


def is_inside(path: str) -> bool:
    """Whether a path names something below the folder that it is relative to."""
    parts = PurePosixPath(path).parts
    return bool(parts) and not path.startswith("/") and ".." not in parts and "\0" not in path


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # Some tools make their caches read-only.
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                with contextlib.suppress(OSError):
                    if not child.is_symlink():
                        child.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
