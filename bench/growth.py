"""Work that no target names. It is timed at its usual size and at ten times that, in one run."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .report import BARE, BROOD, Result, Verdict
from .session import Runs, Way, compare

MOST_GROWTH = 12  # ten, and a fifth more for noise


class Growth(NamedTuple):
    """Median times, by way."""

    usual: Mapping[str, float]
    tenfold: Mapping[str, float]

    def of(self, way: str) -> float:
        return self.tenfold[way] / self.usual[way]

    def result(self, work: str, way: str = BROOD, baseline: str = BARE, group: str = "") -> Result:
        """The baseline need not have been timed."""
        times = {BROOD: self.usual[way]}
        measured, strain = f"grows {self.of(way):.1f}x", self.of(way) / MOST_GROWTH
        if baseline in self.usual:
            times[baseline] = self.usual[baseline]
            measured += f" ({baseline} {self.of(baseline):.1f}x)"
            strain = self.tenfold[way] / self.tenfold[baseline]
        verdict = Verdict(measured, f"<= {MOST_GROWTH}x", self.of(way) <= MOST_GROWTH, strain)
        return Result(work, times, verdict, group, self.tenfold[way])


def measure_growth(ways_at: Callable[[int], Mapping[str, Way]], size: int, rounds: int) -> Growth:
    """`ways_at` sets the work up for a size. Both sizes then take turns."""
    ways = {
        f"{factor} {name}": way
        for factor in (1, 10)
        for name, way in ways_at(factor * size).items()
    }
    times = compare(ways, lambda way: Runs([way()], 0), rounds)
    names = [key.removeprefix("1 ") for key in ways if key.startswith("1 ")]
    return Growth(*({name: times[f"{factor} {name}"] for name in names} for factor in (1, 10)))
