"""What `prepare` builds: made once for a corpus, kept in the cache, and lent to each run of the tests."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import AsyncFileLock

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import digest
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.hidden_tests.settings import EditSettings
from armlab.engine.system.paths import cache_dir, remove_folder
from armlab.engine.system.processes import named_variables, run_command
from armlab.engine.text.strings import one_line
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.copies import disk_errors, lay_out, to_the_end
from armlab.engine.workspace.place import Place, fill
from armlab.engine.workspace.sandbox import Sandbox
from armlab.engine.workspace.workspace import SETUP_SECONDS

_UNITTEST = Path(__file__).with_name("runners") / "unittest_junit.py"
_BUILT = "built"  # the file that lists what `prepare` added to its copy, and marks a finished build


@dataclass(frozen=True)
class Environment:
    settings: EditSettings
    folder: Path  # the set's, for the paths in its commands
    root: Path | None = None  # where `prepare` ran: its copy is `corpus` there, and {env} is `env`
    run: RunContext = field(default_factory=RunContext)  # has the sandbox, and keeps what copies share

    def command(self, words: Sequence[str], place: Place, path: str, **values: str) -> list[str]:
        """With its placeholders filled in and its program found. The copy's files come before the set's."""
        values |= place.paths | {"python": sys.executable, "unittest": str(_UNITTEST)}
        if self.root:
            values["env"] = str(self.root / "env")
        written = [word if os.path.lexists(place.files / word) else place.anchored(word) for word in words]
        name, *arguments = (fill(word, values) for word in written)
        program = place.find(name, place.corpus, path) or place.find(name, self.folder, path)
        if program is None:
            raise InputError(f"The program '{words[0]}' was not found.", "Give its path under [edit].")
        return [program, *arguments]

    def search_path(self, usual: str) -> str:
        if not self.root:
            return usual
        own = ("env/bin", "corpus/.venv/bin", "corpus/node_modules/.bin")
        return os.pathsep.join([*(str(self.root / each) for each in own), usual])

    def sandbox_for(self, command: Sequence[str], place: Place) -> Sandbox | None:
        """With no network, and of the prepared copy only its packages: that copy may hold the fix."""
        sandbox = self.run.sandbox
        if sandbox is None:
            return None
        words = [
            word for word in command if word.rpartition("=")[2].startswith("/")
        ]  # Others are the copy's.
        words += [own for own in (sys.executable, str(_UNITTEST)) if own in " ".join(command)]
        words += named_variables(self.settings.env).values()
        if self.root:
            sandbox = sandbox.hiding_too(self.root / "corpus")
            for folder in (self.root / "env", *filter(_is_linked, self._built())):
                words += [str(folder), str(folder / "bin" / "python"), *map(str, folder.glob("*/bin/python"))]
        words = [word for word in words if str(place.root) not in word]
        return replace(sandbox.showing(words, self.folder), network=False)

    def build_stamp(self) -> tuple[int, int] | None:
        """It changes if the build is removed or made again, as after `armlab prune`."""
        if not self.root:
            return None
        try:
            found = (self.root / _BUILT).stat()
        except FileNotFoundError:
            return None
        return found.st_ino, found.st_mtime_ns

    def _built(self) -> list[Path]:
        assert self.root
        names = filter(None, (self.root / _BUILT).read_bytes().split(b"\0"))
        return [self.root / "corpus" / os.fsdecode(name) for name in names]

    def lend_to(self, copy: Path) -> None:
        """Packages are linked. The rest, such as a generated `_version.py`, is copied."""
        if not self.root:
            return
        for source in self._built():
            target = copy / source.relative_to(self.root / "corpus")
            if os.path.lexists(target) or not target.parent.is_dir():
                continue
            if _is_linked(source):
                target.symlink_to(source)
            elif source.is_dir():
                shutil.copytree(source, target, symlinks=True)
            elif source.is_file():
                shutil.copy2(source, target)


def _is_linked(built: Path) -> bool:
    return built.name == "node_modules" or (built / "pyvenv.cfg").exists() or built.is_symlink()


def _added(copy: Path, snapshot: Snapshot) -> Iterator[str]:
    """The outermost files and folders that the snapshot does not have."""
    folders = {str(parent) for path in snapshot.files for parent in Path(path).parents}
    for folder in sorted(folders):
        for entry in (copy / folder).glob("*"):
            path = str(entry.relative_to(copy))
            if (
                path not in folders
                and path not in snapshot.files
                and entry.name not in ("__pycache__", ".git")
            ):
                yield path


async def _build(environment: Environment, root: Path, snapshot: Snapshot) -> None:
    settings = environment.settings
    place = Place(root, environment.folder)
    remove_folder(root)
    with disk_errors():
        await to_the_end(lambda: lay_out(root, snapshot, EMPTY))
        (root / "env").mkdir()
    # Installers need the user's mirrors and caches, and must not find the user's own environment active.
    env = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")}
    env |= named_variables(fill(entry, place.paths) for entry in settings.env)
    command = environment.command(settings.prepare, place, env.get("PATH", os.defpath))
    done = await run_command(command, cwd=place.corpus, env=env, timeout=SETUP_SECONDS)
    if done.code != 0:
        how = f"ended with code {done.code}" if done.code else "went past its limit of time or output"
        said = one_line((done.stderr or done.stdout.decode(errors="replace"))[-600:], 600)
        remove_folder(root)
        raise InputError(
            f"`prepare` under [edit] {how}{': ' + said if said else '.'}",
            "It runs in a copy of the corpus, with no history. It builds there, or in {env}.",
        )
    (root / _BUILT).write_bytes(b"\0".join(map(os.fsencode, _added(place.corpus, snapshot))))


async def open_environment(
    settings: EditSettings, folder: Path, corpus: Snapshot, run: RunContext | None = None
) -> Environment:
    """Runs `prepare` on `corpus`, unless the cache has what it would build. Raises InputError."""
    run = run or RunContext()
    if not settings.prepare:
        return Environment(settings, folder, run=run)
    place = Place(Path("/nonexistent"), folder)
    scripts = place.hashes(place.expand(settings.prepare))
    key = digest([settings.prepare, scripts, named_variables(settings.env), corpus.id])
    root = cache_dir() / "environments" / key[:32]
    environment = Environment(settings, folder, root, run)
    with disk_errors():
        root.parent.mkdir(parents=True, exist_ok=True)
    # It is built where it stays, since a virtual environment cannot be moved.
    async with AsyncFileLock(root.with_suffix(".lock")):
        if not (root / _BUILT).exists():
            run.progress(f"Building the tests' environment: {shlex.join(settings.prepare)}")
            await _build(environment, root, corpus)
    return environment
