"""Tokens: their terms, their end, and that none yields more than it has."""

import contextlib
import http.client
import json
import re
import urllib.parse

import psycopg
import pytest

from support.checks import eventually, refused
from support.people import PASSWORD, hire, invite


def listed(account):
    return {
        each["id"]: each
        for each in account.api("GET", f"/v1/users/{account.name}/tokens")["tokens"]
    }


def short_lived(account, **fields):
    return account.with_token(account.api("POST", "/v1/tokens/short-lived", fields)["token"])


def has_ended(session):
    try:
        session.execute("SELECT 1")
    except psycopg.Error as error:
        return error.sqlstate == "28P01"
    return False


def test_a_token_is_listed_with_its_terms_and_last_use(account):
    terms = {"databases": ["my_db"], "limits": {"max_rows": 5, "cpu_seconds_per_hour": 60}}
    minted = account.mint(description="BI", token_type="read_scaling", ttl=300, **terms)
    secret = minted.pop("token")
    assert minted.items() >= terms.items() and minted["read_only"] and minted["expire_at"]
    assert listed(account)[minted["id"]] == minted and "last_used_ts" not in minted
    account.with_token(secret).connect().close()
    assert listed(account)[minted["id"]]["last_used_ts"] >= minted["created_ts"]


@pytest.mark.parametrize(
    "fields",
    [
        {"ttl": 0},
        {"ttl": "60"},
        {"ttl": 2**62},
        {"token_type": "admin"},
        {"databases": []},
        {"databases": "my_db"},
        {"databases": [1]},
        {"databases": [""]},
        {"limits": 5},
        {"limits": {"max_rows": 0}},
        {"limits": {"max_rows": 1.5}},
        {"limits": {"statement_timeout_ms": 2**62}},
        {"limits": {"sql_bytes": 1 << 30}},
        {"context": {"tenant": "a"}},
    ],
)
def test_bad_terms_are_refused(server, fields):
    assert server.admin.http("POST", "/v1/users/admin/tokens", {"name": "t"} | fields).status == 400
    assert server.admin.http("POST", "/v1/tokens/short-lived", fields).status == 400


def test_nobody_mints_for_another_person(server, account):
    person = invite(server.admin)
    for caller, owner in [(server.admin, person), (person, account), (account, person)]:
        assert caller.http("POST", f"/v1/users/{owner.name}/tokens", {"name": "t"}).status == 403


def test_deleting_a_token_ends_it_and_its_children_alone(server, account, connection):
    minted = account.mint()
    parent = account.with_token(minted["token"])
    doomed = [parent, short_lived(parent), short_lived(parent, token_type="read_write")]
    sessions = [each.connect() for each in doomed]
    assert len(listed(account)) == 2
    assert server.admin.http("DELETE", f"/v1/users/admin/tokens/{minted['id']}").status == 404
    account.api("DELETE", f"/v1/users/{account.name}/tokens/{minted['id']}")
    assert all(map(has_ended, sessions)) and not has_ended(connection)
    assert [each.http("GET", "/v1/me").status for each in doomed] == [401] * 3


def test_a_token_deleted_while_its_request_arrives_does_nothing(server, account):
    minted, body = account.mint(), json.dumps({"name": "late"}).encode()
    link = http.client.HTTPConnection(urllib.parse.urlsplit(server.url).netloc)
    link.putrequest("POST", f"/v1/users/{account.name}/tokens")
    link.putheader("Authorization", f"Bearer {minted['token']}")
    link.putheader("Content-Length", len(body))
    link.endheaders()
    eventually(lambda: "last_used_ts" in listed(account)[minted["id"]])
    account.api("DELETE", f"/v1/users/{account.name}/tokens/{minted['id']}")
    link.send(body)
    assert link.getresponse().status == 401


def test_expiry_ends_open_sessions(account):
    brief = short_lived(account, ttl=3)
    session = brief.connect()
    eventually(lambda: has_ended(session))
    assert "expired" in brief.http("GET", "/v1/me").json()["message"]


def test_a_short_lived_token_has_motherducks_shape(account):
    reply = account.api("POST", "/v1/tokens/short-lived", {"token_type": "read_scaling"})
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", reply["expire_at"])
    with refused("25006"):
        account.with_token(reply["token"]).connect().execute("CREATE TABLE t (x INTEGER)")
    assert account.http("POST", "/v1/tokens/short-lived", {"ttl": 86401}).status == 400


def test_an_expiring_token_yields_nothing_that_outlasts_it(server):
    admin, person = hire(server.admin, "admin"), invite(server.admin)
    minted = admin.mint(ttl=300)
    expiring = admin.with_token(minted["token"])
    for fields in [{}, {"ttl": 3000}]:
        assert expiring.mint(**fields)["expire_at"] == minted["expire_at"]
    child = expiring.api("POST", "/v1/tokens/short-lived")
    assert child["expire_at"] == minted["expire_at"][:23] + "Z"
    assert expiring.http("POST", "/v1/invites").status == 403
    reset = f"/v1/users/{person.name}/password"
    assert expiring.http("PUT", reset, {"password": PASSWORD}).status == 403


@pytest.fixture
def scoped(server, account, connection):
    """A session that sees `my_db` and may make `spare`, and the URLs of shares beyond that."""
    connection.execute("CREATE DATABASE payroll")
    connection.execute("CREATE TABLE payroll.t AS SELECT 1 AS x")
    connection.execute("CREATE SNAPSHOT payroll_monday OF payroll")
    connection.execute("CREATE DATABASE payroll_old")
    connection.execute("DROP DATABASE payroll_old")
    own = connection.value("CREATE SHARE payroll FROM payroll")
    with server.account().connect() as colleague:
        offered = colleague.value("CREATE SHARE payroll_theirs FROM my_db")
    connection.execute(f"ATTACH '{offered}' AS payroll_theirs")
    token = account.with_token(account.mint(databases=["MY_DB", "spare"])["token"])
    return token, [own, offered]


def test_a_scoped_token_cannot_bring_anything_into_its_scope(connection, scoped):
    token, urls = scoped
    session = token.connect()
    snapshot = connection.value(
        "SELECT snapshot_id FROM md_information_schema.database_snapshots "
        "WHERE snapshot_name = 'payroll_monday'"
    )
    statements = [
        "FROM payroll.t",
        "USE payroll",
        "CREATE DATABASE other",
        "CREATE DATABASE spare FROM payroll",
        "CREATE DATABASE spare FROM payroll_theirs",
        "CREATE DATABASE spare FROM payroll (SNAPSHOT_NAME 'payroll_monday')",
        f"CREATE DATABASE spare FROM my_db (SNAPSHOT_ID '{snapshot}')",
        f"ALTER DATABASE my_db SET SNAPSHOT TO (SNAPSHOT_ID '{snapshot}')",
        "ALTER DATABASE my_db SET SNAPSHOT TO (DATABASE_NAME 'payroll', SNAPSHOT_NAME 'payroll_monday')",
        "COPY FROM DATABASE payroll (OVERWRITE) TO my_db",
        "COPY FROM DATABASE my_db (OVERWRITE) TO payroll",
        "CREATE OR REPLACE DATABASE payroll",
        "UNDROP DATABASE payroll_old",
        "DROP DATABASE payroll CASCADE",
        "CREATE SNAPSHOT s OF payroll",
        "CREATE SHARE s FROM payroll",
        "CREATE OR REPLACE SHARE payroll FROM my_db",
        "CREATE SHARE IF NOT EXISTS payroll FROM my_db",
        "ALTER SHARE payroll SET (ACCESS UNRESTRICTED)",
        "GRANT READ ON SHARE payroll TO ROLE explorer",
        "UPDATE SHARE payroll",
        "DESCRIBE SHARE payroll",
        "DROP SHARE payroll",
        "DETACH payroll_theirs",
    ]
    for url in urls:
        statements += [
            f"ATTACH '{url}' AS spare",
            f"CREATE DATABASE spare FROM '{url}'",
            f"COPY FROM DATABASE '{url}' (OVERWRITE) TO my_db",
        ]
    for statement in statements:
        with pytest.raises(psycopg.Error) as caught:
            session.execute(statement)
            pytest.fail(statement)
        assert caught.value.sqlstate != "42601", statement
    with pytest.raises(psycopg.OperationalError, match="does not exist"):
        token.connect("payroll")
    session.execute("CREATE DATABASE spare FROM my_db")
    session.execute("CREATE SHARE spare FROM spare")


def test_no_list_shows_a_scoped_token_what_is_outside(connection, scoped):
    token, _ = scoped
    views = connection.rows(
        "SELECT view_name FROM system.main.duckdb_views() "
        "WHERE database_name = 'md_information_schema' AND schema_name = 'main'"
    )
    lists = [f"FROM md_information_schema.main.{view}" for (view,) in views]
    lists += ["SHOW ALL DATABASES", "SHOW DATABASES", "LIST SHARES", "FROM pg_database"]

    def revealing(session):
        found = []
        for query in lists:
            with contextlib.suppress(psycopg.errors.InsufficientPrivilege):
                found += [query] * ("payroll" in str(session.rows(query)))
        return found

    assert len(revealing(connection)) >= 8
    assert revealing(token.connect()) == []
    for path in ["/v1/shares", "/v1/shared_with_me", f"/v1/users/{token.name}/attachments"]:
        assert b"payroll" not in token.http("GET", path).body
