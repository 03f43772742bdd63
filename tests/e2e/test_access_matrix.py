"""Who may do what: role x token x kind of share x operation, over Postgres and over HTTP.

Each table states the rule, apart from the server's own. Every cell is tried, and every wrong one
is reported."""

import contextlib
import itertools
from dataclasses import dataclass

import psycopg
import pytest

from support.people import found_organization, hire

ROLES = ["explorer", "builder", "admin", "operator"]
OK = "00000"
serial = itertools.count(1)

# How each kind of token is minted.
TOKENS = {
    "plain": {},
    "expiring": {"ttl": 3600},
    "limited": {"limits": {"max_rows": 10_000}},
    "short_lived": {"token_type": "read_write"},
    "scoped": {"databases": ["my_db", "spare", "kept"]},
    "read_scaling": {"token_type": "read_scaling"},
}

# Which of them meet a need.
ANY = set(TOKENS)
WRITING = ANY - {"read_scaling"}
UNSCOPED = WRITING - {"scoped"}
UNLIMITED = {"plain", "expiring"}
LASTING = {"plain"}


@dataclass
class Rule:
    role: str
    tokens: set[str]
    sql: str | None = None
    rest: tuple | None = None  # method, path and body
    undo: str | None = None
    refusal: str = "42501"


# {new} is an unused name, {me} the caller, and {other} a service account that has a share `its`.
RULES = [
    Rule("explorer", ANY, "SELECT 1", ("GET", "/v1/me")),
    Rule("explorer", ANY, "LIST SHARES", ("GET", "/v1/shares")),
    Rule("explorer", ANY, "FROM md_information_schema.shared_with_me"),
    Rule("explorer", WRITING, "CREATE TABLE {new} (x INTEGER)", refusal="25006"),
    Rule("explorer", WRITING, rest=("POST", "/v1/uploads?name=a.csv", b"x\n")),
    Rule("builder", WRITING, "CREATE DATABASE spare FROM my_db", undo="DROP DATABASE spare"),
    Rule("builder", WRITING, "CREATE SNAPSHOT {new} OF my_db"),
    Rule("builder", WRITING, "CREATE SHARE {new}",
         ("POST", "/v1/shares", {"name": "{new}", "database": "my_db"})),
    Rule("builder", WRITING, "GRANT READ ON SHARE mine TO {other}",
         ("POST", "/v1/shares/mine/grant", {"privilege": "read", "grantees": [{"user": "{other}"}]})),
    Rule("builder", WRITING, "ALTER SHARE mine SET (VISIBILITY HIDDEN)",
         ("PATCH", "/v1/shares/mine", {"visibility": "HIDDEN"})),
    Rule("admin", UNLIMITED, "SHOW GRANTS ON SHARE {other}.its",
         ("GET", "/v1/users/{other}/shares/its/grants")),
    Rule("admin", UNLIMITED, rest=("GET", "/v1/organization/shares")),
    Rule("explorer", UNSCOPED, "SHOW ALL ROLES", ("GET", "/v1/roles")),
    Rule("builder", UNSCOPED, "SHOW USERS OF ROLE admin", ("GET", "/v1/roles/admin/members")),
    Rule("admin", UNLIMITED, "CREATE ROLE {new}", ("POST", "/v1/roles", {"name": "{new}"})),
    Rule("admin", UNLIMITED, "GRANT ROLE builder TO USER {other}",
         ("PUT", "/v1/roles/builder/members/{other}")),
    Rule("admin", UNSCOPED, "SELECT count(*) FROM md_information_schema.audit_log"),
    Rule("admin", UNLIMITED, rest=("GET", "/v1/audit_log?limit=1")),
    Rule("explorer", UNLIMITED, rest=("POST", "/v1/users/{me}/tokens", {"name": "t"})),
    Rule("explorer", UNLIMITED, rest=("GET", "/v1/users/{me}/tokens")),
    Rule("explorer", UNLIMITED, rest=("POST", "/v1/tokens/short-lived")),
    Rule("explorer", UNLIMITED, rest=("PATCH", "/v1/users/{me}", {"first_name": "A"})),
    Rule("admin", UNLIMITED, rest=("PATCH", "/v1/users/{me}", {"role": "admin"})),
    Rule("admin", UNLIMITED, rest=("POST", "/v1/users/{other}/tokens", {"name": "t"})),
    Rule("admin", UNLIMITED, rest=("GET", "/v1/users/{other}/tokens")),
    Rule("admin", UNLIMITED, rest=("POST", "/v1/users/{other}/resume")),
    Rule("admin", UNLIMITED, rest=("GET", "/v1/users")),
    Rule("admin", UNLIMITED, rest=("GET", "/v1/deleted_users")),
    Rule("builder", UNLIMITED, rest=("POST", "/v1/users", {"username": "{new}"})),
    Rule("admin", LASTING, rest=("POST", "/v1/invites")),
    Rule("operator", UNLIMITED, rest=("GET", "/v1/organizations")),
    Rule("operator", UNLIMITED, rest=("GET", "/v1/nodes")),
    Rule("operator", LASTING,
         rest=("POST", "/v1/organizations", {"name": "{new}", "admin_username": "boss"})),
    Rule("nobody", set(), "SELECT brood_list('users')"),
    Rule("nobody", set(), "SELECT brood_list('tokens')"),
]  # fmt: skip

# Options and grant, and then the most that a colleague and an outsider may do. {me} is the
# colleague, who is in the role `team`.
SHARES = {
    "organization": ("ACCESS ORGANIZATION", None, "read", None),
    "hidden": ("VISIBILITY HIDDEN", None, "read", None),
    "manual": ("UPDATE MANUAL", None, "read", None),
    "filtered": ("INCLUDE_PATTERN 'main.t'", None, "read", None),
    "unrestricted": ("ACCESS UNRESTRICTED", None, "read", "read"),
    "restricted": ("ACCESS RESTRICTED", None, None, None),
    "to_user": ("ACCESS RESTRICTED", "READ ON SHARE {share} TO {me}", "read", None),
    "to_role": ("ACCESS RESTRICTED", "READ ON SHARE {share} TO ROLE team", "read", None),
    "to_preset": ("ACCESS RESTRICTED", "READ ON SHARE {share} TO ROLE builder", "preset", None),
    "writable": ("ACCESS RESTRICTED", "WRITE ON SHARE {share} TO {me}", "write", None),
}


def mint(account, kind):
    if kind == "short_lived":
        return account.with_token(
            account.api("POST", "/v1/tokens/short-lived", TOKENS[kind])["token"]
        )
    return account.with_token(account.mint(**TOKENS[kind])["token"])


@contextlib.contextmanager
def routes_of(account):
    """Two functions that run SQL and return its SQLSTATE."""

    def over_postgres(sql):
        try:
            connection.execute(sql)
        except psycopg.Error as error:
            return error.sqlstate
        return OK

    def over_http(sql):
        reply = account.http("POST", "/v1/sql", {"sql": sql})
        return OK if reply.status == 200 else reply.json()["sqlstate"]

    with contextlib.closing(account.connect()) as connection:
        yield over_postgres, over_http


def fill(template, **names):
    if isinstance(template, str):
        return template.format(**names)
    if isinstance(template, dict):
        return {key: fill(value, **names) for key, value in template.items()}
    if isinstance(template, list | tuple):
        return [fill(each, **names) for each in template]
    return template


@pytest.fixture(scope="module")
def other(server):
    account = hire(server.admin)
    with account.connect() as connection:
        connection.execute("CREATE SHARE its")
    return account


@pytest.mark.parametrize("role", ROLES)
def test_roles_and_tokens(server, other, role):
    account = server.admin if role == "operator" else hire(server.admin)
    with account.connect() as connection:
        connection.execute("CREATE SHARE mine (ACCESS RESTRICTED)")
    if role != "operator":
        server.admin.api("PATCH", f"/v1/users/{account.name}", {"role": role})

    def ready(template):
        return fill(template, me=account.name, other=other.name, new=f"new{next(serial)}")

    wrong = []
    for kind in TOKENS:
        caller = mint(account, kind)
        with routes_of(caller) as routes:
            for rule in RULES:
                allowed = kind in rule.tokens and ROLES.index(role) >= ROLES.index(rule.role)
                for run in routes if rule.sql else []:
                    if (got := run(ready(rule.sql))) != (OK if allowed else rule.refusal):
                        wrong.append((kind, run.__name__, rule.sql, got))
                    if got == OK and rule.undo:
                        run(rule.undo)
                if rule.rest:
                    status = caller.http(*ready(rule.rest)).status
                    if status != (200 if allowed else 403):
                        wrong.append((kind, rule.rest, status))
    assert wrong == []


def expectations(right, role, kind):
    """SQL about the share at {url}, which the account attached as `kept` if it could."""
    builds = role != "explorer" and kind in WRITING
    if not right:
        return {
            "ATTACH '{url}' AS spare": "42704",
            "DESCRIBE SHARE '{url}'": "42704",
            "CREATE DATABASE spare FROM '{url}'": "42704" if builds else "42501",
        }
    return {
        "FROM kept.t": OK,
        "INSERT INTO kept.t VALUES (2)": OK if right == "write" and kind in WRITING else "25006",
        "ATTACH '{url}' AS spare": OK if kind in UNSCOPED else "42501",
        "CREATE DATABASE spare FROM kept": OK if builds else "42501",
        "CREATE SHARE onward FROM kept": "42501",
        "DROP DATABASE kept": "42501",
    }


@pytest.fixture(scope="module")
def owner(server):
    _, boss = found_organization(server)
    boss.api("POST", "/v1/roles", {"name": "team"})
    with hire(boss).connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS x")
        yield boss, connection


@pytest.mark.parametrize("role", ["explorer", "builder", "admin", "outsider"])
def test_shares(server, owner, role):
    boss, sharing = owner
    account = hire(server.admin, "admin") if role == "outsider" else hire(boss, role)
    if role != "outsider":
        boss.api("PUT", f"/v1/roles/team/members/{account.name}")

    wrong = []
    with contextlib.ExitStack() as stack:
        kinds = ["plain", "scoped", "read_scaling"]  # the others share the duckling of "plain"
        routes = {kind: stack.enter_context(routes_of(mint(account, kind))) for kind in kinds}
        plain = routes["plain"][0]
        for share, (options, grant, colleague, outsider) in SHARES.items():
            url = sharing.value(f"CREATE SHARE {share} ({options})")
            if grant and role != "outsider":
                sharing.execute("GRANT " + grant.format(share=share, me=account.name))
            right = outsider if role == "outsider" else colleague
            right = None if (right, role) == ("preset", "explorer") else right
            assert plain(f"ATTACH '{url}' AS kept") == (OK if right else "42704"), share

            for kind, both in routes.items():
                for run, (sql, expected) in itertools.product(
                    both, expectations(right, role, kind).items()
                ):
                    if (got := run(sql.format(url=url))) != expected:
                        wrong.append((share, kind, run.__name__, sql, got))
                    if got == OK and "spare" in sql:
                        plain("DETACH spare" if "ATTACH" in sql else "DROP DATABASE spare")

            sharing.execute(f"DROP SHARE {share}")
            for kind, both in routes.items():
                wrong += [(share, kind, "dropped") for run in both if run("FROM kept.t") == OK]
    assert wrong == []


@pytest.mark.parametrize(
    "change",
    ["REVOKE ROLE {role} FROM USER {me}", "DROP ROLE {role}", "REVOKE ROLE builder FROM USER {me}"],
)
def test_losing_a_role_revokes_its_shares_at_once(owner, change):
    boss, sharing = owner
    member, managing = hire(boss), boss.connect()
    role = f"role{next(serial)}"
    managing.execute(f"CREATE ROLE {role}; GRANT ROLE {role} TO USER {member.name}")
    url = sharing.value(f"CREATE SHARE {role} (ACCESS RESTRICTED)")
    sharing.execute(
        f"GRANT READ ON SHARE {role} TO ROLE {'builder' if 'builder' in change else role}"
    )
    sessions = [member.connect(), mint(member, "read_scaling").connect()]
    sessions[0].execute(f"ATTACH '{url}' AS kept")
    sessions[0].execute("BEGIN")
    assert all(session.rows("FROM kept.t") for session in sessions * 2)
    managing.execute(change.format(role=role, me=member.name))
    for session in sessions:
        with pytest.raises(psycopg.Error):
            session.execute("FROM kept.t")
        session.close()
