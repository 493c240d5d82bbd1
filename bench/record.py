"""Make a finished run its set's shipped recording: `uv run python -m bench.record STORE RUN [LABEL...]`."""

import sys

import msgspec

from armlab.engine.core.manifest import digest, stored_form
from armlab.engine.grading.gradable import takes_rulings
from armlab.engine.recordings import recording_file
from armlab.engine.store.encoding import to_json
from armlab.engine.store.store import Store
from armlab.engine.store.transfer import copy_run, seal


def portable_copy(source, run, target, labels=()):
    """A copy without the folder that it ran from. The corpus comes along only if graders may open it."""
    manifest = source.runs.manifest(run)
    copy_run(source, target, run, paths=None if takes_rulings(manifest) else ())
    text = to_json(stored_form(manifest) | {"folder": "", "labels": [*manifest.labels, *labels]})
    with target.connection.write() as db:
        db.execute(
            "update manifests set json = ? where run = (select key from runs where id = ?)", (text, run)
        )
        db.execute("update runs set manifest_hash = ? where id = ?", (digest(msgspec.Raw(text)), run))


def main(path, reference, *labels):
    with Store(path, create=False) as source:
        run = source.runs.get(source.runs.find(reference))
        file = recording_file(run.set_name)
        file.unlink(missing_ok=True)
        with Store(file) as target:
            portable_copy(source, run.id, target, labels)
            with target.connection.write() as db:
                db.execute("update runs set origin = 'recording'")
                db.execute("delete from grades where not by_code")  # The newcomer does the grading.
                for table in ("exposures", "judgements", "preferences"):
                    db.execute(f"delete from {table}")
            seal(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
