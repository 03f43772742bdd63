"""Put rows into the server by COPY from CSV."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tests.e2e.support import client

from ..lab import FLIGHT_COLUMNS, FLIGHTS_IN_FILE, SCHEMA, Lab
from ..report import BARE, BROOD, POSTGRES, Result, at_most, faster
from ..session import Runs, Session, compare, stopwatch

ROW = "6"
TABLE = f"{SCHEMA}.arrivals"
EMPTY_TABLE = f"DROP TABLE IF EXISTS {TABLE}; CREATE TABLE {TABLE} ({FLIGHT_COLUMNS})"


def timed(conninfo: str, work: Callable[[client.Connection], object]) -> Runs:
    with client.connect(conninfo) as connection:
        connection.execute(EMPTY_TABLE)
        seconds = stopwatch(work, connection)
        return Runs([seconds], connection.value(f"SELECT count(*) FROM {TABLE}"))


def send_file(csv: Path, connection: client.Connection) -> None:
    sql = f"COPY {TABLE} FROM STDIN (FORMAT csv)"
    with connection.cursor().copy(sql) as copy, csv.open("rb") as file:
        while block := file.read(1 << 17):
            copy.write(block)


def measure(lab: Lab) -> Iterator[Result]:
    count = lab.scale.of(FLIGHTS_IN_FILE)
    csv = lab.folder / "arrivals.csv"
    lab.bare.run(f"COPY {lab.flights} TO '{csv}' (HEADER false)")
    servers = {BROOD: lab.conninfo(lab.owner), **lab.others}

    def read_file(engine: Session) -> Runs:
        engine.run(EMPTY_TABLE)
        return Runs([engine.time(f"COPY {TABLE} FROM '{csv}' (HEADER false)")], count)

    ways = {name: partial(read_file, engine) for name, engine in lab.engines.items()}
    for name, conninfo in servers.items():
        ways[name] = partial(timed, conninfo, partial(send_file, csv))
    times = compare(ways, lambda way: way(), lab.scale.few)
    csv.unlink()
    work = f"COPY {count:,} flights in from CSV"
    yield Result(work, times, at_most(1.2, times[BROOD] / times[BARE], BARE))
    yield Result(work, times, faster(2, times, POSTGRES))
