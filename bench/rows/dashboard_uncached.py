"""The same, but each person has a filter of their own, so the cache never helps."""

from collections.abc import Iterator
from statistics import median

from ..dashboards import Flock, Venue, open_dashboards, tiles, usual_flights
from ..lab import Lab
from ..report import BARE, BROOD, Result, at_most, faster

ROW = "7a"


def measure(lab: Lab) -> Iterator[Result]:
    flights, bare = usual_flights(lab), Venue(lab.bare)
    flocks = {"cache on": Flock(lab, cache=True), "cache off": Flock(lab, cache=False)}
    measured = open_dashboards(
        lab, {**flocks, BARE: bare}, lambda person: tiles(flights, f"distance > {person}")
    )
    for way, flock in flocks.items():
        times = {BROOD: measured[way], BARE: measured[BARE]}
        yield Result(f"Every query different, {way}", times, faster(0.9, times, BARE))
        cpu = {BROOD: median(flock.cpu), BARE: median(bare.cpu)}
        ratio = cpu[BROOD] / max(cpu[BARE], 0.01)  # the kernel counts hundredths of a second
        yield Result(f"Every query different, {way}: CPU", cpu, at_most(1.1, ratio, BARE))
