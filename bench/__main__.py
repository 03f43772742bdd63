"""Measures Brood beside its baselines and prints a table of ratios."""

import argparse
import importlib
import os
import pkgutil
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import psycopg

from . import rows
from .lab import SCALES, Lab
from .report import Result, Table
from .session import BenchError

Measure = Callable[[Lab], Iterator[Result]]


def find_rows() -> dict[str, Measure]:
    """In the table's order: 5, 5a, 10."""
    names = (module.name for module in pkgutil.iter_modules(rows.__path__))
    modules = [importlib.import_module(f"{rows.__name__}.{name}") for name in names]
    modules.sort(key=lambda module: (int(re.sub(r"\D", "", module.ROW)), module.ROW))
    return {module.ROW: module.measure for module in modules}


def parse_arguments(known: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=known, default=known, help="default: all")
    parser.add_argument("--scale", choices=SCALES, default="full", help="default: full")
    parser.add_argument(
        "--peer",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "CONNINFO"),
        help="a further column: any Postgres connection string",
    )
    parser.add_argument("--tls", action="store_true", help="use TLS with every server, not none")
    parser.add_argument("--jdbc", type=Path, metavar="JAR", help="also time batches through pgjdbc")
    parser.add_argument("--folder", default="/var/tmp", help="for all data (default: %(default)s)")
    arguments = parser.parse_args()
    if not Path(arguments.folder).is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine}), "
        f"{memory:.0f} GiB, Linux {os.uname().release}, load {os.getloadavg()[0]:.1f}"
    )


def main() -> int:
    """A missed target is a result. Only a row that could not be measured is a failure."""
    known = find_rows()
    arguments = parse_arguments(list(known))
    tempfile.tempdir = os.path.abspath(arguments.folder)
    peers = dict(arguments.peer)

    print(
        f"Scale {arguments.scale}, TLS {'on' if arguments.tls else 'off'}; {describe_machine()}\n"
    )
    table = Table(list(peers))
    failures = []
    with Lab(SCALES[arguments.scale], peers, arguments.tls, arguments.jdbc) as lab:
        for row in dict.fromkeys(arguments.rows):
            try:
                for result in known[row](lab):
                    table.add(row, result)
            except (BenchError, psycopg.Error) as error:
                failures.append(f"could not finish row {row}: {error}")
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


sys.exit(main())
