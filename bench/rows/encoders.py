"""A column of each type, in each format. The yardstick is DuckDB's own cast of it to VARCHAR."""

from collections.abc import Iterator
from functools import partial

from ..formats import FORMATS, Fetcher, open_fetcher
from ..growth import measure_growth
from ..lab import SCHEMA, Lab
from ..report import BARE, Result
from ..session import Way

ROW = "18"
ROWS = 30_000
INSTANT = "make_timestamp(1500000000000000 + (h % 300000000000000)::BIGINT)"

# Values of each type, made from the hash `h`.
TYPES = {
    "BOOLEAN": "h % 2",
    "TINYINT": "h % 100",
    "SMALLINT": "h % 30000",
    "INTEGER": "h >> 33",
    "BIGINT": "h >> 1",
    "UBIGINT": "h",
    "HUGEINT": "(h >> 2)::HUGEINT * h",
    "BIGNUM": "h::VARCHAR || h",
    "DECIMAL(15,2)": "(h >> 32) / 100",
    "DECIMAL(38,10)": "h / 7",
    "FLOAT": "(h >> 40) / 7",
    "DOUBLE": "(h >> 12) / 7",
    "VARCHAR": "md5(h::VARCHAR)",
    "ENUM('early', 'on time', 'late')": "['early', 'on time', 'late'][1 + (h % 3)::INTEGER]",
    "BLOB": "unhex(md5(h::VARCHAR))",
    "BIT": "h",
    "UUID": "md5(h::VARCHAR)",
    "JSON": "json_object('id', h >> 32, 'tags', ['a', 'b'])",
    "DATE": INSTANT,
    "TIME": INSTANT,
    "TIMETZ": f"{INSTANT}::TIME",
    "TIMESTAMP": INSTANT,
    "TIMESTAMP_NS": INSTANT,
    "TIMESTAMPTZ": f"{INSTANT}::VARCHAR || '+00'",
    "INTERVAL": f"{INSTANT} - TIMESTAMP '2015-01-01'",
    "INTEGER[]": "[h % 10, h % 1000, h % 100000]",
    "FLOAT[4]": "[h % 10 / 7, h % 100 / 7, h % 1000 / 7, h % 10000 / 7]",
    "VARCHAR[]": "['item ' || h % 1000, (h % 77)::VARCHAR]",
    "STRUCT(id INTEGER, name VARCHAR)": "{id: h >> 33, name: 'item ' || h % 1000}",
    "MAP(VARCHAR, INTEGER)": "MAP {'a': h % 1000, 'b': h % 77}",
    "UNION(id INTEGER, name VARCHAR)": "union_value(id := (h >> 33)::INTEGER)",
    "VARIANT": "{id: h >> 33, name: 'item ' || h % 1000}",
    "GEOMETRY": "format('POINT({} {})', h % 180, h % 90)",
}


def ways_at(lab: Lab, fetcher: Fetcher, kind: str, rows: int) -> dict[str, Way]:
    table = f"{SCHEMA}.typed_{rows}"
    for session in lab.brood, lab.bare:
        session.run(
            f"CREATE OR REPLACE TABLE {table} AS SELECT ({TYPES[kind]})::{kind} AS x "
            f"FROM (SELECT hash(range) AS h FROM range({rows}))"
        )
    yardstick = partial(lab.bare.time, f"SELECT x::VARCHAR FROM {table}")
    return fetcher.ways(f"FROM {table}") | {BARE: yardstick}


def measure(lab: Lab) -> Iterator[Result]:
    rows = lab.scale.of(ROWS)
    with open_fetcher(lab) as fetcher:
        for kind in TYPES:
            growth = measure_growth(partial(ways_at, lab, fetcher, kind), rows, lab.scale.few)
            for form in FORMATS:
                yield growth.result(f"{rows:,} of {kind} as {form}", form, group=form)
