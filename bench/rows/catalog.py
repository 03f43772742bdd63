"""Listing and describing in a database of 2,000 tables, with real clients."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import sqlalchemy

from tests.e2e.support import client

from ..lab import SCHEMA, Lab
from ..report import BROOD, Result, Verdict, duration
from ..session import Runs, compare

ROW = "17"
TABLES = 2000
LIMIT = 0.200
BATCH = 200  # PostgreSQL locks every table that a transaction makes or drops
COLUMNS = (
    "id int PRIMARY KEY, name text NOT NULL, amount numeric(10, 2) DEFAULT 0, made timestamptz, "
    "a int, b bigint, c float8, d date"
)

Work = Callable[[str], float]


def for_each(conninfo: str, statement: str, count: int) -> None:
    with client.connect(conninfo) as connection:
        for start in range(0, count, BATCH):
            numbers = range(start, min(count, start + BATCH))
            connection.execute(";".join(statement.format(n) for n in numbers))


def psql(command: str, conninfo: str) -> float:
    """Between two readings of the server's clock, to leave out psql's start and login."""
    now = "--command=SELECT extract(epoch FROM now())"
    lines = client.psql(conninfo, now, f"--command={command}", now).stdout.splitlines()
    return float(lines[-1]) - float(lines[0])


def reflect(conninfo: str) -> float:
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=partial(client.Connection.connect, conninfo)
    )
    with engine.connect() as connection:
        start = time.perf_counter()
        sqlalchemy.inspect(connection).get_columns("c0", SCHEMA)
        seconds = time.perf_counter() - start
    engine.dispose()
    return seconds


WORKS: dict[str, Work] = {
    r"psql \d": partial(psql, rf"\d {SCHEMA}.c0"),
    r"psql \d+": partial(psql, rf"\d+ {SCHEMA}.c0"),
    r"psql \dt": partial(psql, rf"\dt {SCHEMA}.c*"),
    r"psql \dv": partial(psql, rf"\dv {SCHEMA}.c*"),
    "SQLAlchemy's get_columns": reflect,
}


def trial(work: Work, after_ddl: bool, conninfos: tuple[str, str]) -> Runs:
    writer, reader = conninfos
    if after_ddl:
        for_each(writer, f"CREATE TABLE {SCHEMA}.brief(x int); DROP TABLE {SCHEMA}.brief", 1)
    return Runs([work(reader)], 0)


def measure(lab: Lab) -> Iterator[Result]:
    count = lab.scale.of(TABLES)
    owner, guest = lab.new_account(lab.server), lab.server.account()
    writer = lab.conninfo(owner)
    servers = {name: (each, each) for name, each in {BROOD: writer, **lab.others}.items()}
    for conninfo, _ in servers.values():
        for_each(conninfo, f"CREATE TABLE {SCHEMA}.c{{0}}({COLUMNS})", count)
        lab.callback(for_each, conninfo, f"DROP TABLE {SCHEMA}.c{{0}} CASCADE", count)
        view = f"CREATE VIEW {SCHEMA}.cv{{0}} AS SELECT id, name FROM {SCHEMA}.c{{0}}"
        for_each(conninfo, view, 1 + count // 20)
    with owner.connect() as connection, guest.connect() as theirs:
        connection.execute("CHECKPOINT")
        theirs.execute(f"ATTACH '{connection.value('CREATE SHARE s FROM my_db')}' AS shared")

    def result(name: str, work: Work, subjects: dict[str, tuple[str, str]]) -> Result:
        rounds = lab.scale.repeats(9)
        times = compare(subjects, partial(trial, work, True), rounds)
        again = compare({BROOD: subjects[BROOD]}, partial(trial, work, False), rounds)[BROOD]
        verdict = Verdict(
            f"{duration(again)} again", f"<= {duration(LIMIT)}", times[BROOD] <= LIMIT, times[BROOD]
        )
        return Result(f"{name}, after DDL", times, verdict, "listings")

    for name, work in WORKS.items():
        yield result(name, work, servers)
    readers = {
        "a share": lab.conninfo(guest, "shared", max_staleness="0s"),
        "a replica": lab.conninfo(owner.read_scaling(), max_staleness="0s", session_hint="a"),
    }
    for place, reader in readers.items():
        yield result(rf"psql \d on {place}", WORKS[r"psql \d"], {BROOD: (writer, reader)})
