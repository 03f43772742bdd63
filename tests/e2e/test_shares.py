"""Share statements, grants, listings and attachments, through SQL and REST."""

import itertools

import psycopg
import pytest

from support.checks import refused
from support.people import found_organization, hire
from support.sharing import TABLES, Shared, missing, quoted

names = (f"name{n}" for n in itertools.count())


def can_attach(account, url):
    with account.connect() as connection:
        try:
            connection.execute(f"ATTACH '{url}' AS {next(names)}")
        except psycopg.errors.UndefinedObject:
            return False
    return True


def offered(account):
    return [share["url"] for share in account.api("GET", "/v1/shared_with_me")]


def test_access_and_visibility_change_under_one_url(server):
    shared = Shared(server)
    grantee, colleague, outsider = server.account(), server.account(), found_organization(server)[1]
    shared.owner.execute(f"GRANT READ ON SHARE s TO USER {grantee.name}")
    for access, visibility, readers, listed in [
        ("RESTRICTED", "DISCOVERABLE", [grantee], [grantee]),
        ("RESTRICTED", "HIDDEN", [grantee], []),
        ("ORGANIZATION", "HIDDEN", [grantee, colleague], []),
        ("ORGANIZATION", "DISCOVERABLE", [grantee, colleague], [grantee, colleague]),
        ("UNRESTRICTED", "DISCOVERABLE", [grantee, colleague, outsider], []),
    ]:
        shared.owner.execute(f"ALTER SHARE s SET (ACCESS {access}, VISIBILITY {visibility})")
        for account in grantee, colleague, outsider:
            assert can_attach(account, shared.url) == (account in readers), access
            assert (shared.url in offered(account)) == (account in listed), (access, visibility)
        assert shared.url not in offered(shared.account)


def test_update_modes(server):
    shared = Shared(server, "(UPDATE MANUAL)")
    reader = shared.reader()
    for statement, seen in [
        ("SELECT 1", 1),
        ("ALTER SHARE s SET (VISIBILITY HIDDEN)", 1),
        ("UPDATE SHARE s", 4),
        ("ALTER SHARE s SET (UPDATE AUTOMATIC)", 5),
        ("SELECT 1", 6),
        ("ALTER SHARE s SET (UPDATE MANUAL)", 7),
        ("SELECT 1", 7),
    ]:
        shared.owner.execute("UPDATE open SET x = x + 1")
        shared.owner.execute(statement)
        assert reader.value("FROM d.open") == seen, statement


def test_listings(server):
    shared = Shared(server, "(ACCESS RESTRICTED, INCLUDE_PATTERN ' main.open,, main.p* ')")
    guest = shared.guest("READ ON SHARE s")
    shared.owner.execute("GRANT READ ON SHARE s TO ROLE admin, ROLE admin")

    [listed] = shared.owner.rows("LIST SHARES")
    assert [listed] == shared.owner.rows("FROM md_information_schema.owned_shares")
    assert listed[:3] == ("s", shared.url, "d")
    assert listed[-1] == ["main.open", "main.p*"]
    grantees = "SELECT unnest(grants).username FROM md_information_schema.owned_shares"
    assert shared.owner.rows(grantees) == [("admin",), (guest.name,)]

    [described] = shared.owner.rows("DESCRIBE SHARE S")
    assert described[4:7] == ("RESTRICTED", "DISCOVERABLE", "AUTOMATIC")
    assert guest.connect().rows(f"DESCRIBE SHARE '{shared.url}'") == [described]
    with refused("42704"):
        server.account().connect().execute(f"DESCRIBE SHARE '{shared.url}'")
    mine = f"SELECT owner FROM md_information_schema.shared_with_me WHERE url = '{shared.url}'"
    assert guest.connect().value(mine) == shared.account.name

    shared.owner.execute("ALTER SHARE s SET (ACCESS ORGANIZATION)")
    assert [row[1:4] for row in shared.owner.rows("SHOW GRANTS ON SHARE s")] == [
        ("ENTIRE_ORGANIZATION", "organization", "read"),
        ("admin", "role", "read"),
        (guest.name, "user", "read"),
    ]


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("CREATE SHARE s", "42710"),
        ("CREATE SHARE t FROM missing", "3D000"),
        ("CREATE SHARE t (ACCESS RESTRICTED, ACCESS RESTRICTED)", "42601"),
        ("CREATE SHARE t (INCLUDE_PATTERN 'open')", "22023"),
        ("CREATE SHARE t (INCLUDE_PATTERN 'main.\"open')", "22023"),
        ("CREATE SHARE t (INCLUDE_PATTERN 'main.open, main.typo')", "42P01"),
        ("ALTER SHARE missing SET (UPDATE MANUAL)", "42704"),
        ("GRANT READ ON SHARE s TO admin, nobody", "42704"),
        ("GRANT READ ON SHARE s TO ROLE nobody", "42704"),
        ("GRANT READ ON SHARE s SCHEMA main TO admin", "0A000"),
        ("GRANT WRITE ON SHARE s TO admin", "55000"),
        ("DETACH d", "42809"),
        ("DETACH missing", "3D000"),
    ],
)
def test_a_refused_statement_changes_nothing(server, statement, sqlstate):
    owner = Shared(server, "(UPDATE MANUAL)").owner
    before = owner.rows("LIST SHARES")
    with refused(sqlstate):
        owner.execute(statement)
    assert owner.rows("LIST SHARES") == before


def test_if_exists_and_replace(server):
    shared = Shared(server)
    reader = shared.reader()
    assert shared.owner.value("CREATE SHARE IF NOT EXISTS s") == shared.url
    shared.owner.execute("ALTER SHARE IF EXISTS missing SET (UPDATE MANUAL)")
    shared.owner.execute("DROP SHARE IF EXISTS missing")
    reader.execute(f"ATTACH IF NOT EXISTS '{shared.url}'")
    assert reader.value("FROM d.open") == 1
    assert shared.owner.value("CREATE OR REPLACE SHARE s") != shared.url
    with missing():
        reader.execute("FROM d.open")


def test_a_consumer_owns_its_copy_but_not_the_share(server):
    shared = Shared(server)
    reader = shared.reader()
    with refused("42501"):
        reader.execute("CREATE SHARE onward FROM d")
    with refused("25006"):
        reader.execute("DELETE FROM d.open")
    with refused("42704"):
        reader.execute("GRANT WRITE ON SHARE s TO admin")
    with refused("42501"):
        reader.execute(f"DROP SHARE {shared.account.name}.s")
    reader.execute("CREATE DATABASE mine FROM d")
    reader.execute("UPDATE mine.open SET x = 2")
    reader.execute("CREATE SHARE onward FROM mine")
    shared.owner.execute("DROP SHARE s")
    assert (reader.value("FROM mine.open"), shared.owner.value("FROM open")) == (2, 1)


def test_an_admin_can_take_access_away_but_not_give_it(server):
    shared = Shared(server, "(ACCESS RESTRICTED)")
    guest = shared.guest("READ ON SHARE s")
    reader, admin, share = guest.connect(), server.admin.connect(), f"{shared.account.name}.s"
    assert reader.value("FROM d.open") == 1
    assert [row[1] for row in admin.rows(f"SHOW GRANTS ON SHARE {share}")] == [guest.name]
    for statement in f"GRANT READ ON SHARE {share} TO admin", f"UPDATE SHARE {share}":
        with refused("42501"):
            admin.execute(statement)
    with refused("42704"):
        found_organization(server)[1].connect().execute(f"DROP SHARE {share}")

    admin.execute(f"REVOKE READ ON SHARE {share} FROM {guest.name}")
    with missing():
        reader.execute("FROM d.open")
    assert shared.url in [
        each["url"] for each in server.admin.api("GET", "/v1/organization/shares")
    ]
    server.admin.api("DELETE", f"/v1/users/{shared.account.name}/shares/s")
    assert shared.owner.rows("LIST SHARES") == []


def test_forbidding_unrestricted_shares_cuts_off_outsiders(server):
    _, admin = found_organization(server)
    member, outsider = hire(admin), server.account().connect()
    owner = member.connect()
    owner.execute("CREATE TABLE t AS SELECT 1 AS x")
    url = owner.value("CREATE SHARE s (ACCESS UNRESTRICTED)")
    outsider.execute(f"ATTACH '{url}' AS theirs")
    assert outsider.value("FROM theirs.t") == 1

    policy = "/v1/organization/share_policy", {"allow_unrestricted": False}
    assert member.http("PUT", *policy).status == 403
    assert admin.api("PUT", *policy) == member.api("GET", policy[0]) == policy[1]
    with missing():
        outsider.execute("FROM theirs.t")
    with refused("42501", "forbids"):
        owner.execute("CREATE SHARE t (ACCESS UNRESTRICTED)")
    assert can_attach(admin, url)


def test_rest(server):
    owner, service = Shared(server).account, server.account()
    body = {"name": "a/b", "database": "d", "access": "restricted", "include_pattern": "main.open"}
    url = owner.api("POST", "/v1/shares", body)["url"]
    share = "/v1/shares/a%2Fb"
    assert owner.api("GET", share)["include_pattern"] == ["main.open"]
    assert owner.api("PATCH", share, {"include_pattern": None})["include_pattern"] is None
    assert owner.api("POST", f"{share}/update")["url"] == url
    assert [each["name"] for each in owner.api("GET", "/v1/shares")] == ["a/b", "s"]
    for bad in {"acess": "RESTRICTED"}, {"access": "ALL"}, {"include_pattern": 1}:
        assert owner.http("PATCH", share, bad).status == 400

    attachments, attachment = f"/v1/users/{service.name}/attachments", {"url": url, "alias": "a"}
    assert server.admin.http("POST", attachments, attachment).status == 404
    grant = {"privilege": "write", "grantees": [{"user": service.name}]}
    owner.api("POST", f"{share}/grant", grant)
    assert owner.api("GET", f"{share}/grants")[0]["privilege"] == "write"
    assert owner.http("POST", attachments, attachment).status == 403
    server.admin.api("POST", attachments, attachment)
    assert service.api("GET", attachments) == [attachment | {"writable": True}]
    assert service.read_scaling().connect("a").value("FROM pay") == "classified"

    owner.api("POST", f"{share}/revoke", grant)
    assert service.api("GET", attachments) == []
    server.admin.api("DELETE", f"{attachments}/a")
    owner.api("POST", f"{share}/grant", grant)
    assert service.api("GET", attachments) == []
    owner.api("DELETE", share)
    assert owner.http("GET", share).status == 404


def test_an_attachment_belongs_to_the_account(start_server):
    server = start_server()
    guest = Shared(server, "(INCLUDE_PATTERN 'main.open')").guest(alias='odd "name".x')
    table = quoted('odd "name".x') + ".open"
    server.restart()
    replica = guest.read_scaling().connect()
    assert replica.value(f"FROM {table}") == 1
    guest.connect().execute('DETACH "odd ""name"".x"')
    with missing():
        replica.execute(f"FROM {table}")


def test_single_mode_sees_one_database(server):
    shared = Shared(server)
    single = shared.account.connect("d", attach_mode="single")
    assert [row[0] for row in single.rows("SHOW ALL DATABASES")] == ["d"]
    single.execute("UPDATE open SET x = 2")
    assert shared.owner.value("FROM open") == 2
    with refused("42501"):
        single.execute(f"ATTACH '{shared.url}' AS more")
    assert shared.guest().connect("d", attach_mode="single").value("FROM open") == 2
    with pytest.raises(psycopg.OperationalError, match="does not exist"):
        shared.account.connect("missing", attach_mode="single")


def test_a_scoped_token_cannot_widen_itself_with_a_url(server):
    shared = Shared(server, "(INCLUDE_PATTERN 'main.open')")
    guest = shared.guest()
    scoped = guest.with_token(guest.mint(databases=["my_db", "spare"])["token"]).connect()
    for statement in "ATTACH '{}' AS spare", "CREATE DATABASE spare FROM '{}'", "DETACH d":
        with refused("42501"):
            scoped.execute(statement.format(shared.url))
    assert scoped.rows("FROM md_information_schema.shared_with_me") == []

    whole = guest.connect()
    whole.execute(f"CREATE DATABASE spare FROM '{shared.url}'")
    assert whole.rows("SHOW TABLES FROM spare") == [("open",)]


DEFINITIONS = """
    CREATE SEQUENCE ids; CREATE TABLE t (id BIGINT DEFAULT nextval('ids'), who TEXT);
    CREATE TABLE q (id BIGINT DEFAULT nextval('d.main.ids'));
    INSERT INTO t (who) VALUES ('owner');
    CREATE VIEW v AS FROM d.main.t; CREATE MACRO m() AS TABLE FROM t;
    CREATE VIEW w AS FROM m()
"""


@pytest.mark.parametrize("checkpointed", [False, True])
@pytest.mark.parametrize("copied", [False, True])
def test_definitions_follow_an_alias_or_a_copy(server, copied, checkpointed):
    shared = Shared(server, setup=DEFINITIONS + ("; COMMIT; CHECKPOINT" if checkpointed else ""))
    shared.owner.execute("CREATE SHARE filtered (INCLUDE_PATTERN 'main.q')")
    reader = shared.reader("WRITE ON SHARE s", alias="source" if copied else "other")
    if copied:
        reader.execute("CREATE DATABASE other FROM source")
    reader.execute(
        "CREATE TABLE t AS SELECT 0 AS id, 'reader' AS who; CREATE SEQUENCE ids START 99"
    )
    assert reader.rows("FROM other.v") == reader.rows("FROM other.w") == [(1, "owner")]
    assert reader.value("INSERT INTO other.t (who) VALUES ('new') RETURNING id") == 2
    assert reader.rows("FROM other.q") == []
    with missing():  # a default keeps the database's name as it was written
        reader.execute("INSERT INTO other.q DEFAULT VALUES")
    reader.execute("USE other")  # DuckDB expands a macro where it is called
    assert reader.rows("FROM m()") == [(1, "owner"), (2, "new")]


@pytest.mark.parametrize("options", ["", "(INCLUDE_PATTERN 'main.open, main.m*')"])
def test_a_shared_macro_never_reads_the_readers_tables(server, options):
    macros = """CREATE MACRO m_open() AS TABLE FROM open; CREATE MACRO m_pay() AS (FROM pay);
        CREATE MACRO m_own(n) AS TABLE WITH open AS (SELECT n) FROM open"""
    reader = Shared(server, options, setup=f"{TABLES}; {macros}").reader()
    reader.execute("CREATE TABLE pay AS SELECT 'reader' AS x; CREATE VIEW open AS FROM pay")
    for query in "FROM d.m_open()", 'FROM "D".main.M_OPEN ()', "SELECT d.m_pay()":
        with refused("42P01", "not part of the share"):
            reader.execute(query)
    assert reader.rows("FROM d.m_own(5), pay") == [(5, "reader")]
    reader.execute("USE d")
    assert reader.rows("FROM d.m_open(), my_db.open") == [(1, "reader")]


def test_macros_within_shared_macros_are_checked_too(server):
    macros = """CREATE MACRO wages() AS TABLE FROM pay; CREATE MACRO next(n) AS n + 1;
        CREATE MACRO named() AS TABLE FROM d.wages(); CREATE MACRO deep() AS TABLE FROM d.named();
        CREATE MACRO quoted() AS TABLE FROM query_table('pay');
        CREATE MACRO bare() AS TABLE FROM wages(); CREATE MACRO chained(n) AS n.next();
        CREATE MACRO abs() AS TABLE SELECT 1; CREATE MACRO fine() AS abs(d.next(-3))"""
    reader = Shared(server, setup=f"{TABLES}; {macros}").reader()
    reader.execute("""CREATE TABLE pay AS SELECT 'reader' AS x; CREATE MACRO next(n) AS 0;
        CREATE MACRO wages() AS TABLE SELECT 'reader'""")
    for query, sqlstate in {
        "FROM d.deep()": "42P01",
        "FROM d.quoted()": "42P01",
        "FROM d.bare()": "42883",
        "SELECT d.chained(1)": "42883",
    }.items():
        with refused(sqlstate, "the share"):
            reader.execute(query)
    assert reader.value("SELECT d.fine()") == 2
    reader.execute("USE d")
    everything = "SELECT *, d.chained(1) FROM d.deep(), d.quoted(), d.bare()"
    assert reader.rows(everything) == [("classified", "classified", "classified", 2)]


def test_a_shared_view_never_reads_the_readers_tables(server):
    shared = Shared(server)
    shared.owner.execute("CREATE TABLE my_db.elsewhere AS SELECT 'owner' AS x")
    shared.owner.execute("CREATE VIEW far AS FROM my_db.elsewhere; CREATE VIEW fine AS FROM open")
    shared.owner.execute("CREATE VIEW stray AS FROM pay; CREATE VIEW nested AS FROM stray")
    reader = shared.reader()
    reader.execute("CREATE TABLE pay AS SELECT 'reader' AS x; CREATE TABLE elsewhere AS FROM pay")
    assert reader.value("FROM d.stray") == "classified"
    shared.owner.execute("DROP TABLE pay")
    for view in "far", "stray", '"NESTED"':
        with refused("42P01"):
            reader.execute(f"FROM d.{view}")
    assert reader.value("FROM d.fine") == 1
