"""Writes from several accounts: the lease, and grants on one schema."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest

from support.checks import refused
from support.load import pid_of
from support.sharing import Shared, quoted

WRITE = "WRITE ON SHARE s"
LEDGER = """
    CREATE TABLE counter AS SELECT 0 AS n; CREATE SEQUENCE ids;
    CREATE TABLE log (id BIGINT PRIMARY KEY DEFAULT nextval('ids'), who INT)
"""


def race(connections, work):
    with ThreadPoolExecutor(len(connections)) as pool:
        return list(pool.map(work, connections))


def until_serialized(connection, transaction):
    """Returns how often the lease was the obstacle, and not a session on the same duckling."""
    failures = 0
    while True:
        try:
            transaction()
            return failures
        except psycopg.errors.SerializationFailure as error:
            failures += "another writer" in str(error)
            assert failures < 100, "a writer starves"
            connection.execute("ROLLBACK")


@pytest.mark.threads
def test_single_statements_never_conflict(server):
    shared = Shared(server, setup=LEDGER)
    writers = [shared.owner, shared.reader(WRITE), shared.reader(WRITE)]

    def work(connection):
        for _ in range(25):
            connection.execute("UPDATE d.counter SET n = n + %s", [1], prepare=True)

    race(writers, work)
    assert [each.value("FROM d.counter") for each in writers] == [75] * 3


@pytest.mark.threads
def test_no_update_is_lost_between_a_read_and_a_write(server):
    shared = Shared(server, setup=LEDGER)
    accounts = [shared.account, shared.guest(WRITE), shared.guest(WRITE)]

    def work(connection):
        def increment():
            connection.execute("BEGIN")
            n = connection.value("FROM d.counter")
            connection.execute("UPDATE d.counter SET n = %s", [n + 1])
            connection.execute("INSERT INTO d.log (who) VALUES (%s)", [n])
            connection.execute("COMMIT")

        for _ in range(10):
            until_serialized(connection, increment)

    race([each.connect() for each in accounts * 2], work)
    assert shared.owner.value("FROM counter") == 60
    assert shared.owner.value("SELECT list(who ORDER BY who) FROM log") == list(range(60))


@pytest.mark.threads
def test_every_way_of_inserting_keeps_its_rows(server):
    shared = Shared(server, setup=LEDGER)
    accounts = [shared.account, shared.guest(WRITE), shared.guest(f"{WRITE} SCHEMA main")]

    def work(connection):
        drawn = []
        connection.execute("PREPARE add AS INSERT INTO d.log (who) VALUES ($1)")
        for _ in range(4):
            drawn.append(connection.value("SELECT nextval('d.main.ids')"))
            connection.execute("EXECUTE add(1)")
            with connection.cursor().copy("COPY d.log (who) FROM STDIN") as copy:
                copy.write("2\n2\n")
            connection.cursor().executemany("INSERT INTO d.log (who) VALUES (%s)", [[3]] * 30)
        return drawn

    drawn = sum(race([each.connect() for each in accounts * 2], work), [])
    counts = shared.owner.rows("SELECT who, count(*) FROM log GROUP BY who ORDER BY who")
    assert counts == [(1, 24), (2, 48), (3, 720)]
    ids = drawn + shared.owner.value("SELECT list(id) FROM log")
    assert len(set(ids)) == len(ids)


@pytest.mark.threads
def test_transfers_survive_checkpoints_collection_and_a_filtered_reader(server):
    setup = "CREATE TABLE bank AS SELECT i, 0 AS n FROM range(2) t(i); CREATE TABLE bulk (x BIGINT)"
    shared = Shared(server, setup=setup)
    writers = [shared.account.connect("d"), shared.guest(WRITE).connect("d")]
    shared.url = shared.owner.value("CREATE SHARE part (INCLUDE_PATTERN 'main.bank')")
    reader = shared.reader()

    def work(connection):
        for turn in range(12):
            connection.execute("UPDATE bank SET n = n + 2 * i - 1")
            connection.execute("CREATE OR REPLACE TABLE bulk AS FROM range(200000) t(x)")
            if turn % 4 == 0:
                connection.execute("CHECKPOINT")

    with ThreadPoolExecutor(len(writers)) as pool:
        running = [pool.submit(work, each) for each in writers]
        last = 0
        while not all(each.done() for each in running):
            server.admin.api("POST", "/v1/gc")
            [(total, newest)] = reader.rows("SELECT sum(n), max(n) FROM d.bank")
            assert (total, newest >= last) == (0, True)
            last = newest
        for each in running:
            each.result()
    assert reader.rows("SELECT n FROM d.bank ORDER BY i") == [(-24,), (24,)]


@pytest.mark.parametrize("alias", ["Mixed Case", 'a"b', "it's", "a.b", "naïve\\", "select", "a\nb"])
def test_odd_names(server, alias):
    shared = Shared(server)
    guest = shared.guest(WRITE, alias)
    for connection, table in [
        (guest.connect(), f"{quoted(alias)}.open"),
        (shared.owner, "open"),
        (guest.connect(alias), "open"),
    ] * 2:
        connection.execute(f"BEGIN; UPDATE {table} SET x = x + 1; COMMIT")
    assert shared.owner.value("FROM open") == 7


def test_one_share_under_two_names(server):
    shared = Shared(server)
    writer = shared.reader(WRITE)
    writer.execute(f"ATTACH '{shared.url}' AS twin")
    for name in ["d", "twin"] * 2:
        writer.execute(f"UPDATE {name}.open SET x = x + 1")
    assert writer.value("FROM d.open") == 5


def test_a_transaction_that_has_read_cannot_write_into_the_past(server):
    shared = Shared(server)
    writer = shared.reader(WRITE)
    for early, late in (shared.owner, writer), (writer, shared.owner):
        early.execute("UPDATE d.open SET x = x + 1")
        early.execute("BEGIN; FROM d.open")
        late.execute("UPDATE d.open SET x = x + 1")
        with refused("40001"):
            early.execute("INSERT INTO d.open VALUES (0); COMMIT")
        early.execute("ROLLBACK")
    assert shared.owner.rows("FROM open") == [(5,)]


def test_a_retry_keeps_the_lease_while_it_reads(server):
    shared = Shared(server)
    writer = shared.reader(WRITE)
    with refused("40001"):
        writer.execute("BEGIN; FROM d.open; DELETE FROM d.open")
    writer.execute("ROLLBACK; BEGIN; FROM d.open")
    with ThreadPoolExecutor(1) as pool:
        rival = pool.submit(shared.owner.execute, "UPDATE open SET x = x * 10")
        wait([rival], timeout=0.5)  # longer than a lease is kept unused
        writer.execute("UPDATE d.open SET x = x + 1; COMMIT")
        rival.result()
    assert writer.value("FROM d.open") == 20


def test_a_write_may_follow_other_work_in_its_transaction(server):
    shared = Shared(server)
    writer = shared.reader(WRITE)
    stage = "BEGIN; CREATE TEMP TABLE stage AS {}; INSERT INTO d.open FROM stage; COMMIT"
    writer.execute(stage.format("SELECT 2"))
    writer.execute("DROP TABLE stage")
    shared.owner.execute("DELETE FROM open WHERE x = 1")
    late = stage.format("SELECT 2").replace("INSERT", "FROM d.open; INSERT")
    assert until_serialized(writer, lambda: writer.execute(late)) == 1
    assert shared.owner.rows("FROM open") == [(2,), (2,)]


def test_a_grant_needs_an_automatic_unfiltered_share(server):
    shared = Shared(server)
    guest = shared.guest(WRITE)
    for option in "UPDATE MANUAL", "INCLUDE_PATTERN 'main.open'":
        with refused("2BP01"):
            shared.owner.execute(f"ALTER SHARE s SET ({option})")
    with refused("25006"):
        guest.read_scaling().connect().execute("DELETE FROM d.open")


def test_the_wait_for_a_writer_is_bounded(start_server):
    shared = Shared(start_server("--lease-timeout", "200ms"))
    writer = shared.reader(WRITE)
    with shared.owner.cursor().copy("COPY open FROM STDIN") as copy:
        copy.write("2\n")
        with refused("55P03"):
            writer.execute("DELETE FROM d.open")
        assert writer.value("FROM d.open") == 1
    writer.execute("DELETE FROM d.open WHERE x = 1")
    assert shared.owner.value("FROM open") == 2


@pytest.mark.heavy
def test_an_idle_transaction_loses_to_a_waiting_writer(server):
    shared = Shared(server)
    writer = shared.reader(WRITE)
    shared.owner.execute("BEGIN; INSERT INTO open VALUES (0)")
    writer.execute("UPDATE d.open SET x = 2")
    with refused("40001"):
        shared.owner.execute("COMMIT")
    assert shared.owner.rows("FROM open") == [(2,)]


@pytest.mark.parametrize(
    "fate", [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.heavy)]
)
def test_the_lease_outlives_its_holder(start_server, fate):
    server = start_server("--lease-timeout", "200ms")
    shared = Shared(server)
    guest = shared.guest(WRITE)
    holder = guest.connect()
    holder.execute("UPDATE d.open SET x = 2")
    holder.execute("BEGIN; UPDATE d.open SET x = 100")
    os.kill(pid_of(guest, "rw"), fate)
    shared.owner.execute("UPDATE open SET x = x + 1")
    with pytest.raises(psycopg.OperationalError):
        holder.execute("COMMIT")
    assert guest.connect().value("FROM d.open") == 3


SCHEMAS = """
    CREATE SCHEMA results; CREATE SCHEMA inner_; CREATE SCHEMA inner_.results;
    CREATE TABLE open AS SELECT 1 AS x; CREATE TABLE results.t AS SELECT 1 AS x;
    CREATE TABLE inner_.results.t (x INT); CREATE SEQUENCE ids;
    CREATE VIEW drawn AS SELECT nextval('ids') AS x; CREATE TABLE results.wired (x INT);
    CREATE TRIGGER wire AFTER INSERT ON results.wired FOR EACH STATEMENT DELETE FROM main.open
"""


@pytest.fixture(scope="module")
def confined(server):
    shared = Shared(server, setup=SCHEMAS)
    return shared.owner, shared.guest(f"{WRITE} SCHEMA Results").connect("d")


def outside_results(owner):
    return owner.rows(
        "SELECT x::TEXT FROM open UNION ALL SELECT concat(sql, comment, estimated_size) "
        "FROM duckdb_tables() WHERE database_name = 'd' AND sql NOT LIKE 'CREATE TABLE results.%' "
        "UNION ALL SELECT sql FROM duckdb_sequences() WHERE sequence_name = 'ids' ORDER BY 1"
    )


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO open VALUES (2)",
        "UPDATE d.open SET x = 2",
        "DELETE FROM open USING results.t",
        "TRUNCATE open",
        "MERGE INTO open USING results.t ON true WHEN MATCHED THEN DELETE",
        "WITH gone AS (DELETE FROM open RETURNING x) INSERT INTO results.t FROM gone",
        "EXPLAIN ANALYZE DELETE FROM open",
        "PREPARE p AS DELETE FROM open WHERE x < $1 + 1; EXECUTE p(5)",
        "COPY open FROM STDIN",
        "INSERT INTO inner_.results.t VALUES (1)",
        "INSERT INTO results.wired VALUES (1)",
        "SELECT nextval('ids')",
        "SELECT setval('ids', 9)",
        "FROM drawn",
        "PIVOT (SELECT x, nextval('ids') AS n FROM open) ON x USING sum(n)",
        "CREATE TABLE more (x INT)",
        "CREATE TABLE more AS PIVOT open ON x",
        "EXPLAIN FROM open; DELETE FROM results.t",
        "DELETE FROM results.t; EXPLAIN FROM open",
        "CREATE OR REPLACE VIEW drawn AS SELECT 1",
        "CREATE INDEX i ON open (x)",
        "CREATE MACRO f() AS 1",
        "CREATE TYPE e AS ENUM ('a')",
        "CREATE SCHEMA more",
        "CREATE TRIGGER g AFTER DELETE ON results.t FOR EACH STATEMENT DELETE FROM main.open",
        "ALTER TABLE open RENAME TO closed",
        "ALTER TABLE open ADD COLUMN y DOUBLE DEFAULT random()",
        "ALTER TABLE open ADD PRIMARY KEY (x)",
        "ALTER TABLE results.wired ALTER x TYPE BIGINT USING nextval('main.ids')",
        "ALTER SEQUENCE ids OWNED BY results.t",
        "COMMENT ON TABLE open IS 'mine'",
        "COMMENT ON COLUMN open.x IS 'mine'",
        "DROP TABLE open",
        "DROP TABLE results.t CASCADE",
        "DROP SCHEMA results CASCADE",
        "COPY FROM DATABASE my_db TO d",
    ],
)
def test_a_schema_grant_refuses(confined, statement):
    owner, writer = confined
    writer.execute("CREATE TABLE IF NOT EXISTS my_db.mine (x INT)")
    before = outside_results(owner)
    for lease_holder in owner, writer:
        lease_holder.execute("UPDATE results.t SET x = 1")
        writer.execute("DEALLOCATE ALL")
        with refused("42501"):
            writer.execute(statement)
    assert outside_results(owner) == before


@pytest.mark.parametrize(
    "script",
    [
        "CREATE OR REPLACE TABLE results.a AS FROM open; ALTER TABLE results.a ADD COLUMN y INT",
        "CREATE TABLE results.b (x INT PRIMARY KEY); INSERT OR REPLACE INTO results.b FROM open",
        "MERGE INTO results.t USING open ON false WHEN MATCHED THEN DELETE",
        "CREATE TABLE results.c (x INT); CREATE INDEX ci ON results.c (x); DROP TABLE results.c",
        "CREATE SEQUENCE results.s; SELECT nextval('results.s'); DROP TABLE IF EXISTS results.no",
        "CREATE VIEW results.v AS FROM open; COMMENT ON VIEW results.v IS 'mine'",
        "CREATE SCHEMA IF NOT EXISTS results; CREATE SCHEMA results.sub",
        "UPDATE results.t SET x = 1; SHOW TABLES; DESCRIBE open; PRAGMA table_info('open')",
        "UPDATE results.t SET x = 1; SUMMARIZE open; SET VARIABLE v = 1; USE d; FROM pg_class",
        "BEGIN; CREATE TEMP TABLE p AS PIVOT open ON x; COMMIT; CREATE TABLE results.p AS FROM p",
        "CREATE TABLE my_db.p AS PIVOT open ON x",
        "EXPLAIN FROM open",
    ],
)
def test_a_schema_grant_allows(confined, script):
    owner, writer = confined
    before = outside_results(owner)
    writer.execute("UPDATE results.t SET x = 1")
    writer.execute(script)
    assert outside_results(owner) == before


def test_a_schema_grant_sees_through_parameters(confined):
    _, writer = confined
    writer.execute("UPDATE results.t SET x = %s + 0 WHERE %s <> 'it''s'", [1, "o'clock"])
    with refused("42501"):
        writer.execute("SELECT nextval(%s)", ["ids"])
    with refused("42703"):
        writer.execute("UPDATE results.t SET typo = 1")
