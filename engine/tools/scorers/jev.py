"""TypeSafe's Jev, which rates each snippet on a rubric and gives the distribution behind the rating."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.protocols import Score
from armlab.engine.core.session import Session
from armlab.engine.tools.scorers.remote import RemoteScorer

RUBRIC = (
    "The snippet does not bear on the question.",
    "The snippet is on the topic, but is out of date or gives no part of the answer.",
    "The snippet gives part of the answer.",
    "The snippet answers the question.",
)
_ASK = "How well does this snippet, which starts with its file's path, answer the question?"
_REQUEST_BYTES = 48_000  # No token is under a byte, so this stays inside a request's 64,000 tokens.
_QUESTION_BYTES = len(_ASK) + sum(map(len, RUBRIC))


class _Answer(Struct):
    score: float
    confidence: float | None = None
    probabilities: dict[str, float] = {}


class _Usage(Struct):
    input_tokens: int
    output_tokens: int = 0


class _Reply(Struct):
    model: str
    answers: dict[str, _Answer]
    usage: _Usage | None = None


def _batches(snippets: Sequence[str]) -> Iterator[dict[str, str]]:
    batch: dict[str, str] = {}
    size = 0
    for number, snippet in enumerate(snippets):
        needed = len(snippet.encode(errors="replace")) + _QUESTION_BYTES
        if batch and size + needed > _REQUEST_BYTES:
            yield batch
            batch, size = {}, 0
        batch[f"c{number}"] = f"{_ASK}\n\n{snippet}"
        size += needed
    if batch:
        yield batch


class JevScorer(RemoteScorer):
    async def score(self, question: str, snippets: Sequence[str], session: Session) -> list[Score]:
        scores = []
        pinned = self.endpoint.name
        for batch in _batches(snippets):
            questions = {
                name: {"type": "score", "instructions": text, "criteria": RUBRIC}
                for name, text in batch.items()
            }
            body = {"model": pinned, "state": {"question": question}, "questions": questions}
            reply = await self.post("/systemone", body, _Reply, session)
            usage = reply.usage
            tokens = TokenCounts(input=usage.input_tokens, output=usage.output_tokens) if usage else None
            self.record(session, tokens, (question, *batch.values(), *RUBRIC * len(batch)))
            if missing := batch.keys() - reply.answers.keys():
                raise self.failed(f"left {len(missing)} of {len(batch)} snippets without a score")
            for answer in map(reply.answers.__getitem__, batch):
                detail = {
                    "model": reply.model,
                    "confidence": answer.confidence,
                    "probabilities": answer.probabilities,
                }
                scores.append(Score(answer.score, detail))
        return scores
