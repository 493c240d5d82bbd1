"""Who enters a contest, and which archetypes are then left to test them on."""

import dataclasses
import re
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from armlab.engine.arms.briefs import front_matter, read_candidate, split_brief
from armlab.engine.core.errors import InputError
from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.spec import ArmSpec
from armlab.engine.kinds.finder.catalog import Catalog, load_catalog, named_in
from armlab.engine.kinds.finder.champion import champion_path, is_same, standing_champion
from armlab.engine.kinds.finder.mistakes.table import can_plant, compiled
from armlab.engine.kinds.finder.promotion import FEWEST_PLANTS
from armlab.engine.kinds.finder.settings import finder_settings
from armlab.engine.system.paths import resolve_path
from armlab.engine.text.strings import one_line, plural, suggest

FEWEST_ARCHETYPES = 6
_OWN_KEYS = ("description", "brief", "steps")


def _check_equal_terms(arms: Mapping[str, ArmSpec]) -> None:
    (first, model), *others = arms.items()
    for name, arm in others:
        for key in ArmSpec.__struct_fields__:
            if key not in _OWN_KEYS and getattr(arm, key) != getattr(model, key):
                raise InputError(
                    f"The arms '{first}' and '{name}' differ in `{key}`, but briefs compete on equal terms.",
                    "Give every arm the same value.",
                )


def _with_entrants(loaded: LoadedSet) -> LoadedSet:
    """The set with its briefs read, and with the standing champion among its arms."""
    if len(loaded.spec.corpora) != 1:
        raise InputError("A finder set has one corpus, its target.", "Make a set for each.")
    arms, files = {}, list(loaded.own_files)
    for name, arm in loaded.spec.arms.items():
        if arm.brief is None and not arm.steps:
            raise InputError(f"Arm '{name}' has no brief.", 'Add brief = "FILE", or `steps`.')
        candidate = read_candidate(arm.brief, arm.steps, loaded.folder)
        arms[name] = replace(arm, brief=candidate.text, steps=candidate.steps)
        files += candidate.files
    _check_equal_terms(arms)
    champion = standing_champion(champion_path(loaded))
    if champion and not any(is_same(arm, champion) for arm in arms.values()):
        name = "champion"
        while name in arms:
            name = f"standing-{name}"
        like = next(iter(arms.values()))
        arms[name] = replace(
            like, description="The standing champion", brief=champion.text, steps=champion.steps
        )
        files += champion.files
    if len(arms) < 2:
        raise InputError("A contest takes two briefs, or one and a standing champion.", "Add a brief.")
    spec = replace(loaded.spec, arms=arms)
    return dataclasses.replace(loaded, spec=spec, own_files=tuple(dict.fromkeys(files)))


def catalog_of(loaded: LoadedSet) -> Catalog:
    extension = finder_settings(loaded.spec).catalog
    catalog = load_catalog(resolve_path(loaded.folder, extension) if extension else None)
    for name, archetype in catalog.items():
        for rule in archetype.rules:
            compiled(name, rule, rule.language)
    return catalog


def _briefs(arm: ArmSpec) -> list[str]:
    return [arm.brief or "", *(step.brief for step in arm.steps)]


def all_told(arm: ArmSpec) -> str:
    """All that an arm's author wrote. Items of front matter stand apart, so that no phrase spans two."""
    texts = [arm.system_prompt, arm.prompt_prefix or "", *(step.name for step in arm.steps)]
    for front, body in map(split_brief, _briefs(arm)):
        texts += [*re.split(r",|\n(?=\S)", front), body]
    return "\n\n".join(texts)


def split_catalog(
    loaded: LoadedSet, catalog: Catalog, paraphrased: Mapping[str, str] | None = None
) -> tuple[Catalog, dict[str, str]]:
    """The held-out archetypes, and the others with the words that named each."""
    named: dict[str, str] = {}
    for name, arm in loaded.spec.arms.items():
        for archetype, words in named_in(all_told(arm), catalog).items():
            named.setdefault(archetype, f'"{one_line(words, 80)}" in {name}')
    named |= paraphrased or {}
    by_agent = finder_settings(loaded.spec).planter == "agent"
    held_out = {n: each for n, each in catalog.items() if n not in named and (by_agent or can_plant(n, each))}
    if len(held_out) < FEWEST_ARCHETYPES:
        listed = "".join(f"\n  {archetype}: {words}" for archetype, words in named.items())
        raise InputError(
            f"The briefs leave {plural(len(held_out), 'archetype')} held out, and a contest takes "
            f"{FEWEST_ARCHETYPES}. These words named the rest:{listed}\n",
            "Describe how to look rather than what to find, or extend the catalog.",
        )
    return held_out, named


def _catalog_warnings(loaded: LoadedSet, catalog: Catalog) -> Iterator[str]:
    for name, arm in loaded.spec.arms.items():
        for brief in _briefs(arm):
            declared = front_matter(brief).get("archetypes", [])
            for entry in declared if isinstance(declared, list) else [declared]:
                if isinstance(entry, str) and entry and not named_in(entry, catalog):
                    unknown = one_line(entry, 60)
                    fix = suggest(unknown, catalog)
                    yield f"The brief {name} lists '{unknown}', which is no archetype. {fix}"
    for name, archetype in catalog.items():
        if finder_settings(loaded.spec).planter == "code" and not can_plant(name, archetype):
            yield f"The archetype '{name}' has no rule, so only the plant agent can plant it."


def as_contest(loaded: LoadedSet, plants: int | None) -> LoadedSet:
    """The set as it would run, with its warnings. `plants` overrides the set's."""
    if plants is not None:
        settings = loaded.spec.settings | {"plants": plants, "shards": None}
        loaded = dataclasses.replace(loaded, spec=replace(loaded.spec, settings=settings))
    loaded = _with_entrants(loaded)
    catalog = catalog_of(loaded)
    split_catalog(loaded, catalog)
    warnings = [*loaded.warnings, *_catalog_warnings(loaded, catalog)]
    if (finder_settings(loaded.spec).plants or FEWEST_PLANTS) < FEWEST_PLANTS:
        warnings.append(f"With fewer than {FEWEST_PLANTS} plants this is practice, and promotes nothing.")
    return dataclasses.replace(loaded, warnings=tuple(dict.fromkeys(warnings)))
