"""The `query-blind` control: one line of each file, largest first, whatever the query.

It gets a piece of many files into any budget, which shows how little recall alone proves.
"""

import asyncio
from dataclasses import dataclass

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.pieces import MOST_FILES, PipelineContext, finish
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.events import Ended, Piece, Prompted
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.corpus.index.roles import Role, role_of
from armlab.engine.text.tokens import count_tokens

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


@dataclass(frozen=True)
class Blind:
    pieces: list[Piece]
    encoding: str

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        return await finish(session, self.pieces, self.encoding)


class BlindType(ArmType[PipelineArm]):
    async def open(self, context: PipelineContext) -> Arm:
        encoding = context.arm.encoding
        return Blind(await asyncio.to_thread(first_lines, context.snapshot, encoding), encoding)
