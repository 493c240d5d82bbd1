"""Grades, what each grader has seen, and the judge's requests."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from armlab.engine.store.connection import RUN_KEY, SESSION_KEY, Connection, new_id
from armlab.engine.store.encoding import clean, from_row, to_json
from armlab.engine.store.records import Grade, Judgement

_FIELDS = "s.id, grader, ruling, judge, blind, note, marks, at, g.id, by_code, criteria"
_NOTED = "not judge and not by_code and (note != '' or marks != '[]')"
_PAIR_NOTES = """select s.id, note from preferences p cross join sessions s on s.key in (p.first, p.second)
where not judge and note != '' and prefer is not null and not exists (
    select 1 from preferences later
    where later.first in (p.first, p.second) and later.second in (p.first, p.second)
    and later.grader = p.grader and not later.judge and (later.at, later.key) > (p.at, p.key)
)"""
_EXPOSED = f"select 1 from exposures where session = {SESSION_KEY} and grader = ?"
# Reuse puts one answer in several runs. Each copy keeps its times, and those are indexed by run.
_EXPOSED_ELSEWHERE = """select 1 from sessions s cross join runs r
cross join sessions o on o.run = r.key and o.ended_at = s.ended_at and o.started_at = s.started_at
cross join exposures e on e.session = o.key
where s.id = ? and e.grader = ? and o.fingerprint = s.fingerprint
    and coalesce(s.reused_from, o.reused_from) is not null"""


def _grade(row: Sequence[Any]) -> Grade:
    return from_row(Grade, row, "marks", "criteria")


class Grades:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def add(self, *grades: Grade) -> None:
        """All or none, and on disk when this returns. A grader who was exposed is not blind."""
        with self._db.write() as db:
            for grade in grades:
                grader = clean(grade.grader)
                blind = grade.blind and (not grade.by_person or not self.exposed(grade.session, grader))
                latest = self._db.value(
                    f"select max(at) from grades where session = {SESSION_KEY}", (grade.session,)
                )
                at = max(time.time(), latest or 0)  # a clock set back must not bury the newer grade
                db.execute(
                    f"""insert into grades
                    (id, session, grader, judge, ruling, blind, note, marks, at, by_code, criteria)
                    values (?, {SESSION_KEY}, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                    (
                        *(new_id(), grade.session, grader, grade.judge, grade.ruling, blind),
                        *(
                            clean(grade.note),
                            to_json(grade.marks),
                            at,
                            grade.by_code,
                            to_json(grade.criteria),
                        ),
                    ),
                )

    def _select(self, table: str, where: str, parameter: str) -> list[Grade]:
        rows = self._db.rows(
            f"""select {_FIELDS}
            from sessions s join {table} g on g.session = s.key where {where} order by at, g.key""",
            (parameter,),
        )
        return [_grade(row) for row in rows]

    def standing(self, run: str) -> list[Grade]:
        """Each grader's latest ruling on each session of a run, oldest first."""
        return self._select("standing_grades", f"s.run = {RUN_KEY}", run)

    def since(self, run: str, cursor: int) -> tuple[list[Grade], int]:
        """What was ruled or withdrawn after a cursor, and the next one. It costs only what is new."""
        rows = self._db.rows(
            f"""select {_FIELDS}, g.key from grades g cross join sessions s on s.key = g.session
            where g.key > ? and s.run = {RUN_KEY} order by g.key""",
            (cursor, run),
        )
        return [_grade(row[:-1]) for row in rows], rows[-1][-1] if rows else cursor

    def ticked(self, run: str) -> dict[str, Grade]:
        """By session, the grade whose criteria count: the latest by a person, or else by a judge."""
        grades = self._select("standing_grades", f"s.run = {RUN_KEY} and criteria != '[]'", run)
        return {grade.session: grade for grade in sorted(grades, key=lambda grade: grade.by_person)}

    def noted(self, run: str) -> list[Grade]:
        """People's standing grades that have a note or marks."""
        return self._select("standing_grades", f"s.run = {RUN_KEY} and {_NOTED}", run)

    def mentioning(self, words: Sequence[str], run: str | None = None) -> dict[str, str]:
        """By session, a person's note and marks that hold every word. A note on a pair is on both."""
        of_run = f"(? is null or s.run = {RUN_KEY})"
        rows = self._db.rows(
            f"""select s.id, note, marks from standing_grades g cross join sessions s on s.key = g.session
            where {_NOTED} and {of_run}""",
            (run, run),
        )
        texts = [(id, " ".join((note, *msgspec.json.decode(marks))).strip()) for id, note, marks in rows]
        texts += self._db.rows(f"{_PAIR_NOTES} and {of_run}", (run, run))
        return {id: text for id, text in texts if all(word.casefold() in text.casefold() for word in words)}

    def revision(self) -> tuple[int, int]:
        """It changes with any new grade or preference in the store, and costs next to nothing."""
        (row,) = self._db.rows("select (select max(key) from grades), (select max(key) from preferences)")
        return row[0] or 0, row[1] or 0

    def history(self, session: str) -> list[Grade]:
        """Everything ever ruled or withdrawn, oldest first."""
        return self._select("grades", "s.id = ?", session)

    def expose(self, sessions: Iterable[str], grader: str, how: str) -> None:
        """Record that a grader had these sessions' arms on screen: how is a word such as "watched"."""
        with self._db.write() as db:
            db.executemany(
                f"insert or ignore into exposures values ({SESSION_KEY}, ?, ?, ?)",
                [(session, clean(grader), how, time.time()) for session in sessions],
            )

    def exposed(self, session: str, grader: str) -> bool:
        return any(
            self._db.value(query, (session, clean(grader))) for query in (_EXPOSED, _EXPOSED_ELSEWHERE)
        )

    def add_judgements(self, judgements: Iterable[Judgement]) -> None:
        with self._db.write() as db:
            for judgement in judgements:
                stamped = msgspec.structs.replace(judgement, id=new_id(), at=time.time())
                db.execute(
                    f"insert into judgements values (?, {SESSION_KEY}, ?)",
                    (stamped.id, stamped.session, to_json(stamped)),
                )

    def spent(self, run: str) -> float:
        """The known cost of judging, in US dollars. What is older than the run came with reused sessions."""
        query = """select total(json_extract(j.json, '$.cost_usd'))
        from runs r join sessions s on s.run = r.key join judgements j on j.session = s.key
        where r.id = ? and json_extract(j.json, '$.at') >= r.created_at"""
        return float(self._db.value(query, (run,)))

    def judgements(self, run: str) -> list[Judgement]:
        rows = self._db.rows(
            f"""select j.json from sessions s join judgements j on j.session = s.key
            where s.run = {RUN_KEY} order by j.rowid""",
            (run,),
        )
        return [msgspec.json.decode(text, type=Judgement) for (text,) in rows]
