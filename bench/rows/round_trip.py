"""SELECT 1 on an open connection."""

from collections.abc import Iterator

from ..lab import Lab
from ..report import BARE, BROOD, POSTGRES, Result, at_most
from ..session import compare_sql

ROW = "3"


def measure(lab: Lab) -> Iterator[Result]:
    for mode in ("simple", "prepared"):
        times = compare_sql(lab.sessions, "SELECT 1", lab.scale.repeats(20), mode, count=200)
        allowed = times[BARE] + 3 * times[POSTGRES]
        verdict = at_most(1, times[BROOD] / allowed, f"({BARE} + 3 {POSTGRES})")
        yield Result(f"SELECT 1, {mode}", times, verdict)
