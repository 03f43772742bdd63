"""Handing a database over to another account's writer, and refreshing a filtered share."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tests.e2e.support.sharing import Shared

from ..growth import measure_growth
from ..lab import Lab, small_tables
from ..report import BROOD, Result, Verdict, duration
from ..session import Way

ROW = "10b"
HAND_OVER = 0.030
TABLES = 20
WRITE = "INSERT INTO d.t0 VALUES (0)"
GRANTS = {
    "INSERT after another account's": "WRITE ON SHARE s",
    "The same under a schema grant": "WRITE ON SHARE s SCHEMA main",
}


def share(lab: Lab, tables: int, options: str = "") -> Shared:
    shared = Shared(lab.server, options, small_tables("d", tables, rows=100_000))
    shared.owner.execute("CHECKPOINT")
    return shared


def hand_over(lab: Lab, grant: str, tables: int) -> dict[str, Way]:
    shared = share(lab, tables)
    owner, guest = (
        lab.session(lab.conninfo(each)) for each in (shared.account, shared.guest(grant))
    )

    def take_turns() -> float:
        owner.run(WRITE)
        return guest.time(WRITE)

    return {BROOD: take_turns}


def refresh(lab: Lab, options: str, tables: int) -> dict[str, Way]:
    shared = share(lab, tables, options)
    reader = lab.session(lab.conninfo(shared.guest(), "d", max_staleness="0s"))

    def read_after_commit() -> float:
        shared.owner.execute(WRITE)
        return reader.time("SELECT count(*) FROM t0")

    return {BROOD: read_after_commit}


def measure(lab: Lab) -> Iterator[Result]:
    tables = lab.scale.repeats(TABLES)
    for work, grant in GRANTS.items():
        growth = measure_growth(partial(hand_over, lab, grant), tables, lab.scale.repeats(60))
        result = growth.result(f"{work}, {tables} tables")
        holds = result.verdict.holds and growth.usual[BROOD] <= HAND_OVER
        target = f"<= {duration(HAND_OVER)}, {result.verdict.target}"
        yield replace(result, verdict=Verdict(result.verdict.measured, target, holds))
    for work, options in ("Share", ""), ("Filtered share", "(INCLUDE_PATTERN 'main.t0')"):
        growth = measure_growth(partial(refresh, lab, options), tables, lab.scale.repeats(20))
        yield growth.result(f"{work} of {tables} tables, read after a commit")
