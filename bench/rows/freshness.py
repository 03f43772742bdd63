"""From a commit's acknowledgement to its row on a replica, under steady writes."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.support import client

from ..lab import Lab
from ..report import BROOD, Result, Verdict, duration, percentile

ROW = "9"
TABLES = 20
TARGET = 0.1
LOADER_PAUSE = 0.005


def measure(lab: Lab) -> Iterator[Result]:
    account = lab.server.account()
    done = threading.Event()
    delays, misses = [], 0

    def load() -> None:
        with client.connect(lab.conninfo(account)) as loader:
            while not done.wait(LOADER_PAUSE):
                loader.execute("INSERT INTO t1 FROM range(10)")

    with (
        client.connect(lab.conninfo(account)) as writer,
        client.connect(lab.conninfo(account.read_scaling(), max_staleness="0s")) as replica,
        ThreadPoolExecutor(1) as pool,
    ):
        for n in range(2000 if lab.scale.size > 1 else TABLES):
            writer.execute(f"CREATE TABLE t{n} (x BIGINT)")
        loading = pool.submit(load)
        try:
            for n in range(max(10, lab.scale.repeats(500))):
                writer.execute(f"INSERT INTO t0 VALUES ({n})")
                acknowledged = time.perf_counter()
                misses += replica.value("SELECT max(x) FROM t0") != n
                delays.append(time.perf_counter() - acknowledged)
        finally:
            done.set()
        loading.result()

    p99 = percentile(delays, 99)
    measured = f"median {duration(percentile(delays, 50))}, {misses} missed"
    holds = misses == 0 and (p99 <= TARGET or lab.scale.size > 1)
    target = "none missed" if lab.scale.size > 1 else f"<= {duration(TARGET)}"
    yield Result("Commit to visible, p99", {BROOD: p99}, Verdict(measured, target, holds))
