"""The bucket, the tails and a node's cache. Numbers are the invariants of src/store/README.md.

A cluster has one node where it matters whose cache is used. Restarting that empties the cache.
"""

import functools
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from conftest import backends
from support.checks import eventually, refused
from support.client import run
from support.cluster import BUCKET
from support.noise import MB, digest, noise
from support.paths import BROOD
from support.upkeep import failed_start

SMALL_CACHE = ("--store-cache", "32MB")
NO_HISTORY = "ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0"
READ = "brood_s3_read_bytes_total"


@pytest.fixture
def start_cluster(start_cluster):
    """Collects only when a test says so."""
    return functools.partial(start_cluster, "--gc-interval", "1h")


def extents(cluster):
    return {key: size for key, size in cluster.objects().items() if key.startswith("extents/")}


def write_object(cluster, key, content):
    with backends.s3.files.open_output_stream(f"{BUCKET}/{cluster.name}/{key}") as file:
        file.write(content)


def cache_bytes(node):
    return sum(file.stat().st_blocks * 512 for file in (node.data / "cache").iterdir())


def fill(account, size):
    """Makes the table `t`, and returns its digest."""
    with account.connect() as connection:
        connection.execute(f"CREATE TABLE t AS {noise(size)}")
        connection.execute("CHECKPOINT")
        return connection.rows(digest("t"))


def start_failure(cluster, folder, **changes):
    return failed_start(folder, env=cluster.env | changes).stderr


def test_commits_outlive_the_node_and_its_disk(start_cluster):
    """15, for blocks, for small and large commits in the WAL, and for the hand-over of a WAL."""
    cluster = start_cluster(nodes=1)
    [node], account = cluster.nodes, cluster.account()
    fill(account, 10 * MB)
    connection = account.connect()
    connection.execute("UPDATE t SET h = h // 2 WHERE rowid < 200000")
    connection.execute("INSERT INTO t VALUES (7)")
    expected = connection.rows(digest("t"))
    assert cluster.catalog().value("SELECT sum(length(content)) FROM wal_tails") > MB
    cluster.kill()
    node.wipe()
    node.start()
    assert account.connect().rows(digest("t")) == expected


def test_a_cold_node_fetches_what_is_needed_once(start_cluster):
    cluster = start_cluster(nodes=1)
    account = cluster.account()
    columns = ", ".join(f"hash(i, {n}) AS c{n}" for n in range(12))
    with account.connect() as connection:
        connection.execute(f"CREATE TABLE t AS SELECT {columns} FROM range({3 * MB // 8}) r(i)")
        connection.execute("CHECKPOINT")
        expected = connection.value("SELECT bit_xor(c5) FROM t")
    cluster.restart()

    def ask(hint):
        with reader.connect(session_hint=hint) as replica:
            return replica.value("SELECT bit_xor(c5) FROM t WHERE random() < 2")

    reader = account.read_scaling()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ask, "abc")) == [expected] * 3
    cold = cluster.metrics()
    assert 3 * MB <= cold[READ] < 8 * MB  # of 36
    assert ask("d") == expected
    assert cluster.metrics()["brood_s3_requests_total"] == cold["brood_s3_requests_total"]


def test_the_cache_is_bounded_under_a_load_and_under_scans(start_cluster):
    """20 and 21."""
    cluster = start_cluster(*SMALL_CACHE, nodes=1)
    [node], account = cluster.nodes, cluster.account()
    expected = fill(account, 64 * MB)
    assert cache_bytes(node) <= 33 * MB
    reader = account.read_scaling()

    def scan(hint):
        with reader.connect(session_hint=hint) as replica:
            return replica.rows(digest("t WHERE random() < 2"))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(scan, "abc")) == [expected] * 3
    assert cache_bytes(node) <= 33 * MB
    assert cluster.metrics()[READ] >= 32 * MB


def maps_cache(node):
    def mappings(pid):
        try:
            return Path(f"/proc/{pid}/maps").read_text()
        except PermissionError:
            pytest.skip("only root sees what a duckling maps")

    return any(f"{node.data}/cache/" in mappings(pid) for pid in node.pids())


def test_a_replica_maps_what_is_wholly_cached_and_keeps_it(start_cluster):
    """21."""
    cluster = start_cluster(*SMALL_CACHE, nodes=1)
    [node], account = cluster.nodes, cluster.account()
    expected = fill(account, 4 * MB)
    replica = account.read_scaling().connect()
    replica.execute("SELECT count(*) FROM t")
    assert maps_cache(node)
    fill(cluster.account(), 40 * MB)
    assert replica.rows(digest("t")) == expected

    cluster.restart()
    replica = account.read_scaling().connect()
    assert replica.rows(digest("t")) == expected
    assert not maps_cache(node)


def test_neither_an_old_cache_nor_a_damaged_bucket_is_believed(start_cluster):
    """19."""
    cluster = start_cluster(nodes=1)
    [node], account = cluster.nodes, cluster.account()
    expected = fill(account, 4 * MB)
    cluster.kill()
    for file in (node.data / "cache").iterdir():
        with file.open("r+b") as torn:
            torn.seek(4096)
            torn.write(bytes(4 * MB))
    node.start()
    assert account.read_scaling().connect().rows(digest("t")) == expected

    key, size = max(extents(cluster).items(), key=lambda each: each[1])
    for damage, problem in [
        (lambda: write_object(cluster, key, bytes(size)), "its checksum is wrong"),
        (lambda: backends.s3.files.delete_file(f"{BUCKET}/{cluster.name}/{key}"), "not have it"),
    ]:
        damage()
        cluster.restart()
        with refused("XX001"):
            account.read_scaling().connect().rows(digest("t"))
        assert problem in node.log()
        checked = run(BROOD, "check", env=cluster.env, check=False)
        assert checked.returncode == 1 and problem in checked.stdout


def test_a_failing_bucket_gives_retries_and_then_a_clear_error(start_cluster, s3):
    cluster = start_cluster("--store-timeout", "2s", nodes=1, env={"AWS_ENDPOINT_URL": s3.url})
    account = cluster.account()
    expected = fill(account, 4 * MB)
    cluster.restart()
    connection, other = account.connect(), account.connect()
    connection.execute("CREATE TABLE small AS SELECT 1 AS i")

    with s3.being("refusing"), ThreadPoolExecutor(1) as pool:
        scan = pool.submit(connection.rows, digest("t"))
        eventually(lambda: s3.met["refusing"])
        other.execute("INSERT INTO small VALUES (2)")  # which needs only the catalog
        with refused("58030", "store did not answer"):
            scan.result()
    assert connection.rows(digest("t")) == expected

    with s3.being("refusing"), refused("58030", "could not use the store: S3 answered 503"):
        connection.execute(f"CREATE TABLE lost AS {noise(4 * MB)}")
    with refused("57P02"):  # DuckDB does not go on after a failed sync
        eventually(lambda: not other.execute("SELECT 1"))
    connection = account.connect()
    assert connection.rows("SHOW TABLES") == [("small",), ("t",)]
    assert connection.value("SELECT sum(i) FROM small") == 3


def test_collection_rewrites_extents_under_a_reader_and_empties_the_tails(start_cluster):
    """17 and 18."""
    cluster = start_cluster(nodes=1)
    account = cluster.account()
    with account.connect() as connection:
        connection.execute(NO_HISTORY)
        columns = ", ".join(f"hash(h, {n}) AS c{n}" for n in range(5))
        connection.execute(f"CREATE TABLE t AS SELECT h, {columns} FROM ({noise(4 * MB)})")
        connection.execute("CHECKPOINT")
        for n in range(5):
            connection.execute(f"ALTER TABLE t DROP COLUMN c{n}")
        connection.execute("CHECKPOINT")
        connection.execute("INSERT INTO t VALUES (1)")
        connection.execute("CREATE SNAPSHOT kept OF my_db")
        expected = connection.rows(digest("t"))
    cluster.restart()
    replica = account.read_scaling().connect()
    replica.execute("SELECT count(*) FROM t")
    write_object(cluster, f"extents/{uuid.uuid4()}", b"from a node that was paused")
    before = sum(extents(cluster).values())

    assert cluster.collect()["freed_bytes"] > 12 * MB
    assert sum(extents(cluster).values()) < before - 12 * MB
    assert replica.rows(digest("t")) == expected
    catalog = cluster.catalog()
    assert catalog.value("SELECT count(*) FROM wal_tails") == 0
    assert dict(catalog.rows("SELECT 'extents/' || id, bytes FROM extents")) == extents(cluster)
    assert cluster.metrics()["brood_store_bytes"] == sum(extents(cluster).values())

    cluster.restart()
    with account.connect() as connection:
        connection.execute("CREATE DATABASE past FROM my_db (SNAPSHOT_NAME 'kept')")
        assert connection.rows(digest("past.t")) == expected


def test_what_a_dead_writer_sent_is_collected_after_the_grace(start_cluster):
    cluster = start_cluster("--store-grace", "1h", nodes=1)
    [node], account = cluster.nodes, cluster.account()
    connection = account.connect()
    connection.execute(f"BEGIN; CREATE TABLE t AS {noise(20 * MB)}")
    eventually(lambda: extents(cluster))
    cluster.kill()
    node.start()
    cluster.collect()
    catalog = cluster.catalog()
    assert catalog.value("SELECT count(*) FROM extents WHERE dropped_at IS NULL") == 0
    assert extents(cluster)
    catalog.execute("UPDATE extents SET dropped_at = dropped_at - 3600000000")
    cluster.collect()
    assert not extents(cluster)


def test_a_prefix_belongs_to_one_catalog(start_cluster, new_cluster, tmp_path):
    """22."""
    ours, theirs = start_cluster(nodes=1), new_cluster
    store = ours.env["BROOD_STORE"]
    assert "belongs to another catalog" in start_failure(theirs, tmp_path, BROOD_STORE=store)
    assert "not the one that" in start_failure(ours, tmp_path, BROOD_STORE=f"{store}-typo")
    refusal = start_failure(ours, tmp_path, AWS_SECRET_ACCESS_KEY="a-wrong-secret")
    assert "S3 answered 403" in refusal and "a-wrong-secret" not in refusal
    (tmp_path / "catalog.sqlite").write_text("of one machine")
    assert "holds one machine's data" in start_failure(ours, tmp_path)
    write_object(ours, "brood.json", json.dumps({"version": 2}).encode())
    assert "reads up to 1" in start_failure(ours, tmp_path / "other")


def test_uploads_and_exports_outlive_the_node_that_had_them(start_cluster, tmp_path):
    cluster = start_cluster(nodes=2)
    first, account = cluster.nodes[0], cluster.account()
    file = tmp_path / "lines.csv"
    file.write_text("".join(f"{n},{'x' * 1000}\n" for n in range(10_000)))
    path = account.on(first).upload(file)
    fill(account, 9 * MB)
    export = account.on(first).api("POST", "/v1/exports", {"database": "my_db"})
    whole = account.on(first).http("GET", export["path"]).body
    cluster.collect()
    first.stop()

    with account.connect() as connection:
        assert connection.value(f"SELECT sum(column0) FROM '{path}'") == sum(range(10_000))
    assert len(whole) == export["bytes"] and whole[8:12] == b"DUCK"
    part = account.http(
        "GET", export["path"], headers={"Range": f"bytes={8 * MB - 5}-{8 * MB + 4}"}
    )
    assert part.body == whole[8 * MB - 5 : 8 * MB + 5]
    assert account.api("POST", "/v1/exports", {"database": "my_db"})["cached"]

    catalog = cluster.catalog()
    catalog.execute("DELETE FROM uploads; DELETE FROM exports")
    eventually(lambda: cluster.admin.http("POST", "/v1/gc").status == 200)
    assert catalog.value("SELECT count(*) FROM extents WHERE kind = 'file'") == 0
    with pytest.raises(psycopg.Error):
        account.connect().execute(f"FROM '{path}'")
