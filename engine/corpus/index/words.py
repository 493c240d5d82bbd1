"""The words of a query that say something about where to look."""

import re

STOP_WORDS = frozenset(
    """
    a about above after again also am an and any are as at be because been before being below between
    both but by can could did do does doing done during each either else few for from further had has
    have having he her here him his how however i if in into is it its itself just may me might more most
    much must my no nor not of on once only onto or other our out over own rather s same self shall she
    should since so some such t than that the their them then there these they this those through thus to
    too under until up upon us versus very via was we were what when where whether which while who whom
    whose why will with within without would you your
    """.split()  # noqa: SIM905
)

_IDENTIFIER = re.compile(r"[@#]?(?:[^\W\d]|\$)[\w$]*(?:(?:\.|::|#|->)[\w$]+)*(?:\(\))?")
_WORD = re.compile(r"\w+")


def is_identifier(query: str) -> bool:
    """Whether a query is one name, such as `Client.send`, as against natural language."""
    return _IDENTIFIER.fullmatch(query.strip().strip("`")) is not None


def looks_like_code(word: str) -> bool:
    """Whether its spelling alone tells a name from a word of prose."""
    return "_" in word or (not word.isupper() and any(map(str.isupper, word[1:])))


def keywords(query: str, most: int) -> list[str]:
    """What a person would grep for: distinct words in their order, names kept before prose."""
    words = _WORD.findall(query)
    telling = [word for word in words if len(word) > 2 and word.lower() not in STOP_WORDS] or words
    distinct = list({word.lower(): word for word in telling}.values())
    kept = set(sorted(distinct, key=lambda word: not looks_like_code(word))[:most])
    return [word for word in distinct if word in kept]
