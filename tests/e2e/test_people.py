"""Organizations, people, roles, and what happens when someone leaves."""

import concurrent.futures

import psycopg
import pytest

from support.checks import refused
from support.client import run
from support.load import ENDLESS, await_working
from support.paths import BROOD
from support.people import PASSWORD, found_organization, hire, invite


@pytest.fixture
def boss(server):
    return found_organization(server)[1]


def log_in(server, username, password=PASSWORD, **fields):
    return server.http("POST", "/v1/login", {"username": username, "password": password, **fields})


def sign_up(server, **fields):
    return server.http("POST", "/v1/signup", {"username": "ann", "password": PASSWORD, **fields})


def names(admin, query=""):
    return [user["username"] for user in admin.api("GET", f"/v1/users{query}")["users"]]


def test_organizations_are_blind_to_each_other(server, boss):
    stranger = hire(found_organization(server)[1])
    assert names(boss) == ["boss"]
    for method, path in [("GET", ""), ("DELETE", ""), ("GET", "/tokens"), ("POST", "/suspend")]:
        reply = boss.http(method, f"/v1/users/{stranger.name}{path}")
        assert (reply.status, reply.json()["code"]) == (404, "NOT_FOUND")
    boss.api("POST", "/v1/users", {"username": stranger.name})
    taken = {"name": "DEFAULT", "admin_username": "boss"}
    assert server.admin.http("POST", "/v1/organizations", taken).status == 409


def test_users_are_paged_and_filtered(boss):
    hired = sorted(hire(boss).name for _ in range(5))
    boss.api("POST", f"/v1/users/{hired[0]}/suspend")
    seen, query = [], "?limit=2&ignored=1"
    for _ in range(3):
        page = boss.api("GET", f"/v1/users{query}")
        assert page["total_count"] == 6
        seen += [user["username"] for user in page["users"]]
        query = f"?limit=2&page_token={page['next_page_token']}"
    assert (seen, page["next_page_token"]) == (["boss", *hired], None)
    assert page["users"][0].keys() >= {"id", "email", "first_name", "last_name", "roles"}
    assert names(boss, "?is_service_account=false") == ["boss"]
    assert names(boss, "?is_deprovisioned=true") == hired[:1]
    for bad in ["limit=1001", "limit=0", "limit=x", "page_token=x", "is_deprovisioned=2", "a=%ff"]:
        assert boss.http("GET", f"/v1/users?{bad}").status == 400, bad


def test_an_invitation_works_once(server, boss):
    made = boss.api("POST", "/v1/invites", {"role": "explorer", "email": "ann@example.com"})
    assert boss.api("GET", "/v1/invites")["invites"] == [
        {key: made[key] for key in ("id", "email", "role", "expire_at")}
    ]
    assert sign_up(server, invite=made["invite"], password="short").status == 400
    assert sign_up(server, invite=made["invite"], username="boss").status == 409
    assert server.http("GET", "/v1/me", token=made["invite"]).status == 401
    token = sign_up(server, invite=made["invite"], email="other@example.com").json()["token"]
    me = boss.with_token(token).api("GET", "/v1/me")
    assert (me["username"], me["roles"], me["email"]) == ("ann", ["explorer"], "ann@example.com")
    assert me["organization"] == boss.api("GET", "/v1/me")["organization"]
    assert sign_up(server, invite=made["invite"], username="bob").status == 403


def test_an_invitation_ends_when_deleted_or_when_its_maker_is_demoted(server, boss):
    deleted = boss.api("POST", "/v1/invites")
    assert server.admin.http("DELETE", f"/v1/invites/{deleted['id']}").status == 404
    boss.api("DELETE", f"/v1/invites/{deleted['id']}")
    deputy = hire(boss, "admin")
    orphaned = deputy.api("POST", "/v1/invites", {"role": "admin"})
    boss.api("DELETE", f"/v1/roles/admin/members/{deputy.name}")
    for made in (deleted, orphaned):
        assert sign_up(server, invite=made["invite"]).status == 403


def test_sign_up_is_closed_until_the_operator_opens_it(server, start_server):
    assert sign_up(server, organization="acme").status == 403
    opened = start_server("--open-signup")
    token = sign_up(opened, organization="acme").json()["token"]
    me = opened.admin.with_token(token).api("GET", "/v1/me")
    assert (me["roles"], me["is_operator"]) == (["admin"], False)
    assert sign_up(opened, organization="default").status == 409
    assert log_in(opened, "ANN", organization="Acme").status == 200
    assert log_in(opened, "ann").status == 401
    assert sign_up(opened, organization="big", last_name="x" * 20_000).status == 413


def test_login_and_logout(server):
    person = invite(server.admin)
    wrong, unknown = log_in(server, person.name, "not the password"), log_in(server, "nobody")
    assert (wrong.status, wrong.body) == (unknown.status, unknown.body) and wrong.status == 401
    reply = log_in(server, person.name).json()
    assert reply["expire_at"]
    login = person.with_token(reply["token"])
    lasting = login.mint()
    assert "expire_at" not in lasting
    session = login.connect()
    login.api("POST", "/v1/logout")
    with refused("28P01"):
        session.execute("SELECT 1")
    assert login.http("GET", "/v1/me").status == 401
    assert person.with_token(lasting["token"]).http("POST", "/v1/logout").status == 409

    [(stored,)] = server.catalog_rows(
        f"SELECT password_hash FROM accounts WHERE name = '{person.name}'"
    )
    assert stored.startswith("$argon2id$")


def test_guesses_are_throttled_by_account_and_by_peer(start_server):
    server = start_server()
    victim, bystander = invite(server.admin), invite(server.admin)
    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        guesses = pool.map(lambda n: log_in(server, victim.name, f"guess {n}").status, range(12))
    assert sorted(guesses) == [401] * 10 + [429] * 2
    assert log_in(server, victim.name.upper()).status == 429
    assert log_in(server, bystander.name).status == 200
    assert victim.http("GET", "/v1/me").status == 200
    for _ in range(40):
        log_in(server, victim.name)
    assert 429 in [log_in(server, f"nobody{n}").status for n in range(3)]


def test_changing_and_resetting_a_password(server):
    person = invite(server.admin)
    elsewhere = person.with_token(log_in(server, person.name).json()["token"])
    path, new = f"/v1/users/{person.name}/password", {"password": "a new password"}
    assert person.http("PUT", path, new).status == 403
    assert person.http("PUT", path, new | {"current_password": "wrong"}).status == 403
    assert server.account().http("PUT", path, new).status == 403
    person.api("PUT", path, new | {"current_password": PASSWORD})
    assert [each.http("GET", "/v1/me").status for each in (person, elsewhere)] == [200, 401]
    assert log_in(server, person.name).status == 401

    server.admin.api("PUT", path, {"password": PASSWORD})
    assert person.http("GET", "/v1/me").status == 401
    assert log_in(server, person.name).status == 200
    assert (
        server.admin.http("PUT", f"/v1/users/{server.account().name}/password", new).status == 409
    )


def removals(name):
    return [
        ("DELETE", f"/v1/users/{name}", None),
        ("POST", f"/v1/users/{name}/suspend", None),
        ("PATCH", f"/v1/users/{name}", {"role": "builder"}),
        ("DELETE", f"/v1/roles/admin/members/{name}", None),
    ]


def test_the_last_admin_stays(boss):
    deputy = hire(boss, "admin")
    boss.api("POST", f"/v1/users/{deputy.name}/suspend")
    assert [boss.http(*call).status for call in removals("boss")] == [409] * 4
    with refused("55000", "last admin"):
        boss.connect().execute("REVOKE ROLE admin FROM USER boss")
    boss.api("POST", f"/v1/users/{deputy.name}/resume")
    deputy.api("DELETE", "/v1/users/boss")
    assert names(deputy) == [deputy.name]


def test_an_admin_cannot_become_or_unseat_the_operator(server):
    admin = hire(server.admin, "admin")
    first = server.admin.api("GET", "/v1/me")["token"]["id"]
    for call in [
        *removals("admin"),
        ("POST", "/v1/users/admin/tokens", {"name": "mine"}),
        ("DELETE", f"/v1/users/admin/tokens/{first}", None),
        ("PUT", "/v1/users/admin/password", {"password": PASSWORD}),
        ("POST", "/v1/users/admin/transfer", {"to": admin.name}),
    ]:
        assert admin.http(*call).status in (403, 409), call
    for field in [{"role": "operator"}, {"is_operator": True}]:
        assert admin.http("PATCH", f"/v1/users/{admin.name}", field).status == 400


@pytest.mark.one_machine("reads the data folder")
def test_a_lost_token_is_recovered_from_the_data_folder(start_server, tmp_path):
    server = start_server()
    organization, boss = found_organization(server)
    recover = [BROOD, "token", "recover", "--data", server.data]
    token = run(*recover, "--organization", organization, "--user", "boss").stdout.strip()
    assert boss.with_token(token).api("GET", "/v1/me")["organization"]["name"] == organization
    assert boss.api("GET", "/v1/audit_log")["entries"][0]["action"] == "recover_token"
    assert "does not exist" in run(*recover, "--user", "nobody", check=False).stderr

    server.stop()
    (server.data / "admin.token").unlink()
    token = run(*recover[:3], env={"BROOD_DATA": str(server.data)}).stdout.strip()
    assert server.start().admin.token == token
    assert server.admin.api("GET", "/v1/me")["is_operator"]
    assert run(*recover[:-1], tmp_path, check=False).returncode == 1
    assert not list(tmp_path.iterdir())


def test_roles_in_sql(boss):
    member, sql = hire(boss), boss.connect()
    sql.execute('CREATE ROLE "Data-Team"; CREATE ROLE IF NOT EXISTS "data-team"')
    sql.execute(f'GRANT ROLE "data-team" TO USER {member.name}')
    assert [row[:3] for row in sql.rows("SHOW ALL ROLES")] == [
        ("admin", "preset", ["builder", "explorer"]),
        ("builder", "preset", ["explorer"]),
        ("data-team", "custom", []),
        ("explorer", "preset", []),
    ]
    assert [row[:3] for row in sql.rows(f"SHOW ROLES TO USER {member.name}")] == [
        ("builder", "preset", True),
        ("explorer", "preset", False),
        ("data-team", "custom", True),
    ]
    assert [row[0] for row in sql.rows('SHOW USERS OF ROLE "data-team"')] == [member.name]
    for statement, sqlstate in [
        ("CREATE ROLE admin", "42710"),
        ('CREATE ROLE ""', "42602"),
        ("DROP ROLE builder", "42939"),
        ("DROP ROLE absent", "42704"),
        ("GRANT ROLE admin TO USER nobody", "42704"),
        (f"REVOKE ROLE admin FROM USER {member.name}", "42704"),
        (f"REVOKE ROLE explorer FROM USER {member.name}", "55000"),
        ("REVOKE ROLE builder FROM USER boss", "55000"),
    ]:
        with refused(sqlstate):
            sql.execute(statement)
    for role in "r", '"Équipe / R&D"':
        sql.execute(f"CREATE ROLE {role}; GRANT ROLE {role} TO USER {member.name}")
        assert [row[0] for row in sql.rows(f"SHOW USERS OF ROLE {role}")] == [member.name]
        sql.execute(f"DROP ROLE {role}")
    sql.execute('DROP ROLE "data-team"; DROP ROLE IF EXISTS "data-team"')
    assert boss.api("GET", f"/v1/users/{member.name}")["roles"] == ["builder"]


def test_a_demotion_holds_for_open_sessions(boss):
    member = hire(boss)
    session = member.connect()
    session.execute("CREATE DATABASE before")
    boss.connect().execute(f"REVOKE ROLE builder FROM USER {member.name}")
    with refused("42501"):
        session.execute("CREATE DATABASE after")


def publish(owner):
    """Returns the owner's session and the URL of the share of its database `sales`."""
    session = owner.connect()
    session.execute("CREATE TABLE mine AS SELECT 'private' AS x")
    session.execute("CREATE DATABASE sales")
    session.execute("CREATE TABLE sales.t AS SELECT 1 AS x")
    return session, session.value("CREATE SHARE sales FROM sales")


def test_suspension_ends_running_statements_and_can_be_undone(server, boss):
    leaver, reader = hire(boss), hire(boss).connect()
    session, url = publish(leaver)
    reader.execute(f"ATTACH '{url}'")
    session.execute("BEGIN; INSERT INTO sales.t VALUES (2)")
    replica = leaver.with_token(leaver.mint(token_type="read_scaling")["token"]).connect()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        endless = pool.submit(replica.execute, ENDLESS)
        await_working(leaver, 1)
        boss.api("POST", f"/v1/users/{leaver.name}/suspend")
        assert isinstance(endless.exception(), psycopg.Error)
    with refused("28P01", "suspended"):
        session.execute("COMMIT")
    with pytest.raises(psycopg.OperationalError, match="suspended"):
        leaver.connect()
    assert leaver.http("GET", "/v1/me").status == 401
    assert reader.rows("FROM sales.t") == [(1,)]

    boss.api("POST", f"/v1/users/{leaver.name}/resume")
    assert leaver.connect().rows("FROM sales.t") == [(1,)]


def test_a_transfer_keeps_urls_and_renames_what_collides(boss):
    leaver, heir, reader = hire(boss), hire(boss), hire(boss).connect(max_staleness="0s")
    _, url = publish(leaver)
    inheriting = heir.connect()
    inheriting.execute("CREATE SHARE sales FROM my_db")
    for session in (reader, inheriting):
        session.execute(f"ATTACH '{url}'")
        assert session.value("FROM sales.t") == 1

    base = f"/v1/users/{leaver.name}"
    assert boss.http("POST", f"{base}/transfer", {"to": heir.name}).status == 409
    boss.api("POST", f"{base}/suspend")
    assert boss.http("POST", f"{base}/transfer", {"to": leaver.name}).status == 409
    assert boss.api("POST", f"{base}/transfer", {"to": heir.name}) == {
        "databases": [
            {"old_name": "my_db", "name": f"my_db_{leaver.name}"},
            {"old_name": "sales", "name": "sales"},
        ],
        "shares": [{"old_name": "sales", "name": f"sales_{leaver.name}"}],
    }
    boss.api("DELETE", base)
    inheriting.execute("UPDATE sales.t SET x = 2")
    assert inheriting.value(f"FROM my_db_{leaver.name}.mine") == "private"
    assert inheriting.value(f"UPDATE SHARE sales_{leaver.name}") == url
    assert reader.value("FROM sales.t") == 2


def test_a_deleted_user_is_gone_at_once_and_recoverable(server, boss):
    leaver, reader = hire(boss), hire(boss).connect()
    session, url = publish(leaver)
    session.execute("CREATE DATABASE fleeting (SNAPSHOT_RETENTION_DAYS 0)")
    reader.execute(f"ATTACH '{url}'")
    reader.execute("BEGIN; FROM sales.t")
    assert boss.api("DELETE", f"/v1/users/{leaver.name}") == {"username": leaver.name}
    with refused("28P01", "deleted"):
        session.execute("SELECT 1")
    with pytest.raises(psycopg.Error):
        reader.execute("FROM sales.t")
    reader.close()

    boss.api("POST", "/v1/users", {"username": leaver.name})
    namesake = leaver.with_token(boss.mint(leaver.name)["token"]).connect()
    with refused("3D000"):
        namesake.execute("UNDROP DATABASE sales")
    server.admin.api("POST", "/v1/gc")

    [deleted] = boss.api("GET", "/v1/deleted_users")["users"]
    assert [database["name"] for database in deleted["databases"]] == ["my_db", "sales"]
    path = f"/v1/deleted_users/{deleted['id']}/recover"
    assert server.admin.http("POST", path, {"to": "admin"}).status == 404
    boss.api("POST", path, {"to": "boss"})
    assert boss.connect().rows(f"FROM sales.t, my_db_{leaver.name}.mine") == [(1, "private")]
    assert boss.api("GET", "/v1/deleted_users")["users"] == []
