"""What a set's keys must satisfy together, beyond the type of each."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from armlab.engine.core.errors import InputError
from armlab.engine.core.limits import MOST_MARKS
from armlab.engine.core.spec import ArmSpec, CorpusSpec, McpSpec, SetSpec
from armlab.engine.core.task import DEFAULT_CORPUS
from armlab.engine.kinds.registry import KINDS
from armlab.engine.system.paths import resolve_path
from armlab.engine.userfiles.files import missing_fix
from armlab.engine.userfiles.toml_keys import KeyPath, Source, dotted

_NAME = re.compile(r"\w[\w.+=-]{0,63}")
NAME_RULE = "Use up to 64 letters, digits and . _ + = -, starting with a letter or a digit."
_NEEDS_A_MODEL = (
    *("model", "base_url", "system", "append_system", "prompt_prefix", "temperature", "thinking"),
    *("max_tokens", "max_turns", "extra", "agent", "tools", "extensions", "shell", "write", "forbid"),
    "block",
)


def is_name(name: str) -> bool:
    """Names become parts of snapshot keys such as CORPUS@ARM, and of lists such as --arms A,B."""
    return _NAME.fullmatch(name) is not None


def _given(table: msgspec.Struct) -> Iterator[str]:
    blank = type(table)()
    return (key for key in table.__struct_fields__ if getattr(table, key) != getattr(blank, key))


def misplaced_key(source: Source, keys: KeyPath, kind: str, owner: str) -> InputError:
    cause = f"'{dotted(keys)}' does not apply to a {kind} set."
    return source.error(keys, cause, f'Remove it, or set kind = "{owner}".')


def takes_key(kind: str, key: str) -> bool:
    """Whether an arm of a set of this kind may have the key."""
    is_anothers = any(key in other.arm_keys for other in KINDS.values() if other.name != kind)
    return not is_anothers and (KINDS[kind].calls_models or key not in _NEEDS_A_MODEL)


def _check_kind(source: Source, keys: KeyPath, table: SetSpec | ArmSpec, kind: str) -> None:
    for key in _given(table):
        for other in KINDS.values():
            if key in other.arm_keys and other.name != kind:
                raise misplaced_key(source, (*keys, key), kind, other.name)
        if key in _NEEDS_A_MODEL and not KINDS[kind].calls_models:
            cause = f"'{dotted((*keys, key))}' does not apply to a {kind} set, which calls no model."
            raise source.error((*keys, key), cause, "Remove it.")


def _check_corpus(source: Source, keys: KeyPath, corpus: CorpusSpec, folder: Path) -> None:
    if sum(each is not None for each in (corpus.path, corpus.git, corpus.pypi)) != 1:
        raise source.error(keys, f"'{dotted(keys)}' must have one source.", "Give one of path, git and pypi.")
    for key, owner in (("rev", "git"), ("sha256", "pypi")):
        if getattr(corpus, key) is not None and getattr(corpus, owner) is None:
            raise source.error((*keys, key), f"'{key}' goes only with '{owner}'.", "Remove it.")
    if corpus.sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", corpus.sha256):
        raise source.error((*keys, "sha256"), "'sha256' is not a SHA-256.", "It has 64 hexadecimal digits.")
    if corpus.path is not None and not (path := resolve_path(folder, corpus.path)).is_dir():
        if re.match(r"\w+://|git@", corpus.path):
            fix = f'Write {{ git = "{corpus.path}", rev = "..." }}.'
            raise source.error((*keys, "path"), "A corpus path cannot be a URL.", fix)
        cause = (
            f"The corpus {path} is a file." if path.exists() else f"The corpus folder {path} does not exist."
        )
        fix = "Name its folder." if path.exists() else missing_fix(path)
        raise source.error((*keys, "path"), cause, fix)


def _check_server(source: Source, keys: KeyPath, server: McpSpec) -> None:
    if sum(each is not None for each in (server.command, server.url, server.file)) != 1:
        cause = f"The MCP server '{keys[-1]}' must have one of command and url, or else a file."
        raise source.error(keys, cause, "Give exactly one.")
    given = set(_given(server))
    for key, owner in (("headers", "url"), ("transport", "url"), ("cwd", "command")):
        if key in given and not given & {owner, "file"}:
            raise source.error((*keys, key), f"'{key}' goes only with '{owner}'.", "Remove it.")


def check_arm(source: Source, name: str, arm: ArmSpec, spec: SetSpec) -> None:
    keys = ("arms", name)
    if not is_name(name):
        raise source.error(keys, f"'{name}' cannot be an arm's name.", NAME_RULE)
    _check_kind(source, keys, arm, spec.kind)
    if arm.tools and len(set(arm.tools)) < len(arm.tools):
        raise source.error((*keys, "tools"), f"Arm '{name}' lists a tool twice.", "Keep one.")
    for server, mcp in arm.mcp.items():
        _check_server(source, (*keys, "mcp", server), mcp)


def _check_marks(source: Source, marks: tuple[str, ...]) -> None:
    if len(marks) > MOST_MARKS:
        cause = f"'marks' has {len(marks)} entries."
        raise source.error(("marks",), cause, f"Keep {MOST_MARKS} at most: each has a key in the lab.")
    if len(set(marks)) < len(marks) or not all(mark.strip() for mark in marks):
        raise source.error(("marks",), "'marks' has an entry that is empty or repeated.", "Remove it.")


def check_spec(source: Source, spec: SetSpec, folder: Path) -> None:
    _check_kind(source, (), spec, spec.kind)
    if spec.corpus is not None:
        if DEFAULT_CORPUS in spec.corpora and spec.corpora[DEFAULT_CORPUS] != spec.corpus:
            cause = f"'corpus' and [corpora.{DEFAULT_CORPUS}] both name the default corpus."
            raise source.error(("corpus",), cause, "Keep one.")
        _check_corpus(source, ("corpus",), spec.corpus, folder)
    elif not spec.corpora:
        raise source.error(
            (), "The set names no corpus.", 'Add corpus = "FOLDER" at the top, or pass --repo.'
        )
    for name, corpus in spec.corpora.items():
        if not is_name(name):
            raise source.error(("corpora", name), f"'{name}' cannot be a corpus's name.", NAME_RULE)
        _check_corpus(source, ("corpora", name), corpus, folder)
    _check_marks(source, spec.marks or ())
    usual_arm = KINDS[spec.kind].usual_arm
    if usual_arm and not spec.arms:
        raise source.error(
            ("arms",), "The set has no arms.", f"Add a table [arms.baseline] with {usual_arm}."
        )
    for name, arm in spec.arms.items():
        check_arm(source, name, arm, spec)
