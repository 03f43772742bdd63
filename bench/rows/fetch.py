"""Take a whole table out of the server."""

from collections.abc import Iterator

from ..lab import FLIGHTS_IN_FILE, Lab
from ..report import BARE, POSTGRES, Result, faster
from ..session import Mode, compare_sql

ROW = "5"


def measure(lab: Lab) -> Iterator[Result]:
    servers = {name: session for name, session in lab.sessions.items() if name != BARE}
    ways: list[tuple[str, str, Mode]] = [
        ("text", f"SELECT * FROM {lab.flights}", "simple"),
        ("binary", f"SELECT * FROM {lab.flights}", "binary"),
        ("COPY TO", f"COPY {lab.flights} TO STDOUT", "simple"),
    ]
    for way, sql, mode in ways:
        sessions = servers if way == "COPY TO" else lab.sessions
        times = compare_sql(sessions, sql, lab.scale.rounds, mode)
        work = f"Fetch {lab.scale.of(FLIGHTS_IN_FILE):,} flights, {way}"
        yield Result(work, times, faster(3, times, POSTGRES))
