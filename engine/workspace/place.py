"""Where an arm's programs run: a copy of the corpus, a clean home, and little else."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from armlab.engine.core.errors import InputError
from armlab.engine.system.processes import SCRIPTS, find_program, named_variables
from armlab.engine.text.strings import storable

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(text: str, values: dict[str, str]) -> str:
    """One pass, so that a value which holds a placeholder stays text. Other braces are left alone."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


@dataclass(frozen=True)
class Place:
    root: Path
    folder: Path  # the set's
    variables: tuple[str, ...] = ()  # the arm's `env`

    @property
    def corpus(self) -> Path:
        return self.root / "corpus"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def paths(self) -> dict[str, str]:
        return {"corpus": str(self.corpus), "home": str(self.home), "set": str(self.folder)}

    @property
    def env(self) -> dict[str, str]:
        return self.env_with(())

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
            if is_script or not (self.corpus / word).exists():
                return str(own)
        return word

    def command(self, words: Sequence[str], owner: str, env: dict[str, str], **values: str) -> list[str]:
        """`expand`, with the program found. `owner` says whose it is, as in "The setup of arm 'a'"."""
        name, *arguments = self.expand(words, **values)
        program = find_program(name, self.folder, env["PATH"]) or find_program(name, self.corpus, env["PATH"])
        if program is None:
            there = os.path.isfile(name)  # noqa: PTH113
            raise InputError(
                f"{owner} runs '{words[0]}', which is {'not executable' if there else 'not installed'}.",
                "Put it on the PATH, or give its path. Write its arguments apart from it.",
            )
        return [program, *arguments]

    def hashes(self, command: Sequence[str]) -> dict[str, str]:
        """The SHA-256 of the program and of each file that its expanded command line names, by name."""
        found = {}
        for word in command:
            if os.path.isabs(word) and os.path.isfile(word) and os.access(word, os.R_OK):  # noqa: PTH113, PTH117
                with Path(word).open("rb") as file:
                    found[Path(word).name] = hashlib.file_digest(file, "sha256").hexdigest()
        return found

    def relative(self, text: str) -> str:
        """Text with the copy's path taken out, since it differs in each session and soon leads nowhere."""
        return text.replace(f"{self.corpus}/", "")
