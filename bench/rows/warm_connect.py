"""Connect to a running duckling and run SELECT 1."""

from collections.abc import Iterator

from ..lab import Lab
from ..report import BROOD, POSTGRES, Result, faster
from ..session import Runs, Session, compare

ROW = "2"


def measure(lab: Lab) -> Iterator[Result]:
    conninfos = {BROOD: lab.conninfo(lab.owner), **lab.others}
    sessions = {name: lab.session(conninfo) for name, conninfo in conninfos.items()}
    for name in conninfos:
        lab.sessions[name].run("SELECT 1")  # a peer may close its database with the last session

    def trial(session: Session) -> Runs:
        return session.run("SELECT 1", "simple" if session in lab.engines.values() else "connect")

    times = compare(sessions | lab.engines, trial, lab.scale.repeats(200))
    yield Result("Connect and SELECT 1", times, faster(2, times, POSTGRES))
