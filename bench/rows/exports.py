"""`brood export` and `brood import`, against DuckDB copying a database into a fresh file."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

from tests.e2e.support.command import brood

from ..growth import measure_growth
from ..lab import FLIGHTS_IN_FILE, Lab, small_tables
from ..report import BARE, Result
from ..session import Way, stopwatch

ROW = "22"
TABLES = 100
names = (f"portable_{n}" for n in itertools.count())


def ways_at(lab: Lab, setup: Callable[[str, int], str], size: int) -> dict[str, Way]:
    name = next(names)
    file, copy = lab.folder / f"{name}.export", lab.folder / "copy.duckdb"
    lab.brood.run(f"CREATE DATABASE {name}")
    lab.bare.run(f"ATTACH '{lab.folder / name}.duckdb'")
    for session in lab.brood, lab.bare:
        session.run(f"BEGIN; {setup(name, size)}; COMMIT; CHECKPOINT {name}")

    def export() -> float:
        lab.brood.run(f"CREATE OR REPLACE TABLE {name}.touched AS SELECT 1")  # or it is cached
        return stopwatch(brood, lab.owner, "export", name, file, "--replace", *lab.trust)

    def import_() -> float:
        seconds = stopwatch(brood, lab.owner, "import", file, "imported", *lab.trust)
        lab.brood.run("DROP DATABASE imported")
        return seconds

    def copy_bare() -> float:
        seconds = lab.bare.time(f"ATTACH '{copy}' AS c; COPY FROM DATABASE {name} TO c; DETACH c")
        copy.unlink()
        return seconds

    return {"export": export, "import": import_, BARE: copy_bare}


def measure(lab: Lab) -> Iterator[Result]:
    def flights(database: str, count: int) -> str:
        return f"CREATE TABLE {database}.flights AS FROM {lab.flights} LIMIT {count}"

    for what, setup, size in (
        ("flights", flights, lab.scale.of(FLIGHTS_IN_FILE // 10)),
        ("tables", small_tables, lab.scale.of(TABLES)),
    ):
        growth = measure_growth(partial(ways_at, lab, setup), size, lab.scale.few)
        for way in "export", "import":
            yield growth.result(f"brood {way}, {size:,} {what}", way)
