"""Backup, restore and check, and what damaged or newer formats do to a server."""

import contextlib
import fcntl
import os
import resource
import shutil
import sqlite3
import subprocess

import psycopg
import pytest

from support import estate
from support.checks import eventually, refused, repeating
from support.client import run
from support.noise import MB
from support.paths import BROOD
from support.upkeep import brood, failed_start, failure

pytestmark = pytest.mark.one_machine("backs up a data folder")

BULK = "SELECT hash(i) AS h FROM range({}) t(i)"


def serve_failure(data):
    done = failed_start(data)
    assert done.returncode == 1
    return done.stderr


def catalog(data, sql, *parameters):
    with contextlib.closing(sqlite3.connect(data / "catalog.sqlite", isolation_level=None)) as db:
        return db.execute(sql, parameters).fetchall()


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def space(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def test_a_restored_server_is_equal(start_server, tmp_path):
    server = start_server()
    tokens = estate.populate(server)
    (server.data / "server.key").write_text("a key")
    eventually(lambda: server.admin.connect().value(estate.NOTED))
    brood("backup", "--data", server.data, tmp_path / "backup")
    assert "it is a backup" in serve_failure(tmp_path / "backup")
    assert brood("check", tmp_path / "backup")["damage"] == []
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "backup").rglob("*"))

    brood("restore", tmp_path / "backup", "--data", tmp_path / "data")
    restored = start_server(data=tmp_path / "data")
    assert restored.admin.token == server.admin.token
    assert (restored.data / "server.key").read_text() == "a key"
    assert not list((tmp_path / "backup").glob("*.sqlite?*"))
    assert restored.admin.connect().value(estate.NOTED) == 1
    estate.verify(restored, tokens)


def test_a_backup_is_incremental_and_lets_go_of_garbage(start_server, tmp_path):
    server = start_server()
    sql = server.admin.connect()
    sql.execute("ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0")
    sql.execute(f"CREATE TABLE big AS {BULK.format(2_000_000)}; CHECKPOINT")
    backup = ("backup", "--data", server.data, tmp_path / "backup")
    assert brood(*backup)["read_bytes"] > 15 * MB
    assert brood(*backup)["read_bytes"] == 0
    sql.execute("CREATE TABLE small AS SELECT 1; CHECKPOINT")
    assert 0 < brood(*backup)["read_bytes"] < 2 * MB

    sql.execute("DROP TABLE big")
    run(BROOD, "gc", "--data", server.data)
    brood(*backup)
    assert space(tmp_path / "backup") < 4 * MB
    assert brood("check", tmp_path / "backup")["damage"] == []


def test_backups_are_consistent_under_writes_checkpoints_and_collection(start_server, tmp_path):
    server = start_server("--gc-interval", "100ms")
    sql = server.admin.connect()
    sql.execute("ALTER DATABASE my_db SET SNAPSHOT_RETENTION_DAYS = 0")
    sql.execute("CREATE TABLE steps (n INT); CREATE TABLE bulk AS SELECT 0 AS n, 0::UBIGINT AS h")
    acknowledged, floors = 0, []

    def write():
        nonlocal acknowledged
        n = acknowledged + 1
        rows = 250_000 if n % 3 == 0 else 10  # a large insert's WAL entry names new blocks
        sql.execute(f"""BEGIN; INSERT INTO steps VALUES ({n}); CREATE OR REPLACE TABLE bulk AS
                        SELECT {n} AS n, h FROM ({BULK.format(rows)}); COMMIT""")
        acknowledged = n

    with repeating(write) as has_failed:
        for number in 1, 2, 3:
            eventually(lambda: acknowledged > 2 * len(floors) or has_failed(), 120)
            floors.append(acknowledged)
            brood("backup", "--data", server.data, tmp_path / "backup")
            assert brood("check", server.data)["damage"] == []
            brood("restore", tmp_path / "backup", "--data", tmp_path / str(number))

    for number, floor in enumerate(floors, 1):
        with start_server(data=tmp_path / str(number)).admin.connect() as restored:
            [(count, last)] = restored.rows("SELECT count(*), max(n) FROM steps")
            assert count == last >= floor
            expected = f"SELECT {last}, sum(h) FROM ({BULK.format(10 if last % 3 else 250_000)})"
            assert restored.rows("SELECT max(n), sum(h) FROM bulk") == restored.rows(expected)


def test_an_interrupted_backup_or_restore_harms_nothing(start_server, tmp_path):
    def cut_short(limit, *words):
        """The kernel kills it at its first write beyond that offset."""
        limits = (limit, limit)
        done = subprocess.run(
            [BROOD, *words], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        )
        assert done.returncode != 0

    server = start_server()
    sql = server.admin.connect()
    sql.execute("CREATE TABLE t AS SELECT 1::UBIGINT AS h; CHECKPOINT")
    folder = tmp_path / "backup"
    cut_short(4096, "backup", "--data", server.data, folder)
    assert "never completed" in failure("check", folder)
    brood("backup", "--data", server.data, folder)
    before = brood("check", folder)

    sql.execute(f"INSERT INTO t {BULK.format(1_000_000)}")
    for limit in (0, 8192, 1 * MB, 5 * MB):
        cut_short(limit, "backup", "--data", server.data, folder)
        assert brood("check", folder) == before
    brood("backup", "--data", server.data, folder)

    cut_short(2 * MB, "restore", folder, "--data", tmp_path / "data")
    assert "did not finish" in serve_failure(tmp_path / "data")
    brood("restore", folder, "--data", tmp_path / "data")
    restored = start_server(data=tmp_path / "data").admin.connect()
    assert restored.value("SELECT count(*) FROM t") == 1_000_001


@pytest.fixture(scope="module")
def pristine(tmp_path_factory, server):
    """A stopped folder in which `sick` and `well` each have blocks and a WAL."""
    with server.admin.connect() as sql:
        for name in ("sick", "well"):
            sql.execute(f"CREATE DATABASE {name}")
            sql.execute(f"CREATE TABLE {name}.t AS FROM range(1000); CHECKPOINT {name}")
            sql.execute(f"CREATE SNAPSHOT early OF {name}")
            sql.execute(f"INSERT INTO {name}.t VALUES (1)")
            sql.execute(f"CREATE SNAPSHOT late OF {name}")
    folder = tmp_path_factory.mktemp("pristine")
    brood("backup", "--data", server.data, folder / "backup")
    brood("restore", folder / "backup", "--data", folder / "data")
    return folder


@pytest.fixture
def data(pristine, tmp_path):
    return shutil.copytree(pristine / "data", tmp_path / "data")


def parts_of_sick(data):
    [(map_id, encoded, wal)] = catalog(
        data,
        "SELECT map_id, encoded, wal_id FROM snapshots JOIN databases USING (id) "
        "JOIN maps ON maps.id = map_id WHERE databases.name = 'sick'",
    )
    [segment] = [path for path in (data / "segments").iterdir() if path.name.encode() in encoded]
    return map_id, encoded, segment, data / "wals" / wal


def damage(data, kind):
    map_id, encoded, segment, wal = parts_of_sick(data)

    def set_map(offset, content):
        changed = encoded[:offset] + content + encoded[offset + len(content) :]
        catalog(data, "UPDATE maps SET encoded = ? WHERE id = ?", changed, map_id)

    {
        "damaged map": lambda: set_map(30, b"?"),
        "newer map": lambda: set_map(11, b"\2"),
        "damaged block": lambda: overwrite(segment, 4096 + 5000, b"?"),
        "damaged segment": lambda: overwrite(segment, 0, b"?"),
        "newer segment": lambda: overwrite(segment, 11, b"\2"),
        "short segment": lambda: os.truncate(segment, 10000),
        "missing segment": segment.unlink,
        "damaged WAL": lambda: overwrite(wal, 26, b"?"),
        "newer WAL": lambda: overwrite(wal, 11, b"\2"),
        "missing WAL": wal.unlink,
    }[kind]()


@pytest.mark.parametrize(
    ("kind", "sqlstate", "problem"),
    [
        ("damaged map", "XX001", "map is damaged"),
        ("newer map", "0A000", "map of format version 2"),
        ("damaged block", "XX001", "checksum"),
        ("damaged segment", "XX001", "invalid header"),
        ("newer segment", "0A000", "segment of format version 2"),
        ("short segment", "XX001", "too short"),
        ("missing segment", "XX001", "is missing"),
        ("damaged WAL", "XX001", "missing or invalid"),
        ("newer WAL", "0A000", "WAL object of format version 2"),
        ("missing WAL", "XX001", "is missing"),
    ],
)
def test_damage_is_named_and_spares_other_databases(start_server, data, kind, sqlstate, problem):
    damage(data, kind)
    report = failure("check", data)
    assert 'Database "sick" of admin' in report
    assert problem in report
    assert "well" not in report
    assert "in the current state" in report
    assert 'in snapshot "late"' in report
    assert ('in snapshot "early"' in report) == ("WAL" not in kind)

    server = start_server(data=data)
    for account in (server.admin, server.admin.read_scaling()):
        with account.connect() as sql:
            with refused(sqlstate, "newer" if "newer" in kind else "damaged|missing|checksum"):
                sql.execute("SELECT sum(range) FROM sick.t")
            assert sql.value("SELECT count(*) FROM well.t") == 1001
    with server.admin.connect() as sql:
        sql.execute("INSERT INTO well.t VALUES (2)")
        assert ("well",) in sql.rows("SELECT database_name FROM duckdb_tables()")
        sql.execute("CREATE OR REPLACE DATABASE sick")
        sql.execute("CREATE TABLE sick.t (i INT)")


def test_damage_does_not_reach_a_backup_and_full_mends_one(start_server, pristine, data, tmp_path):
    backup = shutil.copytree(pristine / "backup", tmp_path / "backup")
    damage(backup, "damaged block")
    assert '"sick"' in failure("restore", backup, "--data", tmp_path / "salvaged")
    with start_server(data=tmp_path / "salvaged").admin.connect() as sql:
        assert sql.value("SELECT count(*) FROM well.t") == 1001
        with pytest.raises(psycopg.errors.DataCorrupted):
            sql.execute("SELECT sum(range) FROM sick.t")

    brood("backup", "--data", data, backup, "--full")
    damage(data, "damaged block")
    assert "left as it was" in failure("backup", "--data", data, backup, "--full")
    assert brood("check", backup)["damage"] == []


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (
            lambda data: catalog(data, "INSERT INTO migrations VALUES (999, 0, 'catalog')"),
            "has version 999",
        ),
        (lambda data: overwrite(data / "catalog.sqlite", 0, b"????"), "not a database"),
        (lambda data: os.truncate(data / "catalog.sqlite", 10000), "malformed"),
        (lambda data: os.truncate(data / "catalog.sqlite", 0), "catalog"),
        (lambda data: (data / "catalog.sqlite").unlink(), "catalog"),
    ],
    ids=["newer", "foreign", "short", "empty", "missing"],
)
def test_a_bad_catalog_is_refused_and_the_data_kept(data, harm, message):
    objects = sorted((data / "segments").iterdir())
    harm(data)
    assert message in serve_failure(data)
    assert message in failure("check", data)
    assert sorted((data / "segments").iterdir()) == objects


def test_check_follows_the_catalogs_references(data):
    catalog(data, "DELETE FROM maps WHERE id = ?", parts_of_sick(data)[0])
    assert "refers to a missing row of maps" in failure("check", data)


def test_check_reads_the_usage_file(data):
    overwrite(data / "usage.sqlite", 4096, b"????")
    assert "usage.sqlite" in failure("check", data)


def test_folders_are_not_mistaken_for_one_another(start_server, pristine, data, tmp_path):
    backup = shutil.copytree(pristine / "backup", tmp_path / "backup")
    assert "not empty" in failure("backup", "--data", data, tmp_path)
    assert "not empty" in failure("restore", backup, "--data", data)
    assert "not empty" in failure("restore", pristine / "backup", "--data", backup)
    assert "another server" in failure("backup", "--data", start_server().data, backup)
    assert "has no catalog" in failure("backup", "--data", tmp_path, tmp_path / "new")

    held = os.open(backup, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    assert "in use" in failure("backup", "--data", data, backup)
    os.close(held)
    (backup / "backup.json").write_text('{"version": 2}')
    assert "has version 2" in failure("restore", backup, "--data", tmp_path / "new")
