"""Results that grow sideways, in each format. The yardstick is DuckDB's own cast to VARCHAR."""

from collections.abc import Callable, Iterator
from functools import partial

from ..formats import FORMATS, Fetcher, open_fetcher
from ..growth import measure_growth
from ..lab import SCHEMA, Lab
from ..report import BARE, Result
from ..session import Way

ROW = "19"


def columns(count: int) -> str:
    values = (f"range + {n}" if n % 2 else f"'item ' || range % {n + 2}" for n in range(count))
    return f"SELECT {', '.join(f'{x} AS c{n}' for n, x in enumerate(values))} FROM range(2000)"


def long_strings(length: int) -> str:
    """With something to escape in every format."""
    line = """'A line of text, with a "word" in quotes' || chr(10)"""
    return f"SELECT range || repeat({line}, {length // 40}) AS x FROM range(10)"


def long_lists(length: int) -> str:
    return f"SELECT list_transform(range({length}), lambda n: 'item ' || n) AS x FROM range(10)"


def nested(depth: int) -> str:
    value = "range"
    for n in range(depth):
        value = f"{{id: range, rest: {value}}}" if n % 2 == 0 else f"[{value}]"
    return f"SELECT {value} AS x FROM range(10000)"


SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "Rows of {:,} columns": (columns, 100),
    "Strings of {:,} bytes": (long_strings, 400_000),
    "Lists of {:,} strings": (long_lists, 10_000),
    "Values nested {} deep": (nested, 3),
}


def ways_at(lab: Lab, fetcher: Fetcher, query: Callable[[int], str], size: int) -> dict[str, Way]:
    table = f"{SCHEMA}.shaped_{size}"
    for session in lab.brood, lab.bare:
        session.run(f"CREATE OR REPLACE TABLE {table} AS {query(size)}")
    yardstick = partial(lab.bare.time, f"SELECT COLUMNS(*)::VARCHAR FROM {table}")
    return fetcher.ways(f"FROM {table}") | {BARE: yardstick}


def measure(lab: Lab) -> Iterator[Result]:
    with open_fetcher(lab) as fetcher:
        for shape, (query, usual) in SHAPES.items():
            size = lab.scale.repeats(usual)
            growth = measure_growth(partial(ways_at, lab, fetcher, query), size, lab.scale.rounds)
            for form in FORMATS:
                yield growth.result(f"{shape.format(size)} as {form}", form, group=shape)
