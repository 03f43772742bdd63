"""The memory of sixteen replicas that have each scanned the same table."""

import contextlib
from collections.abc import Iterator

from tests.e2e.support.load import pids_of_ducklings
from tests.e2e.support.processes import memory_of

from ..lab import Lab
from ..report import Result, at_most

ROW = "12"
REPLICAS = 16
VALUE_BYTES = 8


def measure(lab: Lab) -> Iterator[Result]:
    size = lab.scale.of(300_000_000)
    totals = []
    with lab.own_server() as server, contextlib.ExitStack() as sessions:
        account = server.account()
        with account.connect() as writer:
            rows = size // VALUE_BYTES
            writer.execute(f"CREATE TABLE noise AS SELECT hash(range) AS x FROM range({rows})")
            writer.execute("CHECKPOINT")
        reader = account.read_scaling()
        for _ in range(REPLICAS):
            replica = sessions.enter_context(reader.connect(result_cache="off"))
            replica.execute("SELECT bit_xor(x) FROM noise")
            pids = [pid for name, pid in pids_of_ducklings(server).items() if ".rs." in name]
            totals.append(sum(memory_of(pid)["Pss"] for pid in pids))
    verdict = at_most(2, totals[-1] / totals[0], f"one ({totals[0] / 1e6:.0f} MB)")
    yield Result(f"PSS of {REPLICAS} replicas, {size / 1e6:g} MB scanned", {}, verdict)
