"""A repository's changes, newest first: merged pull requests, squashes and direct commits."""

import re
from collections import deque
from dataclasses import dataclass
from functools import cached_property

from armlab.engine.corpus.index.grammars import GRAMMARS, language_of
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.mining.repository import Repository

BATCH = 200  # changes whose files one call of git lists
_MOST_COMMITS = 200_000
_MOST_IN_REQUEST = 10  # A request with more commits merges a branch, and is walked into.
_REQUEST_HEADING = re.compile(r"Merge pull request #\d+.*|Merged in \S+ \(pull request.*|Merged PR \d+: ")
_MERGE_REQUEST = re.compile(r"^See merge request", re.MULTILINE)
_FILE_MODES = ("100644", "100755", "000000")


@dataclass(frozen=True, slots=True)
class Change:
    commit: str
    parent: str  # the code before it
    time: int
    message: str


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    before: str  # hashes of its contents; empty where it does not exist
    after: str

    @property
    def is_source(self) -> bool:
        return role_of(self.path) is Role.SOURCE

    @property
    def is_test(self) -> bool:
        return role_of(self.path) is Role.TEST

    @property
    def is_parsed(self) -> bool:
        return language_of(self.path) in GRAMMARS


@dataclass(frozen=True, slots=True)
class _Commit:
    parents: list[str]
    time: int
    message: str


def _request_title(message: str) -> str | None:
    """What a merge says of its pull request, or None if it only joins two branches."""
    subject, _, body = message.partition("\n")
    if heading := _REQUEST_HEADING.match(message):
        return message[heading.end() :].strip()
    if _MERGE_REQUEST.search(body):
        return body.strip()
    return message if re.search(r"\(#\d+\)$", subject) and not subject.lower().startswith("merge") else None


class History:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._files: dict[str, list[FileChange]] = {}

    @cached_property
    def _commits(self) -> dict[str, _Commit]:
        if not self._repository.head:
            return {}
        self._repository.progress("Reading the history")
        options = (f"--max-count={_MOST_COMMITS}", "--encoding=UTF-8", "--format=%x00%H %ct %P%n%B")
        log = self._repository.git("rev-list", *options, self._repository.head).decode(errors="replace")
        commits = {}
        for record in log.replace("\r\n", "\n").split("\0")[1:]:
            heading, _, message = re.sub(r"\ncommit [0-9a-f]+\n$", "", record).partition("\n")
            commit, time, *parents = heading.split()
            commits[commit] = _Commit(parents, int(time), message.strip())
        return commits

    def _line(self, start: str, seen: set[str]) -> list[str]:
        """First parents from `start`, down to a commit that was seen."""
        line = []
        while start in self._commits and start not in seen:
            line.append(start)
            start = next(iter(self._commits[start].parents), "")
        return line

    @cached_property
    def changes(self) -> list[Change]:
        seen: set[str] = set()
        branches, requests = deque([self._repository.head]), deque[tuple[str, str]]()
        messages: dict[str, str] = {}
        # Branches come first, so that a request's own commits end where its branch begins.
        while branches or requests:
            if not branches:
                merge, title = requests.popleft()
                tip = self._commits[merge].parents[1]
                own = self._line(tip, seen)
                if len(own) > _MOST_IN_REQUEST:
                    branches.append(tip)
                elif own:
                    said = self._commits[tip].message if len(own) == 1 else ""
                    messages[merge] = f"{title}\n\n{said}".strip()
                continue
            for commit in self._line(branches.popleft(), seen):
                seen.add(commit)
                found = self._commits[commit]
                request = _request_title(found.message) if len(found.parents) == 2 else None
                if request is not None:
                    requests.append((commit, request))
                elif len(found.parents) == 1:
                    messages[commit] = found.message
                else:
                    branches += found.parents[1:]
        changes = [
            Change(commit, found.parents[0], found.time, messages[commit])
            for commit, found in self._commits.items()
            if commit in messages
        ]
        return sorted(changes, key=lambda change: -change.time)

    def files(self, place: int) -> list[FileChange]:
        """What the change at that place in `changes` touched, within the mined folder."""
        if self.changes[place].commit not in self._files:
            first = place - place % BATCH
            self._read_files(self.changes[first : first + BATCH])
        return self._files[self.changes[place].commit]

    def _read_files(self, changes: list[Change]) -> None:
        pairs = "".join(f"{change.commit} {change.parent}\n" for change in changes)
        options = ("--stdin", "-r", "-z", "--raw", "--no-renames", "--relative")
        fields = iter(self._repository.git("diff-tree", *options, feed=pairs).split(b"\0"))
        found: dict[str, list[FileChange]] = {change.commit: [] for change in changes}
        commit = ""
        for field in map(bytes.decode, fields):
            if not field.startswith(":"):
                commit = field.strip()
                continue
            old_mode, new_mode, *hashes, _ = field[1:].split()
            before, after = (each if each.strip("0") else "" for each in hashes)
            path = next(fields).decode(errors="replace")
            is_plain = old_mode in _FILE_MODES and new_mode in _FILE_MODES and path.isprintable()
            if is_plain and not self._repository.excluded.covers(path):
                found[commit].append(FileChange(path, before, after))
        self._files |= found
