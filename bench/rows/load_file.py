"""`brood load`, from its start to its exit, against DuckDB reading the same file by itself."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.e2e.support.command import brood
from tests.e2e.support.paths import FLIGHTS

from ..lab import FLIGHTS_IN_FILE, SCHEMA, Lab
from ..report import BARE, BROOD, Result, at_most
from ..session import Runs, compare

ROW = "1a"
TABLE = f"{SCHEMA}.loaded"


def measure(lab: Lab) -> Iterator[Result]:
    count = min(FLIGHTS_IN_FILE, lab.scale.of(FLIGHTS_IN_FILE))
    for suffix in "csv", "parquet", "jsonl":
        file = lab.folder / f"load.{suffix}"
        lab.bare.run(f"COPY (FROM '{FLIGHTS}' LIMIT {count}) TO '{file}'")
        times = compare(loaders(lab, file), timed, lab.scale.rounds)
        file.unlink()
        verdict = at_most(1.2, times[BROOD] / times[BARE], BARE)
        yield Result(f"brood load, {count:,} flights, {suffix}", times, verdict)


def loaders(lab: Lab, file: Path) -> dict[str, Callable[[], object]]:
    trust = ("--ca-cert", lab.certificate[0]) if lab.server.tls else ()
    return {
        BROOD: lambda: brood(lab.owner, "load", file, f"my_db.{TABLE}", "--replace", *trust),
        BARE: lambda: lab.bare.run(f"CREATE OR REPLACE TABLE {TABLE} AS FROM '{file}'"),
    }


def timed(load: Callable[[], object]) -> Runs:
    start = time.perf_counter()
    load()
    return Runs([time.perf_counter() - start], 0)
