"""The `symbols` pipeline: `search_symbols`, then `get_symbol_source` on each of the top K."""

import asyncio

from armlab.engine.arms.pipelines.pieces import Pipeline, calling, words_of
from armlab.engine.core.events import Piece
from armlab.engine.core.session import Session
from armlab.engine.corpus.index.ranking import search
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.symbols import list_symbols, open_index, show_symbol


class Symbols(Pipeline):
    """It pays for exactly the text that the tools would give an agent, the list of hits included."""

    async def prepare(self) -> None:
        await super().prepare()
        self.index = await open_index(self.context)

    async def search(self, session: Session) -> list[Piece]:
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
            score = round(hit.score, 4)
            pieces.append(
                Piece(span.path, span.start, span.end, text=output.text, score=score, detail=detail)
            )
        return pieces
