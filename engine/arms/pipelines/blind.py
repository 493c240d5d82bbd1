"""The `query-blind` control: one line of each file, largest first, whatever the query.

It gets a piece of many files into any budget, which shows how little recall alone proves.
"""

import asyncio

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.pieces import MOST_FILES, finish
from armlab.engine.core.events import Ended, Piece, Prompted
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.text.tokens import count_tokens
from armlab.engine.workspace.context import RunContext

_LINE_WIDTH = 120


def first_lines(snapshot: Snapshot, encoding: str) -> list[Piece]:
    """Code comes before prose and data, as it would for anyone who set out to game the figure."""
    pieces: list[Piece] = []
    for path in sorted(snapshot.files, key=lambda p: (role_of(p) >= Role.PROSE, -len(snapshot.files[p]))):
        number, line = next(
            ((n, line) for n, line in enumerate(snapshot.lines(path), 1) if line.strip()), (0, "")
        )
        if number:
            pieces.append(Piece(path, number, number, count_tokens(line[:_LINE_WIDTH] + "\n", encoding)))
        if len(pieces) == MOST_FILES:
            break
    return pieces


class Blind:
    def __init__(self, pieces: dict[str, list[Piece]], encoding: str) -> None:
        self._pieces = pieces
        self._encoding = encoding

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        return await finish(session, self._pieces[session.corpus], self._encoding)


class BlindType(ArmType):
    async def open(self, context: RunContext, name: str) -> Arm:
        encoding, corpora = context.manifest.spec.retrieval.encoding, context.corpora(name)
        return Blind(
            {key: await asyncio.to_thread(first_lines, corpora[key], encoding) for key in corpora}, encoding
        )


ARM_TYPE = BlindType()
