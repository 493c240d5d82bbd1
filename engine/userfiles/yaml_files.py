"""YAML that users write."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer

from armlab.engine.core.errors import InputError
from armlab.engine.text.strings import one_line, plain_spaces
from armlab.engine.userfiles.documents import Document
from armlab.engine.userfiles.files import check_depth, too_deep
from armlab.engine.userfiles.notes import at

_SYNTAX = re.compile(r"^[ \xa0-]*+(?:\w++:[ \xa0]++)?", re.MULTILINE)  # a line up to its value
_FIX = "Indent with plain spaces, and put quotes around text that holds ': ' or starts with a symbol."


class _Loader(Composer, yaml.CSafeLoader):
    """Keeps a value as it was typed, where YAML 1.1 reads `no` as false, 1.10 as 1.1 and 1:30 as 90.

    It parses in C, which takes `{question: Why?}` as promptfoo does, and builds in Python, where deep
    nesting is an exception and not a crash.
    """

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)

    def typed_text(self, node: yaml.Node) -> Any:
        is_plain_bool = node.tag.endswith("bool") and node.value in ("true", "false")
        return node.value == "true" if is_plain_bool else node.value

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: Counter[str] = Counter()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key is not text", problem_mark=key.start_mark)
            if key.value == "<<":
                continue
            key.tag = self.DEFAULT_SCALAR_TAG
            seen[key.value] += 1
            if seen[key.value] > 1:
                problem = f"the key '{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return node


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.typed_text)


def _document(node: yaml.Node, value: Any) -> Document:
    def parts() -> Iterator[Document]:
        if isinstance(value, list):
            return map(_document, node.value, value)
        nodes = {key.value: item for key, item in node.value}
        return (_document(nodes[key], item) for key, item in value.items())

    return Document(node.start_mark.line + 1, value, parts)


def yaml_documents(path: Path, text: str) -> list[Document]:
    documents = []
    try:
        loader = _Loader(_SYNTAX.sub(lambda found: plain_spaces(found[0]), text))
        while loader.check_node() and (node := loader.get_node()):
            value = loader.construct_document(node)
            check_depth(path, value)
            if value is not None:
                documents.append(_document(node, value))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        raise InputError(
            at(path, line, f"This is not valid YAML: {one_line(str(error.problem))}."), _FIX
        ) from None
    except yaml.reader.ReaderError as error:
        cause = "This is not valid YAML: it holds a control character."
        raise InputError(
            at(path, text.encode().count(b"\n", 0, error.position) + 1, cause), "Remove it."
        ) from None
    except RecursionError:
        raise too_deep(path, 0) from None
    return documents
