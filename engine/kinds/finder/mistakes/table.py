"""Every edit that would plant an archetype in a function."""

import functools
from collections.abc import Callable

from tree_sitter import Query, QueryCursor, QueryError

from armlab.engine.core.errors import InputError
from armlab.engine.corpus.index.grammars import GRAMMARS, load
from armlab.engine.kinds.finder.catalog import Archetype, Rule
from armlab.engine.kinds.finder.mistakes import calls, flow, names, values
from armlab.engine.kinds.finder.mistakes.edits import Edit, Edits, drop_statement
from armlab.engine.kinds.finder.mistakes.scope import leaves_unused
from armlab.engine.kinds.finder.source import Function

MISTAKES: dict[str, Callable[[Function], Edits]] = {
    "wrong-variable": names.wrong_variable,
    "wrong-attribute": names.wrong_attribute,
    "wrong-function": names.wrong_function,
    "wrong-constant": names.wrong_constant,
    "missing-argument": calls.missing_argument,
    "missing-field": calls.missing_field,
    "missing-wrapper": calls.missing_wrapper,
    "missing-call": functools.partial(calls.dropped_call, purpose="other"),
    "missing-cleanup": functools.partial(calls.dropped_call, purpose="cleanup"),
    "swapped-arguments": calls.swapped_arguments,
    "dropped-await": calls.dropped_await,
    "dropped-guard": flow.dropped_guard,
    "dropped-error-check": flow.dropped_error_check,
    "swallowed-error": flow.swallowed_error,
    "missing-condition": flow.missing_condition,
    "inverted-condition": flow.inverted_condition,
    "wrong-logic": flow.wrong_logic,
    "lost-default": flow.lost_default,
    "wrong-loop-exit": flow.wrong_loop_exit,
    "missing-return": flow.missing_return,
    "missing-update": flow.missing_update,
    "off-by-one": values.off_by_one,
    "wrong-arithmetic": values.wrong_arithmetic,
    "flipped-boolean": values.flipped_boolean,
}


@functools.cache
def compiled(name: str, rule: Rule, grammar: str) -> Query:
    try:
        query = Query(load(GRAMMARS[grammar]), rule.query)
    except QueryError as error:
        raise InputError(
            f"A rule of the archetype '{name}' is not a tree-sitter query for {grammar}: {error}.", "Mend it."
        ) from None
    if "it" not in map(query.capture_name, range(query.capture_count)):
        raise InputError(f"A rule of the archetype '{name}' captures no @it.", "Mark the node to replace so.")
    return query


def _by_rule(name: str, rule: Rule, function: Function) -> Edits:
    if function.source.grammar.replace("tsx", "typescript") != rule.language:
        return
    for _, captures in QueryCursor(compiled(name, rule, function.source.grammar)).matches(function.body):
        new = rule.replace.encode()
        for capture, nodes in captures.items():
            new = new.replace(b"{%b}" % capture.encode(), nodes[0].text or b"")
        for node in captures.get("it", ()):
            yield from [Edit(node.start_byte, node.end_byte, new)] if new else drop_statement(function, node)


def can_plant(name: str, archetype: Archetype) -> bool:
    return name in MISTAKES or bool(archetype.rules)


def edits_for(name: str, archetype: Archetype, function: Function) -> Edits:
    found = [MISTAKES[name](function)] if name in MISTAKES else []
    for edits in (*found, *(_by_rule(name, rule, function) for rule in archetype.rules)):
        yield from (edit for edit in edits if not leaves_unused(function, edit))
