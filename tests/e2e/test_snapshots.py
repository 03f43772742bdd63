"""Clones, snapshots, restore, DROP and UNDROP, and the views that list them."""

import datetime

import psycopg
import pytest

from support.checks import eventually, refused, repeating
from support.noise import MB, noise

SNAPSHOTS = "md_information_schema.database_snapshots"


@pytest.fixture
def sql(connection):
    """A connection to an account whose database `d` has a table `t` with the value 1."""
    connection.execute("CREATE DATABASE d")
    connection.execute("CREATE TABLE d.t AS SELECT 1 AS x")
    return connection


def value_at(sql, option, source="d"):
    sql.execute(f"CREATE OR REPLACE DATABASE past FROM {source} ({option})")
    return sql.value("FROM past.t")


def attach(server, url):
    reader = server.account().connect(max_staleness="0s")
    reader.execute(f"ATTACH '{url}' AS s")
    return reader


def test_a_clone_and_its_original_part_ways(sql):
    sql.execute("CREATE DATABASE c FROM d")
    sql.execute("CREATE DATABASE cc FROM 'md:c'")
    sql.execute("UPDATE d.t SET x = 2")
    sql.execute("UPDATE c.t SET x = 3")
    assert sql.rows("SELECT (FROM d.t), (FROM c.t), (FROM cc.t)") == [(2, 3, 1)]


def test_restore_by_name_and_by_id(sql):
    sql.execute('CREATE SNAPSHOT "it\'s One" OF d')
    sql.execute("UPDATE d.t SET x = 2")
    sql.execute("CREATE SNAPSHOT OF d")
    second = sql.value(
        f"SELECT max_by(snapshot_id, created_ts) FROM {SNAPSHOTS} WHERE database_name = 'd'"
    )
    sql.execute("ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_NAME 'IT''S ONE')")
    assert sql.value("FROM d.t") == 1
    sql.execute("UPDATE d.t SET x = x + 10")
    sql.execute(f"ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_ID '{str(second).upper()}')")
    assert sql.value("FROM d.t") == 2
    sql.execute(
        "ALTER DATABASE my_db SET SNAPSHOT TO (SNAPSHOT_NAME 'it''s one', DATABASE_NAME 'd')"
    )
    assert sql.value("FROM my_db.t") == 1


def test_every_commit_can_be_found_by_its_time(start_server):
    server = start_server()
    account = server.account()
    times = []
    with account.connect() as sql:
        sql.execute("CREATE TABLE t AS SELECT 0 AS x")
        for x in range(30):
            sql.execute(f"UPDATE t SET x = {x}")
            times.append(sql.value("SELECT now()::VARCHAR"))
            if x % 7 == 0:
                sql.execute("CHECKPOINT")
    server.collect()
    server.restart()
    with account.connect() as sql:
        assert [value_at(sql, f"SNAPSHOT_TIME '{time}'", "my_db") for time in times] == [*range(30)]


def test_the_state_found_after_a_crash_has_a_time(start_server):
    server = start_server()
    account = server.account()
    sql = account.connect()
    sql.execute("CREATE TABLE t AS SELECT 1 AS x")
    sql.execute("UPDATE t SET x = 2")
    server.kill()
    down = datetime.datetime.now(datetime.UTC)
    server.start()
    with account.connect() as sql:
        sql.execute("UPDATE t SET x = 3")
        assert value_at(sql, f"SNAPSHOT_TIME '{down}'", "my_db") == 2


def test_spellings_of_a_time(sql):
    now = sql.value("SELECT now()").astimezone(datetime.UTC)
    sql.execute("UPDATE d.t SET x = 2")
    india = now.astimezone(datetime.timezone(datetime.timedelta(hours=5, minutes=30)))
    bare = now.replace(tzinfo=None)
    for time in (now, india, bare, f"{bare} UTC", f"{bare.isoformat()}Z", india.isoformat()):
        assert value_at(sql, f"SNAPSHOT_TIME '{time}'") == 1, time
    assert value_at(sql, "SNAPSHOT_TIME '2999-01-01'") == 2
    with refused("42704", "has no snapshot from"):
        value_at(sql, "SNAPSHOT_TIME '2001-01-01 12:00'")
    with refused("22007"):
        value_at(sql, "SNAPSHOT_TIME 'last week'")


REPLACEMENTS = [
    "COPY FROM DATABASE build (OVERWRITE) TO d",
    "COPY FROM DATABASE build (OVERWRITE, SNAPSHOT_NAME 'built') TO d",
    "CREATE OR REPLACE DATABASE d FROM build",
    "ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_NAME 'built', DATABASE_NAME 'build')",
]


@pytest.mark.parametrize("statement", REPLACEMENTS)
def test_shares_and_the_past_survive_a_replacement(server, account, sql, statement):
    reader = attach(server, sql.value("CREATE SHARE s FROM d"))
    replica = account.read_scaling().connect(max_staleness="0s")
    assert reader.value("FROM s.t") == replica.value("FROM d.t") == 1
    sql.execute("CREATE DATABASE build")
    sql.execute("CREATE TABLE build.t AS SELECT 2 AS x")
    sql.execute("CREATE SNAPSHOT built OF build")
    before = sql.value("SELECT now()")

    sql.execute(statement)
    assert reader.value("FROM s.t") == replica.value("FROM d.t") == sql.value("FROM d.t") == 2
    sql.execute("UPDATE d.t SET x = 3")
    assert (reader.value("FROM s.t"), sql.value("FROM build.t")) == (3, 2)
    sql.execute(f"ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_TIME '{before}')")
    assert reader.value("FROM s.t") == 1


def test_replace_without_a_source_empties_the_current_database(sql):
    sql.execute("USE d")
    sql.execute("CREATE OR REPLACE DATABASE d")
    assert sql.rows("SHOW TABLES") == []
    sql.execute("CREATE TABLE u (x INT)")


def test_a_transaction_cannot_write_into_a_replaced_state(account, sql):
    sql.execute("CREATE SNAPSHOT first OF d")
    sql.execute("UPDATE d.t SET x = 2")
    other = account.connect("d")
    other.execute("BEGIN")
    assert other.value("FROM t") == 2
    sql.execute("ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_NAME 'first')")
    assert other.value("FROM t") == 2
    with refused("40001"):
        other.execute("INSERT INTO t VALUES (5)")
    other.execute("ROLLBACK")
    assert other.rows("FROM t") == [(1,)]


@pytest.mark.threads
def test_replacing_a_database_with_itself_loses_no_commit(account, sql):
    writer, count = account.connect("d"), 1

    def write():
        nonlocal count
        count += 1
        writer.execute(f"INSERT INTO t VALUES ({count})")

    with repeating(write):
        for turn in range(2, 22):
            eventually(lambda: sql.value("SELECT count(*) FROM d.t") >= turn)  # noqa: B023
            sql.execute("CREATE OR REPLACE DATABASE d FROM d")
    assert sql.rows("SELECT count(*), count(DISTINCT x) FROM d.t") == [(count, count)]


def test_a_clone_of_a_share_has_what_the_share_shows(server, sql):
    reader = attach(server, sql.value("CREATE SHARE s FROM d (UPDATE MANUAL)"))
    sql.execute("CREATE SNAPSHOT private OF d")
    sql.execute("UPDATE d.t SET x = 2")
    reader.execute("CREATE DATABASE mine FROM s")
    for statement in (
        "CREATE DATABASE old FROM s (SNAPSHOT_NAME 'private')",
        "CREATE SNAPSHOT n OF s",
        "DROP DATABASE s",
        "CREATE OR REPLACE DATABASE s",
        "COPY FROM DATABASE mine (OVERWRITE) TO s",
        "ALTER DATABASE s SET SNAPSHOT_RETENTION_DAYS = 0",
    ):
        with refused("42501"):
            reader.execute(statement)

    sql.execute("ALTER DATABASE d SET SNAPSHOT_RETENTION_DAYS = 0")
    sql.execute("DROP DATABASE d CASCADE")
    server.collect()
    reader.execute("UPDATE mine.t SET x = x + 10")
    assert reader.value("FROM mine.t") == 11


@pytest.mark.parametrize("update", ["MANUAL", "AUTOMATIC"])
def test_a_clone_of_a_filtered_share_has_no_hidden_table(server, sql, update):
    sql.execute("CREATE TABLE d.secret AS SELECT 2 AS x")
    url = sql.value(f"CREATE SHARE s FROM d (UPDATE {update}, INCLUDE_PATTERN 'main.t')")
    reader = attach(server, url)
    reader.execute("CREATE DATABASE by_alias FROM s")
    reader.execute(f"CREATE DATABASE by_url FROM '{url}'")
    sql.execute("ALTER SHARE s SET (ACCESS RESTRICTED)")
    with refused("42704"):
        reader.execute(f"CREATE DATABASE late FROM '{url}'")
    sql.execute("ALTER DATABASE d SET SNAPSHOT_RETENTION_DAYS = 0")
    sql.execute("DROP DATABASE d CASCADE")
    server.collect()
    for clone in ("by_alias", "by_url"):
        reader.execute(f"USE {clone}")
        assert reader.rows("SHOW TABLES") == [("t",)]
        reader.execute("INSERT INTO t VALUES (5)")
        assert reader.rows("FROM t") == [(1,), (5,)]


def test_snapshots_are_private_to_their_owner_and_scope(server, account, sql):
    sql.execute("CREATE SNAPSHOT n OF d")
    snapshot = sql.value(f"SELECT snapshot_id FROM {SNAPSHOTS} WHERE snapshot_name = 'n'")
    stranger = server.account().connect()
    with refused("42704"):
        value_at(stranger, f"SNAPSHOT_ID '{snapshot}'", "my_db")

    scoped = account.with_token(account.mint(databases=["my_db", "past"])["token"]).connect()
    sql.execute("DROP DATABASE d")
    with refused("3D000"):
        value_at(scoped, "SNAPSHOT_NAME 'n'")
    with refused("42501"):
        scoped.execute("UNDROP DATABASE d")
    for view in ("database_snapshots", "storage_info"):
        query = f"SELECT DISTINCT database_name FROM md_information_schema.{view}"
        assert stranger.rows(query) == scoped.rows(query) == [("my_db",)]
    with refused("42501"):
        account.read_scaling().connect().execute("CREATE SNAPSHOT OF my_db")


def test_drop_takes_shares_only_with_cascade(server, sql):
    reader = attach(server, sql.value("CREATE SHARE s FROM d"))
    reader.execute("BEGIN")
    assert reader.value("FROM s.t") == 1
    with refused("2BP01", 'share "s" depends on it'):
        sql.execute("DROP DATABASE d RESTRICT")
    sql.execute("DROP DATABASE d CASCADE")
    with refused("42501"):
        reader.execute("FROM s.t")
    reader.execute("ROLLBACK")
    sql.execute("UNDROP DATABASE d")
    with pytest.raises(psycopg.Error):
        reader.execute("FROM s.t")
    assert sql.value("FROM d.t") == 1


def test_a_session_outlives_its_current_database(account, sql):
    other = account.connect("d")
    assert other.value("FROM t") == 1
    sql.execute("USE d")
    sql.execute("DROP DATABASE d")
    for session in (sql, other):
        for statement in ("FROM t", "CREATE TABLE u (x INT)", "FROM d.t"):
            with refused("3D000", 'database "d" does not exist'):
                session.execute(statement)
        assert session.value("SELECT 1") == 1
    other.execute("USE my_db")
    other.execute("CREATE TABLE u (x INT)")
    sql.execute("UNDROP DATABASE d")
    assert sql.value("FROM t") == 1


def test_undrop_brings_back_the_last_of_that_name(sql):
    sql.execute("DROP DATABASE d")
    sql.execute("CREATE DATABASE d")
    sql.execute("CREATE TABLE d.t AS SELECT 2 AS x")
    with refused("42P04"):
        sql.execute("UNDROP DATABASE d")
    sql.execute("DROP DATABASE d")
    sql.execute("UNDROP DATABASE d")
    assert sql.value("FROM d.t") == 2


def test_only_named_snapshots_outlive_retention(server, sql):
    then = sql.value("SELECT now()")
    sql.execute("CREATE SNAPSHOT OF d")
    sql.execute("UPDATE d.t SET x = 2")
    sql.execute("CREATE SNAPSHOT kept OF d")
    sql.execute("UPDATE d.t SET x = 3")
    sql.execute("ALTER DATABASE d SET SNAPSHOT_RETENTION_DAYS = 0")
    with refused("42704"):
        value_at(sql, f"SNAPSHOT_TIME '{then}'")
    sql.execute("DROP DATABASE d")
    with refused("3D000", "no dropped database"):
        sql.execute("UNDROP DATABASE d")

    server.collect()
    assert value_at(sql, "SNAPSHOT_NAME 'kept'") == 2
    sql.execute("DROP SNAPSHOT kept OF d")
    server.collect()
    assert sql.rows("FROM md_information_schema.storage_info WHERE database_name = 'd'") == []


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("CREATE DATABASE d", "42P04"),
        ("CREATE DATABASE c FROM nowhere", "3D000"),
        ("CREATE DATABASE c FROM d (SNAPSHOT_NAME 'none')", "42704"),
        ("CREATE DATABASE c FROM d (SNAPSHOT_ID 'none')", "42704"),
        ("CREATE DATABASE c FROM d (SNAPSHOT_NAME 'n', SNAPSHOT_TIME '2999-01-01')", "42601"),
        ("CREATE DATABASE c (SNAPSHOT_NAME 'n')", "42601"),
        ("CREATE DATABASE c (SNAPSHOT_RETENTION_DAYS 91)", "22023"),
        ("CREATE OR REPLACE DATABASE d FROM nowhere", "3D000"),
        ("CREATE OR REPLACE DATABASE IF NOT EXISTS d", "42601"),
        ("COPY FROM DATABASE d (OVERWRITE) TO nowhere", "3D000"),
        ("ALTER DATABASE d SET SNAPSHOT TO (DATABASE_NAME 'my_db')", "42601"),
        ("ALTER DATABASE d SET SNAPSHOT_RETENTION_DAYS = -1", "42601"),
        ("CREATE SNAPSHOT N OF d", "42710"),
        ("CREATE SNAPSHOT '' OF d", "42602"),
        ("CREATE SNAPSHOT OF nowhere", "3D000"),
        ("DROP SNAPSHOT none OF d", "42704"),
        ("DROP DATABASE nowhere", "3D000"),
        ("UNDROP DATABASE nowhere", "3D000"),
        ("BEGIN; DROP DATABASE d", "25001"),
    ],
)
def test_a_refusal_changes_nothing(sql, statement, sqlstate):
    sql.execute("CREATE SNAPSHOT n OF d")
    with refused(sqlstate):
        sql.execute(statement)
    sql.execute("ROLLBACK")
    assert sql.value("FROM d.t") == 1
    assert sql.rows("SELECT name FROM md_information_schema.databases") == [("d",), ("my_db",)]


def test_statements_that_may_find_nothing_to_do(sql):
    sql.execute("CREATE DATABASE IF NOT EXISTS d FROM my_db")
    sql.execute("DROP DATABASE IF EXISTS nowhere")
    sql.execute("DROP SNAPSHOT IF EXISTS none OF d")
    assert sql.value("FROM d.t") == 1


def test_the_views_account_for_every_byte_once(server, account, sql):
    sql.execute(f"CREATE TABLE d.big AS {noise(8 * MB)}")
    sql.execute("CREATE SNAPSHOT loaded OF d")
    sql.execute("CREATE DATABASE c FROM d (SNAPSHOT_RETENTION_DAYS 3)")

    def megabytes(name):
        [row] = sql.rows(
            "SELECT active_bytes, historical_bytes, retained_for_clone_bytes "
            f"FROM md_information_schema.storage_info WHERE database_name = '{name}'"
        )
        return [round(size / MB / 8) * 8 for size in map(int, row)]

    assert (megabytes("d"), megabytes("c")) == ([8, 0, 0], [0, 0, 0])
    sql.execute("DROP TABLE d.big")
    server.collect()
    assert (megabytes("d"), megabytes("c")) == ([0, 0, 8], [0, 0, 0])
    sql.execute("DROP TABLE c.big")
    server.collect()
    assert megabytes("d") == [0, 8, 0]

    [(active, written, deleted, user)] = sql.rows(
        "SELECT max(active_bytes), sum(bytes_written), sum(bytes_deleted), min(user_name) "
        f"FROM {SNAPSHOTS} WHERE database_name = 'd'"
    )
    assert all(8 * MB <= size < 12 * MB for size in (active, written, deleted))
    assert user == account.name
    assert sql.rows(
        "SELECT historical_snapshot_retention, transient, type, created_ts <= now() "
        "FROM md_information_schema.databases WHERE name = 'c'"
    ) == [(datetime.timedelta(days=3), False, "DEFAULT", True)]
    users = server.admin.connect().rows("SELECT user_name FROM md_information_schema.storage_info")
    assert (account.name,) in users


def test_a_drop_ends_only_the_work_that_names_the_database(account, sql):
    bystander, user = account.connect(), account.connect()
    bystander.execute("BEGIN; DECLARE c CURSOR FOR FROM range(10000)")
    user.execute("BEGIN; DECLARE c CURSOR FOR FROM d.t, range(10000)")
    sql.execute("DROP DATABASE d")
    assert bystander.rows("FETCH 2 c") == [(0,), (1,)]
    with refused("42501"):
        user.execute("FETCH 2 c")
    bystander.execute("COMMIT")
    user.execute("ROLLBACK")


def test_a_transaction_that_met_a_dropped_database_commits_nothing_into_it(account, sql):
    sql.execute("CREATE VIEW v AS FROM d.t")
    late = account.connect()
    late.execute("BEGIN; FROM v")
    sql.execute("DROP DATABASE d")
    with refused("40001"):
        late.execute("INSERT INTO d.t VALUES (2); COMMIT")
    sql.execute("UNDROP DATABASE d")
    assert sql.rows("FROM d.t") == [(1,)]


def test_a_time_before_a_crash_never_shows_a_later_commit(start_server):
    server = start_server()
    account = server.account()
    sql = account.connect()
    sql.execute("CREATE TABLE t AS SELECT 1 AS x")
    sql.execute(f"FROM {SNAPSHOTS}")  # saves the history so far
    before = sql.value("SELECT now()")
    sql.execute("SELECT sleep_ms(30)")  # a file's time lags by up to a tick
    sql.execute("UPDATE t SET x = 2")
    server.kill()
    server.start()
    with account.connect() as sql:
        assert value_at(sql, f"SNAPSHOT_TIME '{before}'", "my_db") == 1
