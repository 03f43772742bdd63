"""When the statement that takes access away has returned, nothing reads the data any more."""

import itertools
from functools import partial

import psycopg
import pytest

from support.checks import eventually, refused, repeating
from support.sharing import Shared, missing, streaming

pytestmark = pytest.mark.threads

roles = (f"role{n}" for n in itertools.count())
ENDLESS = "SELECT x FROM {}, range(1000000000000)"

# How access was given, who takes it away, and how.
WAYS = {
    "revoke": ("user", "owner", "REVOKE READ ON SHARE s FROM {user}"),
    "revoke from role": ("role", "owner", "REVOKE READ ON SHARE s FROM ROLE {role}"),
    "leave role": ("role", "admin", "REVOKE ROLE {role} FROM USER {user}"),
    "drop role": ("role", "admin", "DROP ROLE {role}"),
    "restrict": (None, "owner", "ALTER SHARE s SET (ACCESS RESTRICTED)"),
    "narrow": (None, "owner", "ALTER SHARE s SET (INCLUDE_PATTERN 'main.open')"),
    "drop share": (None, "owner", "DROP SHARE s"),
    "replace share": (None, "owner", "CREATE OR REPLACE SHARE s"),
    "detach": (None, "guest", "DETACH d"),
}


def arrange(server, way):
    """Returns an account that reads `d.pay`, and a function that ends this."""
    granted, actor, statement = WAYS[way]
    shared = Shared(server)
    guest, role, admin = shared.guest(), next(roles), server.admin.connect()
    if granted == "role":
        admin.execute(f"CREATE ROLE {role}")
        admin.execute(f"GRANT ROLE {role} TO USER {guest.name}")
    if granted:
        shared.owner.execute("ALTER SHARE s SET (ACCESS RESTRICTED)")
        grantee = f"ROLE {role}" if granted == "role" else guest.name
        shared.owner.execute(f"GRANT READ ON SHARE s TO {grantee}")
    connection = {"owner": shared.owner, "admin": admin, "guest": guest.connect()}[actor]
    return guest, lambda: connection.execute(statement.format(user=guest.name, role=role))


@pytest.mark.parametrize("way", WAYS)
def test_every_kind_of_reader_is_cut_off(server, way):
    guest, revoke = arrange(server, way)
    guest.connect().execute("CREATE VIEW indirect AS FROM d.pay")
    idle, prepared, transaction, by_view, cursor, held, running, running_by_view = (
        guest.connect() for _ in range(8)
    )
    replica, current = guest.read_scaling().connect(max_staleness="1h"), guest.connect("d")
    for _ in range(3):
        prepared.execute("FROM d.pay", prepare=True)
    for connection in idle, replica, current:
        connection.execute("FROM d.pay")
    transaction.execute("BEGIN; FROM d.pay")
    by_view.execute("BEGIN; FROM indirect")
    cursor.execute(f"BEGIN; DECLARE c CURSOR FOR {ENDLESS.format('d.pay')}; FETCH c")
    held.execute("DECLARE c CURSOR WITH HOLD FOR FROM indirect")

    with (
        streaming(running, ENDLESS.format("d.pay")) as first,
        streaming(running_by_view, ENDLESS.format("indirect")) as second,
    ):
        revoke()
        for connection, statement in [
            (transaction, "FROM d.pay"),
            (by_view, "FROM indirect"),
            (cursor, "FETCH c"),
            (held, "FETCH c"),
        ]:
            with refused("42501"):
                connection.execute(statement)
        for query in first, second:
            with refused("42501"):
                query.result()

    for connection in transaction, by_view, cursor:
        connection.execute("ROLLBACK")
    for connection in idle, prepared, replica, current, transaction, running:
        with missing():
            connection.execute("FROM d.pay", prepare=connection is prepared)
        connection.execute("USE my_db")
        assert connection.value("SELECT 1") == 1


def test_unrelated_work_goes_on(server):
    guest, revoke = arrange(server, "revoke")
    reader, writer = guest.connect(), guest.connect()
    reader.execute("BEGIN; FROM d.pay")
    writer.execute("BEGIN; CREATE TABLE mine AS SELECT 1 AS x")
    revoke()
    writer.execute("INSERT INTO mine VALUES (2); COMMIT")
    assert writer.value("SELECT sum(x) FROM mine") == 3


def test_an_unrelated_query_outlives_a_revocation(server):
    guest, revoke = arrange(server, "revoke")
    related, unrelated = guest.connect(), guest.connect()
    unrelated.execute("CREATE TABLE mine AS SELECT 1 AS x")
    related.execute("FROM d.pay")
    with streaming(unrelated, ENDLESS.format("mine")) as spared:
        revoke()
        unrelated.cancel()
        with refused("57014"):
            spared.result()


def test_other_readers_and_harmless_changes_disturb_nobody(server):
    shared = Shared(server, "(ACCESS RESTRICTED, INCLUDE_PATTERN 'main.pay')")
    other, reader = shared.guest("READ ON SHARE s"), shared.reader("READ ON SHARE s")
    reader.execute("BEGIN; DECLARE c CURSOR FOR FROM d.pay")
    shared.owner.execute(f"REVOKE READ ON SHARE s FROM {other.name}")
    shared.owner.execute("ALTER SHARE s SET (VISIBILITY HIDDEN, INCLUDE_PATTERN 'main.pay')")
    shared.owner.execute("UPDATE SHARE s")
    assert reader.value("FETCH c") == "classified"


def test_no_read_slips_past_a_revocation(server):
    """The owner writes a 0 only while the readers are shut out."""
    shared = Shared(server, "(ACCESS RESTRICTED)")
    guest = shared.guest("READ ON SHARE s")
    seen = []

    def read(connection):
        try:
            seen.append(connection.value("FROM d.open"))
        except psycopg.Error as error:
            assert error.sqlstate in {"42501", "42P01", "3D000"}, error

    readers = [each.connect(max_staleness="0s") for each in (guest, guest, guest.read_scaling())]
    with repeating(*(partial(read, reader) for reader in readers)) as has_failed:
        for value in range(2, 17):
            shared.owner.execute(f"REVOKE READ ON SHARE s FROM {guest.name}")
            shared.owner.execute("UPDATE open SET x = 0")
            shared.owner.execute(f"UPDATE open SET x = {value}")
            shared.owner.execute(f"GRANT READ ON SHARE s TO {guest.name}")
            eventually(lambda value=value: value in seen or has_failed())
    assert 0 not in seen


@pytest.mark.parametrize("remaining", ["READ ON SHARE s", "WRITE ON SHARE s SCHEMA other"])
def test_a_revoked_writer_cannot_commit(server, remaining):
    shared = Shared(server)
    guest = shared.guest("WRITE ON SHARE s")
    writer = guest.connect()
    writer.execute("BEGIN; UPDATE d.open SET x = 2")
    shared.owner.execute(f"REVOKE WRITE ON SHARE s FROM {guest.name}")
    shared.owner.execute(f"GRANT {remaining} TO {guest.name}")
    with refused("42501"):
        writer.execute("COMMIT")
    with refused("42501" if "SCHEMA" in remaining else "25006"):
        writer.execute("UPDATE d.open SET x = 3")
    assert writer.value("FROM d.open") == shared.owner.value("FROM open") == 1


@pytest.mark.parametrize("has_lease", [False, True])
def test_losing_one_schema_of_two(server, has_lease):
    shared = Shared(server, setup="CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.t (x INT)")
    guest = shared.guest("WRITE ON SHARE s SCHEMA a")
    shared.owner.execute(f"GRANT WRITE ON SHARE s SCHEMA b TO {guest.name}")
    writer = guest.connect()
    writer.execute("BEGIN; INSERT INTO d.a.t VALUES (1)" if has_lease else "BEGIN")
    shared.owner.execute(f"REVOKE WRITE ON SHARE s SCHEMA a FROM {guest.name}")
    with refused("42501"):
        writer.execute("INSERT INTO d.a.t VALUES (1)")
    writer.execute("ROLLBACK")
    writer.execute("CREATE TABLE d.b.t (x INT)")
    assert shared.owner.rows("FROM a.t") == shared.owner.rows("FROM b.t") == []


def test_a_role_gives_and_takes_the_right_to_write(server):
    shared, role, admin = Shared(server), next(roles), server.admin.connect()
    guest = shared.guest()
    writer = guest.connect()
    admin.execute(f"CREATE ROLE {role}")
    shared.owner.execute(f"GRANT WRITE ON SHARE s TO ROLE {role}")
    with refused("25006"):
        writer.execute("UPDATE d.open SET x = 2")
    admin.execute(f"GRANT ROLE {role} TO USER {guest.name}")
    writer.execute("UPDATE d.open SET x = 3")
    writer.execute("BEGIN; UPDATE d.open SET x = 4")
    admin.execute(f"REVOKE ROLE {role} FROM USER {guest.name}")
    with refused("42501"):
        writer.execute("COMMIT")
    assert writer.value("FROM d.open") == 3
