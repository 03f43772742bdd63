"""Handing a database over to another account's writer, and refreshing a filtered share."""

import statistics
from collections.abc import Iterator

from tests.e2e.support.sharing import Shared

from ..lab import Lab
from ..report import BROOD, Result, Verdict, duration

ROW = "10b"
HAND_OVER = 0.030
TABLES = 20
SETUP = ";".join(f"CREATE TABLE t{n} AS FROM range(100000) r(x)" for n in range(TABLES))
WRITE = "INSERT INTO d.t0 VALUES (0)"


def hand_over(lab: Lab, grant: str, work: str) -> Result:
    shared = Shared(lab.server, setup=SETUP)
    shared.owner.execute("CHECKPOINT")
    owner, guest = (
        lab.session(lab.conninfo(each)) for each in (shared.account, shared.guest(grant))
    )
    moved, stayed = [], []
    for _ in range(lab.scale.repeats(100)):
        owner.run(WRITE)
        first, second = guest.run(WRITE, count=2).seconds
        moved.append(first)
        stayed.append(second)
    time = statistics.median(moved)
    measured = f"{duration(statistics.median(stayed))} with the lease"
    verdict = Verdict(measured, f"<= {duration(HAND_OVER)}", time <= HAND_OVER)
    return Result(work, {BROOD: time}, verdict)


def refresh(lab: Lab, options: str) -> float:
    shared = Shared(lab.server, options, SETUP)
    shared.owner.execute("CHECKPOINT")
    reader = lab.session(lab.conninfo(shared.guest(), "d", max_staleness="0s"))
    times = []
    for _ in range(lab.scale.repeats(40)):
        shared.owner.execute(WRITE)
        times += reader.run("SELECT count(*) FROM t0").seconds
    return statistics.median(times)


def measure(lab: Lab) -> Iterator[Result]:
    yield hand_over(lab, "WRITE ON SHARE s", "INSERT after another account's")
    yield hand_over(lab, "WRITE ON SHARE s SCHEMA main", "The same under a schema grant")
    plain, filtered = refresh(lab, ""), refresh(lab, "(INCLUDE_PATTERN 'main.t0')")
    verdict = Verdict(f"{duration(plain)} unfiltered", "", None)
    yield Result("Filtered share, read after a commit", {BROOD: filtered}, verdict)
