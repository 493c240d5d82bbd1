"""Pairs of answers, and which of each is preferred."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence

from armlab.engine.store.connection import RUN_KEY, SESSION_KEY, Connection, new_id
from armlab.engine.store.encoding import clean, from_row
from armlab.engine.store.grades import Grades
from armlab.engine.store.records import Pair, Preference
from armlab.engine.store.sessions import SAME_ANSWER

_OF_RUN = f"""from preferences p cross join sessions a on a.key = p.first join sessions b on b.key = p.second
where a.run = {RUN_KEY}"""


class Preferences:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def add(self, preference: Preference) -> None:
        """A person who saw either answer beside its arm is not blind."""
        grader, sessions = clean(preference.grader), (preference.first, preference.second)
        with self._db.write() as db:
            exposed = not preference.judge and any(Grades(self._db).exposed(one, grader) for one in sessions)
            latest = self._db.value(
                f"select max(at) from preferences where first in ({SESSION_KEY}, {SESSION_KEY})", sessions
            )
            at = max(time.time(), latest or 0)  # a clock set back must not bury the newer one
            db.execute(
                f"""insert into preferences (id, first, second, grader, judge, prefer, blind, note, at)
                values (?, {SESSION_KEY}, {SESSION_KEY}, ?, ?, ?, ?, ?, ?)""",
                (
                    *(new_id(), *sessions, grader, preference.judge, preference.prefer),
                    *(preference.blind and not exposed, clean(preference.note), at),
                ),
            )

    def standing(self, run: str) -> list[Preference]:
        """Each grader's latest on each pair, oldest first."""
        rows = self._db.rows(
            f"select a.id, b.id, grader, prefer, judge, blind, note, at, p.id {_OF_RUN} order by at, p.key",
            (run,),
        )
        latest: dict[object, Preference] = {}
        for row in rows:
            preference = from_row(Preference, row)
            key = preference.sessions, preference.grader, preference.judge
            latest.pop(key, None)  # so that it moves to the end
            latest[key] = preference
        return [preference for preference in latest.values() if preference.prefer]

    def pairs(self, run: str, comparisons: Sequence[tuple[str, str]]) -> list[Pair]:
        """Of each baseline and arm, those in which both sessions have a result, in plan order."""
        standing = defaultdict(list)
        for preference in self.standing(run):
            standing[preference.sessions].append(preference)
        rows = self._db.rows(
            f"""with ended as materialized (
                select id, position, task, arm, repetition, failed, answer, patch from sessions
                where run = {RUN_KEY} and counts and (status = 'done' or failed)
            )
            select b.task, b.arm, a.id, b.id,
                case when a.failed or b.failed then a.failed - b.failed when {SAME_ANSWER} then 0 end
            from ended a join ended b on b.task = a.task and b.repetition = a.repetition
            where (a.arm, b.arm) in (
                select json_extract(value, '$[0]'), json_extract(value, '$[1]') from json_each(?)
            ) order by b.position""",
            (run, json.dumps(comparisons)),
        )
        return [
            Pair(
                task=task,
                arm=arm,
                baseline_session=first,
                arm_session=second,
                by_rule=by_rule,
                preferences=tuple(standing.get(frozenset((first, second)), ())),
            )
            for task, arm, first, second, by_rule in rows
        ]
