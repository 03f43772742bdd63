"""Many people open one dashboard at once: the set-up that rows 7, 7a and 8 share."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .lab import SCHEMA, Lab
from .report import BARE, BROOD
from .session import Runs, compare

PEOPLE = 50
STALENESS = 1.0  # the server's default


def tiles(lab: Lab, condition: str | None = None) -> list[str]:
    flights = f"(SELECT * FROM {lab.flights} WHERE {condition}) f" if condition else lab.flights
    text = (Path(__file__).parent / "queries/dashboard.sql").read_text()
    return text.split("\n", 1)[1].format(flights=flights).split(";")[:-1]


def cpu_seconds(pids: Sequence[int]) -> float:
    stats = (Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split() for pid in pids)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def open_dashboards(
    lab: Lab, tiles_of: Callable[[int], list[str]], *, hints: bool, rounds: int
) -> tuple[dict[str, float], dict[str, float]]:
    """Median wall times and total CPU times, of Brood's replicas and of one shared DuckDB.

    Before each round Brood's database gets a commit, so its cache has nothing that fits and each
    replica must attach a new snapshot.
    """
    people = range(max(2, lab.scale.of(PEOPLE)))
    replicas = lab.owner.read_scaling()
    cpu = {BROOD: 0.0, BARE: 0.0}

    def target(person: int) -> str:
        hint = {"session_hint": person} if hints else {}
        return lab.conninfo(replicas, "my_db", result_cache="on", **hint)

    def trial(column: str) -> Runs:
        on_brood = column == BROOD
        if on_brood:
            lab.brood.run(f"CREATE OR REPLACE TABLE {SCHEMA}.touched AS SELECT now()")
            time.sleep(STALENESS)
        crowd = [(target(person) if on_brood else None, tiles_of(person)) for person in people]
        before = cpu_seconds(lab.server.pids() if on_brood else [lab.bare.pid])
        runs = (lab.brood if on_brood else lab.bare).run_crowd(crowd)
        cpu[column] += cpu_seconds(lab.server.pids() if on_brood else [lab.bare.pid]) - before
        return runs

    return compare({BROOD: BROOD, BARE: BARE}, trial, rounds), cpu
