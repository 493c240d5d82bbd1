"""Turning jobs into events. An executor opens the arms and owns their workspaces, and sees no task."""

import asyncio
import traceback
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any

from armlab.engine.arms.base import ArmType
from armlab.engine.arms.registry import arm_type
from armlab.engine.core.errors import ArmlabError, ContextOverflow, FatalError, ProviderError
from armlab.engine.core.events import FILE_CHANGED, Changed, Ended, Event, Note
from armlab.engine.core.job import Job
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import EMPTY, Snapshot
from armlab.engine.workspace.changes import EditedCopy
from armlab.engine.workspace.context import AnyContext, ArmContext, RunContext, Scope
from armlab.engine.workspace.copies import to_the_end
from armlab.engine.workspace.place import Place
from armlab.engine.workspace.source_files import ProgramFiles
from armlab.engine.workspace.workspace import open_workspace

_SILENT = Ended("done")


def first_cause(error: BaseException) -> BaseException:
    """Task groups wrap what is raised inside them."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


class Executor:
    def __init__(self, run: RunContext, load: Callable[[str], Snapshot], kept: int) -> None:
        """`load` gives a snapshot by its hash. No more than `kept` corpora stay open while idle."""
        self._run = run
        self._load = load
        self._kept = kept
        self._corpora: dict[str, Scope] = {}  # the one that was used longest ago is first
        self._busy: Counter[str] = Counter()

    async def open(self, job: Job) -> tuple[AnyContext, ArmType[Any]]:
        """Do the one-time work that a job needs, unless it is done."""
        corpus = self._corpora.pop(job.corpus, None) or Scope(name=job.corpus)
        self._corpora[job.corpus] = corpus

        async def load(snapshot: str) -> Snapshot:
            return await corpus.shared(snapshot, lambda: asyncio.to_thread(self._load, snapshot))

        async def open_arm() -> tuple[AnyContext, ArmType[Any]]:
            snapshot = await load(job.snapshot)
            home = await load(job.home) if job.home else EMPTY
            context = ArmContext(
                arm=job.arm,
                snapshot=snapshot,
                home=home,
                leaves_patches=job.base is not None,
                run=self._run,
                corpus=corpus,
            )
            arm = arm_type(job.arm, self._run.functions)(context)
            await arm.prepare()
            self._run.progress("")
            return context, arm

        return await corpus.shared(("arm", job.arm.name), open_arm)

    @asynccontextmanager
    async def run(self, job: Job, emit: Callable[[Event], None]) -> AsyncIterator[tuple[Ended, Path | None]]:
        """Run a job. Its copy of the corpus, if the arm used one, lasts as it left it until the block ends.

        Raises FatalError if no other session could succeed either.
        """
        async with AsyncExitStack() as stack:
            self._busy[job.corpus] += 1
            stack.push_async_callback(self._release, job.corpus)
            session = Session(
                prompt=job.prompt,
                snapshot=EMPTY,
                emit=emit,
                terms=job.terms,
                scope=job.scope,
                seed=job.seed,
                tool_bytes=job.arm.max_tool_bytes,
            )
            corpus = self._corpora.get(job.corpus)
            is_open = corpus is not None and corpus.has(("arm", job.arm.name))
            with nullcontext() if is_open else session.waiting("startup"):
                context, arm = await self.open(job)
            await self._flag_changed_files(job, session)
            places: list[Place] = []
            edited: list[EditedCopy] = []

            async def workspace() -> Path:
                if not places:
                    made = (await open_workspace(context)).session_place()
                    places.append(await stack.enter_async_context(made))
                    if job.base:
                        edited.append(await self._to_edit(places[0], job.base, context))
                return places[0].root

            session.snapshot, session.workspace = context.snapshot, workspace
            ended = await _ending(arm, session, job)
            changes: list[Event] = [Changed("")] if job.base else []
            if edited:
                with session.waiting("startup"):
                    changes = await asyncio.to_thread(edited[0].end)
            for event in changes:
                emit(event)
            if ended == _SILENT and changes[-1:] in ([], [Changed("")]):
                ended = Ended("done", reason="The answer was empty.")
            yield ended, places[0].files if places else None

    async def _flag_changed_files(self, job: Job, session: Session) -> None:
        """An edit during the run, or before a resume, makes this another arm than the reported one."""
        if not job.arm.facts.sources:
            return
        with session.waiting("startup"):
            key = "program files", job.arm.name
            files = await self._run.shared(key, lambda: asyncio.to_thread(ProgramFiles, job.arm))
            changed = await asyncio.to_thread(files.changed)
        if changed:
            session.emit(Note("flag", f"The arm's file {changed} {FILE_CHANGED}"))

    async def _to_edit(self, place: Place, base: str, context: AnyContext) -> EditedCopy:
        corpus = await context.corpus.shared(base, lambda: asyncio.to_thread(self._load, base))
        copy = EditedCopy(place, corpus, context.snapshot)
        was_set_up = (await open_workspace(context)).setup is not None
        await to_the_end(lambda: copy.begin(was_set_up=was_set_up))
        return copy

    async def _release(self, corpus: str) -> None:
        self._busy[corpus] -= 1
        idle = [name for name in self._corpora if not self._busy[name]]
        async with AsyncExitStack() as closing:
            for name in idle[: -self._kept]:
                closing.push_async_exit(self._corpora.pop(name).stack)

    async def aclose(self) -> None:
        async with self._run.stack as closing:
            for corpus in self._corpora.values():
                closing.push_async_exit(corpus.stack)


async def _ending(arm: ArmType[Any], session: Session, job: Job) -> Ended:
    """However the arm ends, that has a named status."""
    try:
        async with session.deadline(job.deadline) as timeout:
            ended = await arm.run(session)
    except Exception as raised:
        error = first_cause(raised)
        if timeout.expired() and (silent := session.silence.seconds) > job.deadline / 2:
            reason = (
                f"The model's server sent nothing for {silent:.3g} s of the deadline of {job.deadline:g} s."
            )
            return Ended("provider_error", reason=reason)
        if timeout.expired():
            return Ended("timeout", reason=f"No answer within the deadline of {job.deadline:g} s.")
        if isinstance(error, ContextOverflow):
            return Ended("context_overflow", reason=str(error))
        if isinstance(error, ProviderError):
            return Ended("provider_error", reason=str(error))
        if isinstance(error, FatalError):
            raise error from None
        if isinstance(error, ArmlabError):
            raise FatalError(error.cause, error.fix) from error
        session.emit(Note("stderr", "".join(traceback.format_exception(error))))
        cause = f"A session of {job.arm.name} met an unexpected {type(error).__name__}: {error}."
        raise FatalError(cause, "Its transcript has the traceback.") from error
    if ended.status == "done" and not ended.answer.strip() and not ended.reason:
        return _SILENT
    return ended
