"""`brood load`, from its start to its exit, against DuckDB reading the same file by itself."""

from collections.abc import Callable, Iterator
from pathlib import Path

from tests.e2e.support.command import brood
from tests.e2e.support.paths import FLIGHTS

from ..lab import FLIGHTS_IN_FILE, SCHEMA, Lab, repeat_flights
from ..report import BARE, BROOD, Result, at_most
from ..session import Runs, compare, stopwatch

ROW = "1a"
TABLE = f"{SCHEMA}.loaded"


def measure(lab: Lab) -> Iterator[Result]:
    count = lab.scale.of(FLIGHTS_IN_FILE)
    for suffix in "csv", "parquet", "jsonl":
        file = lab.folder / f"load.{suffix}"
        lab.bare.run(f"COPY ({repeat_flights(FLIGHTS, count)}) TO '{file}'")
        times = compare(loaders(lab, file), lambda load: Runs([stopwatch(load)], 0), lab.scale.few)
        file.unlink()
        verdict = at_most(1.2, times[BROOD] / times[BARE], BARE)
        yield Result(f"brood load, {count:,} flights, {suffix}", times, verdict)


def loaders(lab: Lab, file: Path) -> dict[str, Callable[[], object]]:
    return {
        BROOD: lambda: brood(lab.owner, "load", file, f"my_db.{TABLE}", "--replace", *lab.trust),
        BARE: lambda: lab.bare.run(f"CREATE OR REPLACE TABLE {TABLE} AS FROM '{file}'"),
    }
