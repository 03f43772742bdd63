"""The tables and the chart of a folder of results, as the manual shows them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from . import chart
from .report import BARE, BROOD, POSTGRES, Result, cells, duration, headings
from .results import Measured, load
from .rows import peers

TABLES, CHART = "figures.md", "performance.svg"
Key = tuple[str, str, int]


def fold(rows: Iterable[Measured]) -> dict[Key, Result]:
    """The worst line of each group, and all others. A line has the same key at every scale."""
    groups: dict[Key, list[Result]] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for measured in rows:
        for result in measured.results:
            name = measured.row, result.group or re.sub(r"[\d,.]+( [kMG]B)?", "", result.work)
            seen[name] += not result.group
            groups.setdefault((*name, seen[name]), []).append(result)
    return {key: _worst(results) for key, results in groups.items()}


def _worst(results: Sequence[Result]) -> Result:
    worst = max(results, key=lambda each: (each.verdict.holds is False, each.verdict.strain))
    if len(results) == 1:
        return worst
    return replace(worst, work=f"{worst.work} (worst of {len(results)})")


def _in_short(result: Result) -> str:
    time = [duration(result.times[BROOD])] if BROOD in result.times else []
    ratio = re.split(r" \(|;", result.verdict.measured)[0]
    return ", ".join([*time, ratio]) + (": NO" if result.verdict.holds is False else "")


def markdown(lines: Sequence[Sequence[str]]) -> str:
    """The first line has the headings. Empty columns are left out."""
    head, *body = zip(*(each for each in zip(*lines, strict=True) if any(each[1:])), strict=True)
    rows = [re.sub(" +", " ", f"| {' | '.join(line)} |") for line in (head, *body)]
    return "\n".join([rows[0], "|---" * len(head) + "|", *rows[1:]])


def _provenance(rows: Sequence[Measured], subject: str) -> list[str]:
    by_conditions: dict[str, list[str]] = {}
    for measured in rows:
        by_conditions.setdefault(measured.conditions.describe(), []).append(measured.row)
    return [
        f"{subject}{'' if len(by_conditions) == 1 else ' for rows ' + ', '.join(numbers)} {how}."
        for how, numbers in by_conditions.items()
    ]


def _table(rows: Sequence[Measured], tenfold_rows: Sequence[Measured]) -> str:
    lines, tenfold = fold(rows), fold(tenfold_rows)
    timed = (column for result in lines.values() for column in result.times)
    columns = list(dict.fromkeys([BROOD, BARE, POSTGRES, *timed]))
    table = [headings(columns)]
    for key, result in lines.items():
        table.append(cells(key[0], result, columns))
        if key in tenfold and not result.tenfold:
            table[-1][-1] = _in_short(tenfold[key])
    notes = _provenance(rows, "Measured")
    notes += _provenance(tenfold_rows, "Where *Tenfold* has a ratio, it is from a separate run")
    return "\n".join(notes) + "\n\n" + markdown(table)


def tables(folder: Path, scale: str) -> str:
    """One without TLS and one with it, as far as they have been measured."""
    return "\n\n".join(
        _table(rows, load(folder, "tenfold", tls) if scale == "full" else [])
        for tls in (False, True)
        if (rows := load(folder, scale, tls))
    )


def draw_chart(folder: Path, scale: str) -> str:
    """Of the comparison with peers, or without one of the rows that it consists of."""
    runs = [load(folder, scale, tls) for tls in (False, True)]
    choices = [[row for row in run if row.row == peers.ROW] for run in runs]
    contested = {module.ROW for module in peers.CONTESTED}
    choices += [[row for row in run if row.row in contested] for run in runs]
    rows = next(filter(None, choices), [])
    works = {result.work: result.times for row in rows for result in row.results}
    how = rows[0].conditions.describe().replace("*", "") if rows else "not measured"
    return chart.draw(works, f"Shorter is better. Median times {how}")


def write_figures(folder: Path, scale: str) -> None:
    (folder / TABLES).write_text(tables(folder, scale) + "\n")
    (folder / CHART).write_text(draw_chart(folder, scale))
