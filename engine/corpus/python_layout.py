"""Where a Python project's packages lie."""

from collections.abc import Container, Iterable
from pathlib import PurePosixPath


def import_root(path: str, files: Container[str]) -> str:
    """The folder that must be on the import path for a file: above its outermost package."""
    folders = PurePosixPath(path).parents[:-1]
    packages = [folder for folder in folders if f"{folder}/__init__.py" in files]
    sources = [folder for folder in folders if folder.name == "src"]
    if sources and not (packages and sources[0].is_relative_to(packages[-1])):
        return str(sources[0])  # Its packages may be namespaces, with no __init__.py.
    return str(packages[-1].parent) if packages else "."


def import_roots(paths: Iterable[str], files: Container[str]) -> list[str]:
    return sorted({import_root(path, files) for path in paths}, reverse=True)
