"""Datasets and targets: what arrives, from a second Brood and from PostgreSQL."""

import itertools
import json
import random
from types import SimpleNamespace

import pytest

from conftest import serving
from support.checks import eventually
from support.sharing import quoted
from support.syncing import LOOPBACK, link

serial = itertools.count(1)
SERVER_FLAGS = LOOPBACK


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("other")) as server:
        yield server


@pytest.fixture
def far(request, account, other, postgres):
    """A connection, and a client at its far end. A Brood stands in for MotherDuck."""
    kind = getattr(request, "param", "brood")
    if kind == "postgres":
        remote, database = postgres, f"sync{next(serial)}"
        with postgres.connect() as admin:
            admin.execute(f"CREATE DATABASE {database}")
    else:
        remote, database = other.account(), "my_db"
    with remote.connect(database) as client:
        made = link(account, remote, type=kind, database=database).ready()
        yield SimpleNamespace(link=made, client=client, run=client.execute, kind=kind)


every_kind = pytest.mark.parametrize("far", ["brood", "postgres", "motherduck"], indirect=True)
both_dialects = pytest.mark.parametrize("far", ["brood", "postgres"], indirect=True)

VALUES = [
    ("BIGINT", "-9223372036854775808"),
    ("INTEGER", "2147483647"),
    ("SMALLINT", "-32768"),
    ("FLOAT8", "0.30000000000000004"),
    ("FLOAT8", "-Infinity"),
    ("REAL", "1.1754944e-38"),
    ("VARCHAR", "tab\t line\n back\\slash \\N it''s 🦆"),
    ("TEXT", ""),
    ("BOOLEAN", "false"),
    ("DATE", "0001-01-01"),
    ("TIMESTAMP", "2026-03-08 02:30:00.000001"),
    ("TIMESTAMPTZ", "2026-03-08 02:30:00.999999-08"),
    ("UUID", "ffffffff-0000-4000-8000-000000000001"),
    ("JSON", '{"a": [1.10, null]}'),
    ("DECIMAL(38,10)", "-9999999999999999999999999999.9999999999"),
    ("INTERVAL", "14 months 3 days 00:00:01.5"),
    ("BYTEA", "\\x00ff5c"),
]


@every_kind
def test_values_arrive_exactly_in_both_directions(far, connection):
    row = ", ".join(f"'{text}'::{kind} AS c{i}" for i, (kind, text) in enumerate(VALUES))
    far.run(f"CREATE TABLE t AS SELECT {row}; INSERT INTO t (c0) VALUES (NULL)")
    far.link.dataset("t").ready()
    far.link.target("back", "FROM t; -- all of it").ready()
    expected = far.client.rows("SELECT * FROM t ORDER BY c0")
    assert connection.rows("SELECT * FROM t ORDER BY c0") == expected
    assert far.client.rows("SELECT * FROM back ORDER BY c0") == expected
    assert connection.value("SELECT typeof(c14) FROM t LIMIT 1") == "DECIMAL(38,10)"


def test_duckdb_types_stay_and_nested_ones_become_json(far, connection):
    far.run(
        "CREATE TABLE t AS SELECT 1::TINYINT a, 2::UBIGINT b, [1, NULL] c, {'x': [1]} d,"
        " 'k'::ENUM('k', 'l]') e, NULL::INT[] f, 'a' || chr(0) g"
    )
    far.link.dataset("t").ready()
    kinds = [row[1] for row in connection.rows("DESCRIBE t")]
    assert kinds == ["TINYINT", "UBIGINT", "JSON", "JSON", "VARCHAR", "JSON", "VARCHAR"]
    assert connection.rows("FROM t") == [(1, 2, [1, None], {"x": [1]}, "k", None, "a\0")]


@pytest.mark.parametrize("far", ["postgres"], indirect=True)
def test_postgres_types_that_duckdb_lacks(far, connection):
    far.run(
        "CREATE DOMAIN price AS numeric(6,2); CREATE TYPE pair AS (a int, b text);"
        "CREATE TABLE t AS SELECT 1.5::price a, ARRAY['x'] b, (1, 'y')::pair c, '{}'::jsonb d,"
        " 1e-50::numeric e, '10.0.0.1/8'::inet f"
    )
    far.link.dataset("t").ready()
    tiny = "0." + "0" * 49 + "1"
    assert connection.rows("FROM t") == [(1.5, ["x"], {"a": 1, "b": "y"}, {}, tiny, "10.0.0.1/8")]
    assert connection.value("SELECT typeof(a) FROM t") == "DECIMAL(6,2)"


@every_kind
def test_names_stay_names(far, connection):
    name = "a\"; DROP TABLE t; --'%s\\"
    far.run(f"CREATE SCHEMA {quoted(name)}")
    table = f"{quoted(name)}.{quoted(name)}"
    far.run(f"CREATE TABLE {table} AS SELECT 1 AS {quoted(name)}")
    assert {"schema": name, "name": name} in far.link.force().ready().get()["contents"]
    place = {"schema": name, "table_name": name}
    far.link.dataset(
        name,
        options=place,
        destination={"database": "my_db", **place},
        incremental_column=name,
        upsert_columns=[name],
    ).ready().force().ready()
    assert connection.rows(f"SELECT {quoted(name)} FROM {table}") == [(1,)]
    far.link.target(name, f"SELECT 2 AS {quoted(name)}", options=place).ready()
    assert far.client.rows(f"SELECT {quoted(name)} FROM {table}") == [(2,)]


@both_dialects
@pytest.mark.parametrize("key", [["id"], []])
def test_copy_follows_a_source_with_many_ties(far, connection, key):
    """Without a key, rows repeat and are never updated."""
    chance = random.Random(9)
    far.run("CREATE TABLE t (id INTEGER, day DATE, n INTEGER)")
    dataset = far.link.dataset("t", incremental_column="day", upsert_columns=key).ready()
    day = 0
    for step in range(6):
        day += chance.randrange(2)
        for _ in range(chance.randrange(6)):
            which = chance.randrange(8)
            if key:
                far.run(f"DELETE FROM t WHERE id = {which}")
            far.run(f"INSERT INTO t VALUES ({which}, DATE '2026-01-01' + {day}, {step})")
        dataset.force().ready()
        everything = "SELECT * FROM t ORDER BY 1, 2, 3"
        assert connection.rows(everything) == far.client.rows(everything)


@every_kind
def test_only_new_rows_move_and_late_ones_need_a_lookback(far, connection):
    def add(hours):
        far.run(
            f"INSERT INTO t VALUES (TIMESTAMPTZ '2026-01-01 00:00Z' + INTERVAL '{hours} hours')"
        )

    far.run("CREATE TABLE t (seen TIMESTAMPTZ); INSERT INTO t VALUES ('infinity')")
    for hours in range(0, 100, 10):
        add(hours)
    dataset = far.link.dataset("t", incremental_column="seen").ready()
    for hours in (100, 85, 5):
        add(hours)
    assert dataset.force().ready().get()["row_count"] == 12
    assert [run["rows"] for run in dataset.runs()] == [3, 11]
    assert dataset.patch(lookback="20h").ready().get()["row_count"] == 13
    far.run("DELETE FROM t WHERE seen = 'infinity'")
    dataset.force(full_refresh=True).ready()
    assert connection.rows("FROM t ORDER BY 1") == far.client.rows("SELECT * FROM t ORDER BY 1")


@pytest.mark.parametrize(
    ("value", "lookback"),
    [
        ("'2026-01-01 00:00:00.999999999'::TIMESTAMP_NS", None),
        ("9007199254740995.999::DECIMAL(30,3)", None),
        ("9007199254740995.999::DECIMAL(30,3)", 1),
        ("0::UTINYINT", 5),
    ],
)
def test_cursor_keeps_its_precision(far, value, lookback):
    far.run(f"CREATE TABLE t AS SELECT {value} AS n")
    dataset = far.link.dataset("t", incremental_column="n", lookback=lookback).ready()
    far.run("INSERT INTO t FROM t")
    assert dataset.force().ready().get()["row_count"] == 2


def test_newest_version_of_a_key_wins(far, connection):
    far.run("CREATE TABLE t AS FROM (VALUES (1, 2, 'b'), (1, 1, 'a'), (2, 1, 'c')) v(id, n, x)")
    dataset = far.link.dataset("t", incremental_column="n", upsert_columns=["id"], lookback=1)
    dataset.ready()
    assert connection.rows("SELECT x FROM t ORDER BY id") == [("b",), ("c",)]
    far.run("INSERT INTO t VALUES (2, 4, 'e'), (2, 3, 'd')")
    dataset.force().ready()
    assert connection.rows("SELECT x FROM t ORDER BY id") == [("b",), ("e",)]


@both_dialects
@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("INSERT INTO t VALUES (2, NULL, 1)", 'incremental column "n" is NULL in 1 of the rows'),
        ("INSERT INTO t VALUES (NULL, 2, 1)", 'upsert column "id" is NULL'),
        ("ALTER TABLE t DROP COLUMN n", 'incremental column "n" does not exist'),
        ("ALTER TABLE t ALTER n TYPE TEXT", "must be a date, a timestamp or an exact number"),
        ("ALTER TABLE t ALTER x TYPE FLOAT8", 'column "x" from BIGINT to DOUBLE without loss'),
        ("DROP TABLE t", "remote server: "),
    ],
)
def test_run_that_would_lose_something_stops(far, connection, change, complaint):
    far.run("CREATE TABLE t AS SELECT 1 AS id, 1 AS n, 1::BIGINT AS x")
    dataset = far.link.dataset("t", incremental_column="n", upsert_columns=["id"]).ready()
    far.run("INSERT INTO t VALUES (3, 3, 3)")
    far.run(change)
    assert complaint in dataset.force().error()
    assert connection.rows("FROM t") == [(1, 1, 1)]


@both_dialects
def test_columns_are_added_widened_and_kept(far, connection):
    far.run("CREATE TABLE t AS SELECT 1 AS n, 1 AS x, 'old' AS gone UNION ALL SELECT 2, 2, 'tie'")
    dataset = far.link.dataset("t", incremental_column="n").ready()
    for change in ("ADD more TEXT", "ALTER x TYPE BIGINT", "DROP COLUMN gone"):
        far.run(f"ALTER TABLE t {change}")
    far.run("INSERT INTO t VALUES (3, 5000000000, 'new')")
    notes = dataset.force().ready().runs()[0]["notes"]
    assert notes == ['widened column "x" to BIGINT', 'added column "more"']
    assert connection.rows("FROM t ORDER BY n") == [
        (1, 1, "old", None),
        (2, 2, None, None),
        (3, 5000000000, None, "new"),
    ]


def test_another_source_or_a_lost_table_starts_afresh(far, connection):
    far.run("CREATE TABLE t AS SELECT 9 AS n; CREATE TABLE u AS SELECT 1 AS n")
    dataset = far.link.dataset("t", incremental_column="n").ready()
    dataset.patch(options={"table_name": "u"}).ready()
    assert connection.rows("FROM t") == [(1,)]
    connection.execute("DROP TABLE t")
    dataset.force().ready()
    assert connection.rows("FROM t") == [(1,)]


def test_a_transfer_takes_syncs_along(far, server, account):
    far.run("CREATE TABLE t AS SELECT 1 AS x")
    dataset, heir = far.link.dataset("t").ready(), server.account()
    inheriting = heir.connect()
    inheriting.execute("CREATE TABLE t AS SELECT 'mine' AS x")
    user = f"/v1/users/{account.name}"
    server.admin.api("POST", f"{user}/suspend")
    server.admin.api("POST", f"{user}/transfer", {"to": heir.name})
    server.admin.api("DELETE", user)

    far.run("UPDATE t SET x = 2")
    dataset.account = heir
    assert dataset.get()["archived_at"]
    heir.api("POST", f"{dataset.path}/unarchive")
    dataset.ready()
    assert inheriting.rows(f"FROM t, my_db_{account.name}.t") == [("mine", 2)]


@every_kind
def test_target_that_fails_midway_leaves_the_old_table(far):
    far.run("CREATE TABLE t AS SELECT 1 AS old")
    sql = "SELECT if(i < 250000, i, error('late')) AS n FROM range(300000) r(i)"
    target = far.link.target("t", sql)
    assert "late" in target.error()
    assert far.client.rows("SELECT old FROM t") == [(1,)]
    target.patch(source={"sql": "SELECT range AS n, [n] AS l FROM range(3)"}).ready()
    assert far.client.rows("SELECT * FROM t") == [(0, [0]), (1, [1]), (2, [2])]
    assert [table["name"] for table in far.link.force().ready().get()["contents"]] == ["t"]


@pytest.mark.parametrize("far", ["postgres"], indirect=True)
def test_postgres_reader_with_an_older_snapshot_finds_rows(far):
    target = far.link.target("t", "SELECT 1 AS n").ready()
    far.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    target.force().ready()
    assert far.client.rows("SELECT n FROM t") == [(1,)]
    assert "63 bytes" in far.link.target("t" * 64, "SELECT 1").error()


def test_schedule_runs_until_archived(far, account, connection):
    far.run("CREATE TABLE t AS SELECT 1 AS n")
    dataset = far.link.dataset("t", schedule="1s").ready()
    far.run("UPDATE t SET n = 2")
    eventually(lambda: connection.rows("FROM t") == [(2,)])
    account.api("POST", f"{dataset.path}/archive")
    assert dataset.settled()["next_run_at"] is None
    assert account.http("POST", f"{dataset.path}/force_update").status == 409
    account.api("POST", f"{dataset.path}/unarchive")
    assert account.http("DELETE", far.link.path).status == 409
    account.api("DELETE", dataset.path)
    account.api("DELETE", far.link.path)
    assert account.api("GET", "/connections") == []


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"options": {}}, 'missing field "table_name" in options'),
        ({"options": {"table_name": "t", "where": "1"}}, 'unknown field "where" in options'),
        ({"options": {"table_name": 1}}, "table_name must be a string"),
        ({"destination": {"database": "md:my_db?a=b", "table_name": "t"}}, "without connection"),
        ({"schedule": "1ms"}, "schedule must be an interval"),
        ({"lookback": "1h"}, "lookback needs an incremental_column"),
        ({"upsert_columns": [""]}, "each of upsert_columns must be a string"),
    ],
)
def test_bad_request_is_refused(far, account, fields, complaint):
    body = {
        "name": "d",
        "connection_id": far.link.id,
        "options": {"table_name": "t"},
        "destination": {"database": "my_db", "table_name": "t"},
    }
    reply = account.http("POST", "/v1/datasets", body | fields)
    assert reply.status == 400
    assert complaint in json.loads(reply.body)["message"]
