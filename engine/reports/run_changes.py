"""What changed between two runs, and what armlab cannot see of that."""

import json
from collections.abc import Iterator

import msgspec

from armlab.engine.analysis.differences import arm_keys, changed_keys, excerpts
from armlab.engine.analysis.figures import some_names
from armlab.engine.core.blocks import Block, Paragraph, Table
from armlab.engine.core.manifest import Manifest, digest
from armlab.engine.kinds.registry import kind_named
from armlab.engine.workspace.identity import arm_identity, has_unseen_code

Change = tuple[str, str, str]  # a setting, before and after
ArmPairs = list[tuple[str, str]]


def changes_between(before: Manifest, after: Manifest, arms: ArmPairs, tasks: set[str]) -> Iterator[Change]:
    def settings(manifest: Manifest, own_arms: list[str]) -> dict[str, object]:
        spec = manifest.spec
        found: dict[str, object] = {
            f"corpus {name}": manifest.snapshots.get(name, "")[:12]
            for name in sorted({manifest.task_by_id[task].corpus_key for task in tasks})
        }
        found |= {key: getattr(spec, key) for key in ("deadline", "parallel", "repetitions")}
        found |= {"primary": manifest.primary, "armlab": manifest.armlab_version}
        table = msgspec.structs.asdict(kind_named(spec.kind).settings(spec))
        found |= {f"{spec.kind}.{key}": value for key, value in table.items()}
        for (old_name, name), arm in zip(arms, own_arms, strict=True):
            price, endpoint = manifest.price(arm), manifest.endpoints.get(arm)
            found[f"{name}: prices"] = price and price.rates
            found[f"{name}: endpoint"] = endpoint and endpoint.base_url
            identity = arm_identity(manifest.arms[arm])
            if before.arms[old_name].facts.sources and after.arms[name].facts.sources:
                found |= {f"{name}: {path}": content[:12] for path, content in identity.files.items()}
            found |= {f"{name}: {key}": value for key, value in identity.found.items()}
        return found

    old, new = settings(before, [arm for arm, _ in arms]), settings(after, [arm for _, arm in arms])
    for key in old | new:
        if old.get(key) != new.get(key):
            yield key, _short(old.get(key)), _short(new.get(key))
    for old_arm, new_arm in arms:
        for change in changed_keys(new_arm, arm_keys(before, old_arm), arm_keys(after, new_arm)):
            yield f"{new_arm}: {change.path}", *excerpts(change.baseline, change.value, 200)


def _short(value: object) -> str:
    if value is None:
        return "(none)"
    text = value if isinstance(value, str) else json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
    return text if len(text) <= 80 else f"hash {digest(value)[:12]}"


def unseen_changes(before: Manifest, after: Manifest, arms: ArmPairs) -> Iterator[str]:
    """Where an edit would have left no mark in the manifests."""
    pairs = [(before.arms[old], after.arms[new]) for old, new in arms]
    if once := [new.name for old, new in pairs if bool(old.facts.sources) != bool(new.facts.sources)]:
        yield f"Only one run recorded the files of {some_names(once)}, so armlab cannot see an edit to them."
    if unlisted := [new.name for _, new in pairs if has_unseen_code(new)]:
        yield (
            f"armlab cannot see an edit to code that {some_names(unlisted)} loads from elsewhere, such as an "
            "installed package or a remote server. List such files under the arm's `sources`."
        )


def changes_block(changes: list[Change], unseen: list[str]) -> Block:
    note = "The runs took place at different times, so a provider's load or updates can also move a figure."
    if changes:
        return Table("What changed between the runs", ("setting", "before", "after"), tuple(changes), 3, note)
    if unseen:
        return Paragraph(f"Nothing that both runs recorded has changed. {note}")
    return Paragraph(f"The two runs have the same corpus and settings. {note}")
