"""The `symbols` pipeline: `search_symbols`, then `get_symbol_source` on each of the top K."""

import asyncio
from dataclasses import dataclass

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.pieces import PipelineContext, calling, finish, words_of
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.events import Ended, Piece, Prompted
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.corpus.index.index import SymbolIndex
from armlab.engine.corpus.index.ranking import search
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.symbols import list_symbols, open_index, show_symbol


@dataclass(frozen=True)
class Symbols:
    """It pays for exactly the text that the tools would give an agent, the list of hits included."""

    arm: PipelineArm
    index: SymbolIndex

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        index, query = self.index, words_of(session.prompt, self.arm.patterns)
        with calling(session, 1, "search_symbols", query=query, limit=self.arm.top_k) as shown:
            hits = await asyncio.to_thread(search, index, query, self.arm.top_k)
            shown.text = list_symbols([hit.symbol for hit in hits], session.tool_bytes).text
        pieces = [Piece("", tokens=count_tokens(shown.text, self.arm.encoding), text="(the list of hits)")]
        for number, hit in enumerate(hits, 2):
            with calling(session, number, "get_symbol_source", symbol=str(hit.symbol.span)) as shown:
                output = show_symbol(index, hit.symbol, session.tool_bytes)
                shown.text = output.text
            span, detail = output.shown[0], {"symbol": hit.symbol.name} if hit.symbol.name else {}
            pieces.append(
                Piece(
                    span.path,
                    span.start,
                    span.end,
                    text=output.text,
                    score=round(hit.score, 4),
                    detail=detail,
                )
            )
        return await finish(session, pieces, self.arm.encoding)


class SymbolsType(ArmType[PipelineArm]):
    async def open(self, context: PipelineContext) -> Arm:
        return Symbols(context.arm, await open_index(context))
