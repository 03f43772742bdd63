"""The same, but each person has a filter of their own, so the cache never helps."""

from collections.abc import Iterator

from ..dashboards import open_dashboards, tiles
from ..lab import Lab
from ..report import BARE, BROOD, Result, at_most, faster

ROW = "7a"


def measure(lab: Lab) -> Iterator[Result]:
    def own_tiles(person: int) -> list[str]:
        return tiles(lab, f"distance > {person}")

    times, cpu = open_dashboards(lab, own_tiles, hints=True, rounds=min(lab.scale.rounds, 3))
    yield Result("Every query different", times, faster(0.9, times, BARE))
    ratio = cpu[BROOD] / max(cpu[BARE], 0.01)  # the kernel counts hundredths of a second
    yield Result("Every query different, CPU of all rounds", cpu, at_most(1.1, ratio, BARE))
