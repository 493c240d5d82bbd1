"""`${NAME}` and `${NAME:-default}` in what users write. They are stored as written, and filled in at use."""

import re

from armlab.engine.core.errors import InputError
from armlab.engine.system import secrets
from armlab.engine.system.processes import named_variables

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-((?:[^{}]|\{\w+\})*))?\}")


def variables_in(text: str) -> list[str]:
    return [found[1] for found in _VARIABLE.finditer(text)]


def expand(text: str, owner: str, *, are_keys: bool = False) -> str:
    """`owner` says whose text it is, as in "The MCP server 'docs'".

    Its variables are known for keys by their names, unless they all `are_keys`. An empty key is not set.
    """

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        given = secrets.read(name) if are_keys else named_variables([name]).get(name)
        if given is None and default is None:
            raise InputError(f"{owner} needs {name}, which is not set.", f"Run `export {name}=...`.")
        return given or default or ""

    return _VARIABLE.sub(value, text)
