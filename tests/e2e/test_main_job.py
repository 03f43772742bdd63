"""Load real data, share it without copying, and read it from another account's replicas."""

import contextlib
import itertools
import random
import threading

import psycopg
import pytest

from support.checks import eventually, refused
from support.load import await_working, endless

TOTALS = "SELECT count(*), sum(delay) FROM flights.flights"
FLIGHT_TOTALS = [(3_000_000, 20_003_603)]


@pytest.mark.heavy
def test_flights_are_shared_without_a_copy_and_survive_a_kill(start_server):
    server = start_server()
    owner, analyst = server.account(), server.account()
    writer = owner.load_flights()
    writer.execute("CHECKPOINT")
    stored = server.stored_bytes()

    analyst.connect().execute(f"ATTACH '{writer.value('CREATE SHARE flights')}'")
    dashboards = analyst.read_scaling()
    replicas = [dashboards.connect(session_hint=person) for person in "abcd"]
    assert [replica.rows(TOTALS) for replica in replicas] == [FLIGHT_TOTALS] * 4
    assert len({replica.value("SELECT __md_duckling_id()") for replica in replicas}) == 4
    assert server.stored_bytes() - stored < 1 << 20

    writer.execute("INSERT INTO flights VALUES ('2001-07-02', 7, 100, 'AAA', 'BBB')")
    grown = [(3_000_001, 20_003_610)]
    eventually(lambda: replicas[0].rows(TOTALS) == grown)

    server.kill()
    server.start()
    assert owner.connect().rows(TOTALS) == grown
    assert dashboards.connect().rows(TOTALS) == grown


def test_a_manual_share_moves_only_when_it_is_updated(server, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    url = connection.value("CREATE SHARE s FROM my_db (UPDATE MANUAL)")
    reader = server.account().connect(max_staleness="1h")
    reader.execute(f"ATTACH '{url}' AS theirs")
    assert reader.value("FROM theirs.t") == 1

    connection.execute("UPDATE t SET x = 2")
    reader.execute("REFRESH DATABASE theirs")
    assert reader.value("FROM theirs.t") == 1
    connection.execute("UPDATE SHARE s")
    assert reader.value("FROM theirs.t") == 1
    reader.execute("REFRESH DATABASES")
    assert reader.value("FROM theirs.t") == 2
    with refused("25006"):
        reader.execute("DELETE FROM theirs.t")


def test_a_replica_opens_a_database_that_was_never_written(account):
    assert account.read_scaling().connect().rows("SHOW TABLES") == []


@pytest.mark.parametrize("name", ['a "b"', "ü/?&%", "x.y", "select", "it's"])
def test_any_name_can_be_created_connected_to_and_shared(server, account, connection, name):
    quoted = '"' + name.replace('"', '""') + '"'
    connection.execute(f"CREATE DATABASE {quoted}")
    inside = account.connect(name)
    inside.execute("CREATE TABLE t AS SELECT 7 AS x")
    url = inside.value("CREATE SHARE")
    assert url.count("/") == 2

    reader = server.account().connect()
    reader.execute(f"ATTACH '{url}'")
    assert reader.value(f"FROM {quoted}.t") == 7


def test_a_view_reaches_a_database_that_is_not_attached_yet(account, connection):
    connection.execute("CREATE DATABASE facts")
    connection.execute("CREATE TABLE facts.t AS SELECT 1 AS x")
    connection.execute("CREATE VIEW v AS FROM facts.t")
    replica = account.read_scaling().connect(max_staleness="0s")
    replica.execute("BEGIN")
    assert replica.value("FROM v") == 1
    replica.execute("COMMIT")
    connection.execute("UPDATE facts.t SET x = 2")
    assert replica.value("FROM v") == 2


def test_listings_include_databases_that_no_statement_has_named(account, connection):
    connection.execute("CREATE DATABASE unnamed")
    assert ("unnamed",) in account.read_scaling().connect().rows("SHOW DATABASES")


def test_accounts_are_apart(server, account, connection, tmp_path):
    connection.execute("CREATE TABLE mine AS SELECT 1 AS x")
    (tmp_path / "mine.csv").write_text("x\n1\n")
    path = account.upload(tmp_path / "mine.csv")
    other = server.account()
    stranger = other.connect()

    assert stranger.rows("SELECT md_user(), __md_duckling_id()") == [
        (other.name, f"{other.name}.rw")
    ]
    with refused("42P01"):
        stranger.execute("FROM mine")
    assert connection.value(f"FROM '{path}'") == 1
    with pytest.raises(psycopg.Error, match="No files found"):
        stranger.execute(f"FROM '{path}'")


def test_sessions_of_one_duckling_run_side_by_side(account, connection):
    with endless(account):
        await_working(account, 1)
        assert connection.value("SELECT 42") == 42


@pytest.mark.threads
def test_acknowledged_commits_survive_kills(start_server):
    server = start_server()
    account, acknowledged, numbers = server.account(), [], itertools.count()
    account.connect().execute("CREATE TABLE log (n BIGINT)")

    def write(connection):
        with contextlib.suppress(psycopg.OperationalError):
            for n in numbers:
                connection.execute(f"INSERT INTO log VALUES ({n})")
                acknowledged.append(n)
                if n % 17 == 0:
                    connection.execute("CHECKPOINT")

    chance = random.Random(1)
    for _ in range(3):
        writer = threading.Thread(target=write, args=(account.connect(),))
        goal = len(acknowledged) + chance.randrange(20, 60)
        writer.start()
        eventually(lambda goal=goal: len(acknowledged) >= goal)
        server.kill()
        writer.join()
        server.start()
        assert set(acknowledged) <= {n for (n,) in account.connect().rows("FROM log")}
