"""One `ranked_search` from a task's fixed terms, with every stage kept as evidence."""

from collections.abc import Collection, Sequence

from armlab.engine.arms.pipelines.pieces import Pipeline, calling
from armlab.engine.core.arms import RANKED_SEARCH, PipelineArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.events import Piece, Retrieved
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.text.strings import storable
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.ranked import Candidate, open_search, render, terms_for
from armlab.engine.tools.scorers.choice import pin

POOL = "candidates"  # the stages of `Retrieved` before the result
LEXICAL = "lexical"


class RankingPipeline(Pipeline):
    keeps_text = True

    @staticmethod
    def check(arm: PipelineArm, keys: ArmSpec, functions: Collection[str]) -> None:
        if keys.top_k:
            cause = f"Arm '{arm.name}' sets `top_k`, which the pipeline '{RANKED_SEARCH}' does not use."
            raise InputError(cause, f"Write scorer = {{ top = {keys.top_k} }} instead.")
        pin(arm.scorer)

    async def prepare(self) -> None:
        await super().prepare()
        self._ranked = await open_search(self.context)

    def _pieces(
        self, chosen: Sequence[Candidate], pool: Sequence[Candidate], *, scored: bool
    ) -> tuple[Piece, ...]:
        ranks = {candidate.passage: rank for rank, candidate in enumerate(pool, 1)}
        return tuple(
            Piece(
                one.passage.path,
                one.passage.start,
                one.passage.span.end,
                count_tokens(one.passage.snippet, self.arm.encoding),
                storable(one.passage.text),
                one.score.value if scored else None,
                {**one.score.detail, "lexical_rank": ranks[one.passage], "lexical_score": one.lexical},
            )
            for one in chosen
        )

    async def search(self, session: Session) -> Sequence[Piece]:
        terms = terms_for(session.prompt, session.terms)
        with calling(session, 1, RANKED_SEARCH, question=session.prompt, terms=terms) as shown:
            pool = await self._ranked.gather(terms, session)
            session.emit(Retrieved(self._pieces(self._ranked.best(pool), pool, scored=True), LEXICAL))
            scored = False
            try:
                pool = await self._ranked.score(session.prompt, pool, session)
                scored = True
            finally:  # The pool is evidence even when the scorer fails.
                session.emit(Retrieved(self._pieces(pool, pool, scored=scored), POOL))
            best = self._ranked.best(pool)
            shown.text = render([one.passage for one in best], terms, session.tool_bytes).text
        return self._pieces(best, pool, scored=True)
