"""The escape catalog, and which of its archetypes a brief names."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, structs

from armlab.engine.core.spec import Keys
from armlab.engine.userfiles.toml_keys import read_keys

_LACK = "missing|dropped|omitted|forgotten|forgot|forget|lost|removed|absent|lacking|skipped|ignored|deleted"
_WRONG = "wrong|incorrect|mistaken|misused|confused|mixed|unintended"
_BETWEEN = 3  # other words that may stand among a phrase's own
_SENTENCES = re.compile(r"[.;!?](?:\s|$)|\n\s*(?:\n|[-*+#]|\d+[.)])")
# Operators are words too, but not the brackets of a tag or the head of an arrow.
_WORD = re.compile(r"[^\W_]+|[<>!=]=|&&|[≤≥]|(?<![-=\w])[<>](?![\w/])")
_SLOT = re.compile(rf"(?:{_WORD.pattern})(?:\|(?:{_WORD.pattern}))*")


class Rule(Keys, frozen=True, kw_only=True):
    """How code plants a user's archetype: the query's `@it` gives way to `replace`."""

    language: Literal["python", "go", "javascript", "typescript"]
    query: str
    replace: str  # {NAME} is the text of the capture @NAME; empty removes the statement


class Archetype(Keys, frozen=True, kw_only=True):
    description: str = ""
    weight: Annotated[float, Meta(ge=0, le=1_000_000)] | None = None  # 0 leaves it out
    phrases: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()


class _File(Keys, frozen=True, kw_only=True):
    archetypes: dict[str, Archetype]


Catalog = dict[str, Archetype]
USUAL_WEIGHT = 5.0


@functools.cache
def _built_in() -> Catalog:
    return read_keys(Path(__file__).with_name("catalog.toml"), _File)[0].archetypes


def load_catalog(extension: Path | None = None) -> Catalog:
    """A user's entry under a built-in name adds its phrases and rules to that archetype."""
    catalog = dict(_built_in())
    if extension:
        file, source = read_keys(extension, _File)
        for name, entry in file.archetypes.items():
            if not re.fullmatch(r"\w[\w-]{0,63}", name):
                cause = f"'{name}' cannot be an archetype's name."
                raise source.error(("archetypes", name), cause, "Use letters, digits and hyphens.")
            if name not in catalog and not entry.description:
                cause = f"The archetype '{name}' has no description."
                raise source.error(("archetypes", name), cause, "Say in a sentence how to plant it.")
            known = catalog.get(name, Archetype(weight=USUAL_WEIGHT))
            catalog[name] = structs.replace(
                known,
                description=entry.description or known.description,
                weight=known.weight if entry.weight is None else entry.weight,
                phrases=known.phrases + entry.phrases,
                rules=known.rules + entry.rules,
            )
    return {name: entry for name, entry in catalog.items() if entry.weight}


def named_in(text: str, catalog: Mapping[str, Archetype]) -> dict[str, str]:
    """The archetypes that a text names, each with the words that did it.

    It errs toward a match: a false one only narrows the test, while a miss would reward overfitting.
    """
    from Stemmer import Stemmer

    stem = Stemmer("english").stemWords
    words: list[str] = []
    for sentence in _SENTENCES.split(text):
        words += [*_WORD.findall(sentence), *[""] * 12]  # The gap keeps a phrase within one sentence.
    stems: list[str] = stem([word.lower() for word in words])
    found = {}
    for name, archetype in catalog.items():
        for phrase in (name, *archetype.phrases):
            slots = _SLOT.findall(phrase.replace("LACK", _LACK).replace("WRONG", _WRONG).lower())
            if slots and (place := _find([set(stem(slot.split("|"))) for slot in slots], stems)):
                found[name] = " ".join(words[place])
                break
    return found


def _find(slots: list[set[str]], stems: list[str]) -> slice | None:
    wanted = set().union(*slots)
    for start in (index for index, word in enumerate(stems) if word in wanted):
        left = list(slots)
        for offset, word in enumerate(stems[start : start + len(slots) + _BETWEEN]):
            if slot := next((slot for slot in left if word in slot), None):
                left.remove(slot)
            if not left:
                return slice(start, start + offset + 1)
    return None
