"""The `symbols` pipeline: `search_symbols`, then `get_symbol_source` on each of the top K."""

import asyncio

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.pieces import calling, finish, top_k, words_of
from armlab.engine.core.events import Ended, Piece, Prompted
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.corpus.index.index import SymbolIndex
from armlab.engine.corpus.index.ranking import search
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.symbols import list_symbols, open_index, show_symbol
from armlab.engine.workspace.context import RunContext


class Symbols:
    """It pays for exactly the text that the tools would give an agent, the list of hits included."""

    def __init__(self, context: RunContext, name: str, indexes: dict[str, SymbolIndex]) -> None:
        self._settings = context.manifest.spec.retrieval
        self._top_k = top_k(context.manifest, name)
        self._indexes = indexes

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        index, query = self._indexes[session.corpus], words_of(session.prompt, self._settings.patterns)
        with calling(session, 1, "search_symbols", query=query, limit=self._top_k) as shown:
            hits = await asyncio.to_thread(search, index, query, self._top_k)
            shown.text = list_symbols([hit.symbol for hit in hits], session.tool_bytes).text
        pieces = [
            Piece("", tokens=count_tokens(shown.text, self._settings.encoding), text="(the list of hits)")
        ]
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
        return await finish(session, pieces, self._settings.encoding)


class SymbolsType(ArmType):
    async def open(self, context: RunContext, name: str) -> Arm:
        corpora = context.corpora(name)
        return Symbols(context, name, {key: await open_index(context, corpora[key]) for key in corpora})


ARM_TYPE = SymbolsType()
