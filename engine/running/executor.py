"""Running one session, so that however it ends has a named status."""

import traceback

from armlab.engine.core.errors import ArmlabError, ContextOverflow, FatalError, ProviderError
from armlab.engine.core.events import Ended, Note
from armlab.engine.core.protocols import Arm
from armlab.engine.core.session import DEFAULT_TOOL_BYTES, Session
from armlab.engine.planning.plan import session_seed
from armlab.engine.running.recorder import SessionLog
from armlab.engine.workspace.context import RunContext


def first_cause(error: BaseException) -> BaseException:
    """Task groups wrap what is raised inside them."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _session(context: RunContext, log: SessionLog) -> Session:
    manifest, record = context.manifest, log.record
    task, spec = manifest.task_by_id[record.task], manifest.arms[record.arm]
    prefix = f"{spec.prompt_prefix.strip()}\n\n" if spec.prompt_prefix and not spec.pipeline else ""
    return Session(
        prompt=prefix + task.prompt,
        snapshot=context.snapshot(task.corpus, record.arm),
        emit=log.emit,
        corpus=task.corpus,
        terms=task.terms,
        scope=task.scope,
        seed=session_seed(manifest.seed, task.id, record.repetition),
        tool_bytes=spec.max_tool_bytes or DEFAULT_TOOL_BYTES,
    )


async def run_session(context: RunContext, arm: Arm, log: SessionLog) -> Ended:
    """Raises FatalError if no other session could succeed either."""
    session, deadline = _session(context, log), context.manifest.spec.deadline
    try:
        async with session.deadline(deadline) as timeout:
            ended = await arm.run(session)
    except Exception as raised:
        error = first_cause(raised)
        if timeout.expired():
            return Ended("timeout", reason=f"No answer within the deadline of {deadline:g} s.")
        if isinstance(error, ContextOverflow):
            return Ended("context_overflow", reason=str(error))
        if isinstance(error, ProviderError):
            return Ended("provider_error", reason=str(error))
        if isinstance(error, ArmlabError):
            raise FatalError(error.cause, error.fix) from error
        session.emit(Note("stderr", "".join(traceback.format_exception(error))))
        cause = f"Session {log.record.id} met an unexpected {type(error).__name__}: {error}."
        raise FatalError(cause, "Its transcript has the traceback.") from error
    if ended.status == "done" and not ended.answer.strip() and not ended.reason:
        return Ended("done", reason="The answer was empty.")
    return ended
