"""The result cache is exact: with it on and off, the answers are the same."""

import random

import psycopg
import pytest

from support import wire
from support.checks import eventually

QUERIES = [
    ("SELECT count(*), sum(x) FROM t", None),
    ("SELECT x / 2, seen::DATE, seen FROM t ORDER BY x, seen LIMIT 3", None),
    ("SELECT x FROM t UNION ALL SELECT NULL ORDER BY 1 LIMIT 2", None),
    ("SELECT count(*) FROM t WHERE x > %s", lambda chance: [chance.randrange(3)]),
    ("SELECT %s, count(*) FROM t", lambda chance: [chance.choice([1, "1", 1.0, None, ""])]),
    ("FROM v", None),
    ("FROM 'v'", None),
    ("SELECT m(max(x)) FROM t", None),
    ("SELECT abs(-max(x)) + 1 FROM t", None),
    ("FROM rows_of(2) ORDER BY ALL", None),
    ("SELECT count(*) FROM other.t", None),
    ("SELECT count(*) FROM theirs.t", None),
    ("SELECT count(*), getvariable('n') FROM t", None),
    ("SELECT count(*), current_setting('application_name') FROM t", None),
    ("SELECT count(*) FROM (FROM t LIMIT coalesce(getvariable('n'), 1))", None),
    ("SELECT count(*) FROM duckdb_views() WHERE NOT internal AND database_name = 'my_db'", None),
]


def change_data(chance, writer, sharer):
    n = chance.randrange(5)
    table = chance.choice(["t", "s.t", "other.t"])
    changes = [
        (writer, f"INSERT INTO {table} VALUES ({n}, '2026-01-01 2{n % 4}:00+00')"),
        (writer, f"UPDATE {table} SET x = x + 1"),
        (writer, f"CREATE OR REPLACE VIEW v AS SELECT sum(x) + {n} AS y FROM {table}"),
        (writer, "CREATE OR REPLACE VIEW v AS SELECT count(*) AS y FROM theirs.t"),
        (writer, "CREATE OR REPLACE VIEW v AS SELECT current_setting('application_name') FROM t"),
        (writer, f"CREATE OR REPLACE MACRO m(a) AS a + {n} + (SELECT count(*) FROM {table})"),
        (writer, "CREATE OR REPLACE MACRO abs(a) AS length(current_setting('application_name'))"),
        (writer, "DROP MACRO IF EXISTS my_db.main.abs"),
        (writer, "CHECKPOINT"),
        (sharer, f"INSERT INTO t VALUES ({n})"),
    ]
    connection, sql = chance.choice(changes)
    connection.execute(sql)


def change_session(chance):
    n = chance.randrange(1, 4)
    return chance.choice(
        [
            f"SET TimeZone = '{chance.choice(['UTC', 'Asia/Tokyo'])}'",
            f"SET integer_division = {n == 1}",
            f"SET default_null_order = 'nulls_{chance.choice(['first', 'last'])}'",
            f"SET search_path = '{chance.choice(['my_db.main', 'my_db.s', 'other.main'])}'",
            f"SET application_name = '{'a' * n}'",
            f"SET VARIABLE n = {n}",
            f"CREATE OR REPLACE TEMP TABLE t AS SELECT {n} AS x, NULL::TIMESTAMPTZ AS seen",
            f"CREATE OR REPLACE TEMP MACRO m(a) AS {n}",
            *["DISCARD ALL", "BEGIN", "COMMIT", "COMMIT"] * 2,
        ]
    )


def answer(connection, sql, parameters=None, **how):
    try:
        cursor = connection.execute(sql, parameters, **how)
    except psycopg.Error as error:
        return error.sqlstate
    columns = [(column.name, column.type_code) for column in cursor.description or []]
    return cursor.statusmessage, columns, columns and cursor.fetchall()


@pytest.mark.parametrize("seed", range(3))
def test_answers_are_the_same_with_the_cache_on_and_off(server, account, connection, seed):
    chance = random.Random(seed)
    sharer = server.account().connect()
    sharer.execute("CREATE TABLE t (x INT)")
    connection.execute(f"ATTACH '{sharer.value('CREATE SHARE')}' AS theirs")
    connection.execute("CREATE DATABASE other")
    connection.execute("CREATE SCHEMA s")
    for table in ("t", "s.t", "other.t"):
        connection.execute(f"CREATE TABLE {table} (x INT, seen TIMESTAMPTZ)")
    connection.execute("CREATE VIEW v AS SELECT 0 AS y; CREATE MACRO m(a) AS a")
    connection.execute("CREATE MACRO rows_of(n) AS TABLE SELECT x FROM t WHERE x < n")

    # Each pair is two sessions that are told the same. The last is on the writer's duckling.
    replicas = account.read_scaling()
    pairs = [
        [
            who.connect(session_hint=hint, max_staleness="0s", result_cache=setting)
            for setting in ("on", "off")
        ]
        for who, hint in [(replicas, "a"), (replicas, "a"), (replicas, "b"), (account, "")]
    ]

    def both(pair, *arguments, **how):
        cached, plain = (answer(session, *arguments, **how) for session in pair)
        assert cached == plain, arguments

    for step in range(60):
        if chance.random() < 0.25:
            change_data(chance, connection, sharer)
        if step == 40:
            sharer.execute("DROP SHARE my_db")
            for pair in pairs:
                both(pair, "ROLLBACK")
        both(chance.choice(pairs), change_session(chance))
        for sql, parameters in chance.sample(QUERIES, 3):
            values = parameters(chance) if parameters else None
            how = {"binary": chance.random() < 0.2, "prepare": False}
            for pair in pairs:
                both(pair, sql, values, **how)
                if pair[0].info.transaction_status.name == "INERROR":
                    both(pair, "ROLLBACK")
    hits = "SELECT count(*) FROM md_information_schema.query_history WHERE cache_hit"
    eventually(lambda: connection.value(hits) >= 10)


@pytest.mark.parametrize(
    ("definition", "sql"),
    [
        (None, "SELECT random() FROM t"),
        (None, "SELECT localtimestamp FROM t"),
        (None, 'SELECT "current_timestamp" FROM t'),
        (None, "SELECT x FROM t, range(epoch_us(now()), epoch_us(now()) + 1) r(x)"),
        (None, "SELECT sum(n) FROM t USING SAMPLE 500"),
        (None, "SELECT DISTINCT ON (n) random() FROM t"),
        ("CREATE VIEW v AS SELECT random() FROM t", "FROM v"),
        ("CREATE VIEW v AS SELECT random() FROM t", "FROM query_table('v')"),
        ("CREATE VIEW v AS SELECT random() FROM t; CREATE VIEW w AS FROM v", "FROM 'w'"),
        ("CREATE MACRO m(a) AS uuid()", "SELECT n.m() FROM t"),
        ("CREATE MACRO upper(a) AS uuid()", "SELECT upper(n) FROM t"),
        ("CREATE MACRO list_value(a) AS uuid()", "SELECT [n] FROM t"),
        ("CREATE MACRO m() AS TABLE SELECT now() FROM t", "FROM m()"),
        ("CREATE TABLE g (n INT, r AS (random())); INSERT INTO g VALUES (1)", "FROM g"),
    ],
)
def test_what_differs_from_run_to_run_is_never_cached(account, connection, definition, sql):
    connection.execute("CREATE TABLE t AS SELECT range AS n FROM range(1000)")
    if definition:
        connection.execute(definition)
    replica = account.read_scaling().connect()
    assert len({str(replica.rows(sql)) for _ in range(4)}) > 2


def test_a_transaction_keeps_the_snapshot_that_a_hit_showed_it(account, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    replicas = account.read_scaling()
    pinned, other = (replicas.connect(session_hint="a", max_staleness="0s") for _ in range(2))
    assert other.value("FROM t") == 1
    pinned.execute("BEGIN")
    assert pinned.value("FROM t") == 1

    connection.execute("UPDATE t SET x = 2")
    assert other.value("FROM t") == 2
    assert (pinned.value("FROM t"), pinned.value("SELECT x + 0 FROM t")) == (1, 1)
    assert other.value("SELECT x + 0 FROM t") == 2


def test_a_cached_result_is_out_of_reach_after_a_revocation(server, account, connection):
    owner = server.account().connect()
    owner.execute("CREATE TABLE t AS SELECT 'secret' AS x")
    connection.execute(f"ATTACH '{owner.value('CREATE SHARE s')}' AS theirs")
    readers = [connection, account.read_scaling().connect(max_staleness="1h")]
    assert [reader.value("FROM theirs.t") for reader in readers * 2] == ["secret"] * 4
    owner.execute("DROP SHARE s")
    for reader in readers:
        with pytest.raises(psycopg.errors.UndefinedTable):
            reader.execute("FROM theirs.t")


def test_large_and_paged_results_stay_whole(account, connection):
    connection.execute("CREATE TABLE t AS SELECT range AS n, repeat('x', 100) s FROM range(60000)")
    with account.read_scaling().wire() as replica:
        for _ in range(2):
            assert replica.query("FROM t").tags == ["SELECT 60000"]
        for limit, kinds in [(2, "12DDsDCZ"), (5, "12DDDCCZ")] * 2:
            steps = [wire.parse("FROM t LIMIT 3"), wire.bind(), *[wire.execute("", limit)] * 2]
            assert replica.exchange(*steps, wire.SYNC).kinds == kinds


SLOW = "SELECT sum(hash(a.n + b.n) % 7) FROM t a, t b"


def test_those_who_wait_survive_the_end_of_the_session_that_runs_it(account, connection):
    connection.execute("CREATE TABLE t AS SELECT range AS n FROM range(6000)")
    expected = connection.value(SLOW)
    replicas = account.read_scaling()
    first, *others = (replicas.wire(session_hint=hint) for hint in "aabc")
    for session in (first, *others):
        session.query("SELECT count(*) FROM t").ok()
    for session in (first, *others):
        session.send(wire.query(SLOW))
    first.close()
    assert [session.exchange().rows for session in others] == [[(str(expected),)]] * 3


def test_a_view_that_becomes_volatile_is_no_longer_cached(account, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS SELECT 0.5 FROM t")
    replica = account.read_scaling().connect(max_staleness="0s")
    other = account.connect()
    other.execute("BEGIN; CREATE OR REPLACE VIEW v AS SELECT random() FROM t LIMIT 1")
    connection.execute("INSERT INTO t VALUES (2)")
    assert replica.rows("FROM v") == replica.rows("FROM v")
    other.execute("COMMIT")
    assert replica.rows("FROM v") != replica.rows("FROM v")
