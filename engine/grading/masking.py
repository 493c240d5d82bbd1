"""The blind view of an answer: the names that could tell a grader which arm gave it are masked."""

import re
from collections.abc import Iterable, Iterator

from armlab.engine.core.arms import BaseArm, ExternalArm
from armlab.engine.core.manifest import Manifest
from armlab.engine.core.task import Task
from armlab.engine.store.records import SessionRecord

MASK = "▒▒▒"  # the same for every name, so that its width tells nothing
_CONTEXT = 10  # characters: more than the pattern looks at on either side of a name

# Ordinary words that also name tools and arms. Masking each use would leave no answer to grade.
_ORDINARY = re.compile(
    r"read|find|search|write|edit|list|get|with|without|on|off|old|new|before|after|local|default|command|"
    r"model|tests?|files?|code|docs|query|context|index|cached?|graph|memory|node|status|fetch|impact|"
    r"callers|callees|references|definition|symbols?|base|main|plain|full|none|good|bad|yes|no|true|false|"
    r"short|long|small|large|fast|slow|low|high|first|second|same|strict|sync|async|[\d.]+|.",
    re.IGNORECASE,
)
_AGENTS = {"claude": ("claude code", "anthropic"), "codex": ("openai",)}


def _names(arm: BaseArm) -> Iterator[str]:
    yield from (*arm.tools, *arm.mcp)
    for facts in filter(None, (arm.facts.agent, *arm.facts.mcp.values())):
        yield from facts.tools
    yield from (facts.name for facts in arm.facts.mcp.values() if facts.name)
    yield from (path.rpartition("/")[2] for path in (*arm.files, *arm.home))
    if arm.model:
        last = arm.model.rpartition("/")[2]
        yield from (arm.model, last, re.split(r"[-:.]", last)[0])
    if isinstance(arm, ExternalArm):
        yield from (arm.agent, *_AGENTS.get(arm.agent, ()))
    if arm.ranks:
        yield arm.scorer.name


def _spelled(name: str) -> str:
    return r"[-_ ]?".join(map(re.escape, re.split(r"[-_ ]", name)))


def blind_answer(session: SessionRecord, manifest: Manifest, part: slice = slice(None)) -> str:
    """The answer, or a part of it, as every grader sees it, person or judge."""
    return blind_text(session.answer[part], session, manifest)


def blind_work(session: SessionRecord, manifest: Manifest) -> str:
    """For a judge: the answer, after the patch if the session made one."""
    if session.patch is None:
        return blind_answer(session, manifest)
    return blind_text(f"{session.patch or '(It changed nothing.)'}\n\n{session.answer}", session, manifest)


def blind_text(text: str, session: SessionRecord, manifest: Manifest) -> str:
    # An agent's extension brings tools that no manifest lists.
    tools = [name.partition(".")[2] for name in session.metrics if name.startswith(("calls.", "offered."))]
    pattern = _pattern(_telling(manifest, tools), _arm_names(manifest), manifest.task_by_id[session.task])
    return re.sub(pattern, MASK, text, flags=re.IGNORECASE)


def _arm_names(manifest: Manifest) -> set[str]:
    """With those that the arms had in the set, before they were crossed with models."""
    crossed = manifest.arms if manifest.spec.models else ()
    return {*manifest.arms, *(name.rpartition("+")[0] for name in crossed)} - {""}


def _telling(manifest: Manifest, tools: Iterable[str]) -> set[str]:
    arms = {name for name in _arm_names(manifest) if not _ORDINARY.fullmatch(name)}
    names = [name for arm in manifest.arms.values() for name in _names(arm)]
    return {*names, *tools, *arms} - {""}


class BlindStream:
    """The same view of a text that is still arriving. Its end is held back, since it may be half a name."""

    def __init__(self, manifest: Manifest, task: Task, tools: Iterable[str]) -> None:
        telling = _telling(manifest, tools)
        self._pattern = re.compile(_pattern(telling, _arm_names(manifest), task), re.IGNORECASE)
        self._held = max(map(len, (*telling, *manifest.arms))) + _CONTEXT
        self._text = ""
        self._given = 0  # characters of `_text` that are kept only for the pattern to look back on

    def add(self, more: str) -> str:
        """What can be shown, after what the earlier calls gave."""
        text, at = self._text + more, self._given
        settled, shown = len(text) - self._held, ""
        for name in self._pattern.finditer(text, at):
            if name.end() > settled:
                settled = min(settled, name.start())
                break
            shown += text[at : name.start()] + MASK
            at = name.end()
        settled = max(settled, at)
        self._given = min(settled, _CONTEXT)
        self._text = text[settled - self._given :]
        return shown + text[at:settled]


def _pattern(telling: set[str], arms: Iterable[str], task: Task) -> str:
    """An ordinary word is masked only where it is used as a name: in backticks, as a call, or beside
    "tool", "arm" or "model". A name that the task itself uses, or an arm's that is an ordinary word, may
    be the very fact to grade, and is masked only beside those three. Paths are left whole.
    """
    topic = f"{task.prompt}\n{task.reference}\n{task.fix}".casefold()
    names = sorted(telling.union(arms), key=lambda name: (-len(name), name))
    anywhere = [r"mcp__\w+"]
    as_code = []
    for name in names:
        if name not in telling or re.search(rf"\b{re.escape(name.casefold())}\b", topic):
            continue
        if _ORDINARY.fullmatch(name):
            as_code.append(_spelled(name))
        else:
            anywhere.append(_spelled(name))
    every = "|".join(map(_spelled, names))
    pattern = (
        rf"(?<![\w/])(?:{'|'.join(anywhere)})(?!\w|/|\.\w)"
        rf"|(?<![\w./])(?:{every})(?=`? (?:tool|arm|model)\b)"
        rf"|(?:(?<=\btool )|(?<=\barm )|(?<=\bmodel ))(?:{every})\b"
    )
    if code := "|".join(as_code):
        pattern += rf"|(?<=`)(?:{code})(?=`)|(?<![\w./])(?:{code})(?=\()"
    return pattern
