"""The query history, running queries, and usage."""

import csv
import datetime

import pytest
from psycopg.rows import dict_row

from support.checks import eventually, refused
from support.load import ENDLESS, await_working, endless, pid_of, running
from support.processes import cpu_seconds

HISTORY = "md_information_schema.query_history"
WORK = "SELECT sum(hash(range)) FROM range(30000000)"
MOTHERDUCK_COLUMNS = """query_id query_text start_time end_time execution_time wait_time
    total_elapsed_time error_message error_type user_agent user_name query_nr transaction_nr
    connection_id duckdb_id duckdb_version instance_type query_type bytes_uploaded bytes_downloaded
    bytes_spilled_to_disk duckling_id session_name""".split()


def entry(connection, text):
    """The history's row for the last statement that starts so, once it has ended."""
    sql = f"FROM {HISTORY} WHERE starts_with(query_text, %s) AND end_time IS NOT NULL"
    cursor = connection.cursor(row_factory=dict_row)
    return eventually(lambda: cursor.execute(f"{sql} ORDER BY start_time", [text]).fetchall())[-1]


def texts(account, query=""):
    return [row["query_text"] for row in account.api("GET", f"/v1/queries{query}")["queries"]]


def test_the_history_describes_a_statement(account, connection):
    with account.read_scaling().connect(session_hint="ann", application_name="tiles") as replica:
        replica.execute("SELECT 1")
        replica.execute("FROM range(1000)")
        pid = replica.value("SELECT pg_backend_pid()")
    row = entry(connection, "FROM range(1000)")
    assert list(row) == [*MOTHERDUCK_COLUMNS, "cpu_time", "cache_hit", "pid"]
    expected = {
        "user_name": account.name,
        "user_agent": "tiles",
        "session_name": "ann",
        "duckling_id": f"{account.name}.rs.0",
        "instance_type": "Standard",
        "query_type": "QUERY",
        "query_nr": 2,
        "error_type": None,
        "cache_hit": False,
        "pid": pid,
    }
    assert {key: row[key] for key in expected} == expected
    assert row["end_time"] - row["start_time"] == row["total_elapsed_time"]
    assert row["execution_time"] + row["wait_time"] == row["total_elapsed_time"]
    assert 13_000 < row["bytes_downloaded"] < 15_000 and row["bytes_uploaded"] == 22


def test_every_way_to_run_or_fail_is_recorded(account, connection):
    connection.execute("CREATE TABLE t (x INT)")
    connection.cursor().executemany("INSERT INTO t VALUES (%s)", [[n] for n in range(200)])
    with connection.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write("1\n" * 5000)
    account.api("POST", "/v1/sql", {"sql": "DELETE FROM t"})
    with account.wire() as client:
        client.query("SELEC 1")
        client.query("SELECT 'x'::INT")
        client.extended("FROM missing")
        client.query("CREATE DATABASE d")
    for text, query_type, error_type in [
        ("CREATE TABLE", "DDL", None),
        ("INSERT INTO t VALUES ($1)", "DML", None),
        ("DELETE", "DML", None),
        ("SELEC 1", None, "42601"),
        ("SELECT 'x'", "QUERY", "22P02"),
        ("FROM missing", "QUERY", "42P01"),
        ("CREATE DATABASE", "DDL", None),
    ]:
        row = entry(connection, text)
        assert (row["query_type"], row["error_type"]) == (query_type, error_type), text
        assert bool(row["error_message"]) == bool(error_type)
    assert entry(connection, "COPY")["bytes_uploaded"] > 10_000


def test_the_history_keeps_no_secret(server, account, connection):
    url = connection.value("CREATE SHARE s FROM my_db (VISIBILITY HIDDEN)")
    secrets = [url.rsplit("/", 1)[1], account.token.removeprefix("brood_"), "hunter2"]
    with account.wire() as client:
        client.query(f"ATTACH '{url}' AS a")
        client.query(f"SELECT '{url}'::INT -- {account.token}")
        client.query("CREATE SECRET (TYPE s3, SECRET 'hunter2')")
        client.query("ALTER USER x PASSWORD 'hunter2'")
        client.query("SELECT '" + "é" * 2030 + url + "'")
        client.query("SELECT 'last'")
    entry(connection, "SELECT 'last'")
    assert entry(connection, "ATTACH")["query_text"] == "ATTACH 'md:_share/my_db/***' AS a"
    stored = server.records(history_only=True)
    assert b"SELECT 'last'" in stored
    assert [secret for secret in secrets if secret[:8].encode() in stored] == []


def test_an_account_sees_its_own_and_an_admin_the_organizations(server, account, connection):
    connection.execute("SELECT 'mine'")
    founded = server.admin.api("POST", "/v1/organizations", {"name": "b", "admin_username": "boss"})
    with server.admin.connect() as admin:
        assert entry(admin, "SELECT 'mine'")["user_name"] == account.name
    for stranger in server.account(), account.with_token(founded["token"]):
        with stranger.connect() as other:
            for view in ("query_history", "compute_usage"):
                names = other.rows(f"SELECT user_name FROM md_information_schema.{view}")
                assert (account.name,) not in names
        assert account.name not in str(stranger.api("GET", "/v1/usage"))
        assert stranger.http("GET", f"/v1/queries?username={account.name}").status in (403, 404)
    for token in account.read_scaling().token, account.mint(databases=["my_db"])["token"]:
        narrow = account.with_token(token)
        assert narrow.http("GET", "/v1/usage").status == 403
        for view in ("query_history", "compute_usage"):
            with refused("42501"), narrow.connect() as other:
                other.execute(f"FROM md_information_schema.{view}")


def test_the_history_is_paged(server, account, connection):
    for n in range(7):
        connection.execute(f"SELECT {n}")
    eventually(lambda: len(texts(account)) == 7)
    found, token = [], None
    for _ in range(3):
        query = f"username={account.name}&limit=3" + (f"&page_token={token}" if token else "")
        page = server.admin.api("GET", f"/v1/queries?{query}")
        found += [row["query_text"] for row in page["queries"]]
        token = page["next_page_token"]
    assert (found, token) == ([f"SELECT {n}" for n in reversed(range(7))], None)
    assert account.http("GET", "/v1/queries?page_token=x").status == 400


@pytest.mark.threads
def test_an_admin_lists_and_cancels_a_running_query(server, account, connection):
    stranger = server.account()
    with endless(account.read_scaling()) as client:
        await_working(account, 1)
        [query] = [each for each in running(server.admin) if each["user_name"] == account.name]
        assert (query["query_text"], query["end_time"]) == (ENDLESS, None)
        unfinished = connection.rows(f"SELECT query_text FROM {HISTORY} WHERE end_time IS NULL")
        assert (ENDLESS,) in unfinished

        path = f"/v1/queries/{query['query_id']}/cancel"
        assert running(stranger) == [] and stranger.http("POST", path).status == 404
        server.admin.api("POST", path)
        assert client.exchange().sqlstate == "57014"
        assert str(entry(connection, ENDLESS)["query_id"]) == query["query_id"]
        assert server.admin.http("POST", path).status == 404


def test_pg_cancel_backend(server, account, connection):
    with endless(account) as client:
        await_working(account, 1)
        cancel = f"SELECT pg_cancel_backend({running(account)[0]['pid']})"
        assert server.account().connect().value(cancel) is False
        with refused("42501"):
            account.read_scaling().connect().execute(cancel)
        assert connection.value(cancel) is True
        assert client.exchange().sqlstate == "57014"


def test_cpu_time_is_the_kernels_count_and_goes_to_the_query_that_used_it(account, connection):
    with account.read_scaling().connect() as replica:
        pid = pid_of(account, "rs.0")
        idle = cpu_seconds(pid)
        replica.execute(WORK)
        before = cpu_seconds(pid)
        charged = entry(connection, WORK)["cpu_time"].total_seconds()
        [(billed, queries)] = connection.rows(
            "SELECT sum(cpu_seconds), sum(queries) FROM md_information_schema.compute_usage "
            "WHERE is_read_scaling"
        )
        tick = 0.02  # /proc rounds user and system time down
        assert before - idle - tick <= billed <= cpu_seconds(pid) + tick and queries == 1
        assert (before - idle - tick) * 0.8 <= charged <= billed + tick


def test_usage_is_priced_and_outlasts_a_restart(start_server):
    server = start_server("--price-cpu-hour", 3600, "--price-gb-month", 30000)
    account = server.account()
    with account.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT hash(range) FROM range(500000); CHECKPOINT")
        connection.execute("CREATE DATABASE clone FROM my_db")
    server.restart()
    assert len(texts(account)) == 3

    report = server.admin.api("GET", f"/v1/usage?username={account.name}")
    day = report["usage"][-1]
    assert sum(each["queries"] for each in report["usage"]) == 3
    assert 4_000_000 < day["stored_bytes"] < 7_000_000  # the clone is free
    assert day["compute_cost"] == pytest.approx(day["cpu_seconds"])
    assert day["storage_cost"] == pytest.approx(day["stored_bytes"] / 1e6)
    assert report["total_cost"] == pytest.approx(sum(each["cost"] for each in report["usage"]))

    for reply in (
        account.http("GET", "/v1/usage", headers={"Accept": "text/csv"}),
        account.http("GET", "/v1/usage?format=csv"),
    ):
        line = list(csv.DictReader(reply.body.decode().splitlines()))[-1]
        assert list(line) == list(day) and int(line["stored_bytes"]) == day["stored_bytes"]

    earlier = datetime.date.fromisoformat(day["day"]) - datetime.timedelta(days=2)
    assert account.api("GET", f"/v1/usage?to={earlier}")["usage"] == []
    for query in ("from=soon", "from=2027-01-02&to=2027-01-01", "format=xml"):
        assert account.http("GET", f"/v1/usage?{query}").status == 400


def test_the_history_is_bounded_for_each_account_and_in_time(start_server):
    server = start_server("--history-rows", 5)
    quiet, busy = server.account(), server.account()
    quiet.connect().execute("SELECT 'quiet'")
    with busy.connect() as connection:
        for n in range(20):
            connection.execute(f"SELECT {n}")
    eventually(lambda: texts(busy) == [f"SELECT {n}" for n in range(19, 14, -1)])
    assert texts(quiet) == ["SELECT 'quiet'"]

    server.flags = ("--history-retention", "1s")
    server.restart()
    eventually(lambda: texts(server.admin) == [])
