"""A dataset pulls the flights from a second Brood."""

import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from tests.e2e.support.paths import FLIGHTS, clean_environment
from tests.e2e.support.processes import peak_memory
from tests.e2e.support.server import Account
from tests.e2e.support.syncing import LOOPBACK, Sync, link, workers

from ..lab import FLIGHTS_IN_FILE, Lab, repeat_flights
from ..report import BARE, BROOD, Result, Verdict, at_most
from ..session import Runs, compare

ROW = "16"
MIB = 1 << 20


def measure(lab: Lab) -> Iterator[Result]:
    with lab.own_server() as far, lab.own_server(*LOOPBACK) as near:
        source = far.admin.connect()
        count = lab.scale.of(FLIGHTS_IN_FILE)
        source.execute(
            f"CREATE TABLE flights AS SELECT row_number() OVER () AS id, * "
            f"FROM ({repeat_flights(far.admin.upload(FLIGHTS), count)})"
        )
        dataset = link(near.admin, far.admin).dataset("flights", incremental_column="id").ready()
        near.admin.connect().execute("CREATE TABLE piped AS FROM flights LIMIT 0")
        pull = partial(_run, dataset, full_refresh=True)
        ways = {BROOD: pull, BARE: partial(_pipe, far.admin, near.admin)}
        times = compare(ways, lambda way: Runs([way()], 0), lab.scale.few)
        full = times[BROOD]
        yield Result("Sync the flights", times, at_most(1.5, full / times[BARE], "piping COPY"))
        peak = _watch_memory(dataset)
        memory = Verdict(f"{peak / MIB:.1f} MiB", "<= 64 MiB", 0 < peak <= 64 * MIB)
        yield Result("Its worker's memory", {}, memory)

        for percent in (0, 1, 10):
            source.execute(
                "INSERT INTO flights SELECT * REPLACE (id + (SELECT max(id) FROM flights) AS id) "
                f"FROM flights WHERE id <= {count * percent // 100}"
            )
            seconds = _run(dataset)
            verdict = at_most(0.1 + percent / 50, seconds / full, "a full run")
            yield Result(
                f"Sync again, with {percent}% new rows", {BROOD: seconds}, verdict, "again"
            )


def _run(dataset: Sync, **how: object) -> float:
    """The time as the run log has it."""
    dataset.force(**how)
    while _is_running(dataset):
        time.sleep(0.2)
    run = dataset.ready().runs()[0]
    began, ended = (datetime.fromisoformat(run[key]) for key in ("started_at", "finished_at"))
    return (ended - began).total_seconds()


def _watch_memory(dataset: Sync) -> int:
    """The most that the worker of a full run was seen to have had; 0 if it was never seen."""
    peak = 0
    dataset.force(full_refresh=True)
    while _is_running(dataset):
        peak = max([peak, *map(peak_memory, workers(dataset.account.server))])
    dataset.ready()
    return peak


def _is_running(dataset: Sync) -> bool:
    return dataset.get()["status"] in ("starting", "running")


def _pipe(source: Account, sink: Account) -> float:
    def psql(account: Account, sql: str) -> list[str]:
        return ["psql", "--no-psqlrc", "--quiet", "--dbname", account.conninfo(), "--command", sql]

    sink.connect().execute("CREATE OR REPLACE TABLE piped AS FROM piped LIMIT 0")
    env, began = clean_environment(), time.monotonic()
    command = psql(source, "COPY flights TO STDOUT")
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as reader:
        subprocess.run(
            psql(sink, "COPY piped FROM STDIN"), stdin=reader.stdout, env=env, check=True
        )
    return time.monotonic() - began
