"""Make a finished pilot run the recording that ships: `uv run python -m bench.record STORE RUN`."""

import sys

import msgspec

from armlab.engine.core.manifest import digest, stored_form
from armlab.engine.exchange import RECORDING
from armlab.engine.store.connection import to_json
from armlab.engine.store.store import Store
from armlab.engine.store.transfer import copy_run, seal


def portable_copy(source, run, target):
    """A copy with its whole corpus, and without the folder that it ran from."""
    copy_run(source, target, run)
    text = to_json(stored_form(source.runs.manifest(run)) | {"folder": ""})
    with target.connection.write() as db:
        db.execute(
            "update manifests set json = ? where run = (select key from runs where id = ?)", (text, run)
        )
        db.execute("update runs set manifest_hash = ? where id = ?", (digest(msgspec.Raw(text)), run))


def main(path, reference):
    RECORDING.unlink(missing_ok=True)
    with Store(path, create=False) as source, Store(RECORDING) as target:
        portable_copy(source, source.runs.find(reference), target)
        with target.connection.write() as db:
            db.execute("update runs set origin = 'recording'")
            for table in ("grades", "exposures", "judgements"):  # The newcomer does the grading.
                db.execute(f"delete from {table}")
        seal(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
