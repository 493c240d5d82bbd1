"""The store's tables and views. Migrations are only ever appended; the format version is their count."""

import sqlite3

from sqlite_utils import Database, Migrations

from armlab.engine.store.connection import APPLICATION_ID
from armlab.engine.store.snapshots import add_listing

migrations = Migrations("armlab")

_TABLES = """
create table runs (
    key integer primary key,
    id text not null unique,
    set_name text not null,
    kind text not null,
    graded integer not null,
    status text not null,
    reason text not null default '',
    activity text not null default '',
    request text not null default '',
    created_at real not null,
    ended_at real,
    manifest_hash text not null,
    arms text not null,
    models text not null,
    planned integer not null,
    max_cost real,
    origin text not null default 'local'
);
create index runs_by_time on runs (created_at);
create table manifests (run integer primary key references runs on delete cascade, json text not null);
create table run_notes (
    run integer not null references runs on delete cascade,
    name text not null,
    json text not null,
    primary key (run, name)
) without rowid;
create table expectations (
    run integer not null references runs on delete cascade,
    task text not null,
    prompt_hash text not null,
    snapshot text not null,
    hash text not null,
    primary key (run, task)
) without rowid;
create index expectations_by_prompt on expectations (prompt_hash);

create table blobs (hash text primary key, zlib blob not null);
create table snapshot_files (
    snapshot text not null,
    path text not null,
    hash text not null,
    executable integer not null,
    primary key (snapshot, path)
) without rowid;
create table run_snapshots (
    run integer not null references runs on delete cascade,
    snapshot text not null,
    primary key (run, snapshot)
) without rowid;

create table sessions (
    key integer primary key,
    id text not null unique,
    run integer not null references runs on delete cascade,
    position integer not null,
    task text not null,
    arm text not null,
    repetition integer not null,
    attempt integer not null,
    counts integer not null default 1,
    status text not null default 'pending',
    cancel integer not null default 0,
    started_at real,
    ended_at real,
    failed integer not null default 0,
    estimated integer not null default 0,
    reason text not null default '',
    flags text not null default '[]',
    metrics text not null default '{}',
    answer text not null default '',
    unique (run, position, attempt)
);
create index sessions_by_status on sessions (run, status, counts);
create index sessions_by_end on sessions (run, ended_at, started_at, counts);
create index sessions_to_cancel on sessions (run) where cancel;
create virtual table session_search using fts5 (answer, calls);

create table events (
    id integer primary key autoincrement,
    run integer not null,
    session integer not null references sessions on delete cascade,
    at real not null,
    json text not null
);
create index events_by_run on events (run);
create index events_by_session on events (session);

create table grades (
    key integer primary key,
    id text not null unique,
    session integer not null references sessions on delete cascade,
    grader text not null,
    judge integer not null,
    ruling text check (ruling in ('correct', 'partial', 'wrong')),
    blind integer not null,
    note text not null,
    marks text not null,
    at real not null
);
create index grades_by_session on grades (session, grader, judge, at);
create trigger grades_are_append_only before update on grades
begin select raise(abort, 'grades are append-only'); end;
create table exposures (
    session integer not null references sessions on delete cascade,
    grader text not null,
    how text not null,
    at real not null,
    primary key (session, grader, how)
) without rowid;
create table judgements (
    id text primary key,
    session integer not null references sessions on delete cascade,
    json text not null
);
create index judgements_by_session on judgements (session);
"""

_VIEWS = """
create view standing_grades as
select * from grades g
where ruling is not null and not exists (
    select 1 from grades later
    where later.session = g.session and later.grader = g.grader and later.judge = g.judge
        and (later.at, later.key) > (g.at, g.key)
);

create view graded_sessions as
select s.*, r.id as run_id, r.set_name,
    case when s.failed and r.graded then 'wrong' else g.ruling end as grade,
    case when s.failed and r.graded then 'rule' else g.grader end as graded_by,
    coalesce(g.judge, 0) as judged,
    case when s.failed and r.graded then 1 else g.blind end as blind
from sessions s
join runs r on r.key = s.run
left join grades g on not s.failed and g.key = (
    select key from standing_grades where session = s.key order by judge, at desc, key desc limit 1
);

create view v_runs as
select id as run, set_name, kind, status, reason, datetime(created_at, 'unixepoch') as created_at,
    datetime(ended_at, 'unixepoch') as ended_at, arms, models, planned, manifest_hash,
    json_extract(m.json, '$.labels') as labels, m.json as manifest
from runs join manifests m on m.run = key;

create view v_sessions as
select id as session, run_id as run, set_name, position, task, arm, repetition, attempt, status, reason,
    answer, grade, case grade when 'correct' then 1.0 when 'partial' then 0.5 when 'wrong' then 0.0 end
    as score, graded_by, blind, estimated,
    json_extract(metrics, '$.tool_calls') as tool_calls,
    json_extract(metrics, '$.context_tokens') as context_tokens,
    json_extract(metrics, '$.total_tokens') as total_tokens,
    json_extract(metrics, '$.cost_usd') as cost_usd,
    json_extract(metrics, '$.wall_s') as wall_s
from graded_sessions where counts;

create view v_metrics as
select s.id as session, r.id as run, s.task, s.arm, s.repetition, m.key as metric, m.value
from sessions s join runs r on r.key = s.run, json_each(s.metrics) m where s.counts;

create view v_events as
select e.id as event, s.id as session, r.id as run, e.at - s.started_at as seconds,
    json_extract(e.json, '$.type') as type, e.json
from events e join sessions s on s.key = e.session join runs r on r.key = s.run;

create view v_grades as
select s.id as session, r.id as run, g.grader, g.judge, g.ruling as grade, g.blind, g.note, g.marks,
    datetime(g.at, 'unixepoch') as graded_at
from grades g join sessions s on s.key = g.session join runs r on r.key = s.run;
"""


@migrations()
def m001_first_format(db: Database) -> None:
    db.executescript(_TABLES + _VIEWS)
    db.execute(f"pragma application_id = {APPLICATION_ID}")
    db.execute("pragma user_version = 1")


_SECOND_FORMAT = """
create table snapshots (id text primary key, root text not null) without rowid;
create table folder_entries (
    folder text not null,  -- the hash of the folder's entries
    name text not null,
    type text not null,    -- file, executable or folder
    hash text not null,    -- of a blob, or of a folder
    primary key (folder, name)
) without rowid;

alter table runs add column trial integer not null default 0;          -- never part of a comparison
alter table runs add column look integer not null default 1;           -- at its comparison
alter table runs add column stopped_early integer not null default 0;
alter table runs add column masked integer not null default 0;         -- the lab hides its arms
alter table sessions add column fingerprint text;  -- of its task, arm, snapshot and model
alter table sessions add column reused_from text;  -- a run's id, with no reference: that run may be deleted
alter table sessions add column patch text;
alter table sessions add column worker text;
alter table sessions add column trace text;        -- what checks need of its events
alter table grades add column by_code integer not null default 0;
alter table grades add column criteria text not null default '[]';     -- whether each is met, in order

create table preferences (  -- between two answers to one task; only ever added, like grades
    key integer primary key,
    id text not null unique,
    first integer not null references sessions on delete cascade,
    second integer not null references sessions on delete cascade,
    grader text not null,
    judge integer not null,
    prefer text check (prefer in ('first', 'second', 'tie')),
    blind integer not null,
    note text not null,
    at real not null
);
create index preferences_by_first on preferences (first);
create index preferences_by_second on preferences (second);

drop view standing_grades;
create view standing_grades as
select * from grades g
where ruling is not null and not exists (
    select 1 from grades later
    where later.session = g.session and later.grader = g.grader and later.judge = g.judge
        and later.by_code = g.by_code and (later.at, later.key) > (g.at, g.key)
);

drop view graded_sessions;
create view graded_sessions as  -- A person outranks code, and code a judge.
select s.*, r.id as run_id, r.set_name,
    case when s.failed and r.graded then 'wrong' else g.ruling end as grade,
    case when s.failed and r.graded then 'rule' else g.grader end as graded_by,
    coalesce(g.judge, 0) as judged,
    case when s.failed and r.graded then 1 else g.blind end as blind
from sessions s
join runs r on r.key = s.run
left join grades g on not s.failed and g.key = (
    select key from standing_grades where session = s.key order by judge, by_code, at desc, key desc limit 1
);

create view v_criteria as
select s.id as session, r.id as run, s.task, s.arm, c.key + 1 as criterion, c.value as met, g.grader, g.judge
from sessions s join runs r on r.key = s.run
join grades g on g.key = (
    select key from standing_grades where session = s.key and criteria != '[]'
    order by judge, at desc, key desc limit 1
), json_each(g.criteria) c;

create view v_preferences as
select r.id as run, a.task, a.id as first, a.arm as first_arm, b.id as second, b.arm as second_arm,
    p.prefer, p.grader, p.judge, p.blind, p.note, datetime(p.at, 'unixepoch') as given_at
from preferences p join sessions a on a.key = p.first join sessions b on b.key = p.second
join runs r on r.key = a.run;
"""


@migrations()
def m002_shared_folders(db: Database) -> None:
    db.executescript(_SECOND_FORMAT)
    for (snapshot,) in db.execute("select distinct snapshot from snapshot_files").fetchall():
        files = db.execute("select path, hash, executable from snapshot_files where snapshot = ?", [snapshot])
        hashes, executable = {}, set()
        for path, content, is_executable in files:
            hashes[path] = content
            if is_executable:
                executable.add(path)
        add_listing(db.conn, snapshot, hashes, executable)
    db.execute("drop table snapshot_files")
    db.execute("pragma user_version = 2")


def migrate(connection: sqlite3.Connection) -> None:
    """Bring a store, or an empty file, up to the present format in one transaction."""
    database = Database(connection, execute_plugins=False)
    with database.atomic():
        migrations.apply(database)
