"""A set of the user's own: around a task file that they have, or as a copy of a bundled one."""

import os
import shutil
from pathlib import Path
from string import Template

from armlab.engine.core.errors import InputError
from armlab.engine.sets.finding import SET_FILE
from armlab.engine.sets.loading import load_set_text
from armlab.engine.sets.rules import NAME_RULE, is_name
from armlab.engine.sets.scaffold import corpus_key
from armlab.engine.sets.writing import SetDocument


def free_folder(name: str) -> Path:
    """Where a new set of this name goes, to be found by its name."""
    if not is_name(name):
        raise InputError(f"'{name}' cannot be a set's name.", NAME_RULE)
    folder = Path("sets").resolve() / name
    if os.path.lexists(folder):
        raise InputError(f"sets/{name} already exists.", "Choose another name.")
    return folder


def write_plain_set(folder: Path, repo: Path, task_file: Path) -> None:
    """It has only a baseline. Nothing is written unless it can be read."""
    template = Template(Path(__file__).with_name("plain_set.toml.in").read_text("utf-8"))
    text = template.substitute(corpus=corpus_key(repo, folder), tasks=corpus_key(task_file, folder))
    load_set_text(folder / SET_FILE, text)
    SetDocument(folder / SET_FILE, text).save()


def copy_set(source: Path, folder: Path) -> None:
    """What the set names outside its own folder stays where it is."""
    try:
        ignored = shutil.ignore_patterns("*.armlab")
        shutil.copytree(source, folder, ignore=ignored, copy_function=shutil.copyfile)
    except OSError as error:
        raise InputError(f"Cannot copy the set to {folder}: {error.strerror or error}.") from None
    document = SetDocument(folder / SET_FILE)
    for keys in (("tasks",), ("corpus",), ("corpus", "path")):
        written = document.get(keys)
        if isinstance(written, str) and written.startswith(".."):
            document.put(keys, str((source / written).resolve()))
    document.save()
