"""A server with many databases, all of one account."""

import contextlib
from collections.abc import Iterator

from tests.e2e.support.server import Server

from ..growth import measure_growth
from ..lab import Lab
from ..report import Result
from ..session import Session, Way, stopwatch

ROW = "23"
DATABASES = 100


def ways_at(lab: Lab, server: Server, count: int) -> dict[str, Way]:
    account = server.account()
    with account.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS x")
        for n in range(1, count):
            connection.execute(f"CREATE DATABASE d{n} FROM my_db")

    def timed(sql: str) -> float:
        with Session("postgres", lab.conninfo(account)) as session:
            return session.time(sql, "connect")

    def start() -> float:
        server.stop()
        return stopwatch(server.start) + timed("FROM t")

    return {
        "Start the server and read a row": start,
        "Connect and read a row": lambda: timed("FROM t"),
        "Connect and SHOW DATABASES": lambda: timed("SHOW DATABASES"),
        "Collect garbage": lambda: stopwatch(server.collect),
    }


def measure(lab: Lab) -> Iterator[Result]:
    count = lab.scale.of(DATABASES)
    with contextlib.ExitStack() as stack:
        growth = measure_growth(
            lambda size: ways_at(lab, stack.enter_context(lab.own_server()), size),
            count,
            lab.scale.few,
        )
    for way in growth.usual:
        yield growth.result(f"{way}, {count:,} databases", way)
