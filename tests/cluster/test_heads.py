"""Leases, freshness, history, revocation and collection, with each party on another node.

Numbers are those of the invariants in src/cluster/README.md.
"""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.checks import eventually
from support.noise import MB, digest, noise
from support.sharing import Shared, missing, streaming
from support.staging import COUNTER, WRITE, elsewhere, guest_on


def test_writers_on_three_nodes_lose_no_update(cluster):
    shared = Shared(cluster, setup=COUNTER)
    writers = [shared.owner, *(guest_on(node, shared, WRITE) for node in elsewhere(shared))]

    def work(connection):
        for _ in range(20):
            connection.execute("UPDATE d.counter SET n = n + 1")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, writers))
    assert [each.value("FROM d.counter") for each in writers] == [60] * 3


def test_every_commit_is_seen_at_once_on_another_node(cluster):
    shared = Shared(cluster, setup=COUNTER)
    owner, reader = shared.owner, guest_on(elsewhere(shared)[0], shared)
    for n in range(1, 30):
        owner.execute("UPDATE counter SET n = %s", [n])
        assert reader.value("FROM d.counter") == n
        if n % 10 == 0:
            owner.execute(f"ALTER TABLE counter RENAME TO old; CREATE VIEW counter AS SELECT -{n}")
            assert reader.value("FROM d.counter") == -n
            owner.execute("DROP VIEW counter; ALTER TABLE old RENAME TO counter")
            owner.execute("CHECKPOINT")


def test_a_write_under_an_old_claim_is_refused(cluster):
    """Invariant 3, with the row changed behind the back of a node that still serves."""
    shared = Shared(cluster, setup=COUNTER)
    shared.owner.execute("UPDATE counter SET n = 0")
    with cluster.catalog() as catalog:
        catalog.execute(
            "UPDATE snapshots SET fence = fence + 1 WHERE id IN (SELECT databases.id FROM databases"
            " JOIN accounts ON accounts.id = owner_id WHERE accounts.name = %s)",
            [shared.account.name],
        )
    with pytest.raises(psycopg.Error):
        shared.owner.execute("UPDATE counter SET n = 1")

    def recovered():
        try:
            return shared.account.connect("d").rows("UPDATE counter SET n = n + 2 RETURNING n")
        except psycopg.OperationalError:
            return None

    assert eventually(recovered) == [(2,)]


def test_history_stays_in_order_as_a_head_moves_between_nodes(cluster):
    shared = Shared(cluster, setup=COUNTER)
    writers = [shared.owner, *(guest_on(node, shared, WRITE) for node in elsewhere(shared))]
    times = []
    for n, writer in enumerate(writers * 2):
        writer.execute("UPDATE d.counter SET n = %s", [n])
        times.append(writer.value("SELECT now()").isoformat())
    for n, time in enumerate(times):
        shared.owner.execute(f"CREATE DATABASE past{n} FROM d (SNAPSHOT_TIME '{time}')")
        assert shared.owner.value(f"FROM past{n}.counter") == n


def test_a_restore_takes_the_lease_from_another_node(cluster):
    shared = Shared(cluster, setup=COUNTER)
    shared.owner.execute("CREATE SNAPSHOT start OF d")
    writer = guest_on(elsewhere(shared)[0], shared, WRITE)
    writer.execute("UPDATE d.counter SET n = 7")
    shared.owner.execute("ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_NAME 'start')")
    assert writer.rows("UPDATE d.counter SET n = n + 1 RETURNING n") == [(1,)]


def test_dropping_a_share_ends_transactions_and_queries_on_other_nodes(cluster):
    """Invariant 4."""
    shared = Shared(cluster)
    idle, busy = (guest_on(node, shared) for node in elsewhere(shared))
    idle.execute("BEGIN")
    assert idle.value("FROM d.pay") == "classified"
    with streaming(busy, "FROM d.open, range(1e12::BIGINT)") as query:
        shared.owner.execute("DROP SHARE s")
        with pytest.raises(psycopg.Error):
            idle.execute("FROM d.pay")
        with pytest.raises(psycopg.Error):
            query.result()
    with missing():
        busy.execute("FROM d.pay")


def test_collection_spares_what_other_nodes_read_and_write(start_cluster):
    """Invariant 5."""
    cluster = start_cluster()
    size = 4 * MB
    shared = Shared(cluster, setup=f"CREATE TABLE t AS {noise(size, 0)}")
    shared.owner.execute("ALTER DATABASE d SET SNAPSHOT_RETENTION_DAYS = 0")
    shared.owner.execute("CHECKPOINT")
    reader, loader = (guest_on(node, shared) for node in elsewhere(shared))
    reader.execute("BEGIN")
    assert reader.value("SELECT count(*) FROM d.t") > 0
    loader.execute(f"BEGIN; CREATE TABLE pending AS {noise(4 * size, 9)}")
    for seed in (1, 2, 3):
        shared.owner.execute(f"CREATE OR REPLACE TABLE t AS {noise(size, seed)}")
        shared.owner.execute("CHECKPOINT")

    assert sum(cluster.collect()["freed_bytes"] for _ in cluster.nodes) > size
    assert reader.rows(digest("d.t")) == loader.rows(digest(f"({noise(size, 0)})"))
    loader.execute("COMMIT")
    assert loader.rows(digest("pending")) == loader.rows(digest(f"({noise(4 * size, 9)})"))


def test_collection_goes_on_when_the_leader_has_left(start_cluster):
    cluster = start_cluster()
    cluster.nodes[0].stop()
    assert cluster.admin.on(cluster.nodes[2]).api("POST", "/v1/gc")["busy_databases"] == 0


def test_a_wildcard_peer_address_is_refused(start_cluster):
    node = start_cluster(nodes=1).add_node("--peer", "0.0.0.0:0")
    with pytest.raises(AssertionError, match="other nodes cannot reach this one"):
        node.start()
    node.process = None
