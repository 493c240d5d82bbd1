"""Calls that lack something, or are left out."""

import itertools
import re
from typing import Literal

from tree_sitter import Node

from armlab.engine.kinds.finder.mistakes.edits import (
    MEMBERS,
    Edit,
    Edits,
    arguments,
    called,
    callee,
    drop_item,
    drop_statement,
    is_field,
    member_owner,
    one_line,
    replace,
    words,
)
from armlab.engine.kinds.finder.mistakes.scope import variables_at
from armlab.engine.kinds.finder.source import CALLS, Function, field, parts, text

_PLAIN = ("identifier", *MEMBERS)
_LIKELY_DEFAULTS = frozenset({"None", "False", "false", "null", "undefined", "nil", "0", '""', "''", "this"})
_ANY_ORDER = re.compile(r"(?i)min|max|equal|compare|same|^(?:is|add|zip|union|hypot|gcd)$")
_NEEDS_ALL = re.compile(r"isinstance|issubclass|[gs]etattr|hasattr|cast|super|call|apply|bind")
_WRAPPERS = re.compile(
    r"(?i)(?:to_?)?(?:[lr]?strip|trim(?:space|start|end)?|(?:lower|upper)(?:case)?|casefold|(?:deep)?copy|clone"
    r"|sorted|reversed|abs|round|floor|ceil|(?:un)?quote|(?:un)?escape\w*|normali[sz]e\w*|sanitize\w*|clean\w*"
    r"|(?:en|de)codeURI\w*|expanduser|abspath|realpath)"
)
_CONVERSIONS = re.compile(r"int|float|encode|decode|to_\w+|parse(?:Int|Float)|Number|stringify|dumps")
_CLEANUP = frozenset(
    {
        *("close", "aclose", "release", "unlock", "dispose", "destroy", "flush", "unsubscribe"),
        *("cancel", "clear", "cleanup", "stop", "shutdown", "disconnect"),
    }
)
_CHECKS = frozenset({"check", "validate", "verify", "ensure", "require", "raise", "throw", "enforce"})


def missing_argument(function: Function) -> Edits:
    """Only where the call may still run: a keyword in Python, the last argument in JavaScript."""
    for call in function.all(*CALLS, "new_expression"):
        given = arguments(call)
        if function.source.typed or _NEEDS_ALL.fullmatch(callee(call)):
            continue
        if function.language == "python":
            optional = [each for each in given if each.type == "keyword_argument"]
        else:
            optional = [each for each in given[1:][-1:] if each.type in (*_PLAIN, "number", "true")]
        for each in optional:
            if text(field(each, "value") or each) not in _LIKELY_DEFAULTS:
                yield from drop_item(function, each)


def missing_field(function: Function) -> Edits:
    for entry in function.all("pair", "keyed_element", "shorthand_property_identifier"):
        others = [text(each).partition(":")[0] for each in parts(entry.parent) if each != entry]
        # gofmt aligns values on the longest key, so dropping that one would leave a gap.
        widest = function.language == "go" and all(len(key) < text(entry).find(":") for key in others)
        if not widest and text((parts(entry) or [entry])[-1]) not in _LIKELY_DEFAULTS:
            yield from drop_item(function, entry)


def swapped_arguments(function: Function) -> Edits:
    for call in function.all(*CALLS, "new_expression"):
        if _ANY_ORDER.search(callee(call)) or _NEEDS_ALL.fullmatch(callee(call)):
            continue
        for one, other in itertools.pairwise(arguments(call)):
            if one.type not in _PLAIN or other.type not in _PLAIN or one.text == other.text:
                continue
            scope = variables_at(function, call)
            first, second = (scope[name].type if name in scope else "" for name in (text(one), text(other)))
            if (first and first == second) or not (function.source.typed or (first and second)):
                between = function.source.data[one.end_byte : other.start_byte]
                yield Edit(one.start_byte, other.end_byte, (other.text or b"") + between + (one.text or b""))


def missing_wrapper(function: Function) -> Edits:
    """A value used raw, without the call that cleans or converts it."""
    for call in function.all(*CALLS):
        name, given = callee(call), arguments(call)
        converts = not function.source.typed and _CONVERSIONS.fullmatch(name)
        if not (_WRAPPERS.fullmatch(name) or converts) or not one_line(call) or not call.parent:
            continue
        if call.parent.type in ("expression_statement", "await", "await_expression"):
            continue
        inner: Node | None = None
        if not given and function.language != "go":
            inner = member_owner(field(call, "function"))
        elif len(given) == 1 and given[0].type in (*_PLAIN, *CALLS, "subscript", "subscript_expression"):
            inner = None if name in ("encode", "decode") or "strip" in name else given[0]
        left = field(call.parent, "left") or field(call.parent.parent, "left")
        two_results = function.language == "go" and len(parts(left)) > 1
        if inner and text(inner) not in (text(left), "self", "this") and not two_results:
            yield replace(call, inner)


def dropped_await(function: Function) -> Edits:
    for node in function.all("await", "await_expression"):
        # JavaScript awaits a returned promise all the same.
        returned = is_field(node, "body") or (node.parent and node.parent.type == "return_statement")
        if parts(node) and not (function.language == "js" and returned):
            yield Edit(node.start_byte, parts(node)[0].start_byte, b"")


def dropped_call(function: Function, purpose: Literal["cleanup", "check", "other"]) -> Edits:
    for statement in function.all("expression_statement", "defer_statement"):
        if (call := called(statement)) and call in function.all(*CALLS) and callee(call) != "super":
            said = words(callee(call))
            cleans = statement.type == "defer_statement" or _CLEANUP.intersection(said)
            checks = _CHECKS.intersection(said[:1])
            if purpose == ("cleanup" if cleans else "check" if checks else "other"):
                yield from drop_statement(function, statement)
