"""Races that a load seldom meets, each staged step by step.

Numbers are those of the invariants in src/cluster/README.md.
"""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from conftest import backends
from support.checks import eventually
from support.noise import MB, digest, noise
from support.sharing import Shared
from support.snare import Snare
from support.staging import COUNTER, WRITE, elsewhere, guest_on, locked, waiting

BRISK = ("--node-timeout", "15s")


def count(node, event):
    return sum(record["event"] == event for record in node.log_records())


def forget(cluster, node):
    """Spares the wait for the lease of a node that is dead or paused."""
    with cluster.catalog() as catalog:
        catalog.execute("DELETE FROM nodes WHERE name = %s", [node.name])


def fails(connection, query):
    try:
        connection.execute(query)
    except psycopg.Error:
        return True
    return False


@pytest.fixture
def snare():
    with Snare(backends.postgres.address) as snare:
        yield snare


@pytest.fixture
def snared(snare, new_cluster):
    """Two nodes, which reach the catalog through the snare."""
    addresses = (":".join(map(str, each.address)) for each in (backends.postgres, snare))
    url = new_cluster.env["BROOD_CATALOG"].replace(*addresses)
    for node in new_cluster.nodes:
        node.env["BROOD_CATALOG"] = url
    return new_cluster.start()


def test_a_write_from_before_a_lapse_does_not_pass_under_a_later_claim(start_cluster):
    """Invariant 3."""
    cluster = start_cluster(*BRISK, nodes=2)
    shared = Shared(cluster, setup=COUNTER)
    shared.owner.execute("CHECKPOINT")
    home, [other] = cluster.node_of(shared.account), elsewhere(shared)
    guest = guest_on(other, shared, WRITE)

    with ThreadPoolExecutor(1) as pool, cluster.catalog() as catalog:
        catalog.execute(
            "CREATE SEQUENCE tails; SELECT pg_advisory_lock(1);"
            "CREATE FUNCTION hold_first() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN"
            "  IF nextval('tails') = 1 THEN PERFORM pg_advisory_xact_lock(1); END IF;"
            "  RETURN NULL; END$$;"
            "CREATE TRIGGER hold_first BEFORE INSERT ON wal_tails EXECUTE FUNCTION hold_first()"
        )
        late = pool.submit(fails, shared.owner, "UPDATE counter SET n = 1")
        eventually(lambda: waiting(catalog, "INSERT INTO wal_tails"))
        catalog.execute("UPDATE nodes SET is_expelled = 1 WHERE name = %s", [home.name])
        assert late.result()
        eventually(lambda: count(home, "joined the cluster") == 2)

        guest.execute("UPDATE d.counter SET n = 7")
        other.stop()
        shared.account.connect().execute("FROM md_information_schema.database_snapshots")
    assert shared.account.connect("d").rows("UPDATE counter SET n = n RETURNING n") == [(7,)]


def test_a_hand_over_that_arrives_late_does_not_undo_a_later_claim(snare, snared):
    """Invariant 3."""
    shared = Shared(snared, setup=COUNTER)
    guest = guest_on(elsewhere(shared)[0], shared, WRITE)
    snare.set(b"SET node_id = (SELECT")
    guest.execute("UPDATE d.counter SET n = 1")
    shared.owner.execute("UPDATE counter SET n = 2")
    snare.deliver()

    guest.execute("UPDATE d.counter SET n = n + 1")
    assert shared.owner.value("FROM counter") == 3


def test_a_node_that_comes_back_offers_no_snapshot_from_before(start_cluster):
    """Invariant 5: sweeps went on without it."""
    cluster = start_cluster(*BRISK, nodes=2)
    shared = Shared(cluster, setup=f"CREATE TABLE t AS {noise(MB, 0)}")
    shared.owner.execute("ALTER DATABASE d SET SNAPSHOT_RETENTION_DAYS = 0")
    shared.owner.execute("CHECKPOINT")
    home, [away] = cluster.node_of(shared.account), elsewhere(shared)
    owner = shared.account.on(home).connect("d")
    guest_on(away, shared).execute("FROM d.t LIMIT 1")
    reader = shared.guest().read_scaling()

    away.pause()
    try:
        forget(cluster, away)
        owner.execute(f"CREATE OR REPLACE TABLE t AS {noise(MB, 1)}")
        owner.execute("CHECKPOINT")
        eventually(lambda: home.admin.http("POST", "/v1/gc").status == 200)
        expected = owner.rows(digest("t"))
        home.stop()
    finally:
        away.resume()
    eventually(lambda: count(away, "joined the cluster") == 2)
    assert reader.on(away).connect(max_staleness="1h").rows(digest("d.t")) == expected


def test_history_has_the_last_commit_of_a_node_that_died(start_cluster):
    cluster = start_cluster(*BRISK, nodes=2)
    shared = Shared(cluster, setup=COUNTER)
    home, [other] = cluster.node_of(shared.account), elsewhere(shared)
    owner = shared.account.on(home).connect()
    guest_on(other, shared, WRITE).execute("UPDATE d.counter SET n = 7")
    other.kill()
    now = owner.value("SELECT now()").isoformat()

    with ThreadPoolExecutor(1) as pool, cluster.catalog() as catalog:
        with locked(cluster, "snapshots", "SHARE"):
            clone = pool.submit(owner.execute, f"CREATE DATABASE c FROM d (SNAPSHOT_TIME '{now}')")
            eventually(lambda: waiting(catalog, "UPDATE snapshots SET node_id"))
        forget(cluster, other)
        clone.result()
    assert owner.value("FROM c.counter") == 7


def test_a_token_deleted_in_doubt_loses_its_sessions(snare, snared):
    """Invariant 9. To ask again would be of no use, since nothing is left to delete."""
    account = snared.account()
    session = account.connect()
    [other] = (node for node in snared.nodes if node is not snared.node_of(account))
    path = f"/v1/users/{account.name}/tokens"
    [token] = other.admin.api("GET", path)["tokens"]
    snare.set(b"COMMIT", after=b"DELETE FROM tokens WHERE id")
    assert other.admin.http("DELETE", f"{path}/{token['id']}").json()["sqlstate"] == "08006"
    snare.deliver()
    eventually(lambda: fails(session, "SELECT 1"))


def test_a_share_dropped_by_a_node_that_dies_loses_its_readers(snare, snared):
    """Invariant 9."""
    shared = Shared(snared)
    home = snared.node_of(shared.account)
    guest = guest_on(elsewhere(shared)[0], shared)
    guest.execute("BEGIN")
    assert guest.value("FROM d.pay") == "classified"
    snare.set(b"COMMIT", after=b"DELETE FROM shares WHERE id")
    assert fails(shared.owner, "DROP SHARE s")
    home.kill()
    snare.deliver()
    forget(snared, home)
    eventually(lambda: fails(guest, "FROM d.pay"))


def test_a_node_without_the_catalog_stops_though_it_waits_for_another(start_cluster):
    cluster = start_cluster("--drain-timeout", "1s", nodes=1)
    [silent] = cluster.nodes
    asker = cluster.add_node("--node-timeout", "4s").start()
    token = asker.admin.mint()
    silent.pause()
    try:
        with ThreadPoolExecutor(1) as pool, cluster.catalog() as catalog:
            reply = pool.submit(asker.admin.http, "DELETE", f"/v1/users/admin/tokens/{token['id']}")
            eventually(lambda: not catalog.rows("SELECT FROM tokens WHERE id = %s", [token["id"]]))
            with backends.postgres.connect() as postgres:
                postgres.execute(f"ALTER DATABASE {cluster.name} ALLOW_CONNECTIONS false")
            catalog.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE datname = current_database() AND application_name = 'brood'"
            )
            asker.stop()
            assert reply.exception() or reply.result().status >= 500
    finally:
        silent.kill()


def test_a_leader_that_is_stopping_starts_no_duckling_for_a_collection(start_cluster):
    cluster = start_cluster(nodes=1)
    [leader] = cluster.nodes
    with cluster.account().connect() as tidy:
        tidy.execute(f"{COUNTER}; CHECKPOINT")
        tidy.execute("SHUTDOWN")
    eventually(lambda: count(leader, "duckling stopped"))
    cluster.account().connect().execute(COUNTER)
    other = cluster.add_node().start()

    with ThreadPoolExecutor(2) as pool, cluster.catalog() as catalog:
        with locked(cluster, "extents"):
            stopped = pool.submit(leader.stop)
            eventually(lambda: waiting(catalog, "INSERT INTO extents"))  # for its last checkpoint
            pool.submit(other.admin.http, "POST", "/v1/gc")
            eventually(lambda: count(leader, "could not tidy a database"))
        stopped.result()
    assert count(leader, "duckling started") == 2
