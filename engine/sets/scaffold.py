"""A new set that runs as it is: `armlab init`."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

from armlab.engine.core.errors import InputError
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.folder_snapshot import take_snapshot
from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.index import build_index
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.system.paths import package_dir
from armlab.engine.userfiles.files import missing_fix

EXAMPLES = 3
_FILES_TRIED = 40
_ROOM_FOR_TEN_PLANTS = 100_000  # bytes of source
_MOST_USERS = 20  # a name in more files than this would take long to prove defined only once
_DISTINCTIVE = re.compile(r"[A-Za-z]\w*(?:_|[a-z][A-Z])\w+")  # two words or more, unlike `run`
_PLAIN_PATH = re.compile(r"[\w./ +-]+")
_PLAIN_TEXT = re.compile(r"\w[\w ,.=-]{2,60}\w")


@dataclass(frozen=True)
class _Example:
    """A question whose answer code can be sure of."""

    prompt: str
    text: str
    path: str
    line: int


def _templates(name: str) -> dict[str, str]:
    root = (
        package_dir() / "engine" / ("sets/example_corpus" if name == "corpus" else f"kinds/{name}/templates")
    )
    files = sorted(root.rglob("*.in"))
    return {file.relative_to(root).with_suffix("").as_posix(): file.read_text("utf-8") for file in files}


def _holding(snapshot: Snapshot, text: str) -> dict[str, bytes]:
    needle = text.encode()
    return {path: data for path, data in snapshot.files.items() if needle in data}


def _definitions(snapshot: Snapshot, paths: list[str]) -> Iterator[_Example]:
    for path in [path for path in paths if language_of(path) in GRAMMARS][:_FILES_TRIED]:
        for symbol in build_index(Snapshot({path: snapshot.files[path]})).symbols_in(path)[:10]:
            name = symbol.name.rpartition(".")[2]
            if not _DISTINCTIVE.fullmatch(name) or symbol.kind not in ("function", "method", "class"):
                continue
            users = _holding(snapshot, name)
            if len(users) <= _MOST_USERS and len(build_index(Snapshot(users)).named[name.lower()]) == 1:
                yield _Example(f"Where is `{name}` defined?", name, path, symbol.line)
                break


def _phrases(snapshot: Snapshot, paths: list[str]) -> Iterator[_Example]:
    """For a corpus with no code that the index reads."""
    for path in paths[:_FILES_TRIED]:
        for number, line in enumerate(snapshot.lines(path)[:50], 1):
            if (found := _PLAIN_TEXT.search(line)) and list(_holding(snapshot, found[0])) == [path]:
                yield _Example(f'Which file holds the text "{found[0]}"?', found[0], path, number)
                break


def _examples(snapshot: Snapshot) -> list[_Example]:
    paths = [path for path in snapshot.files if _PLAIN_PATH.fullmatch(path)]
    paths.sort(
        key=lambda path: (role_of(path), path.startswith("."), -min(len(snapshot.files[path]), 20_000))
    )
    for find in (_definitions, _phrases):
        if found := [example for _, example in zip(range(EXAMPLES), find(snapshot, paths), strict=False)]:
            return found
    raise InputError(
        "The corpus has no text to ask about.", "Pass --repo with a folder of code or documents."
    )


def _task(number: int, example: _Example) -> str:
    call = json.dumps({"pattern": example.text, "path": example.path, "literal": True}, ensure_ascii=False)
    pattern = re.escape(example.path.rpartition("/")[2])
    return (
        f"\n### 1.{number} Find {example.text}\n\n"
        f"**Prompt**: {example.prompt}\n\n"
        f"**Canonical answer**: In `{example.path}`, at line {example.line}.\n\n"
        f"**Relevant files**: `{example.path}`\n"
        f"**Fact checks**: `{pattern}`\n"
        f"**Verify**: `grep {call}` shows `{example.path}:{example.line}`\n"
    )


def _pipelines() -> str:
    """Without ripgrep the set must still run, so its arms are written as comments."""
    mark = "" if shutil.which("rg") else "# "
    names = ("ripgrep-full", "ripgrep-keywords", "symbols")
    tables = [(mark if name.startswith("ripgrep") else "", name) for name in names]
    note = "# The ripgrep pipelines need `rg` on the PATH.\n" if mark else ""
    return note + "\n".join(f'{mark}[arms.{name}]\n{mark}pipeline = "{name}"\n' for mark, name in tables)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _corpus_key(repo: Path, folder: Path) -> str:
    """Relative where the two lie together, so that the set can be committed."""
    relative = Path(os.path.relpath(repo, folder))
    together = folder.is_relative_to(repo) or relative.parts.count("..") <= 2
    return json.dumps((relative if together else repo).as_posix(), ensure_ascii=False)


def _contents(kind: str, folder: Path, repo: Path | None) -> dict[str, str]:
    if repo is None:
        sources = _templates("corpus")
        snapshot = Snapshot({path: text.encode() for path, text in sources.items()})
        files, values = {f"corpus/{path}": text for path, text in sources.items()}, {"corpus": '"corpus"'}
    elif repo.is_dir():
        snapshot, _ = take_snapshot(repo)
        files, values = {}, {"corpus": _corpus_key(repo.resolve(), folder.resolve())}
    else:
        raise InputError(f"--repo {repo} is not a folder.", missing_fix(repo))
    if kind == "qa":
        values["tasks"] = "".join(_task(*each) for each in enumerate(_examples(snapshot), 1)).rstrip()
    elif kind == "retrieval":
        truth = {example.text: [example.path] for example in _examples(snapshot)}
        files |= {"queries.json": _json(list(truth)), "groundtruth.json": _json({"queries": truth})}
        values["arms"] = _pipelines()
    else:  # A first run should be short, and a small corpus may not take even ten.
        code = [
            path for path in snapshot.files if language_of(path) in GRAMMARS and role_of(path) == Role.SOURCE
        ]
        is_large = sum(len(snapshot.files[path]) for path in code) > _ROOM_FOR_TEN_PLANTS
        values["plants"] = "plants = 10" if is_large else "# plants = 30"
    return {name: Template(text).substitute(values) for name, text in _templates(kind).items()} | files


def init_set(folder: Path, kind: str = "qa", repo: Path | None = None) -> list[Path]:
    """Write the set's files and list them. Without `repo` it gets a small corpus. Never overwrites."""
    files = {folder / name: text for name, text in _contents(kind, folder, repo).items()}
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
