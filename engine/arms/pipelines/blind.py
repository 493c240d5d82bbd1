"""The `query-blind` control: one line of each file, largest first, whatever the query.

It gets a piece of many files into any budget, which shows how little recall alone proves.
"""

import asyncio

from armlab.engine.arms.pipelines.pieces import MOST_FILES, Pipeline
from armlab.engine.core.events import Piece
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.text.tokens import count_tokens

_LINE_WIDTH = 120


def first_lines(snapshot: Snapshot, encoding: str) -> list[Piece]:
    """Code comes before prose and data, as it would for anyone who set out to game the figure."""
    pieces: list[Piece] = []
    for path in sorted(snapshot.files, key=lambda p: (role_of(p) >= Role.PROSE, -len(snapshot.files[p]))):
        for number, line in enumerate(snapshot.lines(path), 1):
            if line.strip():
                pieces.append(Piece(path, number, number, count_tokens(line[:_LINE_WIDTH] + "\n", encoding)))
                break
        if len(pieces) == MOST_FILES:
            break
    return pieces


class Blind(Pipeline):
    async def prepare(self) -> None:
        await super().prepare()
        self._pieces = await asyncio.to_thread(first_lines, self.context.snapshot, self.arm.encoding)

    async def search(self, session: Session) -> list[Piece]:
        return self._pieces
