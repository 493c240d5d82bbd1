"""Where an arm's programs run: a copy of the corpus, a clean home, and little else."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.system.overlays import Overlay
from armlab.engine.system.processes import (
    SCRIPTS,
    Finished,
    Process,
    find_program,
    named_variables,
    run_command,
    start_process,
)
from armlab.engine.text.strings import storable
from armlab.engine.workspace.sandbox import Sandbox

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(text: str, values: dict[str, str]) -> str:
    """One pass, so that a value which holds a placeholder stays text. Other braces are left alone."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


@dataclass(frozen=True)
class Place:
    root: Path
    folder: Path  # the set's
    variables: tuple[str, ...] = ()  # the arm's `env`
    sandbox: Sandbox | None = None
    overlay: Overlay | None = None

    @property
    def corpus(self) -> Path:
        """The copy's path for its programs."""
        return self.root / "corpus"

    @property
    def files(self) -> Path:
        """The copy's path for armlab, to which an overlay at `corpus` looks empty. See `links.real`."""
        return self.overlay.files if self.overlay else self.corpus

    def outside(self, path: Path) -> Path:
        """armlab's way to a path that a program here knows."""
        return self.files / path.relative_to(self.corpus) if path.is_relative_to(self.corpus) else path

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def paths(self) -> dict[str, str]:
        return {"corpus": str(self.corpus), "home": str(self.home), "set": str(self.folder)}

    @property
    def env(self) -> dict[str, str]:
        return self.env_with(())

    @property
    def hint(self) -> str:
        """For a program that failed here."""
        hint = "It runs in a copy of the corpus, with a clean home and only the variables in `env`."
        return (
            f"{hint} The sandbox hides your files: list those that it needs under `sources`."
            if self.sandbox
            else hint
        )

    def env_with(self, entries: Iterable[str]) -> dict[str, str]:
        """The whole environment of a program here: the basics, the arm's `env`, and then `entries`."""
        own = [str(self.home / "bin"), str(self.home / ".local" / "bin")]
        basics = {
            "PATH": os.pathsep.join([*own, *map(os.path.abspath, os.get_exec_path())]),
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
        }
        return basics | named_variables(fill(entry, self.paths) for entry in (*self.variables, *entries))

    def write(self, name: str, text: str) -> Path:
        """A file for a program to read, kept out of the corpus and the home."""
        file = self.root / "given" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(storable(text), encoding="utf-8")
        return file

    def expand(self, command: Sequence[str], **values: str) -> list[str]:
        """Fill in {corpus}, {home}, {set} and `values`, and make the paths of the set's files absolute."""
        texts = {name: storable(value).replace("\0", "") for name, value in values.items()}
        return [fill(self.anchored(word), self.paths | texts) for word in command]

    def anchored(self, word: str) -> str:
        """A program runs in the copy of the corpus, but `python server.py` means the set's server.py."""
        if word.startswith(("~/", "../")):  # No shell expands the one, and nothing lies beside the copy.
            outside = self.folder / os.path.expanduser(word)  # noqa: PTH111 (never raises)
            return str(outside.absolute()) if os.path.exists(outside) else word  # noqa: PTH110
        is_script = word.endswith(SCRIPTS)
        if (is_script or "/" in word) and os.path.isfile(self.folder / word):  # noqa: PTH113 (never raises)
            own = (self.folder / word).absolute()
            if is_script or not (self.files / word).exists():
                return str(own)
        return word

    def command(self, words: Sequence[str], owner: str, env: dict[str, str], **values: str) -> list[str]:
        """`expand`, with the program found. `owner` says whose it is, as in "The setup of arm 'a'"."""
        name, *arguments = self.expand(words, **values)
        program = self.find(name, self.folder, env["PATH"]) or self.find(name, self.corpus, env["PATH"])
        if program is None:
            there = os.path.isfile(name)  # noqa: PTH113
            raise InputError(
                f"{owner} runs '{words[0]}', which is {'not executable' if there else 'not installed'}.",
                "Put it on the PATH, or give its path. Write its arguments apart from it.",
            )
        return [program, *arguments]

    def find(self, name: str, folder: Path, path: str) -> str | None:
        """`find_program`, as a program here would."""
        folders = os.pathsep.join(str(self.outside(Path(each))) for each in path.split(os.pathsep))
        wanted = str(self.outside(Path(name))) if name.startswith("/") else name
        found = find_program(wanted, self.outside(folder), folders)
        return found and found.replace(str(self.files), str(self.corpus), 1)

    def showing(self, paths: Sequence[str]) -> "Place":
        """With these, too, in reach of a sandboxed program."""
        return (
            replace(self, sandbox=self.sandbox.showing(paths, self.folder))
            if self.sandbox and paths
            else self
        )

    def confined(self, command: Sequence[str], cwd: Path | None = None) -> list[str]:
        """A command whose program was found, as it is to be started: in the sandbox, if there is one."""
        if not self.sandbox:
            return list(command)
        entrance = self.overlay.entrance if self.overlay else ()
        return [*entrance, *self.sandbox.command(command, self.root, cwd or self.corpus)]

    def start(
        self, command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None
    ) -> AbstractAsyncContextManager[Process]:
        folder = cwd if cwd and not self.sandbox else self.corpus
        return start_process(self.confined(command, cwd), cwd=folder, env=env)

    async def run(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        *,
        stdin: bytes | None = None,
        timeout: float | None = None,
    ) -> Finished:
        return await run_command(
            self.confined(command), cwd=self.corpus, env=env, stdin=stdin, timeout=timeout
        )

    def hashes(self, command: Sequence[str]) -> dict[str, str]:
        """The SHA-256 of the program and of each file that its expanded command line names, by name."""
        found = {}
        for path in map(self.outside, map(Path, command)):
            if path.is_absolute() and os.path.isfile(path) and os.access(path, os.R_OK):  # noqa: PTH113
                with path.open("rb") as file:
                    found[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
        return found

    def relative(self, text: str) -> str:
        """Text with the copy's path taken out, since it differs in each session and soon leads nowhere."""
        return text.replace(f"{self.corpus}/", "")
