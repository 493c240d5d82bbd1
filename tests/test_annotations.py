"""From Python 3.14 an annotation is read late, when a class's own members hide outer names."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent


def hidden_names(source):
    for owner in ast.walk(ast.parse(source)):
        if not isinstance(owner, ast.ClassDef):
            continue
        members, annotations = set(), []
        for member in owner.body:
            if isinstance(member, ast.AnnAssign):
                members.add(member.target.id)
                annotations.append(member.annotation)
            elif isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                members.add(member.name)
                arguments = [node for node in ast.walk(member.args) if isinstance(node, ast.arg)]
                annotations += [member.returns, *(argument.annotation for argument in arguments)]
        for annotation in filter(None, annotations):
            used = {node.id for node in ast.walk(annotation) if isinstance(node, ast.Name)}
            yield from (f"{owner.name}.{name}" for name in used & members)


def test_a_hidden_name_is_found():
    assert list(hidden_names("class A:\n    size: limits.Size\n    limits: int = 0")) == ["A.limits"]


def test_no_class_hides_a_name_that_its_annotations_use():
    files = [file for package in ("engine", "tui", "cli") for file in (ROOT / package).rglob("*.py")]
    assert files
    assert [name for file in files for name in hidden_names(file.read_bytes())] == []
