"""Any program as a pipeline."""

import asyncio
import shlex
from typing import Any

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.pipelines.output import read_pieces
from armlab.engine.arms.pipelines.pieces import calling, finish, top_k
from armlab.engine.core import limits
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Ended, Note, Prompted
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import Session
from armlab.engine.core.spec import ArmSpec
from armlab.engine.system.processes import Finished, run_command
from armlab.engine.text.strings import one_line, storable
from armlab.engine.workspace.context import RunContext
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.workspace import describe_workspace, open_workspace


class Command:
    """All of an arm's queries share one copy of the corpus, as they would share a checkout."""

    def __init__(self, context: RunContext, name: str, places: dict[str, Place]) -> None:
        spec = context.manifest.arms[name]
        self._words = (*spec.command, *spec.args)
        self._owner = f"Arm '{name}'"
        self._top_k = str(top_k(context.manifest, name))
        self._encoding = context.manifest.spec.retrieval.encoding
        self._places = places

    def command(self, place: Place, query: str) -> list[str]:
        return place.command(self._words, self._owner, place.env, query=query, top_k=self._top_k)

    async def run(self, session: Session) -> Ended:
        session.emit(Prompted(session.prompt))
        place = self._places[session.corpus]
        command = self.command(place, session.prompt)
        stdin = None if any("{query}" in word for word in self._words) else storable(session.prompt).encode()
        with calling(session, 1, self._words[0], args=place.relative(shlex.join(command[1:]))) as shown:
            try:
                finished = await run_command(command, cwd=place.corpus, env=place.env, stdin=stdin)
            except InputError as error:  # The program was found, so it is this query that cannot be passed.
                raise ToolError(error.cause) from None
            shown.text = place.relative(_output(finished, session))
        pieces = await asyncio.to_thread(read_pieces, shown.text, session.snapshot, place.corpus)
        if pieces and not any(piece.path for piece in pieces):
            session.emit(Note("flag", "The pipeline's output names no file of the corpus."))
        return await finish(session, pieces, self._encoding)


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


class CommandType(ArmType):
    def check(self, name: str, spec: ArmSpec, functions: tuple[str, ...]) -> None:
        if not spec.command:
            raise InputError(
                f"Arm '{name}' has no `command`.", 'Add command = ["my-search", "--", "{query}"].'
            )

    async def describe(self, context: RunContext, name: str) -> dict[str, Any]:
        facts = await describe_workspace(context, name)
        places = await self._places(context, name)
        place = next(iter(places.values()))
        command = Command(context, name, places).command(place, "")
        return facts | {"sha256": await asyncio.to_thread(place.hashes, command)}

    async def open(self, context: RunContext, name: str) -> Arm:
        return Command(context, name, await self._places(context, name))

    async def _places(self, context: RunContext, name: str) -> dict[str, Place]:
        workspace = await open_workspace(context, name)
        return {
            key: await context.stack.enter_async_context(workspace.place(key)) for key in workspace.corpora
        }


ARM_TYPE = CommandType()
