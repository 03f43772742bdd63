"""Results, and the Markdown table that shows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

BROOD, BARE, POSTGRES = "Brood", "bare", "PostgreSQL"


@dataclass(frozen=True)
class Verdict:
    measured: str
    target: str
    holds: bool | None  # None where no target applies


def at_most(limit: float, ratio: float, of: str) -> Verdict:
    return Verdict(f"{ratio:.2f}x {of}", f"<= {limit:g}x", ratio <= limit)


def faster(limit: float, times: Mapping[str, float], than: str) -> Verdict:
    ratio = times[than] / times[BROOD]
    return Verdict(f"{ratio:.2f}x faster than {than}", f">= {limit:g}x", ratio >= limit)


@dataclass(frozen=True)
class Result:
    work: str
    times: Mapping[str, float]  # seconds, by column
    verdict: Verdict


def percentile(samples: Sequence[float], percent: int) -> float:
    return sorted(samples)[(len(samples) - 1) * percent // 100]


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.2f} s"
    if seconds >= 0.0009995:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} us"


class Table:
    """Prints each line as soon as it is known."""

    def __init__(self, peers: Sequence[str]) -> None:
        self._columns = [BROOD, BARE, POSTGRES, *peers]
        self._widths = [3, 40, *(max(8, len(name)) for name in self._columns), 31, 8, 5]
        self._print("#", "Work", *self._columns, "Ratio", "Target", "Holds")
        self._print(*("-" * width for width in self._widths))

    def _print(self, *cells: str) -> None:
        padded = (cell.ljust(width) for cell, width in zip(cells, self._widths, strict=True))
        print("|", " | ".join(padded), "|", flush=True)

    def add(self, row: str, result: Result) -> None:
        times = (duration(result.times[c]) if c in result.times else "" for c in self._columns)
        verdict = result.verdict
        holds = {True: "yes", False: "NO", None: ""}[verdict.holds]
        self._print(row, result.work, *times, verdict.measured, verdict.target, holds)
