"""Many prepared statements in one session, and many parameters in one statement."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from tests.e2e.support import client

from ..growth import measure_growth
from ..lab import SCHEMA, Lab
from ..report import BROOD, POSTGRES, Result
from ..session import Way, stopwatch

ROW = "20"
TABLE = f"{SCHEMA}.items"
Work = Callable[[client.Connection, int], object]


def many_statements(connection: client.Connection, count: int) -> None:
    for n in range(count):
        connection.execute(f"SELECT {n}, id FROM {TABLE} WHERE id = %s", [n], prepare=True)


def long_filter(connection: client.Connection, count: int) -> None:
    marks = ", ".join(["%s"] * count)
    connection.execute(f"SELECT count(*) FROM {TABLE} WHERE id IN ({marks})", list(range(count)))


def long_array(connection: client.Connection, count: int) -> None:
    connection.execute("SELECT array_length(%s::TEXT[], 1)", ["{" + "item," * count + "item}"])


WORKS: dict[str, tuple[Work, int]] = {
    "Prepare and run {:,} statements": (many_statements, 100),
    "A statement with {:,} parameters": (long_filter, 500),
    "A parameter with {:,} elements": (long_array, 10_000),
}


def timed(conninfo: str, work: Work, count: int) -> float:
    with contextlib.closing(client.connect(conninfo)) as connection:
        connection.prepared_max = None
        return stopwatch(work, connection, count)


def measure(lab: Lab) -> Iterator[Result]:
    servers = {BROOD: lab.conninfo(lab.owner), POSTGRES: lab.others[POSTGRES]}
    for name in servers:
        numbers = "SELECT id FROM generate_series(1, 1000) AS numbers(id)"
        lab.sessions[name].run(f"CREATE TABLE {TABLE} AS {numbers}")

    def ways_at(work: Work, count: int) -> dict[str, Way]:
        return {name: partial(timed, conninfo, work, count) for name, conninfo in servers.items()}

    for name, (work, usual) in WORKS.items():
        count = lab.scale.of(usual)
        growth = measure_growth(partial(ways_at, work), count, lab.scale.few)
        yield growth.result(name.format(count), baseline=POSTGRES)
