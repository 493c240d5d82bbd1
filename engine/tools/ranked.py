"""`ranked_search`: literal terms gather the candidates, and a scorer picks the best few."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from armlab.engine.core.arms import RANKED_SEARCH
from armlab.engine.core.errors import InvalidCall
from armlab.engine.core.protocols import Score, Scorer, Tool, ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ScorerSpec
from armlab.engine.core.task import Span
from armlab.engine.corpus.index.words import keywords
from armlab.engine.tools.base import Arguments, TypedTool
from armlab.engine.tools.passages import Passage, passages_of
from armlab.engine.tools.scorers.choice import open_scorer
from armlab.engine.workspace.context import AnyContext

MOST_TERMS = 32
_QUESTION_CHARACTERS = 4000  # what a scorer is given of a question, since it reads it for every candidate


class SearchArguments(Arguments):
    question: str
    terms: Annotated[list[str], Meta(description="Literal text, of which a snippet must hold some")] = []  # noqa: RUF012


class Candidate(Struct, frozen=True):
    passage: Passage
    lexical: float
    score: Score


def terms_for(question: str, terms: Sequence[str]) -> list[str]:
    """The terms given, or else the question's own keywords."""
    return [term.strip() for term in terms if term.strip()] or keywords(question, MOST_TERMS)


@dataclass(frozen=True)
class RankedSearch:
    spec: ScorerSpec
    scorer: Scorer | None

    async def gather(self, terms: Sequence[str], session: Session) -> list[Candidate]:
        """The pool, in lexical order and with lexical scores."""
        passages = await asyncio.to_thread(passages_of, session.snapshot)
        found = await asyncio.to_thread(passages.candidates, terms, self.spec.candidates)
        return [Candidate(passage, lexical, Score(lexical)) for passage, lexical in found]

    async def score(self, question: str, pool: list[Candidate], session: Session) -> list[Candidate]:
        """The pool in the same order, with the scorer's scores. Raises ToolError if the scorer fails."""
        if not self.scorer or not pool:
            return pool
        snippets = [candidate.passage.snippet for candidate in pool]
        scores = await self.scorer.score(question[:_QUESTION_CHARACTERS], snippets, session)
        return [replace(candidate, score=score) for candidate, score in zip(pool, scores, strict=True)]

    def best(self, pool: Sequence[Candidate]) -> list[Candidate]:
        """Ties keep their lexical order."""
        return sorted(pool, key=lambda candidate: -candidate.score.value)[: self.spec.top]

    async def call(self, arguments: SearchArguments, session: Session) -> ToolOutput:
        if not arguments.question.strip():
            raise InvalidCall("The question is empty.")
        terms = terms_for(arguments.question, arguments.terms)
        if len(terms) > MOST_TERMS:
            raise InvalidCall(f"Give at most {MOST_TERMS} terms.")
        best = self.best(await self.score(arguments.question, await self.gather(terms, session), session))
        return render([candidate.passage for candidate in best], terms, session.tool_bytes)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _excerpt(passage: Passage, terms: Sequence[str], room: int) -> tuple[str, Span]:
    """The passage under its path and lines. If that is too long, the lines around its best one."""
    lines = passage.text.split("\n")

    def written(first: int, last: int) -> tuple[str, Span]:
        span = Span(passage.path, passage.start + first, passage.start + last)
        return "\n".join([str(span), *lines[first : last + 1]]), span

    def hits(index: int) -> tuple[int, int]:
        return sum(term.casefold() in lines[index].casefold() for term in terms), len(lines[index])

    first = last = max(range(len(lines)), key=hits)
    while last + 1 < len(lines) and _size(written(first, last + 1)[0]) <= room:
        last += 1
    while first > 0 and _size(written(first - 1, last)[0]) <= room:
        first -= 1
    text, span = written(first, last)
    if _size(text) > room:
        text = text.encode(errors="replace")[: max(room - 3, 0)].decode(errors="ignore") + "…"
    return text.rstrip(), span


def render(passages: Sequence[Passage], terms: Sequence[str], budget: int) -> ToolOutput:
    """Under a small budget each snippet shrinks, so that the last ones are not simply lost."""
    if not passages:
        return ToolOutput("No snippet holds any of the terms. Try shorter or other terms.")
    whole = [_size(f"{passage.span}\n{passage.text}") for passage in passages]
    parts: dict[int, tuple[str, Span]] = {}
    left = budget - 2 * (len(passages) - 1)
    for index in sorted(range(len(passages)), key=whole.__getitem__):  # The short leave room to the long.
        parts[index] = _excerpt(passages[index], terms, left // (len(passages) - len(parts)))
        left -= _size(parts[index][0])
    texts, spans = zip(*(parts[index] for index in range(len(passages))), strict=True)
    cut = max(sum(whole) - sum(map(_size, texts)), 0)
    return ToolOutput("\n\n".join(texts), shown=spans, cut_bytes=cut)


async def open_search(context: AnyContext) -> RankedSearch:
    spec = context.arm.scorer
    key = RANKED_SEARCH, spec.name, spec.model, spec.base_url, spec.key_env
    scorer = await context.run.shared(key, lambda: open_scorer(context.run, spec))
    await asyncio.to_thread(passages_of, context.snapshot)
    return RankedSearch(spec, scorer)


async def open_tools(context: AnyContext) -> list[Tool]:
    search = await open_search(context)
    description = f"Search the files for the {search.spec.top} snippets that best answer a question."
    return [TypedTool(RANKED_SEARCH, description, SearchArguments, search.call)]
