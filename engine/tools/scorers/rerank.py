"""Any `/v1/rerank` endpoint."""

from collections.abc import Sequence

from msgspec import Struct

from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.protocols import Score
from armlab.engine.core.session import Session
from armlab.engine.tools.scorers.remote import RemoteScorer


class _Result(Struct):
    index: int
    relevance_score: float


class _Usage(Struct):
    prompt_tokens: int | None = None
    total_tokens: int | None = None


class _Reply(Struct):
    results: list[_Result] = []
    data: list[_Result] = []  # the same list, as some services name it
    usage: _Usage | None = None


class RerankScorer(RemoteScorer):
    async def score(self, question: str, snippets: Sequence[str], session: Session) -> list[Score]:
        model = {"model": self.endpoint.name} if self.endpoint.name else {}
        body = {**model, "query": question, "documents": list(snippets)}
        reply = await self.post("/rerank", body, _Reply, session)
        read = reply.usage and (reply.usage.total_tokens or reply.usage.prompt_tokens)
        tokens = TokenCounts(input=read, output=0) if read else None
        self.record(session, tokens, (f"{question} {snippet}" for snippet in snippets))
        results = sorted(reply.results or reply.data, key=lambda result: result.index)
        if [result.index for result in results] != list(range(len(snippets))):
            raise self.failed(f"did not score each of the {len(snippets)} snippets once")
        return [Score(result.relevance_score) for result in results]
