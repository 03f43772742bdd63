"""The memory of idle ducklings that each have a database attached."""

import contextlib
import statistics
from collections.abc import Iterator

from tests.e2e.support.load import pids_of_ducklings
from tests.e2e.support.processes import memory_of

from ..lab import Lab, small_tables
from ..report import Result, Verdict, unjudged

ROW = "11"
TABLES = 20
FLOCK = 16
TARGET = 6e6


def private_bytes(pid: int) -> int:
    memory = memory_of(pid)
    return memory["Private_Dirty"] + memory["Private_Clean"]


def measure(lab: Lab) -> Iterator[Result]:
    is_large = lab.scale.size > 1
    count = 1 + FLOCK if is_large else lab.scale.repeats(1000)
    tables = 2000 if is_large else TABLES
    with lab.own_server("--cooldown", "1h") as server, contextlib.ExitStack() as sessions:
        for made in range(0, count, 1 + FLOCK):
            account = server.account()
            with account.connect() as writer:
                writer.execute(small_tables("main", tables))
                writer.execute("CHECKPOINT")
            reader = account.read_scaling()
            for _ in range(min(FLOCK, count - made - 1)):
                replica = sessions.enter_context(reader.connect(result_cache="off"))
                replica.execute("FROM t0 LIMIT 1")
        pids = pids_of_ducklings(server)
        sizes = {
            kind: statistics.mean(private_bytes(pid) for name, pid in pids.items() if mark in name)
            for kind, mark in (("replicas", ".rs."), ("writers", ".rw"))
        }
    for kind, size in sizes.items():
        verdict = Verdict(f"{size / 1e6:.1f} MB private each", "<= 6 MB", size <= TARGET)
        if is_large:
            verdict = unjudged(verdict.measured)
        yield Result(f"{len(pids)} idle ducklings with {tables} tables: the {kind}", {}, verdict)
