"""The protocol's state machine. Each conversation must go exactly as it does with PostgreSQL."""

import itertools
import random

import pytest

from support import wire
from support.wire import (
    FLUSH,
    SYNC,
    bind,
    close_portal,
    close_statement,
    describe_portal,
    describe_statement,
    execute,
    frame,
    parse,
)

SETUP = """CREATE TABLE t(id int PRIMARY KEY, s text, n numeric(10,2), ts timestamp);
           INSERT INTO t(id, s) VALUES (1, 'a'), (2, 'b'), (3, 'c')"""
COUNT = "SELECT count(*) FROM t"
schemas = itertools.count()


def series(count):
    return f"SELECT x::bigint FROM generate_series(1, {count}) g(x)"


def insert(key):
    return f"INSERT INTO t(id) VALUES ({key})"


def run(sql, *values):
    return parse(sql) + bind(values) + describe_portal() + execute()


def batch(keys):
    rows = ([str(key), "é" * 9 if key % 3 else None, "1.005", "2020-01-02"] for key in keys)
    steps = (bind(row) + describe_portal() + execute() for row in rows)
    return parse("INSERT INTO t(id, s, n, ts) VALUES ($1, $2, $3, $4)") + b"".join(steps)


def types_of(sql, *oids):
    return parse(sql, oids=oids) + describe_statement()


# A string is a simple query. Bytes are extended messages, and get a Sync.
CONVERSATIONS = {
    "empty": ["", ";", "-- nothing", run(""), run(" ; "), types_of("")],
    "several statements": ["SELECT 1; SELECT ';'; SELECT $$;$$", run("SELECT 1; SELECT 2")],
    "one string is one transaction": [f"{insert(4)}; SELECT nope", COUNT],
    "COMMIT inside a string": [f"{insert(4)}; COMMIT; {insert(5)}; {insert(1)}", COUNT],
    "BEGIN inside a string": [f"{insert(4)}; BEGIN; {insert(5)}", "ROLLBACK", COUNT],
    "a pipeline is one transaction": [run(insert(4)) + run("SELECT nope") + run(insert(5)), COUNT],
    "a pipeline commits": [run(insert(4)) + FLUSH + run(insert(5)), "ROLLBACK", COUNT],
    "a query is skipped after an error": [run("SELECT nope") + wire.query(insert(4)), COUNT],
    "a long pipeline of inserts": [
        batch(range(4, 6000)) + run(COUNT) + batch(range(9000, 9030)),
        "SELECT count(*), sum(id)::int, sum(n)::int, count(s), max(ts) FROM t",
        batch(range(-50, 0)) + bind(["x", None, None, None]) + execute() + batch([0]),
        *("BEGIN", batch(range(-50, -25)) + FLUSH + batch(range(-25, 0)), COUNT, "ROLLBACK", COUNT),
    ],
    "pipelined rows that refer to each other": [
        "CREATE TABLE tree(id int PRIMARY KEY, parent int REFERENCES tree)",
        parse("INSERT INTO tree VALUES ($1, $2)")
        + b"".join(bind([str(i), str(i - 1) if i else None]) + execute() for i in range(30)),
    ],
    "failed transaction": [
        *("BEGIN", "BEGIN", insert(4), insert(1), "SELECT 1", "SHOW TimeZone", ""),
        *(run("SELECT 1"), run("COMMIT"), COUNT, "COMMIT", "ROLLBACK"),
    ],
    "chained transactions": [
        *("START TRANSACTION READ ONLY", "COMMIT AND CHAIN", insert(4), "END"),
        *("ROLLBACK AND CHAIN", "BEGIN WORK", "ABORT AND NO CHAIN"),
    ],
    "read only": [
        *("BEGIN", COUNT, "SET TRANSACTION READ ONLY", insert(4), "ROLLBACK"),
        *("BEGIN READ ONLY", COUNT, "SET TRANSACTION READ WRITE", "ROLLBACK"),
        *("SET default_transaction_read_only = on", insert(4), "BEGIN READ WRITE", insert(4)),
        *("COMMIT", "RESET default_transaction_read_only", insert(5), COUNT),
    ],
    "isolation": [
        *("BEGIN ISOLATION LEVEL REPEATABLE READ, READ WRITE", "SHOW transaction_isolation"),
        *("COMMIT", "SHOW TRANSACTION ISOLATION LEVEL", "SET TRANSACTION READ ONLY", insert(4)),
    ],
    "savepoints": [
        *("SAVEPOINT a", "BEGIN", insert(4), "SAVEPOINT a", "SELECT nope", "RELEASE a"),
        *("ROLLBACK TO a", "ROLLBACK TO b", "ROLLBACK TO SAVEPOINT a", insert(5), "RELEASE a"),
        *("COMMIT", COUNT),
    ],
    "a savepoint before all writes": [
        *("BEGIN", COUNT, "SAVEPOINT a", insert(4), insert(1), "ROLLBACK TO a", insert(5)),
        *("COMMIT", "SELECT id FROM t ORDER BY id"),
    ],
    "tags": [
        "/* a note */ CREATE VIEW v AS SELECT 1 AS x; CREATE TABLE u AS SELECT * FROM t",
        "CREATE UNIQUE INDEX i ON u(id); DROP INDEX i; ALTER TABLE u ADD b int NOT NULL DEFAULT 1",
        "WITH c AS (SELECT 2 AS x) UPDATE t SET s = 'z' WHERE id IN (SELECT x FROM c)",
        "WITH gone AS (DELETE FROM u WHERE id = 1 RETURNING id) SELECT * FROM gone",
        "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE",
        "COMMENT ON TABLE t IS 'x'; TRUNCATE u; ANALYZE t; DROP VIEW v; VALUES (1), (2); TABLE u",
        run("INSERT INTO t(id) VALUES (8), (9) RETURNING id"),
        "VACUUM",
    ],
    "a portal pages": [
        parse(series(20)) + bind() + execute(max_rows=10) * 4,
        parse(series(4100)) + bind() + describe_portal() + execute(max_rows=2048) * 3,
    ],
    "portals interleave": [
        "BEGIN",
        parse(series(9000), "a") + bind([], "a", "p") + bind([], "a", "q") + bind([], "a", "p"),
        "ROLLBACK; BEGIN",
        bind([], "a", "p") + bind([], "a", "q") + execute("p", 3000) + execute("q", 1),
        insert(4),
        execute("p", 3000) + execute("q") + close_statement("x") + execute("p"),
        "COMMIT",
        execute("p"),
        COUNT,
    ],
    "a portal does not see writes after its Bind": [
        *("BEGIN", parse(COUNT, "a") + bind([], "a", "p"), insert(4), execute("p")),
        bind([], "a", "q") + batch(range(5, 50)) + describe_portal("q") + execute("q"),
        *(bind([], "a", "r"), "DELETE FROM t", execute("r"), "ROLLBACK", "BEGIN"),
        *(bind([], "a", "p"), "SAVEPOINT s", insert(4), "ROLLBACK TO s", execute("p"), "COMMIT"),
        bind([], "a", "p") + run(insert(4)) + execute("p"),
        bind([], "a", "p") + run(insert(5)),
        COUNT,
    ],
    "FETCH from a portal that is only bound": [
        *("BEGIN", parse(series(9)) + bind([], "", "p"), "FETCH 2 p", "MOVE 2 p", execute("p")),
    ],
    "no constraint is deferrable": [
        *("BEGIN", "SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED", insert(1)),
    ],
    "a portal ends at Sync": [parse(series(9)) + bind([], "", "p") + execute("p", 1), execute("p")],
    "a suspended write is not lost": [
        "CREATE SEQUENCE q",
        parse("UPDATE t SET s = 'z' RETURNING s") + bind() + execute(max_rows=1),
        "BEGIN",
        insert(4),
        parse(f"SELECT nextval('q') FROM ({series(9000)}) z") + bind() + execute(max_rows=1),
        "COMMIT",
        "SELECT s FROM t ORDER BY id",
    ],
    "a write runs once": [parse(insert(4)) + bind() + execute() * 2, COUNT],
    "statement names": [
        *(parse("SELECT 1", "a"), parse("SELECT 2", "a"), bind(statement="b"), bind()),
        *(describe_statement("b"), describe_portal("b"), close_portal("b"), close_statement("a")),
        *(parse("SELECT 2", "a"), "DEALLOCATE a", "DEALLOCATE a", parse("SELECT 1"), ";", bind()),
    ],
    "wrong counts": [
        parse("SELECT $1::int") + bind(),
        parse("SELECT 1") + bind(["1"]),
        parse("SELECT 1", oids=[23]) + bind(["1"]) + execute(),
    ],
    "Describe runs nothing": [
        "CREATE SEQUENCE q",
        types_of("SELECT nextval('q')") + bind() + describe_portal(),
        types_of(f"{insert(4)} RETURNING id, s") + bind() + describe_portal(),
        f"SELECT nextval('q'), ({COUNT})",
    ],
    "parameter types": [
        types_of("SELECT s, n FROM t WHERE id = $1 LIMIT $2"),
        types_of("INSERT INTO t VALUES ($1, $2, $3, $4)"),
        types_of("INSERT INTO t SELECT $1, $2 || 'x', greatest(1, 2), $3 WHERE NOT $4"),
        types_of("INSERT INTO t (s, id) SELECT (SELECT max(s) FROM t), $1 AS x FROM t")
        + bind(["7"])
        + execute(),
        types_of("SELECT $1") + bind(["x"]) + execute(),
        types_of("SELECT $1 + 1") + bind(["41"]) + execute(),
        types_of("SELECT $1 + 1, $2", 20, 16) + bind(["41", None]) + execute(),
        types_of("SELECT $1 + 1, id = $2 FROM t WHERE n * $3 > 0") + bind("112") + execute(),
        types_of("SELECT s FROM t WHERE id = ANY($1) ORDER BY s") + bind(["{1,3}"]) + execute(),
        types_of("SELECT 'a' || $1, upper($2)") + bind("bc") + execute(),
        types_of("SELECT ts + $1 FROM t") + bind(["1 day"]) + execute(),
        types_of("SELECT x::int FROM generate_series(1, $1) g(x)") + bind("2") + execute(),
        types_of("SELECT $1 || x FROM generate_series(1, $2) g(x)") + bind("a1") + execute(),
        types_of("SELECT $1, 'a' || $2, $3 + 1, lower($4)") + bind([None] * 4) + execute(),
        types_of("SELECT n * $1, coalesce($2, n) FROM t", 1700) + bind(["2.5", None]) + execute(),
        types_of("SELECT date_trunc($1, ts), $2::date FROM t") + bind(["day", None]) + execute(),
        types_of("SELECT s FROM t WHERE $1::int IS NULL OR id = $1") + bind([None]) + execute(),
        types_of("UPDATE t SET id = id + $1 WHERE s LIKE $2 RETURNING id") + bind("9a") + execute(),
        types_of("SELECT round(1.55, $1)") + bind("1") + execute(),
        types_of("SELECT $2::int", 25) + bind("12") + execute(),
        run("SELECT id FROM t WHERE id + $1 = 3 AND s = $2", "1", "b"),
        run("SELECT $1::int", "x"),
    ],
    "a kept plan follows the search path": [
        "CREATE TABLE u(x int)",
        parse("INSERT INTO u VALUES ($1)", "a") + (bind("1", "a") + execute()) * 3,
        "CREATE TEMP TABLE u(x int)",
        bind("2", "a") + execute(),
        "SELECT * FROM u",
    ],
    "cursors": [
        f"DECLARE c CURSOR FOR {series(5)}",
        f"BEGIN; DECLARE c NO SCROLL CURSOR FOR {series(9000)}",
        *("FETCH 0 c", "FETCH c", "FETCH FORWARD 2 IN c", insert(4), "MOVE 3000 FROM c"),
        *("FETCH ABSOLUTE 5000 c", "FETCH RELATIVE 10 c", run("FETCH 3 c"), describe_portal("c")),
        *("MOVE ALL c", "FETCH ALL c", "FETCH PRIOR c", "ROLLBACK", "FETCH c", "CLOSE c"),
    ],
    "cursors with parameters and formats": [
        "BEGIN",
        run("DECLARE c BINARY CURSOR FOR SELECT id FROM t WHERE id >= $1 ORDER BY id", "2"),
        *("FETCH c", run("FETCH c"), "DECLARE c CURSOR FOR SELECT 1", "ROLLBACK"),
    ],
    "a cursor keeps its snapshot": [
        "BEGIN; DECLARE c CURSOR FOR SELECT id FROM t ORDER BY id; DELETE FROM t; FETCH ALL c; END"
    ],
    "held cursors": [
        f"DECLARE a CURSOR WITH HOLD FOR {series(5000)}",
        f"BEGIN; DECLARE b CURSOR WITH HOLD FOR {series(5000)}; FETCH b; COMMIT",
        f"BEGIN; DECLARE c CURSOR WITH HOLD FOR {series(5)}; FETCH a; ROLLBACK",
        *("FETCH c", "MOVE 4000 a; FETCH a", "FETCH ALL b", "CLOSE ALL", "FETCH a"),
    ],
    "PREPARE": [
        "PREPARE a(int, numeric(10,2)) AS INSERT INTO t(id, n) VALUES ($1, $2)",
        "PREPARE b AS SELECT id, n FROM t WHERE id > $1 ORDER BY id",
        *("EXECUTE a(2 + 2, '1.5')", "EXECUTE a(5)", "EXECUTE b(3)", run("EXECUTE b(2)")),
        *("EXECUTE c", "PREPARE b AS SELECT 1", "PREPARE c AS SELECT nope", "PREPARE c AS BEGIN"),
        *(bind("3", "b") + execute(), "DEALLOCATE ALL", "EXECUTE b(1)"),
    ],
    "settings follow transactions": [
        *("SET application_name = 'a'", "SET application_name = b; SELECT nope"),
        *("SHOW application_name", "BEGIN", "SET LOCAL TimeZone = 'Asia/Tokyo'", "SAVEPOINT s"),
        *("SET TIME ZONE 'Europe/Paris'", "SELECT timestamptz '2020-01-01 00:00+00'"),
        *("ROLLBACK TO s", "SELECT timestamptz '2020-01-01 00:00+00'", "COMMIT", "SHOW TimeZone"),
        *("SET LOCAL application_name = c", "RESET ALL", "SHOW application_name"),
    ],
    "time zones by offset": [
        f"SET TIME ZONE {zone}; SELECT timestamptz '2020-01-01 00:00+00'"
        for zone in (
            *("-5", "5.5", "0", "'GMT+2'", "'GMT-05:30'", "'UTC+3'", "'+02:00'", "'<+02>-02'"),
            *("INTERVAL '-03:30' HOUR TO MINUTE", "'Etc/GMT+2'", "utc", "LOCAL", "'+1:99'"),
        )
    ],
    "setting values": [
        *("SET statement_timeout TO 90000", "SHOW statement_timeout", "SET statement_timeout = x"),
        *("SET SESSION statement_timeout = DEFAULT", run("SHOW statement_timeout"), "SET nope = 1"),
        *(
            "SET server_version = '9'",
            "SET DateStyle = ISO, DMY",
            "SET NAMES 'utf8'",
            "SET ROLE NONE",
        ),
        *("SET client_min_messages = error", "COMMIT", "SET SESSION AUTHORIZATION DEFAULT"),
        *("SET extra_float_digits = -1", "SHOW extra_float_digits", "SET application_name"),
    ],
    "setting functions": [
        "SELECT current_setting('app.name', true), set_config('app.name', 'ann', false)",
        "SELECT set_config('application_name', 'x', true); SHOW application_name",
        "SELECT current_setting('App.Name'), current_setting('application_name')",
        "SELECT current_setting('nope')",
        "SELECT set_config('TimeZone', 'Nowhere', false)",
        "RESET app.name; SHOW app.name",
    ],
    "DISCARD ALL": [
        "CREATE TEMP TABLE a(x int); CREATE TEMP VIEW b AS SELECT 1 AS x; PREPARE p AS SELECT 1",
        "SET application_name = x; DECLARE c CURSOR WITH HOLD FOR SELECT 1",
        *("BEGIN", "DISCARD ALL", "ROLLBACK", "DISCARD ALL", "TABLE a", "TABLE b", "EXECUTE p"),
        *("FETCH c", "SHOW application_name"),
    ],
    "error codes": [
        *("SELECT * FROM absent", "SELEC 1", insert(1), insert("NULL"), "CREATE TABLE t(x int)"),
        *("SELECT 'x'::int", "SELECT nope(1)", "SELECT id FROM t, t u", "SELECT id, max(s) FROM t"),
        *("SELECT 2147483647 + id FROM t", "SELECT 1 % (id - 1) FROM t", "SELECT (TABLE t)[", "("),
        *("SELECT (SELECT id FROM t)", "SELECT 'x'::date", "SELECT 1::nope", "DROP VIEW t"),
        *("CREATE TABLE nope.u(x int)", "ALTER TABLE t ADD id int", "UPDATE t SET nope = 1"),
        "CREATE TABLE u(x int CHECK (x > 0) REFERENCES t)",
        *("INSERT INTO u VALUES (0)", "INSERT INTO u VALUES (9)", "DROP TABLE t", "SELECT t.no"),
        *("SELECT '2020-13-01'::date", "SELECT 1000::numeric(2,0)", "SELECT $1", "SELECT 'open"),
    ],
    "malformed messages": [
        *(
            frame("P", b"x"),
            parse("") + frame("B", b"\0\0\xff\xff"),
            frame("D", b"X\0"),
            frame("E", b"\0"),
        ),
        *(frame("C"), frame("P", b"\0SELECT '\xff'\0\0\0"), frame("d", b"x") + frame("c")),
        COUNT,
    ],
}


def outcome(client, step):
    reply = client.query(step) if isinstance(step, str) else client.exchange(step, SYNC)
    # Whether RowDescription precedes an error depends on when an engine meets that error.
    kinds = reply.kinds.replace("TE", "E")
    return {
        "kinds": kinds,
        "tags": reply.tags,
        "sqlstate": reply.sqlstate,
        "status": reply.status,
        "warnings": [wire.Refusal(body).sqlstate for body in reply.of("N")],
        "changes": reply.of("S"),
        "parameters": reply.of("t"),
        "columns": [(column.oid, column.format) for column in reply.columns]
        if "T" in kinds
        else [],
        "rows": reply.raw_rows,
    }


@pytest.fixture(scope="module")
def shared_account(server):
    return server.account()


@pytest.fixture
def pair(shared_account, postgres):
    schema = f"s{next(schemas)}"
    with shared_account.wire() as ours, postgres.wire() as theirs:
        for client in (ours, theirs):
            client.query(f"CREATE SCHEMA {schema}; SET search_path = {schema}; {SETUP}").ok()
        yield ours, theirs


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversation(pair, name):
    ours, theirs = pair
    for step in CONVERSATIONS[name]:
        assert outcome(ours, step) == outcome(theirs, step), step


@pytest.mark.parametrize("seed", range(4))
def test_random_conversation(pair, seed):
    ours, theirs = pair
    chance = random.Random(seed)
    statements = [
        *("BEGIN", "COMMIT", "ROLLBACK", COUNT, "SELECT nope", "FETCH 2 c", "CLOSE ALL"),
        *(f"DECLARE c CURSOR WITH HOLD FOR {series(3000)}", "DELETE FROM t WHERE id > 5"),
        *("SET application_name = a", "SET LOCAL application_name = b", "SHOW application_name"),
        *map(insert, range(3, 9)),
    ]
    for _ in range(150):
        picked = chance.choices(statements, k=chance.randint(1, 3))
        step = "; ".join(picked) if chance.random() < 0.5 else b"".join(map(run, picked))
        mine, wanted = outcome(ours, step), outcome(theirs, step)
        for key in ("tags", "sqlstate", "status", "changes", "rows"):
            assert mine[key] == wanted[key], picked


def test_error_positions_count_characters(pair):
    for step in ("SELECT 'é'; SELECT 'ü', nope", "/* é */ SELECT 1 FROM t WHERE nope"):
        ours, theirs = (client.query(step).error.fields["P"] for client in pair)
        assert ours == theirs
    step = parse(" /* é */ DECLARE c CURSOR FOR SELECT 'ü' FROM absent")
    ours, theirs = (client.exchange(step, SYNC).error.fields["P"] for client in pair)
    assert ours == theirs


def test_messages_may_arrive_a_byte_at_a_time(pair):
    ours, _ = pair
    for byte in run("SELECT s FROM t WHERE id = $1", "2") + SYNC:
        ours.send(bytes([byte]))
    assert ours.exchange().ok().rows == [("b",)]


def test_flush_and_errors_send_without_sync(pair):
    ours, _ = pair
    assert ours.exchange(run("SELECT 1"), FLUSH, until="C").kinds == "12TDC"
    assert ours.exchange(run("SELECT nope"), until="E").kinds == "E"
    assert ours.exchange(SYNC).status == "I"
