"""Fifty people open the same twelve tiles."""

from collections.abc import Iterator

from ..dashboards import Flock, Venue, open_dashboards, tiles, usual_flights
from ..lab import Lab
from ..report import BARE, BROOD, POSTGRES, Result, faster, unjudged

ROW = "7"


def measure(lab: Lab) -> Iterator[Result]:
    same = tiles(usual_flights(lab))
    flocks = {
        "with hints": Flock(lab, cache=True),
        "without hints": Flock(lab, cache=True, hints=False),
        "cache off": Flock(lab, cache=False),
    }
    others = {name: Venue(session) for name, session in lab.sessions.items()}
    del others[BROOD], others[POSTGRES]
    measured = open_dashboards(lab, {**flocks, **others}, lambda _: same)
    for way in flocks:
        times = {BROOD: measured[way]} | {name: measured[name] for name in others}
        verdict = faster(20, times, BARE)
        if way == "cache off":
            verdict = unjudged(verdict.measured)
        yield Result(f"One dashboard, {way}", times, verdict)
