"""Files that no arm may see, whatever the set says: likely secrets, and armlab's own records."""

import os
import re
from collections.abc import Container

from armlab.engine.system import secrets

_HISTORY = frozenset({".git", ".hg", ".svn", ".jj", ".bzr"})
_SECRET_PATH = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[._-][^/]*)? | [^/]+\.env | \.envrc | \.dev\.vars
        | [._]netrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.credentials\.json
        | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
        | [^/]+\.(?:p12|pfx|jks|keystore|kdbx|ppk|tfstate|tfstate\.backup)
        | \.aws/credentials | \.kube/config | \.docker/config\.json | \.codex/auth\.json | master\.key
        | \.(?:ssh|gnupg)/.+
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_UNLESS_FIXTURE = re.compile(
    r"(?:^|/)\.?(?:secrets?|credentials|client_secret[^/]*)\.(?:json|toml|ya?ml|ini)$", re.IGNORECASE
)
_EXAMPLE = re.compile(r"(?:^|[/._-])(?:example|sample|template|tmpl|dist)(?:\.env)?$", re.IGNORECASE)
_FIXTURE = re.compile(
    r"(?:^|[/_.-])(?:tests?|testdata|specs?|fixtures?|examples?|docs?)[/_.-]", re.IGNORECASE
)
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|swift|md|rst)$")
# A header alone is what code that parses keys holds. A key has a body too.
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----(?s:.{0,200}?)[A-Za-z0-9+/]{40}")
_LONG_KEY = re.compile(r"(?=.*\d).{20}")  # too long for a project's stock password
_REGISTRY_TOKEN = re.compile(rb"(?:_authToken|_auth|_password|npmAuthToken)\s*[=:]\s*[\"']?[^\s$\"']")

_STORE_ID = b"ARML"  # SQLite's application id, in every store and export
_REPORT = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?:
        \{\s*"format_version":\s*\d+,(?s:.*?)"(?:run|tasks)":\s*[\[{]
        | \{\s*"record":\s*"manifest",\s*"format_version":
        | run,session,task,category,arm,repetition,
        | <!--\ armlab\ report
        | (?i:<!doctype\ html)(?s:.{0,600}?)<meta\ name="generator"\ content="armlab
    )""",
    re.VERBOSE,
)


def is_hidden(path: str) -> bool:
    """History, and the contests' memory: both can give an answer away."""
    return path.rpartition("/")[2] in _HISTORY or f"/{path}".endswith("/.claude/graph-memory")


def long_keys() -> list[bytes]:
    return [os.fsencode(key) for key in secrets.spellings() if _LONG_KEY.match(key)]


def is_secret(path: str, data: bytes) -> bool:
    source = _SOURCE.search(path)
    if _SECRET_PATH.search(path) and not source and not _EXAMPLE.search(path):
        return True
    if _SECRET_UNLESS_FIXTURE.search(path) and not _FIXTURE.search(path) and b"{{" not in data:
        return True
    if path.endswith((".npmrc", ".yarnrc", ".yarnrc.yml")) and _REGISTRY_TOKEN.search(data):
        return True
    if any(key in data for key in long_keys()):
        return True  # one of this run's own keys
    if b"PRIVATE KEY" in data and _PRIVATE_KEY.search(data):
        return not (source and _FIXTURE.search(path))
    return False


def is_open_database(name: str, siblings: Container[str]) -> bool:
    """Told by name, since closing a SQLite file that this process has open would drop its locks."""
    return f"{name}-wal" in siblings or f"{name}-shm" in siblings


def is_store(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\0") and head[68:72] == _STORE_ID


def is_report(head: bytes) -> bool:
    """A saved report holds earlier answers, and may hold the canonical ones."""
    return _REPORT.match(head) is not None


def is_companion(name: str, of: str) -> bool:
    """Whether `name` is a journal, a lease folder, a backup or an editor's copy of the file `of`."""
    if of not in name or name == of:
        return False
    before, _, after = name.partition(of)
    if "." not in of:  # Without a suffix of its own, "store" must not claim "store.py".
        return not before and after.startswith(("-wal", "-shm", "-journal", "-leases", ".bak", "~"))
    return before in ("", ".", "#", ".#", "~$", ".~lock.") and after[:1] in ("", "-", ".", "~", "#")
