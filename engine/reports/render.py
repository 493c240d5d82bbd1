"""A report in each of its formats."""

from collections.abc import Iterator

from armlab.engine.core.errors import InputError
from armlab.engine.grading.graders import record_report_seen
from armlab.engine.reports.formats import csv, json, markdown, summary, text
from armlab.engine.reports.report import Report
from armlab.engine.store.store import Store
from armlab.engine.text.strings import suggest

FORMATS = ("text", "markdown", "json", "csv", "html", "summary")
UNBLINDING = ("csv", "html")  # They show a person each answer beside its arm.


def chunks(
    report: Report, format: str, store: Store, *, width: int = 100, color: bool = False
) -> Iterator[str]:
    """The report piece by piece, so that a large one need never be in memory. It ends in a newline."""
    if format in UNBLINDING:
        for results in report.runs:
            record_report_seen(store, results)
    match format:
        case "text":
            return text.write(report, width, color)
        case "markdown":
            return markdown.write(report)
        case "summary":
            return summary.write(report)
        case "json":
            return json.write(report)
        case "csv":
            return csv.write(report)
        case "html":
            from armlab.engine.reports.formats import html  # jinja2 is slow to import

            return html.write(report, store)
    raise InputError(f"There is no format '{format}'.", suggest(format, FORMATS))


def render(report: Report, format: str, store: Store, *, width: int = 100, color: bool = False) -> str:
    return "".join(chunks(report, format, store, width=width, color=color))
