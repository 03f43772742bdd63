"""Moving a server to a cluster and back, and backing a cluster up."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import backends
from support import estate, syncing
from support.checks import eventually
from support.moody import Moody
from support.noise import MB, digest, noise
from support.server import Account
from support.upkeep import brood, failure

pytestmark = pytest.mark.one_machine("starts both kinds of server itself")

PASSING = {"migrations", "nodes", "warehouse_version", "admin_links", "uploads", "exports"}


def rows_of(folder):
    """Every table that a move must keep. A head's row has the time at which it was copied."""
    found = {}
    for file in ("catalog.sqlite", "usage.sqlite"):
        with contextlib.closing(sqlite3.connect(folder / file)) as db:
            if file == "catalog.sqlite":
                db.execute("UPDATE snapshots SET created_at = 0 WHERE kind = 'head'")  # rolled back
            for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'"):
                if name not in PASSING:
                    found[name] = sorted(db.execute(f"SELECT * FROM {name}"), key=repr)
    return found


def test_a_server_moves_to_a_cluster_and_back(start_server, new_cluster, postgres, tmp_path):
    server = start_server(*syncing.LOOPBACK)
    tokens = estate.populate(server)
    ann = Account(server, "ann", tokens["ann"])
    with postgres.connect() as far:
        far.execute("CREATE TABLE moved AS SELECT 1 AS i")
    dataset = syncing.link(ann, postgres).ready().dataset("moved").ready()
    with ann.connect() as connection:
        for n in range(300):  # more than a page of history
            connection.execute(f"SELECT {n}")
        connection.execute(f"CREATE TABLE big AS {noise(10 * MB)}")
        big = connection.rows(digest("big"))
    eventually(lambda: server.admin.connect().value(estate.NOTED))
    server.kill()

    assert brood("restore", server.data, env=new_cluster.env)["damage"] == []
    assert "is not empty" in failure("restore", server.data, env=new_cluster.env)
    brood("backup", "--data", server.data, tmp_path / "direct")
    brood("backup", tmp_path / "indirect", env=new_cluster.env)
    assert rows_of(tmp_path / "indirect") == rows_of(tmp_path / "direct")
    assert len(rows_of(tmp_path / "direct")["queries"]) > 0

    def check(service, stage):
        account = Account(service, "ann", tokens["ann"])
        assert service.admin.connect().value(estate.NOTED) == 1
        assert account.connect().rows(digest("big")) == big
        with postgres.connect() as far:
            far.execute(f"UPDATE moved SET i = {stage}")
        dataset.account = account
        dataset.force()
        eventually(lambda: account.connect().value("FROM moved") == stage)
        dataset.ready()

    cluster = new_cluster
    cluster.flags, cluster.token = syncing.LOOPBACK, server.admin.token
    cluster.start()
    check(cluster, 2)
    later = brood("backup", tmp_path / "direct", env=cluster.env)  # it is still the same server
    assert later["read_bytes"] < 5 * MB < later["bytes"]
    estate.verify(cluster, tokens)
    assert brood("check", env=cluster.env)["damage"] == []
    cluster.stop()

    brood("restore", tmp_path / "direct", "--data", tmp_path / "data")
    back = start_server(*syncing.LOOPBACK, data=tmp_path / "data")
    check(back, 3)
    estate.verify(back, tokens)


def test_an_interrupted_move_goes_on_where_it_stopped(start_server, new_cluster):
    server = start_server()
    account = server.account()
    with account.connect() as connection:
        connection.execute(f"CREATE TABLE t AS {noise(10 * MB)}")
        expected = connection.rows(digest("t"))
    server.stop()

    with Moody(backends.s3.address) as s3, s3.being("refusing"):
        env = new_cluster.env | {"AWS_ENDPOINT_URL": s3.url, "BROOD_STORE_TIMEOUT": "100ms"}
        assert "could not use the store" in failure("restore", server.data, env=env)
    catalog = new_cluster.catalog()
    catalog.execute("ALTER TABLE snapshots ADD CONSTRAINT fails CHECK (false)")
    assert 'could not copy table "' in failure("restore", server.data, env=new_cluster.env)
    assert catalog.value("SELECT count(*) FROM accounts") == 0
    stored = new_cluster.objects()
    assert sum(stored.values()) > 10 * MB

    catalog.execute("ALTER TABLE snapshots DROP CONSTRAINT fails")
    brood("restore", server.data, env=new_cluster.env)
    assert new_cluster.objects() == stored
    new_cluster.token = server.admin.token
    assert account.on(new_cluster.start()).connect().rows(digest("t")) == expected


def test_a_running_cluster_is_backed_up_and_holds_off_its_collector(
    start_cluster, start_server, tmp_path
):
    cluster = start_cluster(nodes=2)
    tokens = estate.populate(cluster)
    flags = ("--catalog", cluster.env["BROOD_CATALOG"], "--store", cluster.env["BROOD_STORE"])
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = backends.s3.variables() | {"TMPDIR": str(scratch)}
    catalog = cluster.catalog()
    with ThreadPoolExecutor(1) as pool:
        with catalog.transaction():
            catalog.execute("LOCK TABLE invites")  # so that the backup waits, early on
            backup = pool.submit(brood, "backup", *flags, tmp_path / "backup", env=env)
            eventually(lambda: catalog.value("SELECT count(*) FROM backups") or backup.done())
            assert b"a backup is running" in cluster.admin.http("POST", "/v1/gc").body
        assert backup.result()["damage"] == []
    cluster.collect()
    assert not list(scratch.iterdir())

    brood("restore", tmp_path / "backup", "--data", tmp_path / "data")
    brood("token", "recover", "--data", tmp_path / "data")
    estate.verify(start_server(data=tmp_path / "data"), tokens)
