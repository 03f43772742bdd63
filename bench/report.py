"""Results, and the lines of Markdown that show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

BROOD, BARE, POSTGRES = "Brood", "bare", "PostgreSQL"


def engine_of(peer: str) -> str:
    """The column of a peer's version of DuckDB, in process."""
    return f"{peer}'s engine"


@dataclass(frozen=True)
class Verdict:
    measured: str
    target: str
    holds: bool | None  # None where no target applies
    strain: float = 0  # ranks the lines of a group: the highest is the worst


def unjudged(measured: str) -> Verdict:
    return Verdict(measured, "", None)


def at_most(limit: float, ratio: float, of: str) -> Verdict:
    return Verdict(f"{ratio:.2f}x {of}", f"<= {limit:g}x", ratio <= limit, ratio / limit)


def faster(limit: float, times: Mapping[str, float], than: str) -> Verdict:
    ratio = times[than] / times[BROOD]
    return Verdict(
        f"{ratio:.2f}x faster than {than}", f">= {limit:g}x", ratio >= limit, limit / ratio
    )


@dataclass(frozen=True)
class Result:
    work: str
    times: Mapping[str, float]  # seconds, by column
    verdict: Verdict
    group: str = ""  # of a row's lines with the same, the manual shows only the worst
    tenfold: float | None = None  # Brood's time for ten times the work, in the same run


def percentile(samples: Sequence[float], percent: int) -> float:
    return sorted(samples)[(len(samples) - 1) * percent // 100]


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.2f} s"
    if seconds >= 0.0009995:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} us"


def size_text(size: float) -> str:
    for unit, name in (1e9, "GB"), (1e6, "MB"), (1e3, "kB"):
        if size >= unit:
            return f"{size / unit:.3g} {name}"
    return f"{size} B"


def headings(columns: Sequence[str]) -> list[str]:
    return ["#", "Work", *columns, "Ratio", "Target", "Holds", "Tenfold"]


def cells(row: str, result: Result, columns: Sequence[str]) -> list[str]:
    times = (duration(result.times[c]) if c in result.times else "" for c in columns)
    verdict = result.verdict
    holds = {True: "yes", False: "NO", None: ""}[verdict.holds]
    tenfold = duration(result.tenfold) if result.tenfold else ""
    return [row, result.work, *times, verdict.measured, verdict.target, holds, tenfold]


class Table:
    """Prints each line as soon as it is known."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._widths = [3, 44, *(max(8, len(name)) for name in columns), 31, 8, 5, 8]
        self._print(headings(columns))
        self._print(["-" * width for width in self._widths])

    def _print(self, line: Sequence[str]) -> None:
        padded = (cell.ljust(width) for cell, width in zip(line, self._widths, strict=True))
        print("|", " | ".join(padded), "|", flush=True)

    def add(self, row: str, result: Result) -> None:
        self._print(cells(row, result, self._columns))
