"""The catalog is served from kept listings, and must still be current."""

import pytest

from support.checks import refused
from support.sharing import Shared

COLUMNS = """SELECT relname || '.' || attname FROM pg_class JOIN pg_attribute ON attrelid = oid
             WHERE relkind = 'r' AND relname LIKE %s ORDER BY 1"""


def columns(connection):
    return [name for (name,) in connection.execute(COLUMNS, ["%"], prepare=True)]


def test_a_catalog_query_does_not_scan_duckdbs_catalog(connection):
    connection.execute("CREATE VIEW mine AS SELECT relname FROM pg_class")
    assert "duckdb_columns" not in str(connection.rows("EXPLAIN FROM pg_class")).lower()
    assert "duckdb_columns" in str(connection.rows("EXPLAIN FROM mine")).lower()
    with refused("42501", "brood_listing"):
        connection.execute("FROM pg_class, brood_listing()")


def test_a_view_of_the_catalog_is_current(connection):
    connection.execute("CREATE VIEW mine AS SELECT tablename FROM pg_tables")
    for count, table in enumerate("abcd"):
        assert connection.execute("SELECT count(*) FROM mine", prepare=True).fetchone() == (count,)
        assert connection.value("SELECT count(*) FROM mine, pg_am WHERE oid = 2") == count
        connection.execute(f"CREATE TABLE {table}(x int)")


def test_definitions_show_to_their_session_at_once_and_to_others_on_commit(account, connection):
    other = account.connect()
    connection.execute("CREATE TABLE t(x int)")
    assert columns(connection) == columns(other) == ["t.x"]
    for ending, after in ("ROLLBACK", ["t.x"]), ("COMMIT", ["t.y", "u.z"]):
        connection.execute("BEGIN; ALTER TABLE t RENAME x TO y")
        assert (columns(connection), columns(other)) == (["t.y"], ["t.x"])
        connection.execute("CREATE TABLE u(z int)")
        assert (columns(connection), columns(other)) == (["t.y", "u.z"], ["t.x"])
        connection.execute(ending)
        assert columns(connection) == columns(other) == after


def test_a_commit_shows_while_another_session_is_still_defining(account, connection):
    other = account.connect()
    other.execute("BEGIN; CREATE TABLE slow(x int)")
    assert columns(connection) == []
    connection.execute("CREATE TABLE quick(x int)")
    assert columns(connection) == ["quick.x"]


def test_a_transaction_lists_its_own_snapshot(account, connection):
    other = account.connect()
    connection.execute("CREATE TABLE t(x int)")
    connection.execute("BEGIN; FROM t")
    other.execute("CREATE TABLE u(x int)")
    assert (columns(connection), columns(other)) == (["t.x"], ["t.x", "u.x"])
    connection.execute("COMMIT")
    assert columns(connection) == ["t.x", "u.x"]


def test_temporary_tables_are_listed_for_their_session_alone(account, connection):
    other = account.connect()
    assert columns(connection) == []
    connection.execute("CREATE TEMP TABLE t(x int)")
    assert (columns(connection), columns(other)) == (["t.x"], [])
    other.execute("CREATE TABLE u(x int)")
    assert columns(connection) == ["t.x", "u.x"]
    connection.execute("BEGIN; DISCARD TEMP")
    assert columns(connection) == ["u.x"]
    connection.execute("ROLLBACK")
    assert columns(connection) == ["t.x", "u.x"]


def test_comments_and_the_search_path_are_followed(connection):
    connection.execute("CREATE SCHEMA s; CREATE TABLE s.t(x int)")
    sql = "SELECT 's.t'::regclass, obj_description('s.t'::regclass)"
    assert connection.rows(sql) == [("s.t", None)]
    connection.execute("SET search_path = s")
    assert connection.rows(sql) == [("t", None)]
    connection.execute("COMMENT ON TABLE t IS 'new'")
    assert connection.rows(sql) == [("t", "new")]


def test_counts_follow_the_data(connection):
    connection.execute("CREATE SEQUENCE s; CREATE TABLE t(x int)")
    for count in 1, 2:
        connection.execute("INSERT INTO t VALUES (nextval('s'))")
        for sql in (
            "SELECT reltuples FROM pg_class WHERE relname = 't'",
            "SELECT n_live_tup FROM pg_stat_user_tables",
            "SELECT last_value FROM pg_sequences",
        ):
            assert connection.value(sql) == count
        for sql in "SELECT c.* FROM pg_class c", "FROM pg_class":
            assert connection.rows(f"{sql} WHERE relname = 't'")[0][10] == count


def test_a_restored_or_replaced_database_is_listed_anew(connection):
    connection.execute("CREATE DATABASE d")
    connection.execute("USE d; CREATE TABLE t(x int)")
    connection.execute("CREATE SNAPSHOT early OF d")
    connection.execute("ALTER TABLE t ADD y int")
    assert columns(connection) == ["t.x", "t.y"]
    connection.execute("ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_NAME 'early')")
    assert columns(connection) == ["t.x"]
    connection.execute("USE my_db")
    connection.execute("CREATE OR REPLACE DATABASE d")
    connection.execute("USE d")
    assert columns(connection) == []


def test_a_share_is_listed_as_of_its_update_and_not_once_revoked(server):
    shared = Shared(server, "(ACCESS RESTRICTED, UPDATE MANUAL)", "CREATE TABLE t(x int)")
    guest = shared.guest("READ ON SHARE s")
    reader = guest.connect("d", max_staleness="0s")
    shared.owner.execute("ALTER TABLE t ADD y int")
    assert columns(reader) == ["t.x"]
    shared.owner.execute("UPDATE SHARE s")
    reader.execute("REFRESH DATABASE d")
    assert columns(reader) == ["t.x", "t.y"]
    shared.owner.execute(f"REVOKE READ ON SHARE s FROM {guest.name}")
    with refused("3D000"):
        columns(reader)


@pytest.mark.parametrize("change", ["UPDATE t SET x = 2", "ALTER TABLE t ADD y int"])
def test_a_transaction_that_has_read_can_list_after_its_replica_moved_on(
    account, connection, change
):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    replicas = account.read_scaling()
    browser, other = (replicas.connect(session_hint="a", max_staleness="0s") for _ in range(2))
    browser.execute("BEGIN; FROM t")
    connection.execute(change)
    assert other.rows("FROM t") != [(1,)]
    assert columns(browser) == columns(other) == columns(connection)
    assert browser.rows("FROM t") == [(1,)]


def test_a_transaction_that_has_only_listed_can_read_what_it_lists(account, connection):
    replicas = account.read_scaling()
    browser, other = (replicas.connect(session_hint="a", max_staleness="0s") for _ in range(2))
    browser.execute("BEGIN; FROM pg_class")
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    assert columns(other) == columns(browser) == ["t.x"]
    assert browser.value("FROM t") == 1
