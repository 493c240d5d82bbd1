"""The lease on a run: an OS file lock, which ends with its process however that ends."""

import fcntl
import os
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from armlab.engine.core.errors import InputError, StoreError

_PATIENCE = 1.0  # seconds; a reader holds the lock for a moment while it looks


@dataclass
class Lease(AbstractContextManager["Lease"]):
    path: Path
    descriptor: int

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self.descriptor)
        with suppress(OSError):
            self.path.parent.rmdir()

    def __exit__(self, *_: object) -> None:
        self.release()


def lease_path(store: Path, run: str) -> Path:
    return Path(f"{store}-leases", run)


def _try_lock(path: Path) -> int | None:
    path.parent.mkdir(exist_ok=True)
    descriptor = None
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), path.stat()):  # else its last holder just removed it
            return descriptor
    except (BlockingIOError, FileNotFoundError):
        pass
    if descriptor is not None:
        os.close(descriptor)
    return None


def take_lease(store: Path, run: str) -> Lease:
    path = lease_path(store, run)
    give_up = time.monotonic() + _PATIENCE
    try:
        while (descriptor := _try_lock(path)) is None:
            if time.monotonic() > give_up:
                cause = f"Run {run} is already running in another process."
                raise InputError(cause, f"Follow it with: armlab watch {run}")
            time.sleep(0.02)
    except OSError as error:
        cause = f"Cannot write beside the store {store}: {error.strerror}."
        raise StoreError(cause, "Make its folder writable, or choose another file with --store.") from None
    return Lease(path, descriptor)


def is_held(store: Path, run: str) -> bool:
    try:
        with lease_path(store, run).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False
