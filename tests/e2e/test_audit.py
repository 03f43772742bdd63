"""The audit log."""

import contextlib

import psycopg
import pytest

from support.checks import eventually, refused
from support.people import PASSWORD, found_organization, hire, invite


def entries(admin):
    return admin.api("GET", "/v1/audit_log?limit=1000")["entries"]


def test_logins_changes_and_refusals_are_logged(server):
    _, boss = found_organization(server)
    member = hire(boss)
    minted = member.mint()
    session = member.with_token(minted["token"]).connect()
    session.execute("CREATE SHARE s (ACCESS RESTRICTED)")
    session.execute("GRANT READ ON SHARE s TO boss")
    session.execute("LIST SHARES")
    with refused("42501"):
        session.execute("FROM md_information_schema.audit_log")
    member.api("DELETE", f"/v1/users/{member.name}/tokens/{minted['id']}")

    rows = boss.connect().rows(
        "SELECT DISTINCT ON (action) action, sqlstate, details, token_id::VARCHAR = %s, peer "
        "FROM md_information_schema.audit_log WHERE username = %s ORDER BY logged_at",
        [minted["id"], member.name],
    )
    grant = {"name": "s", "privilege": "READ", "grantees": [{"user": "boss"}]}
    token = {"id": minted["id"], "username": member.name}
    assert rows == [
        ("create_token", "00000", token | {"name": minted["name"]}, False, "127.0.0.1"),
        ("login", "00000", {"database": "my_db"}, True, "127.0.0.1"),
        ("create_share", "00000", {"name": "s", "access": "RESTRICTED"}, True, None),
        ("grant_share", "00000", grant, True, None),
        ("list_audit_log", "42501", {"reason": 'permission denied for role "builder"'}, None, None),
        ("delete_token", "00000", token, False, "127.0.0.1"),
    ]
    assert member.name not in str(entries(server.admin))


def test_failed_logins_go_to_their_organization_or_to_the_operator(server):
    name, boss = found_organization(server)
    server.http("POST", "/v1/login", {"organization": name, "username": "boss", "password": "no"})
    with pytest.raises(psycopg.OperationalError):
        boss.with_token("unknown").connect()
    for admin, expected in [(boss, ("password_login", "boss")), (server.admin, ("login", None))]:
        latest = entries(admin)[0]
        assert (latest["action"], latest["username"], latest["sqlstate"]) == (*expected, "28P01")


def test_no_secret_is_logged(server):
    _, boss = found_organization(server)
    person = invite(boss)
    session = person.connect()
    url = session.value("CREATE SHARE s")
    for statement in [
        f"ATTACH '{url}' AS a",
        f"CREATE DATABASE copy FROM '{url}'",
        f"CREATE DATABASE past FROM '{url}' (SNAPSHOT_NAME 'n')",
        f'DROP SHARE "{url}"',
        f'CREATE DATABASE "{boss.token}"',
    ]:
        with contextlib.suppress(psycopg.Error):
            session.execute(statement)
    for misplaced in [person.token, url]:
        with pytest.raises(psycopg.OperationalError):
            person.connect(misplaced)
    boss.http("DELETE", f"/v1/users/boss/tokens/{boss.token}")

    logged = str(entries(boss))
    assert logged.count("(hidden)") >= 7
    for secret in [PASSWORD, boss.token, person.token, url.rpartition("/")[2]]:
        assert secret not in logged


def test_the_log_is_paged_and_survives_a_restart(start_server):
    server = start_server()
    for n in range(5):
        server.admin.api("POST", "/v1/roles", {"name": f"role{n}"})
    server.restart()
    first = server.admin.api("GET", "/v1/audit_log?limit=3")
    rest = server.admin.api("GET", f"/v1/audit_log?page_token={first['next_page_token']}")
    names = [entry["details"]["name"] for entry in first["entries"] + rest["entries"]]
    assert (names, rest["next_page_token"]) == ([f"role{n}" for n in range(4, -1, -1)], None)


def test_strangers_and_time_bound_the_log(start_server):
    server = start_server()
    for _ in range(300):
        server.nodes[0].http("GET", "/v1/me", token="unknown")
    assert 100 <= len(entries(server.admin)) < 300
    server.flags = ("--audit-retention", "1ms")
    server.restart()
    eventually(lambda: not entries(server.admin))
