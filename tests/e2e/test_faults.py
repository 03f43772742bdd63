"""Killed processes, a full disk and damaged files."""

import contextlib
import http.client
import itertools
import os
import random
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from conftest import NODES
from support.checks import eventually, refused
from support.noise import MB, digest, noise
from support.processes import is_alive

ACCOUNTS = 10


class Bank:
    """Transfers that keep a total, each with a number that must survive once it is acknowledged."""

    def __init__(self, account):
        self.account = account
        self.numbers = itertools.count()
        self.acknowledged = set()
        self.snapshots = {}
        self.stopping = False
        with account.connect() as sql:
            sql.execute("ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0")
            sql.execute(
                f"CREATE TABLE balances AS SELECT range AS id, 0 AS cents FROM range({ACCOUNTS})"
            )
            sql.execute("CREATE TABLE log (n INT, cents INT)")

    def transfer(self, sql):
        n = next(self.numbers)
        sql.execute(
            f"BEGIN; UPDATE balances SET cents = cents + {n} WHERE id = {n % ACCOUNTS};"
            f"INSERT INTO log VALUES ({n}, {n}); COMMIT"
        )
        self.acknowledged.add(n)
        if n % 23 == 0:
            sql.execute(f"CREATE OR REPLACE TABLE bulk AS {noise(2 * MB, n)}")
        if n % 11 == 0:
            sql.execute("CHECKPOINT")

    def take_snapshot(self, sql):
        name, earlier = f"s{next(self.numbers)}", set(self.acknowledged)
        sql.execute(f"CREATE SNAPSHOT {name} OF my_db")
        self.snapshots[name] = earlier
        if len(self.snapshots) % 8 == 0:
            sql.execute("CREATE OR REPLACE DATABASE my_db FROM my_db")
        eventually(lambda: self.stopping or len(self.acknowledged) > len(earlier))

    def collect(self, _):
        self.account.server.collect()

    def connect(self):
        """None if the gateway picked a duckling whose death it had not seen yet."""
        with contextlib.suppress(psycopg.OperationalError):
            return self.account.connect()
        return None

    def until_failure(self, step):
        with (
            contextlib.suppress(psycopg.OperationalError, OSError, http.client.HTTPException),
            self.account.connect() as sql,
        ):
            while not self.stopping:
                step(sql)

    def verify(self, sql, database, acknowledged):
        assert acknowledged <= {n for (n,) in sql.rows(f"SELECT n FROM {database}.log")}
        assert sql.value(
            f"SELECT (SELECT sum(cents) FROM {database}.balances) = "
            f"(SELECT coalesce(sum(DISTINCT cents), 0) FROM {database}.log)"
        )


def kill_everything(server):
    server.kill()


def kill_gateway(server):
    """Its children go on for a moment, and may still be writing when the next one starts."""
    for node in server.nodes:
        node.process.kill()
        node.process.wait()
        node.process = None
    if NODES:
        server.end_leases()


def kill_ducklings(server):
    ducklings = [pid for node in server.nodes for pid in node.pids()[2:]]
    for pid in ducklings:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, ducklings)))


@pytest.mark.heavy
@pytest.mark.parametrize("kill", [kill_everything, kill_gateway, kill_ducklings])
def test_a_kill_loses_no_commit_and_tears_no_snapshot(start_server, kill):
    server = start_server()
    bank = Bank(server.account())
    generator = random.Random(kill.__name__)
    for _ in range(6):
        bank.stopping = False
        goal = len(bank.acknowledged) + generator.randrange(1, 25)
        with ThreadPoolExecutor(3) as threads:
            steps = (bank.transfer, bank.take_snapshot, bank.collect)
            workers = [threads.submit(bank.until_failure, step) for step in steps]
            try:
                eventually(lambda: len(bank.acknowledged) >= goal or workers[0].done())  # noqa: B023
                kill(server)
            finally:
                bank.stopping = True
        assert [worker.result() for worker in workers] == [None] * 3
        if kill is not kill_ducklings:
            server.start()
        with eventually(bank.connect) as sql:
            bank.verify(sql, "my_db", bank.acknowledged)

    assert len(bank.acknowledged) >= 6 and bank.snapshots
    server.collect()
    with bank.account.connect() as sql:
        for name in generator.sample(sorted(bank.snapshots), min(20, len(bank.snapshots))):
            sql.execute(f"CREATE OR REPLACE DATABASE past FROM my_db (SNAPSHOT_NAME '{name}')")
            bank.verify(sql, "past", bank.snapshots[name])


def reconnected(account, sql):
    """A failed sync ends the duckling."""
    with contextlib.suppress(psycopg.OperationalError):
        sql.execute("SELECT 1")
        return sql
    return account.connect()


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO log SELECT repeat('x', 50000) || range FROM range(20)",
        f"CREATE TABLE big AS {noise(8 * MB)}",
        "CHECKPOINT",
        "CREATE SNAPSHOT OF my_db",
    ],
    ids=["commit", "load", "checkpoint", "snapshot"],
)
@pytest.mark.one_machine("fills the data folder's disk")
def test_a_full_disk_refuses_writes_until_space_returns(make_disk, start_server, statement):
    disk = make_disk("tmpfs", "size=48m")
    server = start_server(disk=disk)
    account = server.account()
    sql = account.connect()
    sql.execute("CREATE TABLE log AS SELECT 'first' AS line")

    with disk.filled():
        with refused("53100"):
            for _ in range(1000):  # the catalog has room for a few more rows
                sql.execute(statement)
        sql = reconnected(account, sql)
        assert sql.rows("FROM log") == account.connect().rows("FROM log") == [("first",)]

    sql.execute("INSERT INTO log VALUES ('second')")
    sql.execute(statement)
    server.kill()
    server.start()
    assert account.connect().rows("FROM log LIMIT 2") == [("first",), ("second",)]


@pytest.mark.one_machine("fills the data folder's disk")
def test_a_failed_checkpoint_ends_no_session(make_disk, start_server):
    """With this many commits in the WAL, each new writable attach wants a checkpoint too."""
    disk = make_disk("tmpfs", "size=48m")
    account = start_server(disk=disk).account()
    sql, reader = account.connect(), account.connect()
    sql.execute("CREATE TABLE log (n INT)")
    for n in range(250):
        sql.execute(f"INSERT INTO log VALUES ({n})")
    with disk.filled():
        with refused("53100"):
            sql.execute("CHECKPOINT")
        with refused("53100"):
            sql.execute("INSERT INTO log VALUES (-1)")
        reader.execute("BEGIN")
        assert reader.value("SELECT count(*) FROM log") == 250
    sql.execute("INSERT INTO log VALUES (250)")
    reader.execute("COMMIT")
    assert reader.value("SELECT count(*) FROM log") == 251


@pytest.mark.parametrize("form", ["BEGIN; {}; COMMIT", "{}", "{} RETURNING n"])
@pytest.mark.one_machine("fills the data folder's disk")
def test_a_commit_stands_when_its_checkpoint_fails(make_disk, start_server, form):
    disk = make_disk("tmpfs", "size=48m")
    sql = start_server(disk=disk).account().connect()
    sql.execute("CREATE TABLE log (n INT)")
    warnings, acknowledged = [], 0
    sql.add_notice_handler(lambda notice: warnings.append(notice.sqlstate))
    with disk.filled(leaving=200_000), refused("53100"):
        for n in range(1000):
            cursor = sql.execute(form.format(f"INSERT INTO log VALUES ({n})"))
            acknowledged += 1
            assert "RETURNING" not in form or cursor.fetchall() == [(n,)]
    sql.execute("ROLLBACK")
    assert sql.value("SELECT count(*) FROM log") == acknowledged
    assert "53100" in warnings


@pytest.mark.one_machine("fills the data folder's disk")
def test_a_commit_that_the_catalog_cannot_take_is_refused(make_disk, start_server):
    """The WAL has room, but its name cannot be published: DuckDB sees a failed sync."""
    disk = make_disk("tmpfs", "size=48m")
    server = start_server(disk=disk)
    account = server.account()
    sql = account.connect()
    sql.execute("CREATE TABLE log AS SELECT 1 AS n")
    sql.execute("CHECKPOINT")
    with disk.filled(leaving=0):
        with refused("53100"):
            for _ in range(1000):
                sql.execute("CREATE SNAPSHOT OF my_db")
        filler = disk.outside / "filler"
        os.truncate(filler, filler.stat().st_size - 32 * 1024)
        with refused("53100"):
            sql.execute("INSERT INTO log VALUES (2)")
    sql = reconnected(account, sql)
    sql.execute("INSERT INTO log VALUES (3)")
    assert sql.rows("FROM log") == [(1,), (3,)]


@pytest.mark.one_machine("fills the data folder's disk")
def test_the_space_of_a_load_that_filled_the_disk_comes_back(make_disk, start_server):
    server = start_server(disk=make_disk("tmpfs", "size=48m"))
    sql = server.account().connect()
    with refused("53100"):
        sql.execute(f"CREATE TABLE big AS {noise(100 * MB)}")
    eventually(lambda: server.stored_bytes() < 8 * MB)
    sql.execute(f"CREATE TABLE small AS {noise(8 * MB)}")


def flip_bytes(path, start):
    with path.open("r+b") as file:
        for offset in range(start, path.stat().st_size, 4096):
            file.seek(offset)
            file.write(b"damage")


def damage_map(data):
    catalog = sqlite3.connect(data / "catalog.sqlite")
    with catalog:
        catalog.execute(
            "UPDATE maps SET encoded = substr(encoded, 1, 100) WHERE id IN (SELECT map_id"
            " FROM snapshots JOIN databases USING (id) WHERE databases.name = 'bad')"
        )
    catalog.close()


DAMAGE = {
    "missing segment": lambda segment, wal: segment.unlink(),
    "short segment": lambda segment, wal: os.truncate(segment, 5000),
    "changed blocks": lambda segment, wal: flip_bytes(segment, 8192),
    "missing WAL": lambda segment, wal: wal.unlink(),
    "changed WAL": lambda segment, wal: flip_bytes(wal, 30),
    "changed map": lambda segment, wal: damage_map(segment.parents[1]),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.one_machine("damages the data folder")
def test_a_damaged_database_leaves_the_others_serving(start_server, damage):
    server = start_server()
    account = server.account()
    sql = account.connect()
    sql.execute("CREATE DATABASE bad")
    sql.execute(f"CREATE TABLE bad.t AS {noise(2 * MB)}")
    sql.execute("CHECKPOINT bad")
    earlier_wals = set((server.data / "wals").iterdir())
    sql.execute("INSERT INTO bad.t VALUES (1)")
    [segment] = (server.data / "segments").iterdir()
    [wal] = set((server.data / "wals").iterdir()) - earlier_wals
    sql.execute("CREATE TABLE good AS SELECT 1 AS x")
    server.kill()
    DAMAGE[damage](segment, wal)
    server.start()

    sql, replica = account.connect(), account.read_scaling().connect(max_staleness="0s")
    for session in (sql, replica):
        with refused("XX001"):
            session.execute(digest("bad.t"))
        assert session.value("FROM good") == 1
        assert session.rows("SELECT 1 FROM duckdb_tables() WHERE table_name = 'good'") == [(1,)]
    sql.execute("UPDATE good SET x = 2")
    assert len(sql.rows("FROM md_information_schema.storage_info")) == 2

    sql.execute("CREATE OR REPLACE DATABASE bad FROM my_db (SNAPSHOT_RETENTION_DAYS 0)")
    server.collect()
    assert sql.value("FROM bad.good") == replica.value("FROM bad.good") == 2
