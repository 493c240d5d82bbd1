"""Did the model server work?"""

from collections import Counter
from collections.abc import Iterator

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.comparisons import Side
from armlab.engine.analysis.figures import some_names, total
from armlab.engine.core.checks import Check, Level
from armlab.engine.core.trace import Trace
from armlab.engine.models.names import same_model, undated
from armlab.engine.text.strings import plural

_COULD_EXPLAIN = 0.1  # A fault in this share of an arm's sessions could be the whole difference.
_AS_ASKED = ""
_WINDOW_SETTINGS = {
    "ollama": "OLLAMA_CONTEXT_LENGTH",
    "lmstudio": "the model's Context Length",
    "vllm": "--max-model-len",
    "llamacpp": "--ctx-size",
}
_ANY_WINDOW_SETTING = "OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp, --max-model-len for vLLM"


def _traces(side: Side) -> list[Trace]:
    return [session.trace for session in side.sessions if session.trace]


def _share(count: int, side: Side) -> str:
    return f"{count:,} of {plural(len(side.sessions), 'session')} of {side.name}"


def _level(count: int, side: Side) -> Level:
    return "blocking" if count >= _COULD_EXPLAIN * len(side.sessions) else "warning"


def cut_prompts(evidence: Evidence) -> Iterator[Check]:
    for side in evidence.sides:
        if cuts := [trace.cut for trace in _traces(side) if trace.cut]:
            sent, reported = max(cuts)
            endpoint = evidence.arm(side).endpoint
            setting = _WINDOW_SETTINGS.get(endpoint.provider if endpoint else "", _ANY_WINDOW_SETTING)
            yield Check(
                "prompt-cut",
                side.arm,
                _level(len(cuts), side),
                f"The model server cut the prompt in {_share(len(cuts), side)}: about {sent:,} tokens were "
                f"sent, and it reported {reported:,}. Raise its context window ({setting}).",
            )


def calls_as_text(evidence: Evidence) -> Iterator[Check]:
    """A model that slips now and then, on a server that reads its other calls, has given a wrong answer."""
    for side in evidence.sides:
        count = sum(trace.call_as_text for trace in _traces(side))
        if not count:
            continue
        often = count >= max(3, 2 * _COULD_EXPLAIN * len(side.sessions))
        if often or not total(side.sessions, "tool_calls"):
            yield Check(
                "calls-as-text",
                side.arm,
                "blocking",
                f"In {_share(count, side)}, the answer is a tool call written as text, which never ran: "
                "the model server has no parser for this model's calls. Start it with one (--jinja for "
                "llama.cpp, --enable-auto-tool-choice and --tool-call-parser for vLLM), or change model.",
            )


def filtered_replies(evidence: Evidence) -> Iterator[Check]:
    for side in evidence.sides:
        if count := sum(trace.refused for trace in _traces(side)):
            yield Check(
                "reply-filtered",
                side.arm,
                _level(count, side) if count > 1 else "warning",
                f"In {_share(count, side)}, the provider's content filter or a refusal ended the reply. "
                "Reword those tasks or the arm's prompt, or relax the deployment's filter.",
            )


def _asked(evidence: Evidence, side: Side) -> str:
    arm = evidence.arm(side)
    return arm.endpoint.name if arm.endpoint else arm.model or ""


def _served(evidence: Evidence, side: Side) -> dict[str, float]:
    """The share of the sessions that each model served."""
    asked = _asked(evidence, side)
    shares: dict[str, float] = {}
    named = Counter(trace.models for trace in _traces(side) if trace.models)
    for models, count in named.items():
        for model in models:
            name = _AS_ASKED if asked and same_model(asked, model) else undated(model)
            shares[name] = shares.get(name, 0) + count / len(models) / named.total()
    return shares


def other_model(evidence: Evidence) -> Iterator[Check]:
    served = {side: _served(evidence, side) for side in evidence.sides}

    def told(side: Side) -> str:
        asked = _asked(evidence, side)
        names = some_names([name or asked for name in served[side]], 4)
        return f"{side.name} asked for {asked or 'no model by name'} and was served {names}"

    fix = "Name the model that is served, and turn off any fallback or routing at the provider."
    blocked: set[Side] = set()
    for baseline, side in evidence.pairs:
        before, after = served[baseline], served[side]
        if not before or not after:
            continue
        if _asked(evidence, baseline) == _asked(evidence, side):
            apart = 1 - sum(min(share, after.get(name, 0)) for name, share in before.items())
        else:  # The arms are meant to differ, but only as they asked.
            named = [each for each in (baseline, side) if _asked(evidence, each)]
            apart = max(1 - served[each].get(_AS_ASKED, 0) for each in named)
        if apart >= _COULD_EXPLAIN:
            blocked |= {baseline, side}
            yield Check("other-model", side.arm, "blocking", f"{told(side)}; {told(baseline)}. {fix}")
    for side in evidence.sides:
        if side not in blocked and _asked(evidence, side) and served[side].keys() - {_AS_ASKED}:
            yield Check("other-model", side.arm, "warning", f"{told(side)}. {fix}")


def moved_alias(evidence: Evidence) -> Iterator[Check]:
    """Between two runs, a provider may put a newer model behind the same name."""
    for baseline, side in evidence.pairs:
        asked = _asked(evidence, side)
        if not asked or asked != _asked(evidence, baseline):
            continue
        before, after = ({name for t in _traces(each) for name in t.models} for each in (baseline, side))
        are_versions = all(same_model(asked, name) and name != asked for name in before | after)
        if before and after and are_versions and before.isdisjoint(after):
            yield Check(
                "other-model",
                side.arm,
                "warning",
                f"{asked} was {some_names(sorted(before), 2)} for {baseline.name}, and "
                f"{some_names(sorted(after), 2)} for {side.name}, which may explain a difference. "
                "Ask for one of them by its full name.",
            )


CHECKERS = (cut_prompts, calls_as_text, filtered_replies, other_model, moved_alias)
