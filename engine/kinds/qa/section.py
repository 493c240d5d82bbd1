"""The `qa` kind's part of the report: the tools' use, and what the whole session cost."""

from armlab.engine.analysis.figures import counted_sessions, known
from armlab.engine.core.blocks import Block
from armlab.engine.kinds.base import Section
from armlab.engine.kinds.qa import spending, tool_use
from armlab.engine.store.records import Results

_LABELS = {
    "read_recall": "Read recall counts relevant files opened with read, not what was learned another way.",
    "fact_score": "Fact checks are regular expressions, for screening only: they are never a grade.",
}


def section(results: Results) -> Section:
    arms = counted_sessions(results)
    uses = tool_use.tool_uses(results.manifest, arms)
    splits = spending.context_splits(arms)
    blocks: list[Block] = [*tool_use.blocks(uses, arms), *spending.blocks(splits, arms)]
    data: dict[str, object] = {"tools": [use.data() for use in uses], "context_split": splits}
    labels = [label for name, label in _LABELS.items() if any(known(group, name) for group in arms.values())]
    if splits:
        labels.append("The split of context tokens by source is a tiktoken estimate.")
    return Section(
        alerts=(*tool_use.alerts(uses, arms), *spending.false_savings(arms)),
        labels=tuple(labels),
        blocks=tuple(blocks),
        data=data,
    )
