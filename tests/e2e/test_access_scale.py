"""Login and authorization cost the same with 10,000 accounts and shares as with none.

Cost is the bytes that the gateway reads. Another process's write to the catalog empties SQLite's
caches, so a scan that follows one reads its whole table or index."""

import contextlib
import sqlite3
import uuid
from pathlib import Path

import pytest

from support.people import hire

CROWD = 10_000
ALLOWANCE = 300_000  # deeper trees; the smallest index of the crowd is larger


@contextlib.contextmanager
def catalog_of(server):
    with contextlib.closing(sqlite3.connect(server.data / "catalog.sqlite", timeout=60)) as catalog:
        catalog.execute("PRAGMA synchronous = OFF")
        with catalog:
            yield catalog


def add_crowd(server, model):
    """Copies the account, with its token, database, share, grant, attachment and custom role."""
    with catalog_of(server) as catalog:
        catalog.row_factory = sqlite3.Row

        def row(table, column, value):
            return dict(
                catalog.execute(f"SELECT * FROM {table} WHERE {column} = ?", [value]).fetchone()
            )

        rows = {"accounts": row("accounts", "name", model.name)}
        account_id = rows["accounts"]["id"]
        for table in ["tokens", "role_members", "share_grants", "attachments"]:
            rows[table] = row(table, "account_id", account_id)
        for table in ["databases", "shares"]:
            rows[table] = row(table, "owner_id", account_id)
        rows["snapshots"] = row("snapshots", "id", rows["databases"]["id"])

        unique = [account_id, model.name, rows["databases"]["id"]]
        unique += [rows["tokens"][column] for column in ["id", "hash"]]
        unique += [rows["shares"][column] for column in ["id", "token", "source_id"]]
        crowd = [{value: str(uuid.uuid4()) for value in unique} for _ in range(CROWD)]
        for table, values in rows.items():
            catalog.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})",
                ([fresh.get(value, value) for value in values.values()] for fresh in crowd),
            )


def bytes_read(server):
    counters = Path(f"/proc/{server.pids()[0]}/io").read_text()
    return int(counters.split()[1])


def actions(server, owner, reader):
    sharing, reading, managing = owner.connect(), reader.connect(), server.admin.connect()
    url = sharing.value("CREATE OR REPLACE SHARE s (ACCESS RESTRICTED)")
    sharing.execute("GRANT READ ON SHARE s TO ROLE team")
    reading.execute(f"ATTACH '{url}' AS kept")

    def each(session, *statements):
        return lambda: [session.execute(statement) for statement in statements]

    return {
        "login": lambda: reader.connect().close(),
        "request": lambda: reader.api("GET", "/v1/me"),
        "mint": lambda: reader.api("POST", "/v1/tokens/short-lived"),
        "attach": each(reading, f"ATTACH '{url}' AS a", "FROM a.t", "DETACH a"),
        "list": each(reading, "SHOW ALL DATABASES", "LIST SHARES"),
        "grant": each(
            sharing, "GRANT READ ON SHARE s TO admin", "REVOKE READ ON SHARE s FROM admin"
        ),
        "role": each(managing, f"GRANT ROLE team TO USER {reader.name}"),
        "count": lambda: server.admin.api("GET", "/v1/users?limit=1"),
        "leave": lambda: server.admin.api("DELETE", f"/v1/users/{hire(server.admin).name}"),
    }


def costs(server, owner, reader):
    """The least of several tries, since chores also read."""
    found = {}
    for name, action in actions(server, owner, reader).items():
        tries = []
        for _ in range(3):
            with catalog_of(server) as catalog:
                catalog.execute("UPDATE organizations SET created_at = created_at + 1")
            before = bytes_read(server)
            action()
            tries.append(bytes_read(server) - before)
        found[name] = min(tries)
    return found


@pytest.mark.one_machine("counts the bytes that are read from SQLite")
def test_costs_stay_flat(start_server):
    server = start_server()
    owner, reader, model = (hire(server.admin) for _ in range(3))
    server.admin.api("POST", "/v1/roles", {"name": "team"})
    for member in (reader, model):
        server.admin.api("PUT", f"/v1/roles/team/members/{member.name}")
    with owner.connect() as session:
        session.execute("CREATE TABLE t AS SELECT 1 AS x")
    with model.connect() as session:
        url = session.value("CREATE SHARE s (ACCESS RESTRICTED)")
        session.execute(f"GRANT READ ON SHARE s TO {model.name}")
        session.execute(f"ATTACH '{url}' AS own")

    alone = costs(server, owner, reader)
    server.stop()
    add_crowd(server, model)
    crowded = costs(server.start(), owner, reader)
    grown = {name: cost for name, cost in crowded.items() if cost > 2 * alone[name] + ALLOWANCE}
    assert grown.keys() == {"count"}  # which must look at every account
