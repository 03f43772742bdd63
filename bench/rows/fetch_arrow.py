"""Take a whole table out of the server as Arrow over HTTP."""

from collections.abc import Iterator

from ..lab import FLIGHTS_IN_FILE, Lab
from ..report import BARE, BROOD, Result, at_most
from ..rest import compare_http

ROW = "5a"


def measure(lab: Lab) -> Iterator[Result]:
    ours, bare = compare_http(lab, "Arrow", lab.bare, f"FROM {lab.flights}", lab.scale.repeats(15))
    work = f"Fetch {lab.scale.of(FLIGHTS_IN_FILE):,} flights, Arrow over HTTP"
    yield Result(work, {BROOD: ours, BARE: bare}, at_most(3, ours / bare, BARE))
