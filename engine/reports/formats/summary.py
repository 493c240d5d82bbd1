"""At most 25 lines of Markdown, for a pull request. What does not fit is folded, as one line of HTML."""

import html
from collections.abc import Iterator

from armlab.engine.analysis.figures import some_names
from armlab.engine.analysis.task_classes import tasks_by_class
from armlab.engine.core.blocks import Intervals
from armlab.engine.core.task import DEFAULT_CORPUS
from armlab.engine.reports.formats.markdown import escape
from armlab.engine.reports.report import Report
from armlab.engine.text.strings import one_line, plural

MOST_LINES = 25
_FRAME = 8  # the lines around the list
_MOST_FOLDED = 40_000  # characters, which leaves a comment within GitHub's limit


def write(report: Report) -> Iterator[str]:
    points = list(_points(report))
    room = MOST_LINES - _FRAME
    shown = points if len(points) <= room else points[: room - 1]
    rest = [f"{label} {text}".strip() for label, text in points[len(shown) :]]
    items = [f"- **{label}** {escape(text)}" if label else f"- **{escape(text)}**" for label, text in shown]
    if rest:
        items.append(f"- {plural(len(rest), 'more line')} below")
    lines = [
        "<!-- armlab report -->",  # by which a snapshot knows to leave a saved report out
        f"### {escape(report.title)}",
        "",
        *items,
        "",
        escape(f"{report.subtitle} · {_corpora(report)}"),
        "",
        "<details><summary>Caveats and every comparison</summary>",
        f"{_folded(report, rest)}</details>",
    ]
    return (f"{line}\n" for line in lines)


def _points(report: Report) -> Iterator[tuple[str, str]]:
    """A label, or none for a verdict, and its text. The most important come first."""
    yield from (("Blocked:", message) for message in report.blocking)
    yield from (("", line) for line in report.headline.split("\n"))
    yield from (("Gate:", str(gate).removeprefix("Gate ")) for gate in report.section.data.get("gates", ()))
    if not report.checks:
        yield "Checks:", "none failed."
    yield from (("Alert:", alert) for alert in report.other_alerts)
    for side, classes in report.classes.items():
        helped, same, hurt = tasks_by_class(classes).values()
        if classes:
            counts = f"({len(helped):,} helped, {len(same):,} no different)"
            yield "Hurt:", f"with {side.name}, {some_names(hurt, 15) or 'no task'} {counts}."


def _corpora(report: Report) -> str:
    manifest, words = report.results.manifest, []
    for name in dict.fromkeys(task.corpus for task in manifest.tasks):
        tasks = [task for task in manifest.tasks if task.corpus == name]
        places = [manifest.commits[name]] if name in manifest.commits else []
        if revisions := {task.rev for task in tasks if task.rev}:
            places.append(min(revisions)[:12] if len(revisions) == 1 else f"{len(revisions):,} commits")
        snapshot = f"snapshot {manifest.snapshots.get(tasks[0].corpus_key, '')[:12]}"
        called = "corpus" if name == DEFAULT_CORPUS else name
        words.append(f"{called} at {' and '.join(places) or snapshot}")
    return some_names(words, 5) if len(words) > 5 else ", ".join(words)


def _text(text: str) -> str:
    """A joiner after each @ keeps a name in a task or an error from being a mention."""
    return html.escape(one_line(text, 1000)).replace("@", "@&#8288;")


def _folded(report: Report, rest: list[str]) -> str:
    notes = (*rest, *report.labels, *report.results.manifest.spec.limits)
    parts = [f"<p>{_text(note)}</p>" for note in notes]
    for block in report.blocks:
        if isinstance(block, Intervals):
            rows = (
                f"<tr><td>{_text(row.label)}</td><td>{_text(row.caption)}</td></tr>" for row in block.rows
            )
            parts.append(f'<table><tr><th colspan="2">{_text(block.title)}</th></tr>{"".join(rows)}</table>')
    kept = ""
    for part in parts:
        if len(kept) + len(part) > _MOST_FOLDED:
            break
        kept += part
    return f"{kept}<p>The whole report: <code>armlab report {_text(report.results.run.id)}</code></p>"
