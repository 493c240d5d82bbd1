"""The ripgrep baselines. They run the real `rg` on a working copy of the snapshot."""

import asyncio
import re
import shlex
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from armlab.engine.arms.pipelines.pieces import Pipeline, calling, keywords_of, read_piece
from armlab.engine.core import limits
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Note, Piece
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.session import Session
from armlab.engine.system.processes import find_program, run_command
from armlab.engine.text.strings import one_line, plural, storable
from armlab.engine.text.tokens import count_tokens
from armlab.engine.workspace.copies import lasting_copy

CONTEXT_LINES = 50
KEYWORD_CONTEXT_LINES = 2
_QUERY_BYTES = 100_000  # Linux refuses an argument of 128 KiB.
# The snapshot has settled which files count. Neither the user's settings nor threads may change the order.
_ALWAYS = (
    "--no-config",
    "--no-ignore",
    "--hidden",
    "--sort=path",
    "--color=never",
    "--null",
    "--with-filename",
)
_LINE = re.compile(r"([^\0]+)\0(\d+)([-:])")


class Ripgrep(Pipeline):
    """What they share."""

    async def describe(self) -> ArmFacts:
        _require_rg(self.arm.name)
        finished = await run_command(["rg", "--version"], cwd=Path("/"), supervised=False)
        return ArmFacts(version=finished.stdout.decode(errors="replace").partition("\n")[0].strip())

    async def prepare(self) -> None:
        """One working copy serves all the ripgrep arms, which only read it."""
        await super().prepare()
        _require_rg(self.arm.name)
        key = "ripgrep copy", self.context.snapshot.id
        self._folder = await self.context.corpus.shared(key, lambda: lasting_copy(self.context))

    def _query(self, session: Session) -> list[str]:
        query = storable(session.prompt)
        if len(query.encode()) > _QUERY_BYTES or "\0" in query:
            raise ToolError(f"rg cannot take a query that holds NUL or is over {_QUERY_BYTES:,} bytes.")
        literal = [] if self.arm.patterns else ["-F"]
        return [*literal, *(["--multiline"] if "\n" in query else []), "-e", query]

    async def _rg(self, session: Session, arguments: list[str], paths: list[str] | None = None) -> str:
        if not session.snapshot.files:
            return ""
        command = ["rg", *_ALWAYS, *arguments, "--", *(f"./{path}" for path in paths or [""])]
        finished = await run_command(command, cwd=self._folder, supervised=False)
        if finished.cut:
            cause = (
                f"rg's output was cut at {limits.STREAM_BYTES // limits.MIB} MiB, so its tokens are too low."
            )
            session.emit(Note("flag", cause))
        elif finished.code not in (0, 1):
            raise ToolError(f"rg failed: {one_line(finished.stderr, 300)}")
        return finished.stdout.decode(errors="replace")

    async def _hunks(
        self, session: Session, number: int, arguments: list[str], paths: list[str] | None = None
    ) -> list[Piece]:
        with calling(session, number, "rg", args=shlex.join([*arguments, *(paths or [])])) as shown:
            pieces = await asyncio.to_thread(_split_hunks, await self._rg(session, arguments, paths))
            shown.text = "".join(piece.text for piece in pieces)
        return pieces


def _split_hunks(output: str) -> list[Piece]:
    """Each run of lines as a piece, with the text that rg prints into a pipe."""
    hunks: list[tuple[str, list[int], list[str]]] = []
    for line in output.removesuffix("\n").split("\n"):
        if found := _LINE.match(line):
            path, number = found[1].removeprefix("./"), int(found[2])
            if not hunks or hunks[-1][0] != path or hunks[-1][1][-1] != number - 1:
                hunks.append((path, [], []))
            hunks[-1][1].append(number)
            line = line[2:].replace("\0", found[3], 1)
        if hunks:
            hunks[-1][2].append(line)
    return [
        Piece(path, numbers[0], numbers[-1], text="\n".join(lines) + "\n") for path, numbers, lines in hunks
    ]


class Full(Ripgrep):
    """Every file that holds the query, read whole."""

    async def prepare(self) -> None:
        await super().prepare()
        self._files: dict[str, Piece] = {}  # each counted once

    async def search(self, session: Session) -> list[Piece]:
        arguments = ["--files-with-matches", *self._query(session)]
        with calling(session, 1, "rg", args=shlex.join(arguments)) as shown:
            listed = (Path(path).as_posix() for path in (await self._rg(session, arguments)).split("\0"))
            paths = [path for path in listed if path in session.snapshot.files]
            shown.text = "\n".join(paths)
        return await asyncio.to_thread(lambda: [self._whole(session, path) for path in paths])

    def _whole(self, session: Session, path: str) -> Piece:
        if path not in self._files:
            piece = read_piece(session.snapshot, path)
            self._files[path] = replace(piece, tokens=count_tokens(piece.text, self.arm.encoding), text="")
        return self._files[path]


class Context(Ripgrep):
    """Fifty lines on either side of every match."""

    async def search(self, session: Session) -> list[Piece]:
        around = ["-n", "-B", str(CONTEXT_LINES), "-A", str(CONTEXT_LINES)]
        return await self._hunks(session, 1, [*around, *self._query(session)])


class Keywords(Ripgrep):
    """The top K files by how many of the keywords they hold, with a little context around each match."""

    async def search(self, session: Session) -> list[Piece]:
        words = keywords_of(session, self.arm.patterns)
        if not words:
            return []
        longest_first = sorted(words, key=len, reverse=True)  # so that no match is hidden by its own prefix
        patterns = ["-i", "-F", *(part for word in longest_first for part in ("-e", word))]
        with calling(session, 1, "rg", args=shlex.join(["-o", *patterns])) as shown:
            output = await self._rg(session, ["-o", "--heading", *patterns])
            ranked = await asyncio.to_thread(_rank_files, output, words)
            known = [(path, held) for path, held in ranked if path in session.snapshot.files]
            best = known[: self.arm.top_k]
            shown.text = "\n".join(
                f"{path}: {held} of {plural(len(words), 'keyword')}" for path, held in best
            )
        if not best:
            return []
        paths = [path for path, _ in best]
        pieces = await self._hunks(session, 2, ["-n", "-C", str(KEYWORD_CONTEXT_LINES), *patterns], paths)
        ranks = {path: rank for rank, path in enumerate(paths)}
        return sorted(pieces, key=lambda piece: ranks.get(piece.path, len(ranks)))


def _rank_files(output: str, words: list[str]) -> list[tuple[str, int]]:
    """Files by the number of distinct keywords in them, then by the number of matches."""
    files = []
    for block in output.split("\n\n"):
        path, _, matches = block.partition("\0")
        counts = Counter(matches.lower().strip("\n").split("\n"))
        held = sum(any(word.lower() in match for match in counts) for word in words)
        files.append((Path(path).as_posix(), held, counts.total()))
    return [(path, held) for path, held, _ in sorted(files, key=lambda file: (-file[1], -file[2]))]


BASELINES: dict[str, type[Ripgrep]] = {
    "ripgrep-full": Full,
    "ripgrep-context": Context,
    "ripgrep-keywords": Keywords,
}


def _require_rg(arm: str) -> None:
    if find_program("rg") is None:
        raise InputError(
            f"The pipeline '{arm}' needs ripgrep, and `rg` is not on the PATH.",
            "Install it (`apt install ripgrep`, `brew install ripgrep` or `cargo install ripgrep`), "
            "or pass --skip-ripgrep to `armlab tokens`, or leave the ripgrep arms out of the run.",
        )
