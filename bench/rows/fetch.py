"""Take a whole table out of the server."""

from collections.abc import Iterator
from functools import partial

from ..lab import FLIGHTS_IN_FILE, Lab
from ..report import POSTGRES, Result, faster
from ..session import Mode, Runs, Session, compare

ROW = "5"


def measure(lab: Lab) -> Iterator[Result]:
    query = f"SELECT * FROM {lab.flights}"
    ways: list[tuple[str, str, Mode]] = [
        ("text", query, "simple"),
        ("binary", query, "binary"),
        ("COPY TO", f"COPY {lab.flights} TO STDOUT", "simple"),
    ]

    def fetch(sql: str, mode: Mode, session: Session) -> Runs:
        return session.run(query) if session in lab.engines.values() else session.run(sql, mode)

    for way, sql, mode in ways:
        times = compare(
            lab.sessions,
            partial(fetch, sql, mode),
            lab.scale.few if lab.peers else lab.scale.rounds,
        )
        work = f"Fetch {lab.scale.of(FLIGHTS_IN_FILE):,} flights, {way}"
        yield Result(work, times, faster(3, times, POSTGRES))
