"""Zero-copy operations take no longer for a large database, and write next to nothing."""

import itertools
import shutil
from collections.abc import Iterator

from tests.e2e.support.server import Server

from ..history import add_snapshots, clone_deeply
from ..lab import Lab
from ..report import BROOD, Result, Verdict, at_most, duration, size_text
from ..session import BenchError, Runs, Session, compare

ROW = "10"
COLUMNS = 8  # of hashes: quick to make, and no compression shrinks them
BYTES_WRITTEN = 1_000_000

SHARES = 1000  # that exist beforehand in a tenfold run

OPERATIONS = {
    "CREATE SHARE": "CREATE SHARE {name} FROM {database} (UPDATE MANUAL)",
    "CREATE SNAPSHOT": "CREATE SNAPSHOT {name} OF {database}",
    "Clone": "CREATE DATABASE {name} FROM {database}",
}
names = (f"copy_{n}" for n in itertools.count())


def fill(server: Server, session: Session, database: str, size: int) -> None:
    if shutil.disk_usage(server.data).free < size * 1.2:
        raise BenchError(f"no room for {size_text(size)} in {server.data}: see --folder")
    before = server.stored_bytes()
    hashes = ", ".join(f"hash(i * {COLUMNS} + {n}) AS c{n}" for n in range(COLUMNS))
    rows = size // (8 * COLUMNS)
    session.run(f"CREATE DATABASE {database}")
    session.run(f"CREATE TABLE {database}.changes (n INTEGER)")
    session.run(f"CREATE TABLE {database}.noise AS SELECT {hashes} FROM range({rows}) AS r(i)")
    session.run(f"CHECKPOINT {database}")
    if (stored := server.stored_bytes() - before) < size * 0.95:
        raise BenchError(f"{size_text(size)} of noise took only {size_text(stored)}")


def time_operation(
    server: Server, session: Session, template: str, large: str, rounds: int
) -> tuple[dict[str, float], int]:
    """The times for both databases, and the most that one operation added to the data folder."""
    growth = [0]

    def trial(database: str) -> Runs:
        # There is always something new, so no earlier snapshot will do.
        session.run(f"INSERT INTO {database}.changes VALUES (1)")
        before = server.stored_bytes()
        runs = session.run(template.format(name=next(names), database=database))
        growth.append(server.stored_bytes() - before)
        return runs

    return compare({"small": "small", "large": large}, trial, rounds), max(growth)


def measure(lab: Lab) -> Iterator[Result]:
    small = lab.scale.repeats(100_000_000)
    large = lab.scale.repeats(10_000_000_000)
    with (
        lab.own_server() as server,
        Session("postgres", lab.conninfo(server.account())) as session,
    ):
        fill(server, session, "small", small)
        fill(server, session, "large", large)
        for _ in range(SHARES if lab.scale.size > 1 else 0):
            session.run(OPERATIONS["CREATE SHARE"].format(name=next(names), database="large"))

        def time_all(database: str, variant: str) -> Iterator[Result]:
            for operation, template in OPERATIONS.items():
                rounds = lab.scale.repeats(21)
                times, written = time_operation(server, session, template, database, rounds)
                work = f"{operation}, {size_text(large)}{variant}"
                baseline = f"{size_text(small)} ({duration(times['small'])})"
                ratio = times["large"] / times["small"]
                yield Result(work, {BROOD: times["large"]}, at_most(2, ratio, baseline), "time")
                limit = f"<= {size_text(BYTES_WRITTEN)}"
                verdict = Verdict(size_text(written), limit, written <= BYTES_WRITTEN, written)
                yield Result(f"{work}: bytes written", {}, verdict, "bytes")

        yield from time_all("large", "")
        yield from time_all("large", ", " + add_snapshots(session, "large", lab.scale))
        clone, variant = clone_deeply(session, "large")
        yield from time_all(clone, ", " + variant)
