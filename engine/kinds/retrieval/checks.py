"""Could armlab tell which files a pipeline's output is about?"""

from collections.abc import Iterator

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.core.checks import Check
from armlab.engine.core.events import ToolReturned
from armlab.engine.kinds.retrieval.measure import TOKENS, UNREAD
from armlab.engine.store.records import SessionRecord
from armlab.engine.text.strings import one_line, plural

_FIX = (
    "Start each result with its path in the corpus, or print JSON; for an MCP server, give `search` a `pick` "
    "pattern."
)


def _first_output(evidence: Evidence, session: SessionRecord) -> str:
    events = (stored.event for stored in evidence.store.events.of_session(session.id))
    return one_line(next((event.text for event in events if isinstance(event, ToolReturned)), ""), 200)


def unread_output(evidence: Evidence) -> Iterator[Check]:
    """Such output scores 0, however right it is. No output at all is a result: nothing was found."""
    for side in evidence.sides:
        answered = [session for session in side.sessions if session.value(TOKENS.name)]
        unread = [session for session in answered if session.value(UNREAD)]
        is_fileless = answered and not any(session.value("files_returned") for session in answered)
        sessions = plural(len(answered), "session")
        if is_fileless and evidence.settled(side):
            cause = f"The output of {side.name} names no file as a result, in any of {sessions}."
            first = _first_output(evidence, answered[0])
            yield Check("no-file-named", side.arm, "blocking", f'{cause} One began: "{first}". {_FIX}')
        elif unread:
            cause = (
                f"In {len(unread):,} of {sessions}, the output of {side.name} mentions files but none as a "
                "result, so it scored 0."
            )
            is_common = 10 * len(unread) > len(answered) and evidence.settled(side)
            message = f'{cause} One began: "{_first_output(evidence, unread[0])}". {_FIX}'
            yield Check("output-unread", side.arm, "blocking" if is_common else "warning", message)
