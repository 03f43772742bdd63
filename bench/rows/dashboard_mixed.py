"""Each person picks an airport, the busy ones more often, while a loader keeps committing."""

import random
from collections.abc import Iterator
from statistics import median

from tests.e2e.support import client

from ..dashboards import Flock, Venue, open_dashboards, tiles, usual_flights
from ..lab import SCHEMA, Lab
from ..report import BARE, BROOD, Result, unjudged

ROW = "7b"
TABLE = f"{SCHEMA}.live"
AIRPORTS = 50


def measure(lab: Lab) -> Iterator[Result]:
    flights = usual_flights(lab)
    for session in lab.brood, lab.bare:
        session.run(f"CREATE TABLE {TABLE} AS FROM {flights}; CHECKPOINT")
    with client.connect(lab.conninfo(lab.owner)) as connection:
        ranked = f"SELECT destination FROM {flights} GROUP BY 1 ORDER BY count(*) DESC, 1"
        filters = [f"destination = '{name}'" for (name,) in connection.rows(ranked)[:AIRPORTS]]

    def own_tiles(person: int) -> list[str]:
        zipf = [1 / (1 + rank) for rank in range(len(filters))]
        return tiles(TABLE, random.Random(person).choices(filters, zipf)[0])

    bare = Venue(lab.bare)
    flocks = {"cache on": Flock(lab, cache=True), "cache off": Flock(lab, cache=False)}
    loader = f"INSERT INTO {TABLE} FROM {flights} WHERE {filters[0]} LIMIT 100"
    measured = open_dashboards(lab, {**flocks, BARE: bare}, own_tiles, loader)
    for way, flock in flocks.items():
        times = {BROOD: measured[way], BARE: measured[BARE]}
        verdict = unjudged(
            f"{times[BARE] / times[BROOD]:.2f}x faster than {BARE}; "
            f"{median(flock.commit_rates):.0f} commits/s ({BARE} {median(bare.commit_rates):.0f})"
        )
        yield Result(f"Skewed filters and a loader, {way}", times, verdict)
    for session in lab.brood, lab.bare:
        session.run(f"DROP TABLE {TABLE}")
