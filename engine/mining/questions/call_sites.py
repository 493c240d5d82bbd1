"""Who calls each function, by syntax and scope alone: an oracle that shares nothing with a type checker."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from armlab.engine.mining.functions import Function, function_at, tree_of
from armlab.engine.mining.repository import Repository

_CALLS = ("call", "call_expression")
_MEMBERS = {"attribute": "attribute", "member_expression": "property", "selector_expression": "field"}
_NAMED_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration", "method_definition")
_SELF = ("self", "cls", "this")


@dataclass(frozen=True)
class CallSite:
    path: str
    line: int
    receiver: str | None  # the `a.b` of `a.b.name()`; None for a bare name
    caller: Function | None  # None if no one name would do: outside any function, or in a nested one
    on_self: bool


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _calls(root: Node) -> Iterator[tuple[Node, list[Node]]]:
    """What is called, and the named functions around the call."""
    stack: list[tuple[Node, list[Node]]] = [(root, [])]
    while stack:
        node, around = stack.pop()
        if node.type in _CALLS and (callee := node.child_by_field_name("function")):
            # TypeScript's grammar reads `await f<T>()` as a call of `await f`.
            yield callee.named_children[0] if callee.type == "await_expression" else callee, around
        inner = [*around, node] if node.type in _NAMED_FUNCTIONS else around
        stack += [(child, inner) for child in reversed(node.named_children)]


def _own_names(around: list[Node]) -> tuple[str, ...]:
    """What a method calls its own object. In Go, it chooses the name."""
    receiver = around[0].child_by_field_name("receiver") if around else None
    if receiver and receiver.named_children:
        return (_text(receiver.named_children[0].child_by_field_name("name")),)
    return _SELF


class CallSites:
    def __init__(self, repository: Repository, paths: Sequence[str]) -> None:
        self.functions = {path: repository.functions(path) for path in paths}
        self._named: dict[str, list[Function]] = defaultdict(list)
        self._sites: dict[str, list[CallSite]] = defaultdict(list)
        for path, functions in self.functions.items():
            for function in functions:
                self._named[function.own_name].append(function)
            root = tree_of(path, repository.snapshot.files[path])
            for callee, around in _calls(root) if root else ():
                self._add(path, callee, around)

    def _add(self, path: str, callee: Node, around: list[Node]) -> None:
        name, receiver = callee, None
        if callee.type in _MEMBERS:
            name = callee.child_by_field_name(_MEMBERS[callee.type]) or callee
            receiver = _text(callee.named_children[0])
        elif callee.type != "identifier":
            return
        line = name.start_point[0] + 1
        caller = function_at(self.functions[path], line) if len(around) < 2 else None
        self._sites[_text(name)].append(
            CallSite(path, line, receiver, caller, receiver in _own_names(around))
        )

    def _meant(self, site: CallSite, named: list[Function]) -> list[Function]:
        """The functions of that name that a call may mean."""
        plain = [each for each in named if not each.is_method]
        if site.receiver is None:
            return [each for each in plain if each.path == site.path] or plain
        if not site.on_self:
            return named
        methods = [each for each in named if each.is_method]
        owner = site.caller.owner if site.caller else None
        return [each for each in methods if (each.path, each.owner) == (site.path, owner)] or methods

    def of(self, function: Function) -> list[CallSite]:
        """Its calls. None are given unless scope settles what every one of them means."""
        named = self._named[function.own_name]
        meant = [(site, self._meant(site, named)) for site in self._sites[function.own_name]]
        own = [(site, functions) for site, functions in meant if function in functions]
        if any(len(functions) > 1 for _, functions in own):
            return []
        # A method of that name that nothing calls is likely an override, reached by these very calls.
        called = {each for _, functions in meant for each in functions}
        if function.is_method and any(each.is_method and each not in called for each in named):
            return []
        return [site for site, _ in own]
