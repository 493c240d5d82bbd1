"""Finding keys in command lines, variables, headers and URLs, by their name or by their shape."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from armlab.engine.system import secrets

_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_WORD = re.compile(
    r"\w*(key|token|secret|password|passwd|passphrase|credential)|credentials|secrets|keys"
    r"|pass|pat|pw|pwd|auth|authorization|bearer|cookie|headers|sig|signature"
)
# A name that ends in one of these says where or how, as TOKEN_FILE and --auth-mode do.
_ABOUT_A_KEY = frozenset({
    *("file", "path", "dir", "sock", "url", "uri", "endpoint", "host", "env", "var", "name", "user"),
    *("mode", "type", "method", "scheme", "header", "limit", "budget", "count", "ttl"),
})  # fmt: skip
_SCHEME = r"(?:(?i:bearer|basic|token) +)?"
_VALUE = rf"""(?:"{_SCHEME}([^"]+)"|'{_SCHEME}([^']+)'|{_SCHEME}([^\s&;"']+))"""
# NAME=, Name: or --name, inside a longer text such as a URL or a script. These may nest.
_NAMED_INSIDE = re.compile(rf"""(?<![\w-])(?=([\w-]{{1,80}})(?:=|"?: *|(?P<spaced> +)){_VALUE})""")
_NAMED_WHOLE = re.compile(rf"([\w-]{{1,80}})(?:=|: +){_SCHEME}(.+)", re.DOTALL)
_AFTER_SCHEME = re.compile(rf"{_SCHEME}(.+)", re.DOTALL)
_DEFAULT = re.compile(r"\$\{(\w+):-([^}]+)\}")
_SHAPES = {
    "password": re.compile(r"://[^\s/:@]*:([^\s/]+)@"),
    "token": re.compile(
        r"(?<![\w-])((?:sk-|[spr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|AIza|eyJ)"
        r"(?=[\w.-]*[\dA-Z])[\w-]{14,}(?:\.[\w-]{10,})*)"
    ),
    "login": re.compile(r"https?://([\w-]{20,})@"),
}
# Some hosted servers have the key as a part of their path.
_URL = re.compile(r"https?://\S+")
_RANDOM = re.compile(r"(?<=[/=])(?=[\w=-]*\d)(?=[\w=-]*[A-Za-z\d]{12})[\w=-]{32,}(?![^/?&#])")
_NO_KEY = re.compile(r"\$\{?[A-Za-z_]\w*(:-.*)?\}?|\$\(.*|\{\w+\}.*|(~|\.\.?)/.*|-.*|\d{1,5}|\[key\b.*")
PLACEHOLDER = re.compile(r"\[key:(\w+)\]")  # what a stored run has in place of a key
_ABSOLUTE_PATH = re.compile(r"(/[a-z\d_.-]+)+/[\w.-]+")


class FoundKey(NamedTuple):
    name: str  # what it is given as, such as TOKEN or --api-key
    start: int
    end: int


def names_a_key(name: str) -> bool:
    parts = [part.lower() for part in _NAME_PARTS.findall(name)]
    if not parts or parts[-1] in _ABOUT_A_KEY or name == "PWD":
        return False
    return any(map(_KEY_WORD.fullmatch, parts))


def _candidates(text: str, name: str) -> Iterator[FoundKey]:
    if names_a_key(name) and (value := _AFTER_SCHEME.fullmatch(text)):
        yield FoundKey(name, *value.span(1))
    if (whole := _NAMED_WHOLE.fullmatch(text)) and names_a_key(whole[1]):
        yield FoundKey(whole[1], *whole.span(2))
    for inside in _NAMED_INSIDE.finditer(text):
        if names_a_key(inside[1]) and (inside[1].startswith("-") or not inside["spaced"]):
            yield FoundKey(inside[1], *inside.span(inside.lastindex or 0))
    for default in _DEFAULT.finditer(text):
        if names_a_key(default[1]):
            yield FoundKey(default[1], *default.span(2))
    for shape, pattern in _SHAPES.items():
        yield from (FoundKey(shape, *match.span(1)) for match in pattern.finditer(text))
    if name == "base_url":  # A gateway's has the id of an account in its path, and takes its key apart.
        return
    for url in _URL.finditer(text):
        yield from (FoundKey("url", *match.span()) for match in _RANDOM.finditer(text, *url.span()))


def find_keys(text: str, name: str = "") -> list[FoundKey]:
    """The keys in one word of a command, or in the value of the flag, variable or header `name`.

    They may overlap: a value that is a key as a whole comes before the keys inside it.
    """
    found = []
    hidden = [range(*each.span()) for each in PLACEHOLDER.finditer(text)]
    for key in _candidates(text, name):
        if any(key.start in span for span in hidden):
            continue
        value = text[key.start : key.end]
        if not (
            _NO_KEY.fullmatch(value) or _ABSOLUTE_PATH.fullmatch(value) or secrets.is_ordinary_word(value)
        ):
            found.append(key)
    return sorted(found, key=lambda key: (key.start, -key.end))


def remember_keys_in(text: str, name: str = "") -> None:
    for key in find_keys(text, name):
        secrets.remember(text[key.start : key.end].strip())
