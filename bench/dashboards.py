"""Many people open one dashboard at once: the set-up that rows 7 to 8 share."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tests.e2e.support.processes import cpu_seconds

from .lab import FLIGHTS_IN_FILE, SCHEMA, Lab
from .session import Person, Runs, Session, compare

PEOPLE = 50
STALENESS = 1000  # in milliseconds: the server's default
LOADER_PERIOD = 0.1


def usual_flights(lab: Lab) -> str:
    """A tenfold run has ten times the people, on the same flights."""
    return lab.some_flights(lab.scale.repeats(FLIGHTS_IN_FILE))


def tiles(table: str, condition: str | None = None) -> list[str]:
    flights = f"(SELECT * FROM {table} WHERE {condition}) f" if condition else table
    text = (Path(__file__).parent / "queries/dashboard.sql").read_text()
    return text.split("\n", 1)[1].format(flights=flights).split(";")[:-1]


@dataclass
class Venue:
    """Where people open their dashboards: by default, on the database that `session` has."""

    session: Session
    cpu: list[float] = field(default_factory=list, init=False)  # of each round
    commit_rates: list[float] = field(default_factory=list, init=False)

    def target(self, person: int) -> str | None:
        return None

    def pids(self) -> list[int]:
        return [self.session.pid]

    def prepare(self) -> None:
        """Before each round."""


class Flock(Venue):
    """Brood's replicas."""

    def __init__(self, lab: Lab, *, cache: bool, hints: bool = True) -> None:
        super().__init__(lab.brood)
        self._lab = lab
        self._reader = lab.owner.read_scaling()
        self._cache = cache
        self._hints = hints
        self._staleness = lab.scale.repeats(STALENESS)

    def target(self, person: int) -> str:
        hint = {"session_hint": person} if self._hints else {}
        keys = {
            "result_cache": "on" if self._cache else "off",
            "max_staleness": f"{self._staleness}ms",
        }
        return self._lab.conninfo(self._reader, "my_db", **keys, **hint)

    def pids(self) -> list[int]:
        return self._lab.server.pids()

    def prepare(self) -> None:
        """After a commit the cache has nothing that fits, and each replica must attach anew."""
        self.session.run(f"CREATE OR REPLACE TABLE {SCHEMA}.touched AS SELECT now()")
        time.sleep(self._staleness / 1000)


def open_dashboards(
    lab: Lab,
    venues: Mapping[str, Venue],
    tiles_of: Callable[[int], list[str]],
    loader: str | None = None,
) -> dict[str, float]:
    """The median time until the last person has every tile. Meanwhile `loader` is committed."""
    people = range(max(2, lab.scale.of(PEOPLE)))
    loaders = [Person(None, [loader], LOADER_PERIOD)] if loader else []

    def trial(venue: Venue) -> Runs:
        venue.prepare()
        crowd = [Person(venue.target(person), tiles_of(person)) for person in people]
        before = sum(map(cpu_seconds, venue.pids()))
        runs, commits = venue.session.run_crowd(crowd + loaders)
        venue.cpu.append(sum(map(cpu_seconds, venue.pids())) - before)
        venue.commit_rates.append(commits / runs.seconds[0])
        return runs

    # A whole round of warm-up would take as long as a timed one.
    for venue in venues.values():
        venue.prepare()
        venue.session.run_crowd([Person(venue.target(n), tiles_of(n)[:1]) for n in people])
    return compare(venues, trial, lab.scale.few, warm_up=False)
