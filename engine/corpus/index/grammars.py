"""What counts as a definition in each language that tree-sitter parses for us."""

import functools
import importlib
from dataclasses import dataclass

from tree_sitter import Language


@dataclass(frozen=True, kw_only=True, eq=False)
class Grammar:
    module: str
    function: str = "language"
    kinds: dict[str, str]  # node type -> kind of symbol
    wrappers: frozenset[str] = frozenset()  # nodes whose lines belong to the one definition inside
    blocks: frozenset[str] | None = None  # other nodes that may hold definitions; None is all of them


def _types(names: str) -> frozenset[str]:
    return frozenset(names.split())


_SCRIPT_KINDS = {
    "function_declaration": "function",
    "generator_function_declaration": "function",
    "function_expression": "function",
    "function_signature": "signature",
    "class_declaration": "class",
    "abstract_class_declaration": "class",
    "class": "class",
    "method_definition": "function",
    "abstract_method_signature": "function",
    "interface_declaration": "interface",
    "type_alias_declaration": "type",
    "enum_declaration": "enum",
    "internal_module": "namespace",
    "variable_declarator": "variable",
    "assignment_expression": "binding",
    "pair": "binding",
    "field_definition": "binding",
    "public_field_definition": "binding",
}
_SCRIPT_WRAPPERS = _types(
    "export_statement lexical_declaration variable_declaration expression_statement ambient_declaration"
)


def _script(module: str, function: str) -> Grammar:
    return Grammar(module=module, function=function, kinds=_SCRIPT_KINDS, wrappers=_SCRIPT_WRAPPERS)


GRAMMARS = {
    "python": Grammar(
        module="tree_sitter_python",
        kinds={
            "function_definition": "function",
            "class_definition": "class",
            "assignment": "variable",
            "type_alias_statement": "type",
        },
        wrappers=_types("decorated_definition expression_statement"),
        blocks=_types(
            "block if_statement elif_clause else_clause try_statement except_clause finally_clause "
            "with_statement ERROR"
        ),
    ),
    "go": Grammar(
        module="tree_sitter_go",
        kinds={
            "function_declaration": "function",
            "method_declaration": "method",
            "type_spec": "type",
            "type_alias": "type",
            "const_spec": "variable",
            "var_spec": "variable",
        },
        wrappers=_types("type_declaration const_declaration var_declaration"),
        blocks=_types("var_spec_list ERROR"),
    ),
    "javascript": _script("tree_sitter_javascript", "language"),
    "typescript": _script("tree_sitter_typescript", "language_typescript"),
    "tsx": _script("tree_sitter_typescript", "language_tsx"),
    "rust": Grammar(
        module="tree_sitter_rust",
        kinds={
            "function_item": "function",
            "function_signature_item": "function",
            "struct_item": "struct",
            "union_item": "struct",
            "enum_item": "enum",
            "trait_item": "interface",
            "impl_item": "impl",
            "mod_item": "namespace",
            "type_item": "type",
            "const_item": "variable",
            "static_item": "variable",
            "macro_definition": "macro",
        },
        blocks=_types("declaration_list foreign_mod_item ERROR"),
    ),
    "java": Grammar(
        module="tree_sitter_java",
        kinds={
            "class_declaration": "class",
            "record_declaration": "class",
            "interface_declaration": "interface",
            "annotation_type_declaration": "interface",
            "enum_declaration": "enum",
            "method_declaration": "function",
            "constructor_declaration": "function",
            "compact_constructor_declaration": "function",
        },
        blocks=_types(
            "class_body interface_body enum_body enum_body_declarations annotation_type_body ERROR"
        ),
    ),
}

_EXTENSIONS = {
    "python": "py pyi pyw",
    "go": "go",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "rust": "rs",
    "java": "java",
    "markdown": "md markdown mdx",
}
_LANGUAGES = {extension: name for name, listed in _EXTENSIONS.items() for extension in listed.split()}


def extension_of(path: str) -> str:
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    return extension.lower() if stem else ""


def language_of(path: str) -> str:
    """A key of `GRAMMARS`, "markdown" or "text"."""
    return _LANGUAGES.get(extension_of(path), "text")


@functools.cache
def load(grammar: Grammar) -> Language:
    return Language(getattr(importlib.import_module(grammar.module), grammar.function)())
