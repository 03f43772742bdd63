"""Connect to a running duckling and run SELECT 1."""

from collections.abc import Iterator

from ..lab import Lab
from ..report import BROOD, POSTGRES, Result, faster
from ..session import compare_sql

ROW = "2"


def measure(lab: Lab) -> Iterator[Result]:
    conninfos = {BROOD: lab.conninfo(lab.owner), **lab.others}
    sessions = {name: lab.session(conninfo) for name, conninfo in conninfos.items()}
    times = compare_sql(sessions, "SELECT 1", lab.scale.repeats(200), "connect")
    yield Result("Connect and SELECT 1", times, faster(2, times, POSTGRES))
