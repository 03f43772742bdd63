"""Connect to a stopped duckling and read the first row of a table."""

import contextlib
import time
from collections.abc import Iterator

from tests.e2e.support.checks import eventually
from tests.e2e.support.server import Server

from ..lab import SCHEMA, Lab
from ..report import BROOD, POSTGRES, Result, at_most, unjudged
from ..session import Runs, Session, compare

ROW = "1"
QUERY = f"SELECT * FROM {SCHEMA}.small_0 LIMIT 1"
TARGET_TABLES = 20  # the most that the target is stated for
PAUSE = 0.05  # before each connection, to every system alike: the last one's clean-up is over


def stop_duckling(server: Server, session: Session) -> None:
    """Returns once a process has really gone. The server has no other account in use."""
    session.run("SELECT 1", "connect")
    before = set(server.pids())
    session.run("SHUTDOWN", "connect")
    eventually(lambda: before - set(server.pids()))


def create_tables(session: Session, count: int) -> None:
    for n in range(count):
        session.run(
            f"CREATE TABLE {SCHEMA}.small_{n} AS SELECT i AS id, 'item ' || i AS name "
            "FROM generate_series(1, 1000) AS numbers(i)"
        )


def measure(lab: Lab) -> Iterator[Result]:
    tables = 2000 if lab.scale.size > 1 else TARGET_TABLES
    with lab.own_server() as server, contextlib.ExitStack() as stack:
        conninfos = {BROOD: lab.conninfo(lab.new_account(server)), **lab.others}
        for conninfo in conninfos.values():
            with Session("postgres", conninfo) as loader:
                create_tables(loader, tables)
        for engine in lab.engines.values():
            create_tables(engine, 1)
        sessions = {
            name: stack.enter_context(Session("postgres", conninfo))
            for name, conninfo in conninfos.items()
        }

        def first_row(session: Session) -> Runs:
            if session is sessions[BROOD]:
                stop_duckling(server, session)
            if session in lab.engines.values():
                return session.run(QUERY)
            time.sleep(PAUSE)
            return session.run(QUERY, "connect")

        times = compare(sessions | lab.engines, first_row, lab.scale.repeats(51))

    verdict = at_most(3, times[BROOD] / times[POSTGRES], POSTGRES)
    if tables > TARGET_TABLES:
        verdict = unjudged(verdict.measured)
    yield Result(f"Cold start to first row, {tables} tables", times, verdict)
