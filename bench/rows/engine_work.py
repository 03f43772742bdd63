"""Work that is all DuckDB's, where Brood should cost nothing: queries, loads and commits."""

import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..history import add_snapshots, clone_deeply
from ..lab import SCHEMA, Lab
from ..report import BARE, BROOD, Result, at_most
from ..session import Runs, Session, compare, compare_sql

ROW = "4"
QUERIES = Path(__file__).parents[1] / "queries"
READERS = ("share", "replica")


def against_bare(work: str, times: Mapping[str, float], group: str) -> Result:
    return Result(work, times, at_most(1.1, times[BROOD] / times[BARE], BARE), group)


def open_readers(lab: Lab) -> dict[str, Session]:
    """Another account that has attached a share of the data, and a replica of its owner."""
    analyst = lab.server.account()
    with lab.owner.connect() as owner, analyst.connect() as connection:
        url = owner.value("CREATE SHARE everything FROM my_db")
        connection.execute(f"ATTACH '{url}' AS everything")
    return {
        "share": lab.session(lab.conninfo(analyst, "everything")),
        "replica": lab.session(lab.conninfo(lab.owner.read_scaling())),
    }


def time_queries(
    file: str, sessions: Mapping[str, Session], rounds: int, **fields: object
) -> dict[str, float]:
    """A set's time is the sum of its queries' medians."""
    queries = (QUERIES / file).read_text().format(**fields).split(";")[:-1]
    medians = [compare_sql(sessions, query, rounds) for query in queries]
    return {column: sum(times[column] for times in medians) for column in sessions}


def query_set(
    name: str, file: str, sessions: Mapping[str, Session], rounds: int, **fields: object
) -> Iterator[Result]:
    totals = time_queries(file, sessions, rounds, **fields)
    yield against_bare(f"{name}, on the writer", totals, file)
    for reader in READERS:
        yield against_bare(
            f"{name}, on a {reader}", {BROOD: totals[reader], BARE: totals[BARE]}, file
        )


def bulk_load(lab: Lab, sessions: Mapping[str, Session]) -> Mapping[str, float]:
    def copy_table(session: Session) -> Runs:
        runs = session.run(f"CREATE TABLE {SCHEMA}.duplicate AS SELECT * FROM {lab.flights}")
        session.run(f"DROP TABLE {SCHEMA}.duplicate")
        return runs

    return compare(sessions, copy_table, lab.scale.rounds)


def commits(lab: Lab, sessions: Mapping[str, Session]) -> Mapping[str, float]:
    def insert_many(session: Session) -> Runs:
        """The mean of a long run, since the median commit would never pay for a checkpoint."""
        insert = f"INSERT INTO {SCHEMA}.events VALUES (1, 'one row')"
        runs = session.run(insert, count=lab.scale.repeats(400))
        return Runs([statistics.mean(runs.seconds)], runs.rows)

    for session in sessions.values():
        session.run(f"CREATE TABLE {SCHEMA}.events (id BIGINT, note TEXT)")
    times = compare(sessions, insert_many, lab.scale.rounds)
    for session in sessions.values():
        session.run(f"DROP TABLE {SCHEMA}.events")
    return times


def writes(lab: Lab, sessions: Mapping[str, Session], variant: str = "") -> Iterator[Result]:
    yield against_bare(f"CREATE TABLE AS, all flights{variant}", bulk_load(lab, sessions), "bulk")
    yield against_bare(f"One-row commit{variant}", commits(lab, sessions), "commit")


def with_a_past(lab: Lab, database: str, variant: str) -> Iterator[Result]:
    sessions = {BROOD: lab.session(lab.conninfo(lab.owner, database)), BARE: lab.bare}
    times = time_queries("flights.sql", sessions, lab.scale.rounds, flights=lab.flights)
    yield against_bare(f"Flights, {variant}", times, "flights.sql")
    yield from writes(lab, sessions, f", {variant}")


def measure(lab: Lab) -> Iterator[Result]:
    tpch, flights, rounds = lab.tpch, lab.flights, lab.scale.rounds
    readers = open_readers(lab)
    on_duckdb = {BROOD: lab.brood, BARE: lab.bare, **readers}
    fraction = 0.0001 / lab.scale.size
    yield from query_set(tpch, "tpch.sql", on_duckdb, rounds, fraction=f"{fraction:.6f}")
    yield from query_set("Flights", "flights.sql", lab.sessions | readers, rounds, flights=flights)
    yield from writes(lab, lab.sessions)

    lab.brood.run("CREATE DATABASE aged FROM my_db")
    lab.brood.run("CREATE TABLE aged.changes (n INTEGER)")
    yield from with_a_past(lab, "aged", add_snapshots(lab.brood, "aged", lab.scale))
    yield from with_a_past(lab, *clone_deeply(lab.brood, "aged"))
