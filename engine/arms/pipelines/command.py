"""Any program as a pipeline."""

import asyncio
import shlex
from collections.abc import Collection

from armlab.engine.arms.pipelines.output import read_pieces
from armlab.engine.arms.pipelines.pieces import Pipeline, calling, terms_of
from armlab.engine.core import limits
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Note, Piece
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.system.processes import Finished
from armlab.engine.text.strings import one_line, storable
from armlab.engine.workspace.workspace import open_workspace


class Command(Pipeline):
    """All of an arm's queries share one copy of the corpus, as they would share a checkout."""

    @staticmethod
    def check(arm: PipelineArm, keys: ArmSpec, functions: Collection[str]) -> None:
        if not arm.command:
            raise InputError(
                f"Arm '{arm.name}' has no `command`.", 'Add command = ["my-search", "--", "{query}"].'
            )

    async def describe(self) -> ArmFacts:
        await self.prepare()
        return ArmFacts(sha256=await asyncio.to_thread(self.place.hashes, self.command("", "")))

    async def prepare(self) -> None:
        await super().prepare()
        workspace = await open_workspace(self.context)
        self.place = await self.context.corpus.stack.enter_async_context(workspace.place())
        self._words = (*self.arm.command, *self.arm.args)

    def command(self, query: str, terms: str) -> list[str]:
        owner, top_k = f"Arm '{self.arm.name}'", str(self.arm.top_k)
        return self.place.command(self._words, owner, self.place.env, query=query, terms=terms, top_k=top_k)

    async def search(self, session: Session) -> list[Piece]:
        place, command = self.place, self.command(session.prompt, terms_of(session, self.arm.patterns))
        is_given = any("{query}" in word or "{terms}" in word for word in self._words)
        stdin = None if is_given else storable(session.prompt).encode()
        with calling(session, 1, self._words[0], args=place.relative(shlex.join(command[1:]))) as shown:
            try:
                finished = await place.run(command, place.env, stdin=stdin)
            except InputError as error:  # The program was found, so it is this query that cannot be passed.
                raise ToolError(error.cause) from None
            shown.text = place.relative(_output(finished, session))
        return await asyncio.to_thread(read_pieces, shown.text, session.snapshot, place.corpus)


def _output(finished: Finished, session: Session) -> str:
    if finished.stderr:
        session.emit(Note("stderr", finished.stderr))
    if finished.cut:
        raise ToolError(f"Its output is over the limit of {limits.STREAM_BYTES // limits.MIB} MiB.")
    found_nothing = finished.code == 1 and not finished.stdout and not finished.stderr  # as grep says it
    if finished.code and not found_nothing:
        last = one_line(finished.stderr.rpartition("\n")[2], 200)
        raise ToolError(f"It exited with code {finished.code}. {last}".strip())
    return finished.stdout.decode(errors="replace")
