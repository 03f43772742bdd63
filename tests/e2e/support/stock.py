"""Stock DuckDB from PyPI, each run in a process of its own."""

import json
import sys
from pathlib import Path
from typing import Any

from .client import run
from .paths import ROOT

PYTHONS = {"2.0": Path(sys.executable), "1.4": ROOT / ".deps/duckdb1/bin/python"}

# It exits without closing, so what the script has not checkpointed stays in the WAL.
PROGRAM = """
import duckdb, json, os, sys
file, options, *scripts = json.load(sys.stdin)
connection = duckdb.connect()
connection.execute(f"ATTACH '{file}' {options}; USE {os.path.basename(file).split('.')[0]}")
print(json.dumps([connection.execute(sql).fetchall() for sql in scripts], default=str), flush=True)
os._exit(0)
"""


def stock(version: str, file: Path, *scripts: str, options: str = "") -> list[list[Any]]:
    """Runs each script on the file, and returns the rows of each, as tuples."""
    request = json.dumps([str(file), options, *scripts])
    results = json.loads(run(PYTHONS[version], "-c", PROGRAM, stdin=request).stdout)
    return [[tuple(row) for row in rows] for rows in results]
