"""promptfoo's assertions, as statements that a person or a judge can rule on."""

import json
import re
from typing import Any

# What the answer must do, for each type that can be ruled on by reading it.
_DEMANDS = {
    "equals": "be exactly {}",
    "contains": "contain {}",
    "icontains": "contain {}, in any letter case",
    "contains-all": "contain all of {}",
    "icontains-all": "contain all of {}, in any letter case",
    "contains-any": "contain any of {}",
    "icontains-any": "contain any of {}, in any letter case",
    "starts-with": "start with {}",
    "regex": "match the regular expression {}",
    "similar": "mean the same as {}",
    "factuality": "agree in its facts with {}",
    "model-graded-factuality": "agree in its facts with {}",
    "answer-relevance": "be relevant to the question",
    "is-refusal": "be a refusal",
    **{f"is-{form}": f"be valid {form.upper()}" for form in ("json", "xml", "sql", "html")},
    **{f"contains-{form}": f"contain valid {form.upper()}" for form in ("json", "xml", "sql", "html")},
}
_RUBRICS = ("llm-rubric", "model-graded-closedqa", "g-eval")
_OTHERS = (
    "javascript|python|ruby|webhook|cost|latency|levenshtein|bleu|gleu|meteor|classifier|moderation|guardrails|pi|"
    r"rouge-\w|perplexity[\w-]*|context-[\w-]+|is-valid-[\w-]+|trace-[\w-]+|finish-reason|select-best|max-score|"
    "word-count|tool-call-f1|skill-used|conversation-relevance|search-rubric"
)
_OLD_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_CELL = re.compile(
    rf"((?:not-)?(?:{'|'.join((*_DEMANDS, *_RUBRICS, *_OLD_NAMES, _OTHERS))}))(?:\([\d.]+\))?(?::(.*))?",
    re.DOTALL,
)
SCRIPT = re.compile(r"(?:file://.*\.(?:[cm]?js|ts|py|rb)(?::[\w.]+)?|package:.*)")


def assertion_in_cell(cell: str) -> dict[str, Any]:
    """`contains: x`, as an `__expected` column has it. A cell with no type is the expected answer."""
    found = _CELL.fullmatch(cell.replace("\xa0", " ").strip())
    if not found:
        return {"type": "equals", "value": cell}
    return {"type": _OLD_NAMES.get(found[1], found[1]), "value": (found[2] or "").strip()}


def statements(kind: str, value: Any) -> list[str] | None:
    """None for a type that needs promptfoo to run it."""
    base = kind.removeprefix("not-")
    if base.endswith(("-all", "-any")) and isinstance(value, str):
        value = [each.strip() for each in value.split(",")]
    items = value if isinstance(value, list) else [value]
    texts = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in items]
    if base in _RUBRICS and value:
        return [text if base == kind else f"This must not be true of the answer: {text}" for text in texts]
    if base not in _DEMANDS or ("{}" in _DEMANDS[base] and value in (None, "")):
        return None
    demand = _DEMANDS[base].format(", ".join(f'"{text}"' for text in texts))
    if value and "{}" not in _DEMANDS[base]:
        demand += f" that fits {', '.join(texts)}"
    return [f"The answer must {demand}." if base == kind else f"The answer must not {demand}."]
