"""Sync does no more than its creator may, keeps its secrets, and survives being killed."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.certificates import certify
from support.checks import eventually
from support.client import run
from support.command import brood
from support.paths import BROOD
from support.people import invite
from support.postgres import Postgres
from support.sharing import Shared
from support.syncing import LOOPBACK, Sync, link, options_for, workers

ENDLESS = "SELECT range AS n, 0::BIGINT AS tie FROM range(100000000000)"
SERVER_FLAGS = LOOPBACK


@pytest.fixture
def customer(server):
    customer = server.account()
    with customer.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS n")
    return customer


def wait_for_rows(sync, runs=1):
    eventually(lambda: len(log := sync.runs()) == runs and log[0]["rows"])


def test_integrator_syncs_through_shares_and_does_no_more(server, account, connection):
    source = Shared(server, "(INCLUDE_PATTERN 'main.open')")
    results = Shared(server, setup="CREATE SCHEMA scores; CREATE TABLE theirs AS SELECT 1 AS x")
    integrator = source.guest(alias="source")
    results.owner.execute(f"GRANT WRITE ON SHARE s SCHEMA scores TO {integrator.name}")
    integrator.connect().execute(f"ATTACH '{results.url}' AS results")

    reading = link(account, integrator, database="source").ready()
    assert [table["name"] for table in reading.get()["contents"]] == ["open"]
    reading.dataset("open").ready()
    assert connection.rows("FROM open") == [(1,)]
    assert "pay" in reading.dataset("pay").error()
    reading.target("open", "SELECT 2 AS x").error()

    writing = link(account, integrator, database="results")
    place = {"schema": "scores", "table_name": "t"}
    writing.target("t", "FROM open", options=place).ready().force().ready()
    writing.target("theirs", "SELECT 2 AS x").error()
    assert results.owner.rows("FROM scores.t, theirs") == [(1, 1)]

    own = link(integrator, account)
    own.dataset(
        "open", destination={"database": "results", **place}, incremental_column="x"
    ).ready()
    own.dataset("open", "results").error()
    own.target("leak", "FROM pay", "source").error()


def test_account_can_sync_with_itself(account, connection):
    connection.execute("CREATE TABLE t AS SELECT range AS n FROM range(200000)")
    own = Sync(
        account,
        "connection",
        options={"type": "brood", "token": account.token, "database": "my_db"},
    )
    own.dataset("t", destination={"database": "my_db", "table_name": "u"}).ready()
    own.target("v", "FROM u").ready()
    assert connection.value("SELECT count(*) FROM v") == 200000


def test_run_has_its_tokens_scope_and_limits(account, connection, customer):
    connection.execute("CREATE DATABASE secret; CREATE TABLE secret.pay AS SELECT 1 AS n")
    wide = link(account, customer)
    minted = account.mint(databases=["my_db"], limits={"max_rows": 100})
    scoped = account.with_token(minted["token"])
    narrow = link(scoped, customer)
    dataset = narrow.dataset("t").ready()
    assert "secret" in narrow.dataset("t", "secret").error()
    assert "secret" in narrow.target("leak", "FROM secret.pay").error()
    assert "100" in narrow.target("many", "FROM range(101)").error()

    assert [each["id"] for each in scoped.api("GET", "/v1/connections")] == [narrow.id]
    place = {"options": {"table_name": "t"}, "source": {"database": "my_db", "sql": "SELECT 1"}}
    borrowed = {"name": "t", "connection_id": wide.id, **place}
    assert scoped.http("POST", "/v1/targets", borrowed).status == 404
    assert customer.http("POST", "/v1/targets", borrowed).status == 404
    assert customer.http("GET", wide.path).status == 404
    assert account.read_scaling().http("POST", "/v1/targets", borrowed).status == 403
    account.api("POST", "/v1/targets", borrowed | {"connection_id": narrow.id})
    assert scoped.http("PATCH", narrow.path, {"options": {"token": "x"}}).status == 403

    account.api("DELETE", f"/v1/users/{account.name}/tokens/{minted['id']}")
    dataset.account = account
    assert "creator's rights are gone" in dataset.force().error()
    dataset.patch(adopt=True).ready()


def test_persons_sync_outlasts_the_login(server, customer):
    person = invite(server.admin)
    lasting = person.with_token(person.mint()["token"])
    dataset = link(person, customer).dataset("t").ready()
    person.api("POST", "/v1/logout")
    dataset.account = lasting
    dataset.force().ready()


def test_worker_runs_in_the_sandbox(server, account, customer):
    target = link(account, customer).target("t", ENDLESS)
    wait_for_rows(target)
    [ours, worker] = [Path(f"/proc/{pid}/status").read_text() for pid in ("self", *workers(server))]
    filters = re.compile(r"Seccomp_filters:\s+(\d+)")
    assert int(filters.findall(worker)[0]) == int(filters.findall(ours)[0]) + 1
    account.api("DELETE", target.path)
    eventually(lambda: not workers(server))


@pytest.mark.parametrize("end", ["token", "suspend", "user", "archive", "delete"])
def test_run_stops_with_its_creators_rights(server, account, customer, end):
    minted = account.mint()
    target = link(account.with_token(minted["token"]), customer).target("t", ENDLESS)
    wait_for_rows(target)
    user = f"/v1/users/{account.name}"
    caller, *call = {
        "token": (account, "DELETE", f"{user}/tokens/{minted['id']}"),
        "suspend": (server.admin, "POST", f"{user}/suspend"),
        "user": (server.admin, "DELETE", user),
        "archive": (account, "POST", f"{target.path}/archive"),
        "delete": (account, "DELETE", target.path),
    }[end]
    caller.api(*call)
    eventually(lambda: not workers(server))
    assert customer.connect().rows("FROM t") == [(1,)]


@pytest.mark.one_machine("backs up a data folder")
def test_credentials_are_sealed_and_survive_a_backup(start_server, customer, tmp_path):
    server = start_server(*LOOPBACK)
    made = link(server.admin, customer).ready()
    assert customer.token not in str([made.get(), server.admin.api("GET", "/v1/audit_log")])
    moved = server.admin.http("PATCH", made.path, {"options": {"port": server.address[1]}})
    assert "credentials again" in moved.json()["message"]
    made.patch(name="renamed").ready()

    run(BROOD, "backup", "--data", server.data, tmp_path / "backup")
    run(BROOD, "restore", tmp_path / "backup", "--data", tmp_path / "restored")
    for file in (server.log_path, *server.data.glob("catalog*")):
        assert customer.token.encode() not in file.read_bytes()
    restored = start_server(*LOOPBACK, data=tmp_path / "restored")
    made.account = restored.admin
    made.force().ready()

    (restored.data / "sync.key").unlink()
    restored.restart()
    assert "must be given again" in made.force().error()
    assert restored.metrics()["brood_syncs_failing"] == 1
    made.patch(options={"token": customer.token}).ready()
    assert restored.metrics()["brood_syncs_failing"] == 0


def test_hosts_must_be_allowed(start_server):
    server = start_server(*LOOPBACK, apart=False)
    customer = server.account()

    def attempt(on, **more):
        body = {"name": "c", "options": options_for(customer, **more)}
        return on.admin.http("POST", "/v1/connections", body).status

    assert attempt(start_server()) == 403
    strict = start_server("--sync-allow", f"127.0.0.2,localh*:{server.address[1]}")
    assert attempt(strict) == 403
    assert "--sync-allow" in link(strict.admin, customer, host="localhost").error()
    link(server.admin, customer, host="localhost").ready()
    assert attempt(server, host="127.0.0.1,127.0.0.1") == 400
    assert attempt(server, host=str(server.nodes[0].data)) == 400
    assert attempt(server, database="md:my_db?saas_mode=false") == 400
    assert attempt(server, options="-c x=y") == 400
    assert "dbname=my_db" in link(server.admin, customer, database="dbname=my_db").error()


def test_tls_is_verified(start_server, tmp_path):
    certificate, key = certify(tmp_path)
    far = start_server("--tls-cert", certificate, "--tls-key", key, *LOOPBACK, apart=False)
    far.trust(certificate)
    trusting = start_server(*LOOPBACK, "--sync-ca", certificate).admin
    link(trusting, far.admin, sslmode="verify-full").ready()
    assert "host name" in link(trusting, far.admin, sslmode="verify-full", host="localhost").error()
    assert "certificate" in link(far.admin, far.admin, sslmode="verify-full").error()


def first_run(kind, local, remote):
    made = link(local, remote).ready()
    if kind == "dataset":
        return made.dataset("t", incremental_column="tie").ready()
    return made.target("t", "FROM t").ready()


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["dataset", "target"])
@pytest.mark.parametrize("victim", ["worker", "local", "remote"])
def test_kill_in_mid_run_loses_and_doubles_nothing(start_server, kind, victim):
    servers = {"local": start_server(*LOOPBACK), "remote": start_server()}
    local, remote = servers["local"].admin, servers["remote"].admin
    source, sink = (remote, local) if kind == "dataset" else (local, remote)
    source.connect().execute("CREATE TABLE t AS SELECT 0::BIGINT AS n, 0::BIGINT AS tie")
    sync = first_run(kind, local, remote)
    source.connect().execute(f"DROP TABLE t; CREATE VIEW t AS {ENDLESS}")
    wait_for_rows(sync.force(), runs=2)
    source.connect().execute(
        "CREATE OR REPLACE VIEW t AS SELECT range AS n, n // 10 AS tie FROM range(1000)"
    )
    assert sink.connect().rows("FROM t") == [(0, 0)]

    if victim == "worker":
        os.kill(*workers(local.server), signal.SIGKILL)
    else:
        for node in servers[victim].nodes:
            node.flags += ("--pg", "{}:{}".format(*node.address))
        servers[victim].kill()
        servers[victim].start()
    eventually(lambda: sync.get()["status"] == "ready", 120)
    assert sync.runs()[1]["status"] == "error"
    assert sink.connect().rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(1000)]


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["dataset", "target"])
def test_crash_of_postgres_in_mid_run_loses_and_doubles_nothing(start_server, kind):
    local = start_server(*LOOPBACK).admin
    with Postgres() as remote:
        source, sink = (remote, local) if kind == "dataset" else (local, remote)
        numbers = "SELECT generate_series(0, (SELECT last FROM size)) AS n, 0::BIGINT AS tie"
        if source is local:
            numbers = f"{ENDLESS} LIMIT (SELECT last + 1 FROM size)"
        source.connect().execute(
            f"CREATE TABLE size AS SELECT 0::BIGINT AS last; CREATE VIEW t AS {numbers}"
        )
        sync = first_run(kind, local, remote)
        source.connect().execute("UPDATE size SET last = 99999999999")
        wait_for_rows(sync.force(), runs=2)
        source.connect().execute("UPDATE size SET last = 999")

        # PostgreSQL then ends every session and recovers from its WAL.
        victim = remote.connect()
        os.kill(victim.info.backend_pid, signal.SIGKILL)
        eventually(lambda: sync.get()["status"] == "ready", 120)
        assert sync.runs()[1]["status"] == "error"
        assert sink.connect().rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(1000)]


def test_command_line(server, account, connection, customer):
    def sync(*words, **how):
        return brood(account, "sync", *words, **how)

    host, port = server.address
    where = ("--host", host, "--port", port)
    sync("connect", "far", "brood", "my_db", *where, stdin=customer.token + "\n")
    assert "moved 1 rows" in sync("pull", "far", "t", "--cursor", "n", "--key", "n").stdout
    sync("push", "far", "back", "SELECT n + 1 AS n FROM t")
    assert customer.connect().rows("FROM back") == [(2,)]
    customer.connect().execute("UPDATE t SET n = 0")
    sync("run", "t", "--full-refresh")
    assert connection.rows("FROM t") == [(0,)]
    assert sync("logs", "t").stdout.count("ready") == 2
    assert 'dataset "absent" failed' in sync("pull", "far", "absent", check=False).stderr
    for verb in ("archive", "unarchive", "delete"):
        sync(verb, "back")
    assert "target" not in sync("list").stdout
