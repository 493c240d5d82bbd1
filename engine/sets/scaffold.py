"""A new set that runs as it is: `armlab init`."""

import inspect
import json
import os
from pathlib import Path
from string import Template

from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.kinds.base import Kind
from armlab.engine.kinds.registry import kind_named
from armlab.engine.sets.loading import repo_folder


def _templates(root: Path) -> dict[str, str]:
    files = sorted(root.rglob("*.in"))
    return {file.relative_to(root).with_suffix("").as_posix(): file.read_text("utf-8") for file in files}


def written_path(path: Path, folder: Path) -> str:
    """Relative where it lies together with the set's folder, so that the set can be committed."""
    relative = Path(os.path.relpath(path, folder))
    together = folder.is_relative_to(path) or relative.parts.count("..") <= 2
    return (relative if together else path).as_posix()


def corpus_key(repo: Path, folder: Path) -> str:
    return json.dumps(written_path(repo, folder), ensure_ascii=False)


def _contents(kind: Kind, folder: Path, repo: Path | None) -> dict[str, str]:
    if repo is None:
        sources = _templates(Path(__file__).with_name("example_corpus"))
        snapshot = Snapshot.of({path: text.encode() for path, text in sources.items()})
        files, values = {f"corpus/{path}": text for path, text in sources.items()}, {"corpus": '"corpus"'}
    else:
        snapshot, _ = take_snapshot(repo_folder(repo))
        files, values = {}, {"corpus": corpus_key(repo_folder(repo), folder.resolve())}
    own_values, own_files = kind.example(snapshot)
    templates = _templates(Path(inspect.getfile(type(kind))).with_name("templates"))
    filled = {name: Template(text).substitute(values | own_values) for name, text in templates.items()}
    return filled | files | own_files


def init_set(folder: Path, kind: str, repo: Path | None = None) -> list[Path]:
    """Write the set's files and list them. Without `repo` it gets a small corpus. Never overwrites."""
    files = {folder / name: text for name, text in _contents(kind_named(kind), folder, repo).items()}
    # An example must not land among the user's own code either.
    wanted = [*files, *([folder / "corpus"] if repo is None else [])]
    if taken := [path for path in wanted if os.path.lexists(path)]:
        raise InputError(f"{taken[0]} already exists, so nothing was written.", "Choose another folder.")
    written: list[Path] = []
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(text)
    except OSError as error:
        for path in written:
            path.unlink()
        raise InputError(f"Cannot write to {folder}: {error.strerror}.", "Choose another folder.") from None
    return written
