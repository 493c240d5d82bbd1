"""What a grader may flag in an answer."""

from armlab.engine.core.spec import SetSpec

_USUAL = {
    "facts": "wrong facts",
    "conditions": "precedence or conditions",
    "archived": "archived taken for current",
    "citations": "citations",
}


def marks_of(spec: SetSpec) -> dict[str, str]:
    """Each mark's name, which grades store, and its meaning."""
    return _USUAL if spec.marks is None else {name: name for name in spec.marks}
