"""How far a replica may lag, and what it never does."""

import time
from functools import partial

import pytest

from support.checks import eventually, refused, repeating


@pytest.fixture
def reader(account, connection):
    connection.execute("CREATE TABLE t AS SELECT 0 AS x")
    return account.read_scaling()


@pytest.mark.parametrize("cache", ["on", "off"])
def test_zero_staleness_misses_no_commit(connection, reader, cache):
    replicas = [reader.connect(max_staleness="0s", result_cache=cache) for _ in range(2)]
    for n in range(1, 25):
        connection.execute(f"UPDATE t SET x = {n}" + "; CHECKPOINT" * (n % 8 == 0))
        assert replicas[n % 2].value("FROM t") == n


def test_a_replica_is_never_staler_than_it_may_be(connection, reader):
    replica = reader.connect(max_staleness="100ms")
    for n in range(1, 4):
        replica.value("FROM t")
        connection.execute(f"UPDATE t SET x = {n}")
        time.sleep(0.1)
        assert replica.value("FROM t") == n


def test_refresh_and_set_move_a_patient_session_on(connection, reader):
    replica = reader.connect(max_staleness="1h")
    assert replica.value("FROM t") == 0
    connection.execute("UPDATE t SET x = 1")
    replica.execute("REFRESH DATABASE my_db")
    assert replica.value("FROM t") == 1
    connection.execute("UPDATE t SET x = 2")
    replica.execute("SET max_staleness = '0s'")
    assert replica.value("FROM t") == 2


def test_a_transaction_and_a_cursor_keep_their_snapshot(connection, reader):
    connection.execute("CREATE TABLE many AS FROM range(300000)")
    strict, pinned = (reader.connect(session_hint="one", max_staleness="0s") for _ in range(2))
    pinned.execute("BEGIN; DECLARE c CURSOR FOR FROM many")
    assert (pinned.value("FETCH c"), pinned.value("FROM t")) == (0, 0)
    connection.execute("UPDATE t SET x = 1; DROP TABLE many; CHECKPOINT")
    assert (strict.value("FROM t"), pinned.value("FROM t")) == (1, 0)
    pinned.execute("MOVE 299998 c")
    assert pinned.value("FETCH c") == 299999
    pinned.execute("COMMIT")
    assert pinned.value("FROM t") == 1


def test_new_databases_and_attachments_appear_by_themselves(server, connection, reader):
    replica = reader.connect()
    with server.account().connect() as other:
        other.execute("CREATE TABLE theirs AS SELECT 2")
        url = other.value("CREATE SHARE s FROM my_db")
    connection.execute("CREATE DATABASE d; CREATE TABLE d.ours AS SELECT 1")
    connection.execute(f"ATTACH '{url}' AS shared")
    names = "SELECT list(database_name) FROM duckdb_databases()"
    eventually(lambda: {"d", "shared"} <= set(replica.value(names)))
    assert replica.rows("FROM d.ours, shared.theirs") == [(1, 2)]
    connection.execute("DROP DATABASE d")
    with refused("42P01"):
        replica.execute("FROM d.ours")


@pytest.mark.threads
def test_no_session_goes_back_or_sees_half_a_commit(connection, reader):
    connection.execute("CREATE TABLE mirror AS FROM t")
    acknowledged = 0

    def reading(staleness, hint):
        replica, seen = reader.connect(max_staleness=staleness, session_hint=hint), 0

        def read():
            nonlocal seen
            floor = acknowledged if staleness == "0s" else 0
            [(x, mirrored)] = replica.rows("FROM t, mirror")
            assert x == mirrored >= max(seen, floor)
            seen = x
            time.sleep(0.002)

        return read

    with repeating(*(reading(s, hint) for s in ("0s", "20ms", "1s") for hint in "ab")):
        for n in range(1, 61):
            connection.execute(f"UPDATE t SET x = {n}; UPDATE mirror SET x = {n}")
            acknowledged = n
            time.sleep(0.005)


def asking(account, statements, **keys):
    """Each in a session of its own."""
    sessions = [account.connect(result_cache="off", **keys) for _ in statements]
    return repeating(
        *(partial(each.execute, sql) for each, sql in zip(sessions, statements, strict=True))
    )


def test_listing_the_catalogs_survives_a_replica_that_keeps_moving_on(connection, reader):
    listing = "SELECT count(*) FROM t, duckdb_tables(), duckdb_views(), duckdb_columns() LIMIT 1"
    with asking(reader, [listing, "FROM t"] * 2, max_staleness="0s", session_hint="one"):
        for n in range(150):
            connection.execute(f"UPDATE t SET x = {n}")
            time.sleep(0.003)


def test_listing_the_catalogs_survives_a_database_that_keeps_being_replaced(account, connection):
    connection.execute("CREATE TABLE kept AS SELECT 1 AS x")
    listing = "SELECT count(*) FROM kept, duckdb_tables(), duckdb_views(), duckdb_columns()"
    with asking(account, [listing] * 3 + ["FROM kept"]):
        for _ in range(60):
            connection.execute("CREATE OR REPLACE DATABASE my_db FROM my_db")
