"""A small query over HTTP, against the same over the Postgres protocol. Both connections are open."""

from collections.abc import Iterator

from ..lab import Lab
from ..report import BROOD, Result, at_most, duration
from ..rest import compare_http

ROW = "3a"


def measure(lab: Lab) -> Iterator[Result]:
    rounds = lab.scale.repeats(40)
    ours, wire = compare_http(lab, "JSON", lab.brood, "SELECT 1", rounds, count=100)
    verdict = at_most(1.5, ours / wire, f"Postgres port ({duration(wire)})")
    yield Result("SELECT 1, POST /v1/sql", {BROOD: ours}, verdict)
