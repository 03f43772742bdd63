"""Garbage collection: what it must give back, what it must not touch, and what stays bounded."""

import fcntl
import os
from functools import partial

import pytest

from support.checks import eventually, refused, repeating
from support.noise import MB, digest, noise

LIVE = 16 * MB


def without_history(account):
    sql = account.connect()
    sql.execute("ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0")
    return sql


def rebuild(sql, seed, size=LIVE):
    """Returns the new table's digest."""
    sql.execute(f"CREATE OR REPLACE TABLE t AS {noise(size, seed)}")
    return sql.rows(digest(f"({noise(size, seed)})"))


def rows_in_catalog(server, table):
    [(count,)] = server.catalog_rows(f"SELECT count(*) FROM {table}")
    return count


@pytest.mark.parametrize(
    "file_system",
    [None, pytest.param("ramfs", marks=pytest.mark.one_machine("is about the data folder's disk"))],
    ids=["holes", "no holes"],
)
def test_disk_use_returns_to_the_live_data(make_disk, start_server, file_system):
    server = start_server(disk=make_disk(file_system)) if file_system else start_server()
    account = server.account()
    sql = without_history(account)
    for seed in range(4):
        expected = rebuild(sql, seed)
    sql.execute(f"CREATE TABLE dropped AS {noise(LIVE)}")
    idle_replica = account.read_scaling().connect()
    assert idle_replica.rows(digest("t")) == expected
    sql.execute("DROP TABLE dropped")
    sql.execute(f"BEGIN; CREATE TABLE never AS {noise(LIVE)}; ROLLBACK")
    assert server.stored_bytes() > 3 * LIVE

    outcome = server.collect()
    assert outcome["freed_bytes"] > 2 * LIVE and outcome["busy_databases"] == 0
    assert server.stored_bytes() < 1.3 * LIVE
    assert sql.rows(digest("t")) == idle_replica.rows(digest("t")) == expected
    server.restart()
    assert account.connect().rows(digest("t")) == expected


def test_a_database_without_a_duckling_is_tidied(start_server):
    server = start_server()
    sql = without_history(server.account())
    rebuild(sql, 0)
    sql.execute("CHECKPOINT")
    sql.execute("DROP TABLE t")
    server.kill()
    server.start()
    server.collect()
    assert server.stored_bytes() < LIVE / 4


def test_a_busy_database_is_collected_in_the_background(start_server):
    server = start_server("--gc-interval", "0s")
    account = server.account()
    sql = without_history(account)
    rebuild(sql, 0)
    sql.execute("CREATE TABLE log (n INT)")
    sql.execute("CHECKPOINT")
    query = "SELECT count(*) FROM log, range(1000000)"
    with repeating(*(partial(account.connect().execute, query) for _ in range(3))):
        sql.execute("INSERT INTO log VALUES (1)")
        sql.execute("DROP TABLE t")
        eventually(lambda: server.stored_bytes() < LIVE / 2)


def test_nothing_is_taken_from_whoever_still_needs_it(start_server):
    server = start_server()
    account = server.account()
    sql = without_history(account)
    size = 4 * MB
    named = rebuild(sql, 1, size)
    sql.execute("CREATE SNAPSHOT named OF my_db")
    cloned = rebuild(sql, 2, size)
    sql.execute("CREATE DATABASE clone FROM my_db")
    shared = rebuild(sql, 3, size)
    url = sql.value("CREATE SHARE manual FROM my_db (UPDATE MANUAL)")
    mapped = rebuild(sql, 4, size)
    reader = account.read_scaling().connect()
    reader.execute("BEGIN")
    assert reader.value("SELECT count(*) FROM t") == size // 8
    rebuild(sql, 5, size)
    server.collect()

    loader = account.connect()
    loader.execute(f"BEGIN; CREATE TABLE uncommitted AS {noise(LIVE)}")
    assert server.collect()["busy_databases"] > 0
    loader.execute("COMMIT")
    assert reader.rows(digest("t")) == mapped
    server.kill()
    server.start()

    sql = account.connect()
    sql.execute("CREATE DATABASE past FROM my_db (SNAPSHOT_NAME 'named')")
    sql.execute(f"ATTACH '{url}' AS manual")
    found = [sql.rows(digest(f"{database}.t")) for database in ("past", "clone", "manual")]
    assert found == [named, cloned, shared]
    assert sql.rows(digest("uncommitted")) == sql.rows(digest(f"({noise(LIVE)})"))


@pytest.mark.threads
def test_a_state_that_was_read_is_safe_until_it_is_recorded(start_server):
    """Clones and readers chase a head whose past is collected as fast as it can be."""
    server = start_server()
    account = server.account()
    sql = without_history(account)
    fill = (
        "CREATE OR REPLACE TABLE t AS SELECT {} AS seed, hash(i, seed) AS h FROM range(9000) r(i)"
    )
    check = "SELECT count(*) FROM {} WHERE h = hash(rowid, seed)"
    sql.execute(fill.format(0))
    cloner = account.connect(saas_mode="true")  # which has a duckling of its own
    replica = account.read_scaling().connect(max_staleness="0s")

    def clone():
        cloner.execute("CREATE OR REPLACE DATABASE c FROM my_db (SNAPSHOT_RETENTION_DAYS 0)")
        assert cloner.value(check.format("c.t")) == 9000

    def read():
        assert replica.value(check.format("t")) == 9000

    with repeating(clone, read, server.collect):
        for seed in range(40):
            sql.execute(fill.format(seed))
            sql.execute("CHECKPOINT")


def test_a_deleted_user_leaves_nothing_behind(start_server):
    server = start_server()
    account = server.account()
    sql = without_history(account)
    rebuild(sql, 0)
    sql.execute("CREATE SNAPSHOT named OF my_db")
    server.admin.api("DELETE", f"/v1/users/{account.name}")
    server.collect()
    assert server.stored_bytes() < LIVE / 4


@pytest.mark.one_machine("backs up a data folder")
def test_a_backup_holds_collection_off(start_server):
    server = start_server()
    sql = without_history(server.account())
    rebuild(sql, 0)
    sql.execute("DROP TABLE t")
    lock = os.open(server.data / "segments", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_SH)
    assert b"a backup is running" in server.admin.http("POST", "/v1/gc").body
    assert server.stored_bytes() > LIVE
    os.close(lock)
    server.collect()
    assert server.stored_bytes() < LIVE / 4
    assert server.account().http("POST", "/v1/gc").status == 403


@pytest.mark.heavy
def test_history_costs_a_bounded_multiple_of_the_data(start_server):
    server = start_server()
    sql = server.account().connect()
    size = 8 * MB
    for seed in range(30):
        expected = rebuild(sql, seed, size)
    before = sql.value("SELECT now()")
    sql.execute("CREATE OR REPLACE DATABASE my_db")
    server.collect()
    largest = sql.value("SELECT max(active_bytes) FROM md_information_schema.database_snapshots")
    assert largest < 3 * size
    assert 2 * size < server.stored_bytes() < 9 * largest + 2 * MB
    sql.execute(f"ALTER DATABASE my_db SET SNAPSHOT TO (SNAPSHOT_TIME '{before}')")
    assert sql.rows(digest("t")) == expected


@pytest.mark.heavy
def test_many_commits_and_writers_leave_little_behind(start_server):
    server = start_server()
    account = server.account()
    sql = account.connect()
    sql.execute("CREATE TABLE t (n INT)")
    for _ in range(36):
        for n in range(20):
            sql.execute(f"INSERT INTO t VALUES ({n})")
        sql.execute("CHECKPOINT")
        sql.execute("CREATE OR REPLACE DATABASE my_db FROM my_db")  # so a new writer starts
    server.collect()
    assert rows_in_catalog(server, "snapshots WHERE kind = 'automatic'") <= 512 + 1
    assert server.stored_bytes() < 36 * MB

    sql.execute("ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0")
    server.collect()
    assert rows_in_catalog(server, "maps") == 1
    assert len(server.stored_names("segments")) <= 16 + 1
    assert server.stored_names("wals") == set()
    assert sql.value("SELECT count(*) FROM t") == 36 * 20


def test_an_account_over_its_quota_can_only_make_room(start_server):
    server = start_server("--storage-quota", "6MB")
    sql, other = server.account().connect(), server.account().connect()
    rebuild(sql, 0, 4 * MB)
    sql.execute("CREATE DATABASE clone FROM my_db")
    sql.execute(f"CREATE TABLE u AS {noise(4 * MB)}")
    for statement in ("INSERT INTO t VALUES (1)", "CREATE TABLE clone.v (x INT)"):
        with refused("53100", "storage quota"):
            sql.execute(statement)
    assert sql.value("SELECT count(*) FROM u") == 4 * MB // 8
    rebuild(other, 0, 4 * MB)

    sql.execute("ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0")
    sql.execute("DROP TABLE u")
    server.collect()
    sql.execute("INSERT INTO t VALUES (1)")


@pytest.mark.heavy
def test_a_quota_stops_a_load_that_never_ends(start_server):
    sql = start_server("--storage-quota", "6MB").account().connect()
    with refused("53100"):
        sql.execute(f"CREATE TABLE t AS {noise(2000 * MB)}")
    rebuild(sql, 0, 4 * MB)
