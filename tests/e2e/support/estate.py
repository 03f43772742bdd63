"""A small server with one of everything that a backup or an upgrade must keep."""

import io
import json
import sys
import tarfile
import tempfile
from pathlib import Path

from .checks import refused
from .server import Account, Server

# Counts a statement of populate() in the query history.
NOTED = "SELECT count(*) FROM md_information_schema.query_history WHERE query_text LIKE 'GRANT%'"


def populate(server: Server) -> dict[str, str]:
    """Leaves a writer's commits in its WAL. Returns the tokens that verify() needs."""
    ann, bob = server.account("ann"), server.account("bob")
    with ann.connect() as sql:
        sql.execute("CREATE DATABASE shop")
        sql.execute("USE shop")
        sql.execute(
            "CREATE TABLE orders AS SELECT i AS id, 'o' || i % 7 AS item FROM range(5000) t(i)"
        )
        sql.execute(
            "CREATE TABLE costs AS SELECT 1 AS cost; CREATE VIEW n AS SELECT count(*) FROM orders"
        )
        sql.execute("CHECKPOINT")
        sql.execute("INSERT INTO orders VALUES (5000, 'logged')")
        sql.execute("CREATE SNAPSHOT monday OF shop")
        sql.execute("CREATE DATABASE twin FROM shop")
        sql.execute("DELETE FROM twin.orders WHERE id >= 10")
        urls = {
            "live": sql.value("CREATE SHARE live FROM shop"),
            "fixed": sql.value("CREATE SHARE fixed FROM shop (UPDATE MANUAL, ACCESS RESTRICTED)"),
            "part": sql.value("CREATE SHARE part FROM shop (INCLUDE_PATTERN 'main.orders')"),
        }
        sql.execute("GRANT READ ON SHARE fixed TO bob")
        sql.execute("INSERT INTO orders VALUES (5001, 'latest')")
    with bob.connect() as sql:
        for alias, url in urls.items():
            sql.execute(f"ATTACH '{url}' AS {alias}")
    return {"ann": ann.token, "replica": bob.read_scaling().token}


def verify(server: Server, tokens: dict[str, str]) -> None:
    with Account(server, "bob", tokens["replica"]).connect(max_staleness="0s") as sql:
        counts = [
            sql.value(f"SELECT count(*) FROM {db}.orders") for db in ("live", "fixed", "part")
        ]
        assert counts == [5002, 5001, 5002]
        with refused("42P01"):
            sql.execute("FROM part.costs")
    with Account(server, "ann", tokens["ann"]).connect("shop") as sql:
        assert sql.value("SELECT sum(id) FROM orders") == sum(range(5002))
        assert sql.value("SELECT count(*) FROM twin.orders") == 10
        sql.execute("CREATE DATABASE past FROM shop (SNAPSHOT_NAME 'monday')")
        assert sql.value("SELECT count(*) FROM past.orders") == 5001
        sql.execute("INSERT INTO orders VALUES (5002, 'new'); CHECKPOINT")
        assert sql.value("FROM n") == 5003
    server.account("newcomer")


def write_fixture(fixtures: Path) -> None:
    """Archives the folder of a server that was killed, under its catalog's version."""
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch)).start()
        try:
            tokens = json.dumps(populate(server)).encode()
            [(version,)] = server.catalog_rows("SELECT max(version) FROM migrations")
        finally:
            server.kill()
        with tarfile.open(fixtures / f"data-{version}.tar.xz", "w:xz") as archive:
            archive.add(server.data, "data")
            entry = tarfile.TarInfo("tokens.json")
            entry.size = len(tokens)
            archive.addfile(entry, io.BytesIO(tokens))


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
