"""The report of a trial: what each arm was sent, what its tools said, and what the whole run would take."""

import difflib
from collections.abc import Iterator

from msgspec import Struct, structs

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.figures import counted_sessions
from armlab.engine.core import events as ev
from armlab.engine.core.blocks import Badge, Block, Heading, Listing, Paragraph, Table
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.messages import ToolSpec
from armlab.engine.core.metrics import format_figure
from armlab.engine.kinds.base import Section
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.estimate import Basis, Estimate, estimate_run
from armlab.engine.reports import caveats
from armlab.engine.reports.report import Report
from armlab.engine.store.records import Results, SessionRecord
from armlab.engine.store.store import Store
from armlab.engine.text.diffs import diff_summary
from armlab.engine.text.strings import one_line, plural

TRIAL = "A trial of one task: it is never part of a comparison."
_MOST_LINES = 40


class Tried(Struct, frozen=True, kw_only=True):
    """An entry of the JSON's `sent`: one arm's session."""

    arm: str
    session: str
    system: str
    prompt: str
    tools: tuple[ToolSpec, ...]
    first_request_tokens: int | None
    models: tuple[str, ...]
    first_replies: dict[str, str]  # by tool

    def lines(self) -> list[str]:
        tools = "\n".join(map(_tool_line, self.tools))
        parts = {"system": self.system, "tools": tools, "prompt": self.prompt}
        return [line for name, text in parts.items() if text for line in (f"[{name}]", *text.split("\n"))]


def _tool_line(tool: ToolSpec) -> str:
    if not (tool.description or tool.parameters):  # An external agent tells only the names of its own.
        return tool.name
    arguments = ", ".join(tool.parameters.get("properties", ()))
    return f"{tool.name}({arguments}): {one_line(tool.description, 2000)}"


def _tried(store: Store, session: SessionRecord) -> Tried:
    events = [stored.event for stored in store.events.of_session(session.id)]
    told = next((event for event in events if isinstance(event, ev.Prompted)), ev.Prompted(""))
    replies: dict[str, str] = {}
    for event in events:
        if isinstance(event, ev.ToolReturned):
            replies.setdefault(event.name, event.text)
    return Tried(
        arm=session.arm,
        session=session.id,
        system=told.system,
        prompt=told.prompt,
        tools=told.tools,
        first_request_tokens=session.trace.first_input if session.trace else None,
        models=session.trace.models if session.trace else (),
        first_replies=replies,
    )


def _listing(title: str, lines: list[str], language: str, tried: Tried) -> Listing:
    left = len(lines) - _MOST_LINES
    shown = [*lines[:_MOST_LINES], f"… {plural(left, 'more line')}: see --format json"] if left > 0 else lines
    return Listing(title, "\n".join(shown), language, (tried.session,))


def _sent(tried: list[Tried], manifest: Manifest) -> Iterator[Block]:
    first, *others = sorted(tried, key=lambda each: list(manifest.arms).index(each.arm))
    yield _listing(f"What {first.arm} was sent", first.lines(), "text", first)
    for other in others:
        title, model = f"How {other.arm} differs", manifest.arms[other.arm].model
        if model and model != manifest.arms[first.arm].model:
            title += f", besides using {model}"
        if diff := list(difflib.unified_diff(first.lines(), other.lines(), lineterm="", n=0))[2:]:
            yield _listing(title, [line for line in diff if not line.startswith("@@")], "diff", other)
        else:
            yield Heading(title)
            yield Paragraph(f"armlab sent it the same system prompt, tools and prompt as {first.arm}.")


def _sessions(sessions: list[SessionRecord], tried: list[Tried]) -> Table:
    rows = tuple(
        (
            each.arm,
            ", ".join(each.models) or "–",
            one_line(session.reason or _outcome(session), 60),
            format_figure(each.first_request_tokens, "tokens"),
        )
        for session, each in zip(sessions, tried, strict=True)
    )
    note = "An external agent adds a prompt of its own, which shows only in the size of its first request."
    return Table("Sessions", ("arm", "served by", "answer", "first request's tokens"), rows, 3, note)


def _outcome(session: SessionRecord) -> str:
    if session.patch is None:
        return session.answer
    return f"{session.grade or 'not graded'}: {diff_summary(session.patch)}"


def _replies(tried: list[Tried]) -> Iterator[Block]:
    rows = [(e.arm, tool, one_line(text, 300)) for e in tried for tool, text in e.first_replies.items()]
    if rows:
        yield Table("Each tool's first reply", ("arm", "tool", "reply"), tuple(rows), 3)


def _headline(results: Results, whole: Estimate) -> str:
    if caveats.unfinished(results):
        return "The trial did not finish."
    failed = len(results.checks)
    opening = f"{plural(failed, 'check')} failed" if failed else "No check failed"
    tokens, cost, time = whole.figures
    known = [time, *([] if whole.tokens is None else [f"{tokens} tokens", f"cost {cost}"])]
    return f"{opening}. The whole run of {plural(whole.sessions, 'session')}, estimated: {', '.join(known)}."


def trial_report(store: Store, run_id: str) -> Report:
    results = store.results(run_id)
    results = kind_named(results.run.kind).checked(store, results)
    sessions = [session for session in results.sessions if session.ended_at]
    tried = [_tried(store, session) for session in sessions]
    bases = {arm: Basis(own, "this trial") for arm, own in counted_sessions(results).items()}
    whole, arms = estimate_run(results.manifest, bases)
    rows = tuple((name, f"{e.sessions:,}", *e.figures) for name, e in (*arms.items(), ("(all)", whole)))
    note = (
        "Scaled up from one task, so expect it to be off: tasks differ, and later ones may find a warm cache."
    )
    blocks = [*_sent(tried, results.manifest), *_replies(tried), _sessions(sessions, tried)] if tried else []
    blocks.append(
        Table("Estimate for the whole run", ("arm", "sessions", "tokens", "cost", "time"), rows, 1, note)
    )
    return Report(
        results=results,
        title=f"{results.manifest.set_name} · trial {run_id} · {results.run.status}",
        subtitle=f"Task {results.sessions[0].task}, once on each arm",
        headline=_headline(results, whole),
        checks=results.checks,
        alerts=(*(check.message for check in results.checks), *caveats.alerts(results, graded=False)),
        labels=(TRIAL,),
        metrics=(),
        sides=tuple(Evidence.of_run(store, results).sides),
        pairs=(),
        findings=(),
        compared=False,
        section=Section(
            badge=Badge("trial", "open" if results.checks else "none"),
            blocks=tuple(blocks),
            data={"sent": tried, "estimate": structs.asdict(whole) | {"arms": arms}},
        ),
    )
