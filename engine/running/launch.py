"""Running a run in a process of its own, which outlives the lab that started it."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from armlab.engine.core.errors import ArmlabError
from armlab.engine.planning.hidden_keys import keys_of
from armlab.engine.running.local_keys import judge_keys
from armlab.engine.running.resume import Changes, begin_run
from armlab.engine.running.runner import execute
from armlab.engine.store.lease import Lease, lease_path
from armlab.engine.store.store import Store
from armlab.engine.system.signals import run_interruptibly


def launch(store: Store, run: str) -> None:
    """Start or resume a run. It shows as running when this returns: the child inherits the lease."""
    manifest = store.runs.manifest(run)
    lease = begin_run(store, run, Changes())
    if lease is None:
        return
    try:
        child = subprocess.Popen(
            # -P: a module in the working directory, which may be the corpus, must not shadow ours.
            [sys.executable, "-P", "-m", __name__, str(store.path), run, str(lease.descriptor)],
            env=os.environ | keys_of(manifest, run) | judge_keys(manifest, run),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lease.descriptor],
            start_new_session=True,
        )
    finally:
        os.close(lease.descriptor)
    threading.Thread(target=child.wait, daemon=True).start()


def _main(path: str, run: str, descriptor: str) -> None:
    os.set_inheritable(int(descriptor), False)
    with Store(path) as store, suppress(KeyboardInterrupt, ArmlabError):  # the store has the reason
        lease = Lease(lease_path(Path(path), run), int(descriptor))
        run_interruptibly(execute(store, run, lease=lease))


if __name__ == "__main__":
    _main(*sys.argv[1:])
