"""Exports and imports, against stock DuckDB."""

import http.client
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.checks import eventually, refused
from support.command import brood
from support.paths import BROOD
from support.stock import stock

SHOP = """
CREATE SCHEMA hr;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE SEQUENCE ids START 5;
CREATE MACRO twice(x) AS x * 2;
CREATE TABLE zones (id INT PRIMARY KEY DEFAULT nextval('ids'), name TEXT NOT NULL, mood mood);
CREATE TABLE "a ""b" (zone INT REFERENCES zones (id), n INT CHECK (twice(n) > 0), g AS (n + 1));
CREATE TABLE hr.staff (id INT PRIMARY KEY, boss INT REFERENCES hr.staff (id), r STRUCT(n INT[]));
CREATE MACRO hr.fair(pay) AS pay > 0;
CREATE TABLE hr.pay (pay INT CHECK (hr.fair(pay)));
INSERT INTO hr.pay VALUES (1);
CREATE UNIQUE INDEX zone_names ON zones (name);
CREATE VIEW totals AS SELECT count(*) AS n FROM zones;
CREATE MACRO above(n) AS TABLE FROM zones WHERE id > n;
INSERT INTO zones (name, mood) VALUES ('north', 'sad'), ('south', 'glad');
INSERT INTO "a ""b" SELECT 5 + i % 2, i + 1 FROM range(150000) t(i);
INSERT INTO hr.staff VALUES (9, NULL, {n: [1]}), (8, NULL, NULL);
INSERT INTO hr.staff VALUES (2, 9, NULL);
INSERT INTO hr.staff VALUES (1, 2, NULL), (3, 8, NULL);
COMMENT ON TABLE hr.staff IS 'people';
COMMENT ON COLUMN hr.staff.boss IS 'above';
COMMENT ON VIEW totals IS 'sums';
COMMENT ON INDEX zone_names IS 'once';
"""

FACTS = {
    "SELECT id, name, mood::TEXT FROM above(0) ORDER BY id": [
        (5, "north", "sad"),
        (6, "south", "glad"),
    ],
    'SELECT count(*), sum(g)::BIGINT, max(zone) FROM "a ""b"': [(150000, 11250225000, 6)],
    "SELECT id, boss, r.n[1] FROM hr.staff ORDER BY id": [
        (1, 2, None),
        (2, 9, None),
        (3, 8, None),
        (8, None, None),
        (9, None, 1),
    ],
    "SELECT twice(n) FROM totals": [(4,)],
    "SELECT id FROM zones WHERE name = 'south'": [(6,)],
    "SELECT nextval('ids')": [(7,)],
    """SELECT comment FROM (SELECT comment, database_name FROM duckdb_tables()
           UNION ALL SELECT comment, database_name FROM duckdb_columns()
           UNION ALL SELECT comment, database_name FROM duckdb_views()
           UNION ALL SELECT comment, database_name FROM duckdb_indexes())
       WHERE comment IS NOT NULL AND database_name = current_database() ORDER BY 1""": [
        ("above",),
        ("once",),
        ("people",),
        ("sums",),
    ],
}


def failure(account, *words):
    done = brood(account, *words, check=False)
    assert done.returncode != 0
    return done.stderr


def export(account, database="my_db", **fields):
    return account.api("POST", "/v1/exports", {"database": database, **fields})


def databases(account):
    with account.connect() as connection:
        return {
            name for (name,) in connection.rows("SELECT name FROM md_information_schema.databases")
        }


def check_shop(connection):
    for sql, rows in FACTS.items():
        assert connection.rows(sql) == rows, sql
    for sqlstate, sql in [
        ("23503", 'INSERT INTO "a ""b" VALUES (99, 1)'),
        ("23503", "INSERT INTO hr.staff VALUES (4, 99, NULL)"),
        ("23505", "INSERT INTO zones VALUES (99, 'north', NULL)"),
        ("23514", 'INSERT INTO "a ""b" VALUES (5, -1)'),
    ]:
        with refused(sqlstate):
            connection.execute(sql)


def test_everything_survives_an_export_and_an_import(account, connection, tmp_path):
    connection.execute(SHOP)
    file = tmp_path / "shop.duckdb"
    brood(account, "export", "my_db", file)
    brood(account, "import", file, "back again")
    check_shop(account.connect("back again"))
    for version in ("1.4", "2.0"):
        copy = tmp_path / f"copy{version[0]}.duckdb"
        copy.write_bytes(file.read_bytes())
        assert stock(version, copy, *FACTS) == list(FACTS.values())


@pytest.mark.parametrize(
    ("version", "options", "ending"),
    [("1.4", "(BLOCK_SIZE 16384)", "CHECKPOINT"), ("1.4", "", ""), ("2.0", "", "")],
)
def test_import_takes_other_versions_and_a_wal(account, tmp_path, version, options, ending):
    file = tmp_path / "shop.duckdb"
    stock(version, file, "SET checkpoint_threshold = '1GB'", SHOP + ending, options=options)
    assert (tmp_path / "shop.duckdb.wal").exists() == (not ending)
    brood(account, "import", file, "shop")
    check_shop(account.connect("shop"))
    eventually(lambda: not account.server.upload_files(), 120)


def test_an_import_outlives_collection_and_restart(start_server, tmp_path):
    server = start_server()
    stock("2.0", tmp_path / "shop.duckdb", SHOP)
    stock("2.0", tmp_path / "blank.duckdb")
    brood(server.admin, "import", tmp_path / "shop.duckdb", "shop")
    brood(server.admin, "import", tmp_path / "blank.duckdb", "blank")
    assert "Freed" in brood(server.admin, "gc").stdout
    server.restart()
    check_shop(server.admin.connect("shop"))
    server.admin.connect("blank").execute("CREATE TABLE t AS SELECT 1::VARIANT")


def test_no_deleted_or_hidden_data_is_exported(server):
    owner, reader = server.account(), server.account()
    with owner.connect() as connection:
        connection.execute("""
            CREATE TABLE shown AS FROM (VALUES ('kept-value'), ('zzz-deleted'), ('aaa-updated')) t(s);
            CREATE TABLE concealed AS SELECT 'hidden-value' AS s; CHECKPOINT;
            DELETE FROM shown WHERE s LIKE 'z%'; UPDATE shown SET s = 'new' WHERE s LIKE 'a%'""")
        url = connection.value("CREATE SHARE s FROM my_db (INCLUDE_PATTERN 'main.shown')")
    reader.connect().execute(f"ATTACH '{url}' AS theirs")
    content = reader.http("GET", export(reader, "theirs")["path"]).body
    assert b"kept-value" in content
    for secret in (b"zzz-dele", b"aaa-upda", b"hidden-v", b"concealed"):
        assert secret not in content


@pytest.mark.parametrize(
    ("sql", "culprit"),
    [
        ("CREATE TABLE t (ok INT, v VARIANT)", 'column "v" of "main.t" has type VARIANT'),
        ("CREATE TABLE t (s STRUCT(x TIMESTAMPTZ_NS[]))", 'column "s"'),
        ("CREATE TABLE t (g GEOMETRY('OGC:CRS84'))", 'column "g"'),
        ("CREATE TABLE t AS SELECT (1, 2) AS pair", 'column "pair"'),
        ("CREATE VIEW v AS SELECT NULL::TIMESTAMPTZ_NS::TEXT", 'view "main.v" uses'),
        ("CREATE SCHEMA a; CREATE SCHEMA a.b; CREATE TABLE a.b.t AS SELECT 1", 'schema "b"'),
    ],
)
def test_what_the_old_format_cannot_hold_is_named(account, connection, tmp_path, sql, culprit):
    connection.execute(sql)
    file = tmp_path / "out.duckdb"
    assert culprit in failure(account, "export", "my_db", file)
    assert not list(tmp_path.iterdir())
    brood(account, "export", "my_db", file, "--storage-version", "v2.0.0")
    listing = (
        "SELECT table_name, data_type FROM duckdb_columns() "
        "WHERE database_name = current_database() AND NOT internal ORDER BY ALL"
    )
    assert stock("2.0", file, listing) == [connection.rows(listing)]


def test_triggers_survive_and_do_not_fire_on_the_copy(account, connection, tmp_path):
    connection.execute("""
        CREATE TABLE t (variant INT, s STRUCT(tuple INT)); CREATE TABLE log (i INT);
        CREATE SEQUENCE s; CREATE TABLE numbered (i INT DEFAULT nextval('my_db.s'))""")
    export(account)
    connection.execute("""
        CREATE TRIGGER noted AFTER INSERT ON t FOR EACH STATEMENT INSERT INTO log VALUES (1);
        INSERT INTO t VALUES (1, NULL); DROP TABLE numbered""")
    file = tmp_path / "out.duckdb"
    assert 'trigger "noted"' in failure(account, "export", "my_db", file)
    brood(account, "export", "my_db", file, "--storage-version", "v2.0.0")
    brood(account, "import", file, "again")
    again = account.connect("again")
    again.execute("INSERT INTO t VALUES (2, NULL)")
    assert again.value("SELECT count(*) FROM log") == 2


def test_an_export_is_cached_by_snapshot_and_never_changes(account, connection):
    account = account.on(account.server.nodes[0])  # nodes that are asked at once may each make one
    connection.execute("CREATE TABLE t AS SELECT 1 AS i")
    with ThreadPoolExecutor(3) as pool:
        made = list(pool.map(lambda _: export(account), range(3)))
    assert sorted(each["cached"] for each in made) == [False, True, True]
    assert {each["url"] for each in made} == {account.server.url + made[0]["path"]}
    before = account.http("GET", made[0]["path"]).body

    connection.execute("INSERT INTO t VALUES (2)")
    assert export(account)["path"] != made[0]["path"]
    assert account.http("GET", made[0]["path"]).body == before


def test_ranges(account):
    path = export(account)["path"]
    whole = account.http("GET", path).body
    size = len(whole)
    for header, first, end in [
        ("8-11", 8, 12),
        ("4096-", 4096, size),
        ("-10", size - 10, size),
        ("1-99999999999999999999999", 1, size),
    ]:
        reply = account.http("GET", path, headers={"Range": f"bytes={header}"})
        assert (reply.status, reply.body) == (206, whole[first:end])
        assert reply.headers["Content-Range"] == f"bytes {first}-{end - 1}/{size}"
    for header, status in [
        (f"{size}-", 416),
        ("-0", 416),
        ("5-1", 200),
        ("0-1,4-5", 200),
        ("", 200),
    ]:
        assert account.http("GET", path, headers={"Range": f"bytes={header}"}).status == status
    for headers, status in [({}, 200), ({"Range": "bytes=0-"}, 206)]:
        reply = account.http("HEAD", path, headers=headers)
        assert (reply.status, reply.headers["Content-Length"]) == (status, str(size))
    assert account.http("HEAD", path + ".wal").status == 404


def test_who_may_export_and_read(server, account):
    path = export(account)["path"]
    assert server.http("GET", path).status == 401
    assert server.account().http("GET", path).status == 404
    assert account.read_scaling(databases=["other"]).http("GET", path).status == 404
    assert export(account.read_scaling(), storage_version="v2.0.0")["bytes"] > 0
    limited = account.read_scaling(limits={"max_rows": 10})
    assert limited.http("POST", "/v1/exports", {"database": "my_db"}).status == 403
    assert limited.http("GET", path).status == 403
    assert account.http("POST", "/v1/exports", {"database": "nowhere"}).status == 404
    for body in ({}, {"database": "my_db", "storage_version": "v0"}):
        assert account.http("POST", "/v1/exports", body).status == 400
    upload = {"database": "x", "path": "/brood/uploads/none"}
    assert account.read_scaling().http("POST", "/v1/imports", upload).status == 403
    assert account.http("POST", "/v1/imports", upload).status == 404


def test_revocation_ends_an_export_even_during_its_download(server):
    owner, reader = server.account(), server.account()
    connection = owner.connect()
    connection.execute("CREATE TABLE t AS SELECT hash(i) FROM range(4000000) t(i)")
    url = connection.value("CREATE SHARE s FROM my_db")
    reader.connect().execute(f"ATTACH '{url}' AS theirs")
    path = export(reader, "theirs")["path"]
    link = http.client.HTTPConnection(server.url.removeprefix("http://"))
    link.request("GET", path, headers={"Authorization": f"Bearer {reader.token}"})
    reply = link.getresponse()
    assert reply.read(12)[8:] == b"DUCK"

    connection.execute("DROP SHARE s")
    assert reader.http("GET", path).status == 404
    with pytest.raises(http.client.IncompleteRead):
        reply.read()


def test_exports_have_a_budget_and_expire(start_server):
    server = start_server("--max-exports", "2MB")
    account = server.account()
    account.connect().execute("CREATE TABLE t AS SELECT hash(i) FROM range(400000) t(i)")
    reply = account.http("POST", "/v1/exports", {"database": "my_db"})
    assert "2097152 bytes" in reply.json()["message"]
    export(server.admin)

    server.flags = ("--export-ttl", "1ms")
    server.restart()
    path = export(account)["path"]
    eventually(lambda: account.http("GET", path).status == 404)


@pytest.mark.parametrize("cause", ["interrupt", "revocation", "timeout"])
def test_an_endless_import_shows_progress_and_can_be_stopped(server, account, tmp_path, cause):
    endless = "CHECK (sleep_ms(if(current_database() = 'slow', 0, i)) IS NULL)"
    file = tmp_path / "slow.duckdb"
    stock("2.0", file, f"CREATE TABLE t (i INT {endless}); INSERT INTO t VALUES (6000000)")
    token = account.mint(**({"limits": {"statement_timeout_ms": 1}} if cause == "timeout" else {}))
    screen, terminal = os.openpty()
    command = [BROOD, "import", file, "endless", "--url", server.url, "--token", token["token"]]
    # A suite that a script started in the background would hand down an ignored SIGINT.
    with subprocess.Popen(["env", "--default-signal=INT", *command], stderr=terminal) as client:
        os.close(terminal)
        shown = b""
        while (b"statement timeout" if cause == "timeout" else b"Importing") not in shown:
            shown += os.read(screen, 1000)
        if cause == "interrupt":
            client.send_signal(signal.SIGINT)
        elif cause == "revocation":
            account.api("DELETE", f"/v1/users/{account.name}/tokens/{token['id']}")
    os.close(screen)
    assert client.returncode == {"interrupt": -signal.SIGINT, "revocation": 4, "timeout": 1}[cause]
    export(account)  # which waits for the account's earlier transfer
    assert databases(account) == {"my_db"}


def test_an_import_counts_against_the_storage_quota(start_server, tmp_path):
    server = start_server("--storage-quota", "2MB")
    file = tmp_path / "big.duckdb"
    stock("2.0", file, "CREATE TABLE t AS SELECT hash(i) FROM range(1000000) t(i); CHECKPOINT")
    assert "quota" in failure(server.admin, "import", file, "big")
    assert databases(server.admin) == {"my_db"}


def test_sql_cannot_use_the_file_of_a_transfer(account, connection):
    export(account)
    for sql in ("COPY (SELECT 1) TO '{}'", "ATTACH '{}' AS x", "FROM read_csv('{}')"):
        with pytest.raises(psycopg.Error, match=r"(?i)permission|not supported|cannot|no files"):
            connection.execute(sql.format("/brood/volumes/lent"))


def test_bad_files_are_refused_and_leave_nothing(account, connection, tmp_path):
    good = tmp_path / "good.duckdb"
    stock(
        "1.4",
        good,
        "CREATE TABLE a AS SELECT 1; CREATE TABLE b AS FROM range(1000000)",
        "CHECKPOINT",
    )
    content = good.read_bytes()
    flipped = bytearray(content)
    for offset in range(20000, len(content), 262144):
        flipped[offset] ^= 1
    noise = random.Random(1).randbytes(20000)
    for bad in (b"", b"a,b\n1,2\n", b"SQLite format 3\0" + noise, content[:100000], flipped):
        (tmp_path / "bad.duckdb").write_bytes(bad)
        body = {"database": "bad", "path": account.upload(tmp_path / "bad.duckdb")}
        reply = account.http("POST", "/v1/imports", body)
        assert reply.status == 400, reply.body
        assert "could not import the file" in reply.json()["message"]

    stock("1.4", tmp_path / "other.duckdb", "CREATE TABLE t (i INT)", "CHECKPOINT", "DROP TABLE t")
    for wal in (noise, (tmp_path / "other.duckdb.wal").read_bytes()):
        (tmp_path / "good.duckdb.wal").write_bytes(wal)
        assert "WAL" in failure(account, "import", good, "bad")
    assert "already exists" in failure(account, "import", good, "my_db")
    assert databases(account) == {"my_db"}
    assert connection.value("SELECT 1") == 1


def test_the_commands_guard_local_files(account, tmp_path):
    file = tmp_path / "out.duckdb"
    file.write_text("precious")
    assert "--replace" in failure(account, "export", "my_db", file)
    failure(account, "export", "nowhere", file, "--replace")
    assert file.read_text() == "precious"
    brood(account, "export", "my_db", file, "--replace")

    hold = f"import duckdb; c = duckdb.connect('{file}'); c.sql('CREATE TABLE t (i INT)'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as writer:
        writer.stdout.readline()
        assert "open for writing" in failure(account, "import", file, "busy")
        assert "out.duckdb.wal" in failure(account, "export", "my_db", file, "--replace")
        writer.communicate(b"\n")
