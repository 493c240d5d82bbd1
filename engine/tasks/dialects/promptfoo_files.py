"""The files that a promptfoo config refers to. None lies outside its folder, and no script is run."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.corpus.private import is_secret
from armlab.engine.system.paths import is_inside
from armlab.engine.tasks.columns import unprinted
from armlab.engine.tasks.dialects.assertions import SCRIPT
from armlab.engine.tasks.fields import corpus_path
from armlab.engine.tasks.inputs import find_input
from armlab.engine.text.strings import one_line
from armlab.engine.userfiles.files import read_text
from armlab.engine.userfiles.notes import at
from armlab.engine.userfiles.tables import WORKBOOK_SUFFIXES, YAML_SUFFIXES, parse_documents, parse_table


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("file://")


def as_items(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


@dataclass
class Referred:
    config: Path
    claimed: list[Path]  # Those that are read may hold expectations, so no arm may see them.

    def _files(self, written: str, line: int) -> list[Path]:
        def refusal(why: str) -> InputError:
            return InputError(at(self.config, line, f"'{one_line(written)}' {why}"))

        name = corpus_path(written.removeprefix("file://"))
        if SCRIPT.fullmatch(f"file://{name}") or "://" in written.removeprefix("file://"):
            raise refusal(
                "is a script or a URL, which only promptfoo can load. Save what it gives as a file."
            )
        is_pattern = "*" in name and is_inside(name)
        names = sorted(glob.glob(name, root_dir=self.config.parent, recursive=True)) if is_pattern else [name]  # noqa: PTH207
        files = [find_input(each, self.config) for each in names]
        if not files or None in files:
            raise refusal("is not a file in this one's folder. Put it there.")
        return list(filter(None, files))

    def _text(self, file: Path) -> str:
        text = read_text(file)
        if is_secret(file.as_posix().lstrip("/"), text.encode()):
            raise InputError(at(self.config, 0, f"It names {file.name}, a likely secret."), "Take it out.")
        return text

    def value(self, written: Any, line: int, *, claim: bool = True) -> Any:
        """What a `file://` stands for: the data of JSON or YAML, or else text. Any other value is itself."""
        if not is_reference(written):
            return written
        values = []
        for file in self._files(written, line):
            text = self._text(file)
            is_data = file.suffix.lower() in (".json", *YAML_SUFFIXES)
            documents = parse_documents(file, text) if is_data else None
            values.append(documents[0].value if documents else text.strip())
            if claim:
                self.claimed.append(file)
        return values[0] if len(values) == 1 else values

    def tests(self, written: str, line: int, most: int) -> list[Any]:
        tests: list[Any] = []
        for file in self._files(written, line):
            self.claimed.append(file)
            text = "" if file.suffix.lower() in WORKBOOK_SUFFIXES else self._text(file)
            if (documents := parse_documents(file, text)) is not None:
                tests += [test for document in documents for test in as_items(document.value)]
            else:
                tests += [record.values for record in parse_table(file, text, {}, (), most).records]
        return tests

    def prompts(self, written: Any, line: int) -> list[Any]:
        """Each is a template, or a chat's messages."""
        prompts: list[Any] = []
        for entry in list(written) if isinstance(written, dict) else as_items(written):
            prompt: Any = entry.get("raw", entry.get("id")) if isinstance(entry, dict) else entry
            if isinstance(prompt, str) and re.fullmatch(r"[\w./-]+\.(?:txt|md|j2|json|ya?ml|py|js)", prompt):
                prompt = f"file://{prompt}"
            loaded = self.value(prompt, line, claim=False)
            if is_reference(prompt) and "*" in prompt and isinstance(loaded, list):
                prompts += loaded
            elif is_reference(prompt) and prompt.endswith(".txt"):
                prompts += re.split(r"\n---[ ]*\n", loaded)
            else:
                prompts.append(unprinted(loaded))
        return prompts
