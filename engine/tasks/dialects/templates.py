"""promptfoo's Nunjucks templates, which Jinja reads alike. They come from a file, so they get a sandbox."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**"))

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        raise jinja2.TemplateError(f"the operator {operator} is not run")  # It could fill the memory.


def _as_nunjucks_prints(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        raise jinja2.UndefinedError(value._undefined_message)
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, bool | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value


_SANDBOX = _Sandbox(finalize=_as_nunjucks_prints, keep_trailing_newline=True)
_SANDBOX.globals.clear()
_SANDBOX.filters["dump"] = functools.partial(json.dumps, ensure_ascii=False)
_compiled = functools.lru_cache(maxsize=64)(_SANDBOX.from_string)


def render(template: Any, variables: Mapping[str, Any]) -> Any:
    """Fills in each text of a value. Raises ValueError with the reason."""
    if isinstance(template, list):
        return [render(item, variables) for item in template]
    if isinstance(template, dict):
        return {key: render(item, variables) for key, item in template.items()}
    if not isinstance(template, str) or ("{{" not in template and "{%" not in template):
        return template
    try:
        return _compiled(template).render(variables)
    except Exception as error:  # A template's expressions can raise anything.
        raise ValueError(str(error)) from None
