"""Where a session is not PostgreSQL's: DuckDB's statements, the allow-list, savepoints, limits."""

from datetime import datetime

import psycopg
import pytest

from support.checks import eventually, refused
from support.load import ENDLESS
from support.wire import (
    SYNC,
    bind,
    describe_portal,
    describe_statement,
    execute,
    frame,
    parse,
    query,
)


@pytest.fixture
def raw(account):
    with account.wire() as client:
        yield client


def test_duckdb_statements_have_tags_and_rows(raw):
    raw.query("CREATE TABLE t AS SELECT 1 AS x, 'a' AS k").ok()
    for sql, kinds, tag in [
        ("FROM t", "TDCZ", "SELECT 1"),
        ("DESCRIBE t", "TDDCZ", "SELECT 2"),
        ("SHOW TABLES", "TDCZ", "SELECT 1"),
        ("SUMMARIZE t", "TDDCZ", "SELECT 2"),
        ("PRAGMA table_info('t')", "TDDCZ", "SELECT 2"),
        ("CALL range(1)", "TDCZ", "SELECT 1"),
        ("PIVOT t ON k USING sum(x)", "TDCZ", "SELECT 1"),
        ("EXPLAIN (FORMAT json) FROM t", "TDCZ", "EXPLAIN"),
        ("EXPLAIN ANALYZE (FROM t)", "TDCZ", "EXPLAIN"),
        ("CREATE OR REPLACE TABLE u AS PIVOT t ON k USING sum(x)", "CZ", "CREATE TABLE AS"),
        ("CREATE OR REPLACE TEMP MACRO one() AS 1", "CZ", "CREATE MACRO"),
        ("SET VARIABLE v = 1", "CZ", "SET"),
        ("SELECT $v", "TDCZ", "SELECT 1"),
        ("INSTALL json", "CZ", "INSTALL"),
        ("LOAD 'icu'", "CZ", "LOAD"),
        ("CHECKPOINT", "CZ", "CHECKPOINT"),
    ]:
        reply = raw.query(sql).ok()
        assert (reply.kinds, reply.tags) == (kinds, [tag]), sql
        assert raw.extended(sql).ok().tags == [tag], sql


def test_question_marks_and_named_arguments(raw):
    described = parse("SELECT ? + 1, ?") + describe_statement()
    assert raw.exchange(described, bind(["1", "a"]), execute(), SYNC).ok().rows == [("2", "a")]
    assert raw.query("PREPARE p AS SELECT $a - $b; EXECUTE p(b := 1, a := 3)").rows == [("2",)]


def test_describe_knows_a_pivot(raw):
    raw.query("CREATE TABLE t AS FROM (VALUES ('a', 1.5::double), ('b', 2)) v(k, x)").ok()
    reply = raw.exchange(parse("PIVOT t ON k USING sum(x)", "p"), describe_statement("p"), SYNC)
    assert [(column.name, column.oid) for column in reply.ok().columns] == [("a", 701), ("b", 701)]
    assert raw.exchange(bind(statement="p"), execute(), SYNC).ok().rows == [("1.5", "2")]

    raw.query("INSERT INTO t VALUES ('c', 3)").ok()
    assert raw.exchange(bind(statement="p"), execute(), SYNC).kinds == "2EZ"


def test_a_changed_shape_is_an_error_and_changes_nothing(raw):
    raw.query("CREATE TABLE t AS SELECT 1 AS a, 2 AS b").ok()
    raw.exchange(parse("DELETE FROM t RETURNING *", "d"), describe_statement("d"), SYNC).ok()
    raw.query("ALTER TABLE t ALTER b TYPE text").ok()
    error = raw.exchange(bind(statement="d"), execute(), SYNC).error
    assert (error.sqlstate, error.fields["R"]) == ("0A000", "RevalidateCachedQuery")
    reply = raw.exchange(bind(statement="d"), describe_portal(), execute(), SYNC).ok()
    assert ([column.oid for column in reply.columns], reply.rows) == ([23, 25], [("1", "2")])


def test_columns_that_depend_on_a_value(raw):
    sql = "SELECT * FROM query($1)"
    assert raw.exchange(parse(sql), describe_statement(), SYNC).sqlstate == "42P18"
    assert raw.extended(sql, ["SELECT 1, 2"]).ok().rows == [("1", "2")]


def test_statements_that_reach_beyond_the_session_are_refused(connection):
    connection.execute("CREATE TABLE t(x int)")
    for sql in [
        "ATTACH ':memory:' AS m",
        "ALTER DATABASE my_db SET ALIAS TO other",
        "SET GLOBAL TimeZone = 'Asia/Tokyo'",
        "RESET GLOBAL TimeZone",
        "SET threads = 64",
        "CALL destroy_external_resource('range', MAP {})",
        "SELECT set_config('enable_external_access', 'true', false)",
        "PRAGMA default_order = 'desc'",
        "PRAGMA enable_profiling",
        "PRAGMA enable_checkpoint_on_shutdown",
        "CALL enable_logging()",
        "COPY t TO 'out.csv'",
        "COPY (FROM t) TO 'out.csv'",
        "WITH c AS (COPY t TO 'out.csv') SELECT 1",
        "EXPORT DATABASE 'out'",
        "IMPORT DATABASE 'out'",
        "CONNECT my_db",
        "CREATE SECRET s (TYPE http)",
        "DROP SECRET s",
        "INSTALL httpfs",
        "LOAD httpfs",
        "FORCE INSTALL json",
        "UPDATE EXTENSIONS",
        "EXPLAIN ANALYZE SET GLOBAL TimeZone = 'Asia/Tokyo'",
        "EXPLAIN (ANALYZE) COPY t TO 'out.csv'",
        "EXPLAIN ANALYZE ALTER DATABASE my_db SET ALIAS TO other",
        "EXPLAIN ANALYZE PREPARE p AS SELECT 1",
        "PREPARE p AS COPY t TO 'out.csv'",
        "DECLARE c CURSOR WITH HOLD FOR ATTACH ':memory:'",
    ]:
        with pytest.raises(psycopg.Error) as caught:
            connection.execute(sql)
        assert caught.value.sqlstate == "42501", sql


def test_settings_are_the_sessions_own(account):
    first, second = account.connect(), account.connect()
    first.execute("SET TimeZone = 'Asia/Tokyo'; SET default_order = 'desc'; SET app.x = 1")
    probe = """SELECT hour(to_timestamp(0)), (SELECT x FROM range(2) t(x) ORDER BY x LIMIT 1),
               current_setting('app.x', true)"""
    assert first.rows(probe) == [(9, 1, "1")]
    assert second.rows(probe) == [(0, 0, None)]
    first.execute("RESET ALL")
    assert first.rows(probe) == [(0, 0, None)]


def test_start_up_settings(account):
    connection = account.connect(statement_timeout="1h", TimeZone="Asia/Tokyo")
    connection.execute("SET statement_timeout = 0; SET TimeZone = UTC; RESET ALL")
    assert connection.value("SELECT hour(to_timestamp(0))") == 9
    sql = "SELECT setting, unit, source FROM brood_settings() WHERE name = 'statement_timeout'"
    assert connection.rows(sql) == [("3600000", "ms", "client")]
    assert connection.value("SELECT pg_backend_pid()") == connection.info.backend_pid
    assert ("statement_timeout", "1h") in [row[:2] for row in connection.rows("SHOW ALL")]
    assert account.connect("md:my_db?work_mem=1MB").value("SHOW work_mem") == "1MB"
    with pytest.raises(psycopg.OperationalError, match='parameter "nope"'):
        account.connect(nope=1)


def test_saas_mode_cannot_be_undone(account):
    connection = account.connect(saas_mode="true")
    with refused("55P02"):
        connection.execute("SET saas_mode = false")
    connection.execute("RESET saas_mode; DISCARD ALL")
    assert connection.value("SHOW saas_mode") == "on"


def test_search_path(connection):
    connection.execute('SET search_path = "$user", later, public; CREATE TABLE a(x int)')
    connection.execute("CREATE SCHEMA later; CREATE TABLE b(x int)")
    connection.execute("CREATE SCHEMA public; SET search_path = public; CREATE TABLE c(x int)")
    connection.execute('CREATE SCHEMA "a, b.c"; USE "a, b.c"; CREATE TABLE d(x int)')
    connection.execute("RESET search_path; CREATE TABLE e(x int)")
    sql = "SELECT schema FROM (SHOW ALL TABLES) WHERE database = 'my_db' ORDER BY name"
    assert connection.rows(sql) == [("main",), ("later",), ("public",), ("a, b.c",), ("main",)]


def test_a_search_path_may_name_another_database(account, connection):
    connection.execute("CREATE DATABASE other; CREATE TABLE other.t AS SELECT 7")
    with refused("3F000"):
        connection.execute("SET search_path = other.absent")
    assert account.read_scaling().connect(search_path="main,other.main").value("FROM t") == 7


@pytest.mark.parametrize("name", ['" "', '" sales "'])
def test_spaces_around_a_databases_name_are_part_of_it(connection, name):
    connection.execute(f"CREATE DATABASE {name}")
    connection.execute(f"USE {name}")
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    connection.execute("USE my_db")
    assert connection.value(f"FROM {name}.t") == 1


def test_discard_all_forgets_what_duckdb_keeps(connection):
    connection.execute("CREATE DATABASE other")
    connection.execute("""USE other; SET VARIABLE v = 1; CREATE TEMP MACRO m() AS 1;
                          CREATE TEMP MACRO r() AS TABLE SELECT 1; CREATE TEMP SEQUENCE q;
                          CREATE TEMP TABLE t(x int DEFAULT nextval('q'))""")
    assert connection.value("SELECT current_database()") == "other"
    connection.execute("DISCARD ALL")
    assert connection.rows("SELECT current_database(), getvariable('v')") == [("my_db", None)]
    for sql, sqlstate in [("SELECT m()", "42883"), ("FROM r()", "42883"), ("FROM t", "42P01")]:
        with refused(sqlstate):
            connection.execute(sql)


@pytest.mark.parametrize(
    "steps",
    [
        "INSERT INTO t VALUES (1); SAVEPOINT a; INSERT INTO t VALUES (2)",
        "INSERT INTO t VALUES (1); SAVEPOINT a; WITH d AS (DELETE FROM t) SELECT 1",
        "INSERT INTO t VALUES (1); SAVEPOINT a; SELECT error('spoils the transaction')",
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; FROM t; SAVEPOINT a; DELETE FROM t",
    ],
)
def test_savepoints_never_pretend(raw, steps):
    raw.query("CREATE TABLE t(x int)").ok()
    raw.query(f"BEGIN; {steps}")
    reply = raw.query("ROLLBACK TO a")
    assert (reply.sqlstate, reply.status) == ("0A000", "E")
    assert raw.query("COMMIT; FROM t").tags == ["ROLLBACK", "SELECT 0"]


def test_commit_never_hides_a_rollback(raw):
    """DuckDB spoils a transaction in which a query that writes is stopped halfway."""
    raw.query("CREATE TABLE t(x int); CREATE SEQUENCE q; CREATE MACRO next() AS nextval('q')").ok()
    raw.query(
        "BEGIN; INSERT INTO t VALUES (1); DECLARE c CURSOR FOR SELECT next() FROM range(9000)"
    )
    reply = raw.query("COMMIT")
    assert (reply.sqlstate, reply.status) == ("25P02", "I")


def test_a_cursor_that_failed_never_looks_finished(raw):
    sql = "SELECT if(x < 4000000, x, error('late')) FROM range(5000000) t(x)"
    raw.query(f"BEGIN; DECLARE c CURSOR FOR {sql}; SAVEPOINT a").ok()
    for _ in range(2):
        assert raw.query("MOVE ALL c").error.message == "late"
        raw.query("ROLLBACK TO a").ok()


def test_a_batch_that_fails_is_never_acknowledged(raw):
    raw.query("CREATE TABLE t(x tinyint PRIMARY KEY)").ok()
    for bad, sqlstate, is_exact in [(0, "23505", False), (999, "22003", True)]:
        rows = (bind([str(key)]) + execute() for key in [*range(100), bad, 101])
        reply = raw.exchange(parse("INSERT INTO t VALUES ($1)", oids=[23]), *rows, SYNC)
        assert reply.sqlstate == sqlstate
        assert reply.kinds == "1" + "2C" * len(reply.tags) + "2EZ"
        assert (len(reply.tags) == 100) == is_exact  # constraints are checked in bulk
        assert raw.query("FROM t").rows == []


def test_a_batch_stores_what_single_rows_would(connection):
    columns = "a int, b text, c timestamptz, d int[], e double, f struct(x int), g decimal(4,1)"
    connection.execute(f"CREATE TABLE one({columns}); CREATE TABLE many({columns})")
    connection.execute("SET TimeZone = 'Asia/Tokyo'")
    rows = [
        (
            i**3,
            i if i % 2 else "x" * i,
            datetime(2020, 1, 1 + i % 28),
            [i] * (i % 3),
            i,
            None,
            i / 8,
        )
        for i in range(200)
    ]
    values = "VALUES (%s, %s, %s, %s, %s, %s, %s)"
    for row in rows:
        connection.execute(f"INSERT INTO one {values}", row)
    connection.cursor().executemany(f"INSERT INTO main.many {values}", rows)
    assert connection.rows("FROM many") == connection.rows("FROM one")


def test_batches_of_one_transaction_follow_their_table(raw):
    def send(*values):
        rows = (bind([str(value)], statement="s") + execute() for value in values)
        assert len(raw.exchange(*rows, SYNC).ok().tags) == len(values)

    raw.query("CREATE TABLE t(x decimal(6, 1)); BEGIN").ok()
    raw.exchange(parse("INSERT INTO t VALUES ($1)", name="s", oids=[1700]), SYNC).ok()
    for start in range(0, 9000, 3000):
        send(*range(start, start + 3000))
    assert raw.query("SELECT list(x) = range(9000) FROM t").rows == [("t",)]
    raw.query("CREATE TEMP TABLE t(x decimal(6, 2))").ok()
    send(0.25, 0.25, 0.25)
    assert raw.query("SELECT sum(x) FROM t").rows == [("0.75",)]
    assert raw.query("FROM brood_batch_rows()").sqlstate == "55000"


def test_a_database_is_copied_into_another(connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x; CREATE VIEW v AS FROM t")
    connection.execute("CREATE DATABASE other")
    connection.execute("COPY FROM DATABASE my_db TO other")
    connection.execute("DELETE FROM t")
    assert connection.rows("FROM other.v") == [(1,)]


def test_a_write_conflict_is_40001(account, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    connection.execute("BEGIN; UPDATE t SET x = 2")
    with refused("40001"):
        account.connect().execute("UPDATE t SET x = 3")


def test_statements_that_cannot_share_a_transaction(raw):
    raw.query(
        "CREATE TABLE a(x int); CHECKPOINT; CREATE DATABASE other; INSERT INTO a VALUES (1)"
    ).ok()
    error = raw.query("DELETE FROM a; CREATE TABLE other.b(x int)").error
    assert (error.sqlstate, "Put COMMIT" in error.fields["H"]) == ("0A000", True)
    assert raw.query("FROM a").rows == [("1",)]
    raw.query("DELETE FROM a; COMMIT; CREATE TABLE other.b(x int)").ok()
    assert raw.query("BEGIN; CREATE DATABASE third").sqlstate == "25001"
    reply = raw.query("ROLLBACK; SET default_transaction_read_only = on; CREATE DATABASE third")
    assert reply.sqlstate == "25006"


def test_broods_statements_are_described(raw):
    steps = parse("CREATE SHARE s FROM my_db"), describe_statement(), bind(), execute(), SYNC
    reply = raw.exchange(*steps).ok()
    assert (reply.kinds, reply.columns[0].name) == ("1tT2DCZ", "share_url")
    assert reply.rows[0][0].startswith("md:_share/")


def test_a_tokens_limits_cannot_be_lifted(account, connection):
    connection.execute("CREATE TABLE t(x int)")
    with account.with_token(account.mint(limits={"max_rows": 10})["token"]).wire() as limited:
        assert len(limited.query("FROM range(10)").ok().rows) == 10
        for sql in [
            "FROM range(11)",
            "INSERT INTO t FROM range(11) RETURNING x",
            "BEGIN; DECLARE c CURSOR FOR FROM range(99); FETCH 6 c; FETCH 6 c",
        ]:
            reply = limited.query(sql)
            assert (len(reply.rows), reply.sqlstate) == (10, "54000")
    assert connection.rows("FROM t") == []

    hurried = account.with_token(account.mint(limits={"statement_timeout_ms": 100})["token"])
    with hurried.wire() as limited:
        limited.query("SET statement_timeout = 0").ok()
        assert limited.query(ENDLESS).sqlstate == "57014"


def test_an_endless_cursor_times_out_when_it_is_set_aside(raw):
    raw.query(
        "BEGIN; DECLARE c CURSOR FOR FROM range(1e12::bigint) t(x) WHERE x < 1e7 OR hash(x) = 1"
    )
    assert raw.query("FETCH 1 c").ok().rows == [("0",)]
    assert raw.query("SET LOCAL statement_timeout = 200; SELECT 1").sqlstate == "57014"
    assert raw.query("ROLLBACK; SELECT 1").ok().rows == [("1",)]


@pytest.mark.parametrize(
    ("sql", "sqlstate"),
    [
        ("SET idle_in_transaction_session_timeout = 50; BEGIN", "25P03"),
        ("SET idle_session_timeout = 50", "57P05"),
    ],
)
def test_an_idle_session_is_ended(raw, sql, sqlstate):
    raw.query(sql).ok()
    error = raw.exchange().error
    assert (error.severity, error.sqlstate) == ("FATAL", sqlstate)


def test_a_client_that_stops_reading_loses_its_transaction(raw, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    raw.query("BEGIN; UPDATE t SET x = 2").ok()
    raw.send(query("SET idle_in_transaction_session_timeout = 100; FROM range(1000000000000)"))

    def can_update():
        try:
            return connection.execute("UPDATE t SET x = 3")
        except psycopg.errors.SerializationFailure:
            return None

    eventually(can_update)


def test_a_cancel_reaches_a_session_that_waits_for_its_reader(raw):
    raw.exchange(query("SELECT repeat('x', 1000) FROM range(1000000000000)"), until="D")
    raw.cancel()
    assert raw.exchange().sqlstate == "57014"
    assert raw.query("SELECT 1").ok().rows == [("1",)]


def test_a_replica_has_sessions_of_its_own(account, connection):
    connection.execute("CREATE TABLE t AS FROM range(5000) r(x)")
    replica = account.read_scaling().connect(max_staleness="0s")
    replica.execute("CREATE TEMP TABLE mine AS FROM t; INSERT INTO mine VALUES (1)")
    replica.execute("BEGIN; DECLARE c CURSOR FOR FROM t")
    connection.execute("DELETE FROM t")
    assert len(replica.rows("FETCH ALL c")) == 5000
    replica.execute("COMMIT")
    assert replica.rows("SELECT (SELECT count(*) FROM t), count(*) FROM mine") == [(0, 5001)]
    with refused("25006"):
        replica.cursor().executemany("INSERT INTO t VALUES (%s)", [(1,)] * 100)
    replica.execute("DISCARD ALL")
    with refused("42P01"):
        replica.execute("FROM mine")


def test_a_revoked_share_ends_cursors_and_transactions(server, account, connection):
    connection.execute("CREATE TABLE t AS FROM range(5000)")
    url = connection.value("CREATE SHARE s FROM my_db")
    with server.account().wire() as reader:
        reader.query(f"ATTACH '{url}' AS theirs").ok()
        reader.query("DECLARE held CURSOR WITH HOLD FOR FROM theirs.t").ok()
        reader.query("BEGIN; DECLARE c CURSOR FOR FROM theirs.t; SAVEPOINT a").ok()
        connection.execute("DROP SHARE s")
        steps = ["FETCH c", "ROLLBACK TO a", "ROLLBACK", "FETCH held", "SELECT 1"]
        assert [reader.query(sql).sqlstate for sql in steps] == [
            "42501",
            "3B001",
            None,
            "34000",
            None,
        ]


def test_sql_past_the_limit_is_refused(raw):
    assert raw.query(f"SELECT '{'x' * (16 << 20)}'").sqlstate == "54000"
    assert raw.query("SELECT $65536").sqlstate == "54000"


def test_an_unknown_message_is_fatal(raw):
    error = raw.exchange(frame("?")).error
    assert (error.severity, error.sqlstate) == ("FATAL", "08P01")


@pytest.mark.parametrize(
    "empty",
    [
        "CREATE TABLE b AS FROM a LIMIT 0",
        "CREATE TABLE b AS FROM a WHERE n % 2 = 5",
        "CREATE TABLE b (n BIGINT); INSERT INTO my_db.B FROM a WHERE n % 2 = 5",
        "CREATE TABLE c AS FROM a WHERE n % 2 = 5; ALTER TABLE c RENAME TO b",
    ],
)
def test_a_bulk_insert_after_an_empty_one_hides_no_rows(connection, empty):
    connection.execute("CREATE TABLE a AS SELECT range AS n FROM range(300000)")
    connection.execute(f"BEGIN; {empty}")
    assert connection.execute("INSERT INTO b FROM a WHERE n >= %s", [0]).rowcount == 300000
    connection.execute("COMMIT")
    assert connection.value("SELECT count(DISTINCT n) FROM b") == 300000
