"""Puts the results of full-scale runs into the manual and the README: `make figures`."""

import argparse
import re
import sys
from pathlib import Path

from tests.e2e.support.paths import ROOT

from . import figures
from .report import BARE, BROOD, POSTGRES, Result, duration, engine_of
from .results import DEFAULT_FOLDER, Measured, load

GENERATED = re.compile(r"(?<=<!-- make figures -->\n).*?(?=<!-- end -->)", re.DOTALL)

# A row, what the works that count there start with, and the README's words for them.
HEADLINES: list[tuple[str, str | tuple[str, ...], str]] = [
    ("7", "One dashboard, with", "50 people open one 12-tile dashboard"),
    ("5", "Fetch", "Fetch 3 million rows"),
    ("6", "COPY", "COPY 3 million rows in"),
    ("4", "TPC-H", "TPC-H on a writer, a share or a replica"),
    ("1", "Cold start", "From a stopped duckling to the first row"),
    ("10", ("CREATE", "Clone"), "Share, snapshot or clone 10 GB"),
]


def slowest(rows: list[Measured], row: str, start: str | tuple[str, ...]) -> Result | None:
    results = (result for each in rows if each.row == row for result in each.results)
    timed = (each for each in results if each.work.startswith(start) and BROOD in each.times)
    return max(timed, key=lambda each: each.times[BROOD], default=None)


def against_peers(result: Result) -> str:
    times = result.times
    known = {BROOD, BARE, POSTGRES, *map(engine_of, times)}
    peers = (name for name in times if name not in known)
    return ", ".join(f"{times[name] / times[BROOD]:.1f}x faster than {name}" for name in peers)


def headlines(folder: Path) -> str:
    plain, secure = load(folder, "full", False), load(folder, "full", True)
    lines = [["Work", "Time", "Against its baseline", "Against a peer, under TLS"]]
    for row, start, words in HEADLINES:
        if not (result := slowest(plain or secure, row, start)):
            sys.exit(f"{folder} has no results of row {row} at full scale")
        contest = slowest(secure, "15", start)
        ratio = result.verdict.measured.replace(BARE, "DuckDB in process")
        peer = against_peers(contest) if contest else ""
        lines.append([words, duration(result.times[BROOD]), ratio, peer])
    shown = {"15", *(row for row, *_ in HEADLINES)}
    busy = any(not each.conditions.idle for each in plain + secure if each.row in shown)
    return figures.markdown(lines) + "\n\nThe machine was busy with other work." * busy


def rewrite(page: Path, text: str) -> None:
    page.write_text(GENERATED.sub(lambda _: text + "\n", page.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.publish", description=__doc__)
    parser.add_argument("--results", type=Path, default=DEFAULT_FOLDER, help="default: %(default)s")
    parser.add_argument("--into", type=Path, default=ROOT, help="the checkout (default: this one)")
    arguments = parser.parse_args()
    folder, docs = arguments.results, arguments.into / "docs"

    rewrite(arguments.into / "README.md", headlines(folder))
    chart = f"![Brood's times beside those of its baselines]({figures.CHART})"
    rewrite(docs / "performance.md", f"{chart}\n\n{figures.tables(folder, 'full')}")
    (docs / figures.CHART).write_text(figures.draw_chart(folder, "full"))


main()
