"""Keys that the user wrote into a set or a flag. The store holds `[key:VARIABLE]`, and the runner the key."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Design, Manifest
from armlab.engine.system import secrets
from armlab.engine.system.key_patterns import PLACEHOLDER, find_keys, names_a_key, remember_keys_in
from armlab.engine.text.strings import map_strings

# Only these are searched. Prose such as "the token: abc123" is no setting.
_SETTINGS = frozenset(
    {
        "env",
        "command",
        "args",
        "setup",
        "url",
        "base_url",
        "git",
        "headers",
        "extra",
        "arguments",
        "test_command",
        "prepare",
    }
)
_VARIABLE = re.compile(r"\$\{(\w+)")
_WORDS = re.compile(r"[A-Za-z]+([-_ ][A-Za-z]+)*")
_given: dict[str, dict[str, str]] = {}  # by run, for the runs that this process made


def _map_settings(value: Any, change: Callable[[str, str], str], name: str = "", inside: bool = False) -> Any:
    """`change` gets each string of a setting, and the flag or the table's key that it is the value of."""
    if isinstance(value, dict):
        return {
            key: _map_settings(item, change, key, inside or key in _SETTINGS) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        flags = [word if str(word).startswith("-") and "=" not in str(word) else "" for word in ("", *value)]
        items = (
            _map_settings(item, change, str(flag), inside) for item, flag in zip(value, flags, strict=False)
        )
        return type(value)(items)
    return change(value, name) if inside and isinstance(value, str) else value


def learn_keys(design: Design) -> None:
    """From now on, strike the keys that it holds or passes on from whatever is stored or shown."""

    def learn(text: str, name: str) -> str:
        remember_keys_in(text, name)
        for variable in (text, *_VARIABLE.findall(text)):
            if variable.isidentifier() and variable in os.environ:
                remember_keys_in(os.environ[variable], variable if names_a_key(variable) else name)
        return text

    _map_settings(msgspec.to_builtins(design.spec), learn)
    for endpoint in design.called_endpoints:
        secrets.read(endpoint.key_env)
    names = "\n".join([design.set_name, *design.arms, *design.task_by_id])
    models = (arm.model or "" for arm in design.arms.values())
    prose = "\n".join([*models, *(f"{task.prompt}\n{task.answer}" for task in design.tasks)])
    for key in secrets.spellings():
        if key in names or (_WORDS.fullmatch(key) and key in prose):  # a stand-in, such as "lm-studio"
            secrets.exempt(key)


class _Hider:
    def __init__(self, written: str = "") -> None:
        self._written = written  # A placeholder that the user's own text spells must not be filled in.
        self.values: dict[str, str] = {}  # by variable
        self.given_as: dict[str, str] = {}

    def _placeholder(self, key: str, name: str) -> str:
        """It names the variable that holds the key now, so that a resume from the same shell finds it."""
        holders = (each for each, value in (self.values | os.environ).items() if value.strip() == key)
        own = "_".join(["ARMLAB_KEY", *re.findall("[A-Z0-9]+", name.upper())])
        numbered = (f"{own}_{number}" for number in range(2, 10_000))
        for variable in (*(each for each in sorted(holders) if names_a_key(each)), own, *numbered):
            is_free = self.values.get(variable, key) == key and f"[key:{variable}]" not in self._written
            if is_free and PLACEHOLDER.fullmatch(f"[key:{variable}]"):
                break
        self.values[variable] = key
        self.given_as.setdefault(variable, name or "a key")
        return f"[key:{variable}]"

    def setting(self, text: str, name: str) -> str:
        hidden, done = "", 0
        for key in find_keys(text, name):
            if key.start >= done:
                hidden += text[done : key.start] + self._placeholder(text[key.start : key.end], key.name)
                done = key.end
        return hidden + text[done:]

    def anywhere(self, text: str) -> str:
        for key in secrets.spellings():
            if key in text:
                text = text.replace(key, self._placeholder(key, ""))
        return text


def shown_design(design: Design) -> Design:
    """For plans and differences, which would otherwise clip a key into something that is not recognised."""
    hider = _Hider()
    spec = map_strings(_map_settings(msgspec.to_builtins(design.spec), hider.setting), hider.anywhere)
    return replace(design, spec=msgspec.convert(spec, type(design.spec))) if hider.values else design


def hide_keys(manifest: Manifest, run: str) -> Manifest:
    """The manifest as it may be stored. This process keeps the keys, to run it with."""
    learn_keys(manifest)
    plain = msgspec.to_builtins(manifest)
    hider = _Hider(repr(plain))
    plain["spec"] = _map_settings(plain["spec"], hider.setting)
    plain = map_strings(plain, hider.anywhere)
    if not hider.values:
        return manifest
    _given[run] = hider.values
    # A corpus was fetched when the run was made, so its key is not asked for again.
    in_use = plain["spec"] | {"corpus": None, "corpora": None}, plain["endpoints"], plain["tasks"]
    return replace(msgspec.convert(plain, Manifest), hidden_keys=keys_used_in(in_use, hider.given_as))


def keys_used_in(parts: object, hidden_keys: Mapping[str, str]) -> dict[str, str]:
    """Those whose placeholder stands in these parts of a stored manifest."""
    written = repr(parts)
    return {variable: name for variable, name in hidden_keys.items() if f"[key:{variable}]" in written}


def missing_keys(manifest: Manifest) -> str:
    """What the environment lacks for a new process to run it, as words for a sentence. Often empty."""
    missing = [
        f"{variable} (for {name})"
        for variable, name in manifest.hidden_keys.items()
        if not os.environ.get(variable)
    ]
    return ", ".join(missing)


def keys_of(manifest: Manifest, run: str) -> dict[str, str]:
    """By variable. Raises InputError, naming those that are not to be had."""
    if manifest.cluster:  # Its workers have their own.
        return {}
    if run in _given:
        return {variable: _given[run][variable] for variable in manifest.hidden_keys}
    if missing := missing_keys(manifest):
        raise InputError(
            f"Run {run} was given keys, which the store does not keep.",
            f"Set {missing}, and resume it again.",
        )
    return {variable: os.environ[variable].strip() for variable in manifest.hidden_keys}


def fill_keys(text: str, keys: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: keys.get(match[1], match[0]), text)


def with_keys(manifest: Manifest, keys: Mapping[str, str]) -> Manifest:
    """A stored manifest as it was written."""
    if keys:
        plain = msgspec.to_builtins(manifest)
        manifest = msgspec.convert(map_strings(plain, lambda text: fill_keys(text, keys)), Manifest)
    for key in keys.values():
        secrets.remember(key)
    learn_keys(manifest)
    return manifest
