"""Fifty people open the same twelve tiles."""

from collections.abc import Iterator

from ..dashboards import open_dashboards, tiles
from ..lab import Lab
from ..report import BARE, Result, faster

ROW = "7"


def measure(lab: Lab) -> Iterator[Result]:
    same = tiles(lab)
    for hints in (True, False):
        rounds = min(lab.scale.rounds, 3)
        times, _ = open_dashboards(lab, lambda _: same, hints=hints, rounds=rounds)
        work = f"One dashboard, {'with' if hints else 'without'} hints"
        yield Result(work, times, faster(20, times, BARE))
