"""`make soak`: many connections, steady writes and dying ducklings, on a scratch server.

Each account has a ledger whose entries add up to nothing, and are numbered without gaps. Readers
check that, and that they never go back in time or, at zero staleness, miss an acknowledged entry.
"""

import argparse
import contextlib
import os
import random
import resource
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import wire
from support.checks import eventually
from support.load import pids_of_ducklings
from support.processes import memory_of
from support.server import Server

ACCOUNTS = 4
READING_THREADS = 8
KILL_PAUSE = 0.5
SAMPLES = 12
MEMORY_SLACK = 32 << 20
DUCKLING_DIED = "57P02"
AUDIT = "SELECT count(*), coalesce(max(n), 0), coalesce(sum(amount), 0) FROM ledger"

done = threading.Event()


class Ledger:
    def __init__(self, server):
        self.account = server.account()
        self.reader = self.account.read_scaling()
        self.acknowledged = 0
        with self.account.wire() as client:
            client.query("CREATE TABLE ledger (n BIGINT, amount BIGINT)").ok()


class Connection:
    """Logs in again after its duckling has died. Any other failure ends the soak."""

    def __init__(self, account, **keys):
        self.account, self.keys = account, keys
        self.client = None
        self.seen = 0

    def query(self, sql):
        """None if the duckling has died."""
        try:
            if not self.client:
                self.client, self.seen = self.account.wire(**self.keys), 0
            reply = self.client.query(sql).ok()
            if reply.kinds.endswith("Z"):
                return reply.rows
        except wire.Refusal as refusal:
            if refusal.sqlstate != DUCKLING_DIED:
                raise
        except ConnectionError:
            pass
        self.close()
        return None

    def close(self):
        if self.client:
            self.client.close()
        self.client = None


def audit(connection, floor):
    """Returns the last entry, or None if the duckling has died."""
    if (rows := connection.query(AUDIT)) is None:
        return None
    count, last, total = map(int, rows[0])
    assert (count, total) == (2 * last, 0), f"a torn ledger: {rows}"
    assert last >= max(floor, connection.seen), f"{last} after {connection.seen}, or {floor}"
    connection.seen = last
    return last


def write(ledger):
    tally = Counter()
    with contextlib.closing(Connection(ledger.account)) as connection:
        while not done.wait(0.02):
            if (last := audit(connection, ledger.acknowledged)) is None:
                continue
            n = last + 1
            halves = (f"INSERT INTO ledger VALUES ({n}, {amount})" for amount in (n, -n))
            if connection.query("; ".join(halves)) is not None:
                ledger.acknowledged = n
                tally["commits"] += 1
    return tally


def read(connections, chance):
    tally = Counter()
    while not done.is_set():
        ledger, connection = chance.choice(connections)
        floor = ledger.acknowledged if connection.keys["max_staleness"] == "0s" else 0
        tally["cut off" if audit(connection, floor) is None else "reads"] += 1
        if chance.random() < 0.02:
            connection.close()
    return tally


def kill(server, chance):
    tally = Counter()
    while not done.wait(KILL_PAUSE):
        pids = pids_of_ducklings(server)
        kind = chance.choice((".rw", ".rs.", ".rs."))
        living = sorted({pid for name, pid in pids.items() if kind in name} & set(server.pids()))
        if living:
            os.kill(chance.choice(living), signal.SIGKILL)
            tally["kills"] += 1
    return tally


def sample(server):
    """The gateway's descriptors and memory, and the ducklings' mean of each."""
    figures = []
    for pid in server.pids():
        with contextlib.suppress(OSError, KeyError):
            figures.append((len(os.listdir(f"/proc/{pid}/fd")), memory_of(pid)["Pss_Anon"]))
    gateway, _, *ducklings = figures
    return (*gateway, *(sum(column) // len(column) for column in zip(*ducklings, strict=True)))


def check_flat(samples):
    """The first third warms up. The last may not be much above the second."""
    third = len(samples) // 3
    slacks = {
        "gateway descriptors": 100,
        "gateway memory": MEMORY_SLACK,
        "duckling descriptors": 8,
        "duckling memory": MEMORY_SLACK // 8,
    }
    for (name, slack), series in zip(slacks.items(), zip(*samples, strict=True), strict=True):
        middle, late = max(series[third : 2 * third]), max(series[2 * third :])
        print(f"{name}: {middle:,} in the second third, {late:,} in the last")
        assert late <= middle * 1.1 + slack, f"{name} grew: {series}"


def soak(server, options):
    chance = random.Random(options.seed)
    ledgers = [Ledger(server) for _ in range(ACCOUNTS)]
    connections = []
    for n in range(options.connections):
        ledger = ledgers[n % ACCOUNTS]
        keys = {
            "max_staleness": chance.choice(("0s", "1s", "1s", "1s")),
            "result_cache": chance.choice(("on", "on", "off")),
            "session_hint": chance.choice(("", f"person{n}")),
        }
        connections.append((ledger, Connection(ledger.reader, **keys)))
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda each: audit(each[1], 0), connections))
    print(f"{len(connections):,} connections are open", flush=True)

    with ThreadPoolExecutor(ACCOUNTS + READING_THREADS + 1) as pool:
        jobs = [pool.submit(write, ledger) for ledger in ledgers]
        jobs.append(pool.submit(kill, server, random.Random(options.seed)))
        for n in range(READING_THREADS):
            jobs.append(pool.submit(read, connections[n::READING_THREADS], random.Random(n)))
        samples = []
        try:
            while len(samples) < SAMPLES and not any(job.done() for job in jobs):
                time.sleep(options.seconds / SAMPLES)
                samples.append(sample(server))
        finally:
            done.set()
        tally = sum((job.result() for job in jobs), Counter())

    print(", ".join(f"{count:,} {what}" for what, count in tally.items()))
    assert tally["reads"] and tally["commits"] and tally["kills"]
    for _, connection in connections:
        connection.close()
    for ledger in ledgers:
        with contextlib.closing(Connection(ledger.account)) as connection:
            eventually(lambda: audit(connection, ledger.acknowledged))  # noqa: B023
    check_flat(samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--connections", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    with tempfile.TemporaryDirectory(prefix="brood-soak-") as folder:
        server = Server(Path(folder), "--cache-size", "8MB")
        try:
            soak(server.start(), options)
            server.check_health()
        finally:
            server.stop()
    print("No answer was wrong.")


if __name__ == "__main__":
    main()
