"""An answer's F1: a missed name and a wrong one both cost."""

from collections.abc import Collection, Sequence

from armlab.engine.core.events import Detail, Evaluated
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.qa.names.answer_block import Mention, read_answer_block, read_mention
from armlab.engine.kinds.qa.names.resolving import Name, Resolver
from armlab.engine.store.records import ANSWER_F1, ruling_for

NO_BLOCK = "no_answer_block"
INVENTED = "invented_names"
_MOST_NAMES = 200  # that are looked up; any more are wrong


def f1(given: Collection[object], expected: Collection[object]) -> float:
    if not given and not expected:
        return 1.0
    return 2 * sum(name in expected for name in given) / (len(given) + len(expected))


def expected_names(names: Sequence[str], resolver: Resolver) -> list[Name]:
    """A task's names, completed from the corpus where its author left out a path or a class."""
    found = []
    for mention in map(read_mention, names):
        meanings = resolver.meanings(mention)
        found.append(meanings[0] if len(meanings) == 1 else Name(mention.path, mention.parts))
    return list(dict.fromkeys(found))


def _detail(mention: Mention, expected: Sequence[Name], resolver: Resolver) -> Detail:
    meanings = resolver.meanings(mention, expected)
    if not meanings:
        return Detail(str(Name(mention.path, mention.parts)), False, "invented")
    if len(meanings) > 1:
        return Detail(str(Name(mention.path, mention.parts)), False, "ambiguous")
    for name in (meanings[0], Name(meanings[0].path, ())):  # A task may expect a whole file.
        if name in expected:
            return Detail(str(name), True, "found")
    return Detail(str(meanings[0]), False, "not expected")


def score_answer(answer: str, names: Sequence[str], snapshot: Snapshot) -> Evaluated:
    mentions = read_answer_block(answer)
    if mentions is None:
        figures = {ANSWER_F1: 0.0, NO_BLOCK: float(bool(answer.strip()))}
        return Evaluated("wrong", "There is no `answer` block.", figures=figures)
    resolver = Resolver(snapshot)
    expected = expected_names(names, resolver)
    details = [_detail(mention, expected, resolver) for mention in mentions[:_MOST_NAMES]]
    details += [Detail(mention.text, False, "one too many") for mention in mentions[_MOST_NAMES:]]
    given = list(dict.fromkeys(details))
    right = [Detail(str(name), True, "found") for name in expected]
    missed = [Detail(each.name, False, "missed") for each in right if each not in given]
    score, found = f1(given, right), len(right) - len(missed)
    summary = f"F1 {score:.2f}: {found} of {len(right)} expected, and {len(given) - found} wrong."
    if not right:
        summary = f"F1 {score:.2f}: there was nothing to name, and it named {len(given) or 'nothing'}."
    invented = sum(each.remark == "invented" for each in given)
    figures = {ANSWER_F1: score, NO_BLOCK: 0.0, INVENTED: float(invented)}
    return Evaluated(ruling_for(score), summary, (*given, *missed), figures)
