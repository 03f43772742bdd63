"""A short query while another account saturates sixteen replicas."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.support import client

from ..lab import Lab
from ..report import BROOD, Result, at_most, duration, percentile
from ..session import Session

ROW = "13"
REPLICAS = 16
SHORT = 0.005
STORM_SQL = "SELECT x % 1000, sum(hash(x)) FROM t GROUP BY ALL ORDER BY 2 LIMIT 1"
SHORT_SQL = "SELECT sum(hash(x)) FROM t WHERE x < {}"
ROWS = 10_000_000


@contextlib.contextmanager
def storm(conninfo: str, sessions: int) -> Iterator[None]:
    done = threading.Event()

    def keep_asking() -> None:
        with client.connect(conninfo) as connection:
            while not done.is_set():
                connection.execute(STORM_SQL)

    with ThreadPoolExecutor(sessions) as pool:
        askers = [pool.submit(keep_asking) for _ in range(sessions)]
        try:
            time.sleep(0.5)  # until every replica has started
            yield
        finally:
            done.set()
        for asker in askers:
            asker.result()


def calibrate(session: Session, rows: int) -> str:
    """A query that takes about SHORT on this machine."""
    limit = rows // 10
    for _ in range(3):
        taken = percentile(session.run(SHORT_SQL.format(limit), count=9).seconds, 50)
        limit = min(rows, round(limit * SHORT / taken))
    return SHORT_SQL.format(limit)


def measure(lab: Lab) -> Iterator[Result]:
    rows, count = lab.scale.repeats(ROWS), max(10, lab.scale.repeats(200))
    alone, crowded = [], []
    with lab.own_server() as server:
        quiet, noisy = server.account(), server.account()
        for account in (quiet, noisy):
            with account.connect() as connection:
                connection.execute(f"CREATE TABLE t AS SELECT range AS x FROM range({rows})")
        with Session("postgres", lab.conninfo(quiet)) as session:
            sql = calibrate(session, rows)
            for _ in range(min(lab.scale.rounds, 2)):
                alone += session.run(sql, count=count).seconds
                with storm(
                    lab.conninfo(noisy.read_scaling()), max(REPLICAS, lab.scale.of(REPLICAS))
                ):
                    crowded += session.run(sql, count=count).seconds
    before, after = percentile(alone, 99), percentile(crowded, 99)
    verdict = at_most(5, after / before, f"alone ({duration(before)})")
    yield Result("A 5 ms query beside a storm, p99", {BROOD: after}, verdict)
