"""Measures Brood beside its baselines and prints a table of ratios."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import psycopg

from . import rows
from .figures import write_figures
from .lab import SCALES, Lab
from .report import BARE, BROOD, POSTGRES, Result, Table, engine_of
from .results import DEFAULT_FOLDER, Conditions, Measured, Watch, describe_machine, keep, order_of
from .session import BenchError

Measure = Callable[[Lab], Iterator[Result]]


def find_rows() -> dict[str, Measure]:
    names = (module.name for module in pkgutil.iter_modules(rows.__path__))
    modules = [importlib.import_module(f"{rows.__name__}.{name}") for name in names]
    modules.sort(key=lambda module: order_of(module.ROW))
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
    parser.add_argument(
        "--engine",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "LIBRARY"),
        help="a libduckdb.so of the version that this peer runs",
    )
    parser.add_argument("--tls", action="store_true", help="use TLS with every server, not none")
    parser.add_argument("--jdbc", type=Path, metavar="JAR", help="also time batches through pgjdbc")
    parser.add_argument("--folder", default="/var/tmp", help="for all data (default: %(default)s)")
    parser.add_argument("--results", type=Path, default=DEFAULT_FOLDER, help="default: %(default)s")
    arguments = parser.parse_args()
    for name, library in arguments.engine:
        if name not in dict(arguments.peer) or not Path(library).is_file():
            parser.error(f"--engine {name} {library} must name a peer and a file")
    if not Path(arguments.folder).is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    return arguments


def main() -> int:
    """A missed target is a result. Only a row that could not be measured is a failure."""
    known = find_rows()
    arguments = parse_arguments(list(known))
    tempfile.tempdir = os.path.abspath(arguments.folder)
    peers = dict(arguments.peer)
    engines = {name: Path(library).resolve() for name, library in arguments.engine}

    print(
        f"Scale {arguments.scale}, TLS {'on' if arguments.tls else 'off'}; {describe_machine()}\n"
    )
    table = Table([BROOD, BARE, POSTGRES, *peers, *map(engine_of, engines)])
    failures, disturbed = [], []
    with Lab(SCALES[arguments.scale], peers, arguments.tls, arguments.jdbc, engines) as lab:
        for row in dict.fromkeys(arguments.rows):
            results, watch = [], Watch()
            try:
                for result in lab.results(known[row]):
                    table.add(row, result)
                    results.append(result)
            except Exception as error:  # a long run's other rows are still worth having
                expected = isinstance(error, BenchError | psycopg.Error)
                cause = error if expected else traceback.format_exc()
                print(f"could not finish row {row}: {cause}", file=sys.stderr, flush=True)
                failures.append(row)
            conditions = Conditions(arguments.scale, arguments.tls, watch.was_idle())
            keep(arguments.results, Measured(row, conditions, watch.seconds(), results))
            disturbed += [] if conditions.idle else [row]
    write_figures(arguments.results, arguments.scale)
    print(f"\nThe table and the chart are in {arguments.results}")
    if disturbed:
        print(f"The machine was busy with other work during rows {' '.join(disturbed)}")
    if failures:
        print(f"could not finish rows {' '.join(failures)}", file=sys.stderr)
    return 1 if failures else 0


sys.exit(main())
