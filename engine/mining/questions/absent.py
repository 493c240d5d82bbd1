"""Who calls a function that does not exist. Deleted functions give names that sound right."""

import asyncio
import random
import re
from collections.abc import AsyncGenerator

from armlab.engine.mining.candidates import Candidate, Skipped
from armlab.engine.mining.function_changes import FunctionChanges
from armlab.engine.mining.functions import Function
from armlab.engine.mining.history import BATCH, Change, History
from armlab.engine.mining.questions.wording import caller_question
from armlab.engine.mining.repository import Repository

FAMILY = "absent"
_MOST_FILES = 15
_SHORTEST_NAME = 5


def _is_gone(function: Function, repository: Repository) -> bool:
    """Its file and its class are still there, and its name is nowhere, not even in a changelog."""
    word = function.own_name.lstrip("#_")
    if function.is_test or len(word) < _SHORTEST_NAME or word.endswith("__"):
        return False
    if not any(each.owner == function.owner for each in repository.functions(function.path)):
        return False
    # In another case, or with an underscore before it, it would be the same function to any reader.
    spelled = re.compile(re.escape(word.encode()).replace(b"_", b"_?"), re.IGNORECASE)
    return not any(map(spelled.search, repository.snapshot.files.values()))


def _candidate(function: Function, change: Change, head: str) -> Candidate:
    subject = change.message.partition("\n")[0]
    return caller_question(
        function,
        family=FAMILY,
        rev=head,
        answer=f"Nothing calls it: there is no `{function.name}`, in `{function.path}` or anywhere else.",
        names=(),
        evidence=f"Removed by commit {change.commit}\nSubject: {subject}\nNo file holds the name today.",
    )


async def absent_names(
    repository: Repository, history: History, changes: FunctionChanges, chance: random.Random
) -> AsyncGenerator[Candidate]:
    if not repository.head:
        raise Skipped(f"{repository.no_history}.")
    count = len(history.changes)
    for first in range(0, count, BATCH):
        places = list(range(first, min(first + BATCH, count)))
        chance.shuffle(places)
        for done, place in enumerate(places, first + 1):
            repository.progress(f"Looking for deleted functions in change {done:,} of {count:,}")
            await asyncio.sleep(0)  # lets an interrupt in
            sources = changes.sources(place)
            if len(sources) > _MOST_FILES or not any(file.path in repository.code for file in sources):
                continue
            gone = [each for each in changes.touched(place).removed if _is_gone(each, repository)]
            for function in chance.sample(gone, min(2, len(gone))):
                yield _candidate(function, history.changes[place], repository.head)
