"""Put rows into the server as a driver's batch of INSERTs."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from psycopg.conninfo import conninfo_to_dict

from tests.e2e.support import client
from tests.e2e.support.paths import ROOT

from ..lab import Lab
from ..report import BROOD, POSTGRES, Result, unjudged
from ..session import Runs, compare
from .copy_in import TABLE, timed

ROW = "6a"
BATCH = 20_000


def timed_in_java(jar: Path, csv: str, conninfo: str) -> Runs:
    """pgjdbc's executeBatch, by Java's own clock, which leaves out the start of the JVM."""
    keys = conninfo_to_dict(conninfo)
    url = "jdbc:postgresql://{host}:{port}/{dbname}?".format(**keys) + urlencode(keys)
    insert = f"INSERT INTO {TABLE} VALUES (?, ?, ?, ?, ?)"
    command = "java", "-cp", jar, ROOT / "bench/Batch.java", url, insert
    seconds: list[float] = []
    runs = timed(conninfo, lambda _: seconds.append(float(client.run(*command, stdin=csv).stdout)))
    return Runs(seconds, runs.rows)


def measure(lab: Lab) -> Iterator[Result]:
    servers = {BROOD: lab.conninfo(lab.owner), POSTGRES: lab.others[POSTGRES]}
    with client.connect(servers[BROOD]) as connection:
        rows = connection.rows(f"FROM {lab.flights} LIMIT {lab.scale.of(BATCH)}")

    def send_batch(connection: client.Connection) -> None:
        connection.cursor().executemany(f"INSERT INTO {TABLE} VALUES (%s, %s, %s, %s, %s)", rows)

    drivers: dict[str, Callable[[str], Runs]] = {
        "psycopg's executemany": partial(timed, work=send_batch)
    }
    if lab.jdbc:
        text = "\n".join(",".join(map(str, row)) for row in rows)
        drivers["pgjdbc's executeBatch"] = partial(timed_in_java, lab.jdbc, text)
    for driver, trial in drivers.items():
        times = compare(servers, trial, lab.scale.rounds)
        verdict = unjudged(f"{times[BROOD] / times[POSTGRES]:.2f}x {POSTGRES}")
        yield Result(f"{len(rows):,} INSERTs, {driver}", times, verdict)
