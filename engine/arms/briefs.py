"""A brief: Markdown, with optional YAML front matter. A candidate is one brief or a small DAG of them."""

import graphlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from armlab.engine.core import limits
from armlab.engine.core.errors import InputError
from armlab.engine.core.spec import Step
from armlab.engine.system.paths import resolve_path
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.userfiles.files import read_text
from armlab.engine.userfiles.notes import at

BRIEF_BYTES = limits.MIB
MOST_STEPS = 8
RECORD_MARK = "<!-- armlab: the record below is not part of the brief -->"
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_FRONT_MATTER_BYTES = 256 * 1024


@dataclass(frozen=True)
class Candidate:
    """Texts, with their front matter. With steps, `text` is said to each before its own."""

    text: str
    steps: tuple[Step, ...] = ()
    files: tuple[Path, ...] = ()


def split_brief(text: str) -> tuple[str, str]:
    """Its front matter, and the part that a hunter is given."""
    found = _FRONT_MATTER.match(text)
    return (found[1] or "", text[found.end() :].strip()) if found else ("", text.strip())


def front_matter(text: str, file: Path | None = None) -> dict[str, Any]:
    """Skill files often hold front matter that is not quite YAML, so that is a fault only with steps."""
    import yaml

    written = split_brief(text)[0]
    try:
        if len(written) > _FRONT_MATTER_BYTES:
            raise yaml.YAMLError(f"it is over {_FRONT_MATTER_BYTES // 1024} KiB")
        keys = yaml.load(written, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        if re.search(r"^steps\s*:", written, re.MULTILINE):
            line = mark.line + 2 if (mark := getattr(error, "problem_mark", None)) else 0
            reason = one_line(getattr(error, "problem", None) or str(error))
            raise InputError(at(file, line, f"The front matter is not YAML: {reason}."), "Mend it.") from None
        return {}
    return keys if isinstance(keys, dict) else {}


def _with_front_matter(keys: dict[str, Any], body: str) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
            return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    front = f"---\n{yaml.dump(keys, Dumper=Dumper, sort_keys=False, allow_unicode=True)}---\n" if keys else ""
    return f"{front}{body}\n"


def as_file(candidate: Candidate) -> str:
    """One self-contained brief that `read_candidate` reads back."""
    if not candidate.steps:
        return candidate.text
    steps = [{"name": step.name, "after": list(step.after), "brief": step.brief} for step in candidate.steps]
    return _with_front_matter(
        {**front_matter(candidate.text), "steps": steps}, split_brief(candidate.text)[1]
    )


def _text_of(written: str, folder: Path) -> tuple[str, Path | None]:
    """A value with a line break is the text itself, as in a manifest. Any other names a file."""
    if "\n" in written:
        return written, None
    file = resolve_path(folder, written)
    return read_text(file, BRIEF_BYTES).partition(RECORD_MARK)[0].strip() + "\n", file


def _listed_steps(listed: object, file: Path | None) -> tuple[Step, ...]:
    for step in listed if isinstance(listed, list) else ():
        if isinstance(step, dict) and isinstance(step.get("after"), str):
            step["after"] = [step["after"]] if step["after"] else []
    try:
        return msgspec.convert(listed, tuple[Step, ...])
    except msgspec.ValidationError as error:
        fix = "Each step has a `name`, a `brief` and, if it follows others, `after`."
        raise InputError(at(file, 0, f"Its `steps` cannot be read: {error}."), fix) from None


def in_order(steps: Sequence[Step], file: Path | None = None) -> list[Step]:
    """Each step after those that it follows."""
    by_name = {step.name: step for step in steps}
    if len(steps) > MOST_STEPS:
        raise InputError(at(file, 0, f"A candidate may have {MOST_STEPS} steps, not {len(steps)}."))
    if len(by_name) < len(steps):
        raise InputError(at(file, 0, "Two steps have the same name."), "Rename one.")
    for step in steps:
        for name in step.after:
            if name not in by_name:
                cause = f"The step '{step.name}' follows an unknown step '{name}'."
                raise InputError(at(file, 0, cause), suggest(name, by_name))
    try:
        order = graphlib.TopologicalSorter({step.name: step.after for step in steps}).static_order()
        return [by_name[name] for name in order]
    except graphlib.CycleError as error:
        cause = f"The steps form a circle: {' → '.join(error.args[1])}."
        raise InputError(at(file, 0, cause), "Remove one `after`.") from None


def read_candidate(brief: str | None, steps: Sequence[Step], folder: Path) -> Candidate:
    """From an arm's `brief` and `steps`. Reading what it gives back changes nothing."""
    text, file = _text_of(brief or "\n", folder)
    files = [file]
    if "steps" in (keys := front_matter(text, file)):
        if steps:
            raise InputError(at(file, 0, "Both this brief and its arm list steps."), "Keep one list.")
        steps, folder = _listed_steps(keys.pop("steps"), file), file.parent if file else folder
        text = _with_front_matter(keys, split_brief(text)[1])
    read = []
    for step in in_order(steps, file):
        own, own_file = _text_of(step.brief, folder)
        if "steps" in front_matter(own, own_file):
            raise InputError(at(own_file, 0, "A step cannot have steps of its own."), "List them all in one.")
        if not split_brief(own)[1]:
            raise InputError(at(own_file, 0, f"The step '{step.name}' is empty."), "Say what it should do.")
        read.append(msgspec.structs.replace(step, brief=own))
        files.append(own_file)
    if not read and not split_brief(text)[1]:
        raise InputError(at(file, 0, "The brief is empty."), "Write what a hunter should do.")
    return Candidate(text, tuple(read), tuple(filter(None, files)))
