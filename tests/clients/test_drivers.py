"""Drivers for other languages, each through the program in its folder, and PgBouncer."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

import psycopg
import pytest

from support import client
from support.checks import eventually
from support.shop import open_shop

HERE = Path(__file__).parent
PGJDBC = "42.7.15"

pytestmark = pytest.mark.timeout(900)  # the first run downloads


@pytest.fixture(autouse=True)
def shop(connection):
    connection.execute("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE MACRO twice(x) AS 2 * x")
    return open_shop(connection)


def test_pgjdbc(account, tmp_path):
    artifact = f"-Dartifact=org.postgresql:postgresql:{PGJDBC}"
    client.run("mvn", "-q", "dependency:copy", artifact, f"-DoutputDirectory={tmp_path}")
    host, port = account.server.address
    url = f"jdbc:postgresql://{host}:{port}/my_db?user=anyone&password={account.token}"
    client.run("java", "-cp", tmp_path / f"postgresql-{PGJDBC}.jar", HERE / "jdbc/Check.java", url)


def test_pgx(account):
    client.run("go", "-C", HERE / "pgx", "run", ".", account.uri())


def test_node_postgres(account, tmp_path):
    shutil.copytree(HERE / "node", tmp_path, dirs_exist_ok=True)
    client.run("npm", "install", "--prefix", tmp_path, "--no-audit")
    client.run("node", tmp_path / "check.mjs", account.uri())


@contextlib.contextmanager
def pgbouncer(account, folder, mode):
    """Yields the connection string of a pool of one connection."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    brood = "host={} port={}".format(*account.server.address)
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\nmy_db = {brood} user=pool password={account.token}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = any\npool_mode = {mode}\ndefault_pool_size = 1\n"
    )
    user = ["--user=nobody"] if os.geteuid() == 0 else []
    conninfo = f"host=127.0.0.1 port={port} dbname=my_db"
    with subprocess.Popen(["/usr/sbin/pgbouncer", *user, folder / "pgbouncer.ini"]) as process:
        try:
            eventually(
                lambda: client.run("pg_isready", "-d", conninfo, check=False).returncode == 0
            )
            yield conninfo
        finally:
            process.terminate()


def test_pgbouncer_shares_a_session_between_transactions(account, tmp_path):
    with pgbouncer(account, tmp_path, "transaction") as conninfo:
        one, other = client.connect(conninfo), client.connect(conninfo)
        one.execute("SET TimeZone = 'Asia/Tokyo'")
        with pytest.raises(psycopg.errors.UniqueViolation), one.transaction():
            one.execute("INSERT INTO shop.customers(id, name) VALUES (%s, '')", [1])
        assert one.value("SELECT pg_backend_pid()") == other.value("SELECT pg_backend_pid()")
        assert [c.value("SHOW TimeZone") for c in (one, other)] == ["Asia/Tokyo", "UTC"]


def test_pgbouncer_resets_a_session_for_the_next_client(account, tmp_path):
    with pgbouncer(account, tmp_path, "session") as conninfo:
        script = "CREATE TEMP TABLE mine(x int); SELECT pg_backend_pid()"
        assert (
            client.psql(conninfo, "-c", script).stdout == client.psql(conninfo, "-c", script).stdout
        )
