"""A tool's schema as providers take it: one plain object. Calls are still checked against the original."""

from typing import Any

from msgspec.structs import replace

from armlab.engine.core.messages import ToolSpec
from armlab.engine.text.strings import paragraphs

Schema = dict[str, Any]
_COMBINED = ("allOf", "anyOf", "oneOf")
_REFUSED = frozenset({*_COMBINED, "not", "enum", "const", "$ref"})  # at the top, by Anthropic or OpenAI
_MOST_DEPTH = 5  # A schema may refer to itself.


def offered(tool: ToolSpec) -> ToolSpec:
    if _REFUSED.isdisjoint(tool.parameters):
        return tool
    return replace(tool, parameters=_folded(tool.parameters, tool.parameters, 0))


def _target(reference: str, root: Schema) -> Any:
    found: Any = root
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found if reference.startswith("#/") else None


def _part(schema: Schema, key: str, shape: type) -> Any:
    """Servers ship faulty schemas too."""
    return schema[key] if isinstance(schema.get(key), shape) else shape()


def _folded(schema: Any, root: Schema, depth: int) -> Schema:
    if not isinstance(schema, dict) or depth > _MOST_DEPTH:
        return {"type": "object", "properties": {}}
    branches = {key: _part(schema, key, list) for key in _COMBINED}
    if reference := _part(schema, "$ref", str):
        branches["allOf"] = [_target(reference, root), *branches["allOf"]]
    properties, required = dict(_part(schema, "properties", dict)), list(_part(schema, "required", list))
    description = _part(schema, "description", str)
    for key, written in branches.items():
        parts = [_folded(branch, root, depth + 1) for branch in written]
        needs = [_part(part, "required", list) for part in parts]
        for name, shape in _properties(parts, "allOf" if key == "allOf" else "anyOf").items():
            properties.setdefault(name, shape)
        if key == "allOf":
            required += [name for names in needs for name in names]
        elif needs:
            required += [name for name in needs[0] if all(name in names for names in needs)]
            description = paragraphs(description, _alternatives(needs))
    folded = {key: value for key, value in schema.items() if key not in _REFUSED}
    folded |= {"type": "object", "properties": properties}
    if required:
        folded["required"] = list(dict.fromkeys(map(str, required)))
    if description:
        folded["description"] = description
    return folded


def _properties(parts: list[Schema], combined: str) -> Schema:
    """Below the top, providers do take a choice of shapes, as for the field that names the branch."""
    shapes: dict[str, list[Any]] = {}
    for part in parts:
        for name, shape in part["properties"].items():
            if shape not in shapes.setdefault(name, []):
                shapes[name].append(shape)
    return {name: found[0] if len(found) == 1 else {combined: found} for name, found in shapes.items()}


def _alternatives(needs: list[list[str]]) -> str:
    """What the folded schema can no longer say."""
    groups = dict.fromkeys(" and ".join(names) for names in needs)
    return f"Give {', or '.join(groups)}." if len(groups) > 1 and all(groups) else ""
