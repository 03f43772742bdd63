"""Clusters of one node and of two, beside one machine. Each node has a core, as has the machine.

PostgreSQL, the S3 server and the client run wherever the kernel puts them. With only two cores
they therefore take from two nodes what they do not take from one.
"""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.e2e.support.client import Connection
from tests.e2e.support.cluster import Backends, Cluster
from tests.e2e.support.paths import BROOD as PROGRAM
from tests.e2e.support.paths import FLIGHTS
from tests.e2e.support.postgres import Postgres
from tests.e2e.support.processes import cpu_seconds
from tests.e2e.support.server import Account, Server, Service

from ..dashboards import tiles
from ..lab import FLIGHTS_IN_FILE, Lab, repeat_flights
from ..report import BROOD, Result, Verdict, at_most, duration, unjudged
from ..session import BenchError, Mode, Person, Runs, Session, compare, compare_sql

ROW = "24"
PEOPLE = 16  # one for each replica
SCALING = 1.7
MACHINE = "one machine"
ROUTES = ("direct", "relayed")
TILE = tiles("flights")[2]  # the quickest, so the one that shows a fixed cost most
NODE_TIMEOUT = "5s"  # the default, which sets how often an idle node speaks
IDLING = 15_000  # milliseconds
BATCHING = 1500  # by when history and the audit log have been written


class DurableBackends(Backends):
    @cached_property
    def postgres(self) -> Postgres:
        return self.enter_context(Postgres(shared_preload_libraries="pg_stat_statements"))


class Estate(contextlib.ExitStack):
    """The servers, and on each an account with the flights."""

    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self.lab = lab
        self.cores = sorted(os.sched_getaffinity(0))
        if len(self.cores) < 2:
            raise BenchError("two nodes need two cores")

    def _folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(dir=self.lab.folder)))

    def _pin(self, server: Server, core: int) -> None:
        server.program = ["taskset", "--cpu-list", str(self.cores[core]), str(PROGRAM)]

    def _stock(self, service: Service) -> Account:
        account = service.account()
        flights = repeat_flights(account.upload(FLIGHTS), self.lab.scale.repeats(FLIGHTS_IN_FILE))
        with account.connect() as connection:
            connection.execute(f"CREATE TABLE flights AS {flights}; CREATE TABLE log (x INT)")
            connection.execute("CHECKPOINT")
        return account

    @cached_property
    def backends(self) -> Backends:
        return self.enter_context(DurableBackends())

    def machine_on(self, core: int) -> Account:
        server = Server(self._folder())
        self._pin(server, core)
        self.callback(server.stop)
        return self._stock(server.start())

    @cached_property
    def machine(self) -> Account:
        return self.machine_on(0)

    def cluster(self, nodes: int) -> tuple[Cluster, Account]:
        cluster = Cluster(
            self._folder(), self.backends, "--node-timeout", NODE_TIMEOUT, nodes=nodes
        )
        for core, node in enumerate(cluster.nodes):
            self._pin(node, core)
        self.callback(cluster.stop)
        return cluster, self._stock(cluster.start())

    def session(self, account: Account, **keys: object) -> Session:
        return self.enter_context(Session("postgres", self.lab.conninfo(account, "my_db", **keys)))

    def routes(self, cluster: Cluster, account: Account, duckling: str) -> dict[str, Account]:
        """The account at the node that has the duckling, and at the other."""
        host = cluster.node_of(account, duckling)
        [other] = (node for node in cluster.nodes if node is not host)
        return dict(zip(ROUTES, (account.on(host), account.on(other)), strict=True))


def scaling(estate: Estate, one: Account, two: Account) -> Result:
    """Two servers that share nothing show what the second core is worth: virtual cores may be
    halves of one."""
    lab = estate.lab

    def trial(readers: list[Account]) -> Runs:
        crowd = [
            Person(lab.conninfo(reader, session_hint=n), tiles("flights", f"distance > {n}"))
            for n, reader in zip(range(max(2, lab.scale.repeats(PEOPLE))), cycle(readers))
        ]
        return driver.run_crowd(crowd)[0]

    driver = estate.session(one)
    ways = {"one": [one], BROOD: [two], "apart": [estate.machine, estate.machine_on(1)]}
    readers = {way: [each.read_scaling() for each in accounts] for way, accounts in ways.items()}
    times = compare(readers, trial, lab.scale.repeats(11))
    ratio, apart = times["one"] / times[BROOD], times["one"] / times["apart"]
    measured = f"{ratio:.2f}x one node's speed; two separate servers {apart:.2f}x"
    verdict = Verdict(measured, f">= {SCALING}x", ratio >= SCALING)
    return Result("Uncached dashboards, two nodes", {BROOD: times[BROOD]}, verdict)


def against_machine(work: str, times: dict[str, float], limit: float = 0) -> Iterator[Result]:
    for route in ROUTES:
        ratio = times[route] / times[MACHINE]
        beside = unjudged(f"{duration(times[MACHINE])} on {MACHINE}")
        verdict = at_most(limit, ratio, MACHINE) if limit else beside
        yield Result(f"{work}, {route}", {BROOD: times[route]}, verdict)


def latencies(estate: Estate, cluster: Cluster, account: Account) -> Iterator[Result]:
    rounds = estate.lab.scale.repeats(20)

    def sessions(accounts: dict[str, Account], **keys: object) -> dict[str, Session]:
        return {name: estate.session(each, **keys) for name, each in accounts.items()}

    account.connect().close()
    writers = {MACHINE: estate.machine, **estate.routes(cluster, account, "rw")}
    readers = {MACHINE: estate.machine.read_scaling()}
    readers |= estate.routes(cluster, account.read_scaling(), "rs.0")
    reading = sessions(readers, session_hint=0)
    yield from against_machine("Warm query", compare_sql(reading, TILE, rounds, count=10), 1.2)
    yield from against_machine("SELECT 1", compare_sql(reading, "SELECT 1", rounds, count=100))
    commits = compare_sql(sessions(writers), "INSERT INTO log VALUES (1)", rounds, count=20)
    yield from against_machine("One-row commit", commits)
    connects = compare_sql(sessions(writers), "SELECT 1", rounds, "connect", count=5)
    yield from against_machine("Connect and SELECT 1", connects)


class Load(NamedTuple):
    """On the catalog. BEGIN and COMMIT are statements, and so is each row of a batch."""

    statements: float
    cpu: float

    def per(self, count: float) -> "Load":
        return Load(self.statements / count, self.cpu / count)

    def show(self, work: str) -> Result:
        cost = f"{self.statements:.1f} statements, {duration(max(self.cpu, 0))} of CPU"
        return Result(f"Catalog: {work}", {}, unjudged(cost))


def load_of(catalog: Connection, work: Callable[[], object]) -> tuple[Load, float]:
    """Also returns the seconds that it was watched for."""

    def so_far() -> tuple[int, dict[int, float]]:
        calls = catalog.value(
            "SELECT sum(calls) FROM pg_stat_statements JOIN pg_database ON oid = dbid "
            "WHERE datname = current_database() AND query NOT LIKE '%pg_stat_%'"
        )
        pids = catalog.rows(
            "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid() "
            "AND (backend_type = 'walwriter' OR datname = current_database() AND usesysid > 0)"
        )
        return int(calls), {pid: cpu_seconds(pid) for (pid,) in pids}

    (calls_before, cpu_before), start = so_far(), time.perf_counter()
    work()
    calls, cpu = so_far()
    spent = sum(seconds - cpu_before.get(pid, 0) for pid, seconds in cpu.items())
    return Load(calls - calls_before, spent), time.perf_counter() - start


def catalog_loads(estate: Estate, cluster: Cluster, account: Account) -> Iterator[Result]:
    """What the catalog would have done anyway is taken off."""
    catalog = estate.enter_context(cluster.catalog())
    catalog.execute("CREATE EXTENSION pg_stat_statements")
    scale = estate.lab.scale
    count = scale.repeats(500)

    def each(work: str, session: Session, sql: str, mode: Mode = "simple") -> Result:
        def run(times: int) -> None:
            session.run(sql, mode, times)
            time.sleep(scale.repeats(BATCHING) / 1000)

        run(1)
        load, seconds = load_of(catalog, lambda: run(count))
        extra = Load(*(busy - quiet * seconds for busy, quiet in zip(load, idle, strict=True)))
        return extra.per(count).show(work)

    cluster.restart()
    load, seconds = load_of(catalog, lambda: time.sleep(scale.repeats(IDLING) / 1000))
    idle = load.per(seconds)
    yield idle.per(len(cluster.nodes)).show("an idle node's second")

    account.connect().close()
    writer = estate.routes(cluster, account, "rw")["relayed"]
    reader = account.read_scaling()
    reader.connect(session_hint=0).close()
    reader = estate.routes(cluster, reader, "rs.0")["relayed"]
    yield each("a warm query", estate.session(reader, session_hint=0), TILE)
    for work, session in {
        "a connection to a writer": estate.session(writer),
        "a connection with a hint": estate.session(reader, session_hint=0),
        "a connection without one": estate.session(reader),
    }.items():
        yield each(work, session, "SELECT 1", "connect")
    yield each("a commit", estate.session(writer), "INSERT INTO log VALUES (1)")


def cold_node(estate: Estate, cluster: Cluster, account: Account) -> Result:
    [node], reader = cluster.nodes, account.read_scaling()
    seconds = []
    for _ in range(estate.lab.scale.few):
        node.stop()
        node.wipe()
        node.start()
        with Session("postgres", estate.lab.conninfo(reader)) as session:
            seconds.append(session.time(TILE, "connect"))
    fetched = node.metrics()["brood_s3_read_bytes_total"] / 1e6
    verdict = unjudged(f"fetches {fetched:.1f} of {cluster.stored_bytes() / 1e6:.1f} MB")
    return Result("A cold node's first query", {BROOD: median(seconds)}, verdict)


def measure(lab: Lab) -> Iterator[Result]:
    with Estate(lab) as estate:
        one, two = estate.cluster(1), estate.cluster(2)
        yield scaling(estate, one[1], two[1])
        yield cold_node(estate, *one)
        one[0].stop()
        yield from latencies(estate, *two)
        yield from catalog_loads(estate, *two)
