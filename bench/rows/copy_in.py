"""Put rows into the server: by COPY from CSV, and as a driver's batch of INSERTs."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from psycopg.conninfo import conninfo_to_dict

from tests.e2e.support import client
from tests.e2e.support.paths import ROOT

from ..lab import FLIGHT_COLUMNS, FLIGHTS_IN_FILE, SCHEMA, Lab
from ..report import BARE, BROOD, POSTGRES, Result, Verdict, at_most, faster
from ..session import Runs, compare

ROW = "6"
TABLE = f"{SCHEMA}.arrivals"
EMPTY_TABLE = f"DROP TABLE IF EXISTS {TABLE}; CREATE TABLE {TABLE} ({FLIGHT_COLUMNS})"
BATCH = 20_000


def timed(conninfo: str, work: Callable[[client.Connection], object]) -> Runs:
    with client.connect(conninfo) as connection:
        connection.execute(EMPTY_TABLE)
        start = time.perf_counter()
        work(connection)
        seconds = time.perf_counter() - start
        return Runs([seconds], connection.value(f"SELECT count(*) FROM {TABLE}"))


def send_file(csv: Path, connection: client.Connection) -> None:
    sql = f"COPY {TABLE} FROM STDIN (FORMAT csv)"
    with connection.cursor().copy(sql) as copy, csv.open("rb") as file:
        while block := file.read(1 << 17):
            copy.write(block)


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
    count = lab.scale.of(FLIGHTS_IN_FILE)
    csv = lab.folder / "arrivals.csv"
    lab.bare.run(f"COPY {lab.flights} TO '{csv}' (HEADER false)")
    servers = {BROOD: lab.conninfo(lab.owner), **lab.others}

    def copy_bare() -> Runs:
        lab.bare.run(EMPTY_TABLE)
        return Runs(lab.bare.run(f"COPY {TABLE} FROM '{csv}' (HEADER false)").seconds, count)

    ways: dict[str, Callable[[], Runs]] = {BARE: copy_bare}
    for name, conninfo in servers.items():
        ways[name] = partial(timed, conninfo, partial(send_file, csv))
    times = compare(ways, lambda way: way(), min(lab.scale.rounds, 3))
    csv.unlink()
    work = f"COPY {count:,} flights in from CSV"
    yield Result(work, times, at_most(1.2, times[BROOD] / times[BARE], BARE))
    yield Result(work, times, faster(2, times, POSTGRES))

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
        verdict = Verdict(f"{times[BROOD] / times[POSTGRES]:.2f}x {POSTGRES}", "", None)
        yield Result(f"{len(rows):,} INSERTs, {driver}", times, verdict)
