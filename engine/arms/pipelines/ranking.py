"""One `ranked_search` from a task's fixed terms, with every stage kept as evidence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.pieces import PipelineContext, calling, finish
from armlab.engine.core.arms import RANKED_SEARCH, PipelineArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Ended, Piece, Prompted, Retrieved
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.text.strings import storable
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.ranked import Candidate, RankedSearch, open_search, render, terms_for
from armlab.engine.tools.scorers.choice import pin

POOL = "candidates"  # the stages of `Retrieved` before the result
LEXICAL = "lexical"


@dataclass(frozen=True)
class RankingPipeline:
    search: RankedSearch
    encoding: str

    def _pieces(
        self, chosen: Sequence[Candidate], pool: Sequence[Candidate], *, scored: bool
    ) -> tuple[Piece, ...]:
        ranks = {candidate.passage: rank for rank, candidate in enumerate(pool, 1)}
        return tuple(
            Piece(
                one.passage.path,
                one.passage.start,
                one.passage.span.end,
                count_tokens(one.passage.snippet, self.encoding),
                storable(one.passage.text),
                one.score.value if scored else None,
                {**one.score.detail, "lexical_rank": ranks[one.passage], "lexical_score": one.lexical},
            )
            for one in chosen
        )

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        terms = terms_for(session.prompt, session.terms)
        with calling(session, 1, RANKED_SEARCH, question=session.prompt, terms=terms) as shown:
            pool = await self.search.gather(terms, session)
            session.emit(Retrieved(self._pieces(self.search.best(pool), pool, scored=True), LEXICAL))
            scored = False
            try:
                pool = await self.search.score(session.prompt, pool, session)
                scored = True
            finally:  # The pool is evidence even when the scorer fails.
                session.emit(Retrieved(self._pieces(pool, pool, scored=scored), POOL))
            best = self.search.best(pool)
            shown.text = render([one.passage for one in best], terms, session.tool_bytes).text
        return await finish(session, self._pieces(best, pool, scored=True), self.encoding, keep_text=True)


class RankingType(ArmType[PipelineArm]):
    def check(self, arm: PipelineArm, keys: ArmSpec, functions: Collection[str]) -> None:
        if keys.top_k:
            cause = f"Arm '{arm.name}' sets `top_k`, which the pipeline '{RANKED_SEARCH}' does not use."
            raise InputError(cause, f"Write scorer = {{ top = {keys.top_k} }} instead.")
        pin(arm.scorer)

    async def open(self, context: PipelineContext) -> Arm:
        return RankingPipeline(await open_search(context), context.arm.encoding)
