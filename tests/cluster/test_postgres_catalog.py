"""The catalog in PostgreSQL: what its settings, its failures and a slow node must not change."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import backends, serving
from support.checks import eventually
from support.client import run
from support.cluster import Cluster
from support.paths import BROOD
from support.sharing import Shared
from support.staging import locked, waiting


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("cluster"), nodes=1) as cluster:
        yield cluster


@pytest.fixture
def catalog(cluster):
    with cluster.catalog() as catalog:
        yield catalog


@contextlib.contextmanager
def trigger(catalog, event, body):
    """Runs `body` as the transaction that caused `event` commits."""
    catalog.execute(
        f"CREATE FUNCTION react() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; RETURN NULL; END$$;"
        f"CREATE CONSTRAINT TRIGGER react AFTER {event} INITIALLY DEFERRED "
        "FOR EACH ROW EXECUTE FUNCTION react()"
    )
    try:
        yield
    finally:
        catalog.execute("DROP FUNCTION react CASCADE")


def test_the_databases_locale_and_defaults_change_nothing(start_cluster):
    with backends.postgres.connect() as postgres:
        postgres.execute("CREATE ROLE plain LOGIN PASSWORD 'secret'")
        postgres.execute(
            "CREATE DATABASE turkish OWNER plain TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr'"
        )
        postgres.execute(
            "ALTER DATABASE turkish SET synchronous_commit = off;"
            "ALTER DATABASE turkish SET default_transaction_isolation = serializable"
        )
    host, port = backends.postgres.address
    url = f"postgresql://plain:secret@{host}:{port}/turkish"
    cluster = start_cluster(nodes=1, env={"BROOD_CATALOG": url})

    names = ["BIG", "Zoo", "apple", "my_db", "Éa", "éa"]
    with cluster.account().connect() as session:
        for name in {*names} - {"my_db"}:
            session.execute(f'CREATE DATABASE "{name}"')
        assert [row[0] for row in session.rows("SHOW ALL DATABASES")] == names
        session.execute("DROP DATABASE big")

    settings = "current_setting('synchronous_commit'), current_setting('transaction_isolation')"
    with backends.postgres.connect("turkish") as catalog:
        catalog.execute("CREATE TABLE seen (a text, b text); GRANT ALL ON seen TO plain")
        with trigger(catalog, "INSERT ON accounts", f"INSERT INTO seen SELECT {settings}"):
            cluster.account()
        assert catalog.rows("TABLE seen") == [("on", "read committed")]


def test_nodes_start_together_on_an_empty_catalog(tmp_path):
    cluster = Cluster(tmp_path, backends, nodes=4)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(cluster.discard)
        cleanup.callback(cluster.stop)
        cluster.token = "not known yet"
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda node: node.start(), cluster.nodes))
        [file] = tmp_path.glob("*/data/admin.token")
        for node in cluster.nodes:
            assert node.http("GET", "/v1/me", token=file.read_text().strip()).status == 200


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("postgres://postgres:hunter2@{}/postgres", "password authentication failed"),
        ("postgres://postgres:hunter2%zz@{}/postgres", "URL is not valid"),
        ("postgres://postgres:x@hunter2@{}/postgres", "URL is not valid"),
        ("postgres://postgres:hunter2/x@{}/postgres", "URL is not valid"),
        ("postgres://postgres@{}/postgres?pasword=hunter2", "URL is not valid"),
        ("mysql://postgres:hunter2@{}/postgres", "URL is not valid"),
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url, complaint):
    url = url.format(":".join(map(str, backends.postgres.address)))
    result = run(BROOD, "token", "recover", "--catalog", url, check=False)
    assert result.returncode != 0 and complaint in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


def test_many_requests_share_a_few_connections(cluster, catalog):
    account = cluster.account()
    with ThreadPoolExecutor(40) as pool:
        with locked(cluster, "tokens"):
            replies = [pool.submit(account.mint) for _ in range(40)]
            eventually(lambda: len(waiting(catalog)) >= 8)
            renewals = catalog.value("SELECT renewals FROM nodes")
            eventually(lambda: catalog.value("SELECT renewals FROM nodes") > renewals)
            assert len(waiting(catalog)) == 8
        assert len({reply.result()["token"] for reply in replies}) == 40


def test_a_restart_of_postgres_goes_unnoticed(cluster):
    account = cluster.account()
    with account.connect() as session, ThreadPoolExecutor(1) as pool:
        backends.postgres.crash()
        minted = pool.submit(account.mint)
        backends.postgres.start()
        assert account.with_token(minted.result()["token"]).api("GET", "/v1/me")
        session.execute("CREATE DATABASE afterwards")
    assert backends.postgres.password not in cluster.log()


def test_a_read_whose_connection_is_lost_is_repeated(cluster, catalog):
    with ThreadPoolExecutor(1) as pool:
        with locked(cluster, "invites"):
            reply = pool.submit(cluster.admin.http, "GET", "/v1/invites")
            [pid] = eventually(lambda: waiting(catalog))
            catalog.execute("SELECT pg_terminate_backend(%s, 30000)", [pid])
        assert reply.result().status == 200


@pytest.mark.parametrize(
    ("event", "method", "path", "body"),
    [
        ("INSERT ON accounts", "POST", "/v1/users", {"username": "once"}),
        ("UPDATE ON accounts", "POST", "/v1/users/{}/resume", None),
    ],
)
def test_a_write_whose_connection_is_lost_is_not(cluster, catalog, event, method, path, body):
    path = path.format(cluster.account().name)
    catalog.execute("DROP SEQUENCE IF EXISTS tries; CREATE SEQUENCE tries")
    die = "PERFORM nextval('tries'), pg_terminate_backend(pg_backend_pid()), pg_sleep(1)"
    with trigger(catalog, event, die):
        assert cluster.admin.http(method, path, body).json()["sqlstate"] == "08006"
    assert catalog.rows("SELECT last_value, is_called FROM tries") == [(1, True)]
    cluster.admin.api(method, path, body)


def test_a_paused_node_loses_the_lock(start_cluster):
    cluster = start_cluster(nodes=1)
    [healthy], victim = cluster.up(), cluster.add_node("--node-timeout", "4s").start()

    def create(node, name):
        return node.admin.http("POST", "/v1/users", {"username": name})

    with cluster.catalog() as catalog, ThreadPoolExecutor(1) as pool:
        with locked(cluster, "accounts", "SHARE"):
            stuck = pool.submit(create, victim, "ann")
            eventually(lambda: waiting(catalog, "INSERT INTO accounts"))
            victim.pause()
        try:
            assert create(healthy, "ann").json()["username"] == "ann"
        finally:
            victim.resume()
        assert stuck.exception() or stuck.result().status >= 500


def test_writers_on_all_nodes_take_turns(start_cluster):
    cluster = start_cluster()
    with ThreadPoolExecutor(9) as pool:
        for name in ("ann", "bob", "cat", "dan"):
            body = {"username": name}
            replies = [pool.submit(cluster.admin.http, "POST", "/v1/users", body) for _ in range(9)]
            assert sorted(reply.result().status for reply in replies) == [200] + [409] * 8


def test_a_draft_names_its_node(cluster, catalog):
    catalog.execute("CREATE TABLE drafted (node_id text)")
    note = "INSERT INTO drafted SELECT node_id FROM snapshots WHERE id = NEW.id AND kind = 'draft'"
    with trigger(catalog, "INSERT ON snapshots", note):
        Shared(cluster, "(INCLUDE_PATTERN 'main.open')")
    assert catalog.rows("SELECT DISTINCT * FROM drafted") == catalog.rows("SELECT id FROM nodes")
