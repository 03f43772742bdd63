"""Which session sits on which duckling, how large ducklings are, and when they stop."""

import os
import signal

import pytest

from support import wire
from support.checks import eventually, refused
from support.load import REPLICA, configure, ducklings, pid_of
from support.processes import is_alive

SETTINGS = (
    "SELECT list(value ORDER BY name) FROM duckdb_settings() "
    "WHERE name IN ('threads', 'memory_limit', 'max_temp_directory_size')"
)


@pytest.mark.threads
def test_people_get_a_replica_each_until_the_flock_is_full(account):
    configure(account, flock_size=3)
    reader = account.read_scaling()
    people = [reader.connect(session_hint=f"p{n}") for n in range(6)]
    homes = [person.value(REPLICA) for person in people]
    assert homes == [0, 1, 2, 0, 1, 2]
    for person in people:
        person.close()
    eventually(lambda: {d["status"] for d in ducklings(account).values()} == {"cooldown"})
    for n in reversed(range(6)):
        with reader.connect(f"md:my_db?session_name=p{n}") as again:
            assert again.value(REPLICA) == homes[n]


def test_a_pool_without_hints_spreads_and_reuses_idle_replicas(account):
    reader = account.read_scaling()
    pool = [reader.connect() for _ in range(4)]
    assert [connection.value(REPLICA) for connection in pool] == [0, 1, 2, 3]
    pool.pop(2).close()
    eventually(lambda: ducklings(account)["rs.2"]["sessions"] == 0)
    assert reader.connect().value(REPLICA) == 2


def test_a_full_flock_prefers_the_replica_with_fewest_sessions(account):
    configure(account, flock_size=2)
    reader = account.read_scaling()
    busy = [reader.connect(session_hint="ann") for _ in range(2)]
    for name in ("bob", "cy", "di"):
        with reader.connect(session_hint=name) as person:
            assert person.value(REPLICA) == 1 != busy[0].value(REPLICA)


def test_a_hint_keeps_its_replica_for_its_ttl(start_server):
    account = start_server("--cooldown", "0s").account()
    reader = account.read_scaling()
    reader.connect(session_hint="stays").close()
    reader.connect(session_hint="goes", dbinstance_inactivity_ttl="0s").close()
    reader.connect(session_hint="soon", dbinstance_inactivity_ttl="300ms").close()
    eventually(lambda: list(ducklings(account)) == ["rs.0"])
    assert ducklings(account)["rs.0"]["hints"] == [{"hint": "stays", "sessions": 0}]
    assert reader.connect(session_hint="new").value(REPLICA) == 1
    assert reader.login_refusal(dbinstance_inactivity_ttl="2d") == "22023"


def test_a_smaller_flock_moves_hints_and_zero_turns_replicas_off(account):
    reader = account.read_scaling()
    for name in ("ann", "bob"):
        reader.connect(session_hint=name).close()
    eventually(lambda: ducklings(account)["rs.1"]["sessions"] == 0)
    configure(account, flock_size=1)
    assert reader.connect(session_hint="bob").value(REPLICA) == 0
    configure(account, flock_size=0)
    assert reader.login_refusal() == "53400"


def test_a_dead_replica_is_replaced_for_its_hint(account):
    reader = account.read_scaling()
    ann, bob = reader.connect(session_hint="ann"), reader.wire(session_hint="bob")
    os.kill(pid_of(account, "rs.1"), signal.SIGKILL)
    assert wire.Refusal(bob.receive().body).sqlstate == "57P02"
    eventually(lambda: "rs.1" not in ducklings(account))
    assert (ann.value(REPLICA), reader.connect(session_hint="bob").value(REPLICA)) == (0, 1)


def test_shutdown_waits_for_sessions_unless_it_terminates(account):
    staying = account.connect()
    first = pid_of(account, "rw")
    with account.connect() as other:
        other.execute("CREATE TABLE t AS SELECT 1; SHUTDOWN")
    assert staying.value("FROM t") == 1
    staying.close()
    eventually(lambda: not is_alive(first))

    with account.wire() as bystander, account.wire() as terminator:
        terminator.send(wire.query("SHUTDOWN TERMINATE"))
        assert wire.Refusal(bystander.receive().body).sqlstate == "57P02"
    assert account.connect().value("FROM t") == 1
    with refused("42501"):
        account.read_scaling().connect().execute("SHUTDOWN")


def test_sizes_are_shares_of_the_machine(start_server):
    server = start_server("--cores=8", "--memory=16GB", "--spill=160GB", "--share-jumbo=0.375")
    account = server.account()
    with account.connect() as connection:
        assert connection.value(SETTINGS) == ["40.0 GiB", "4.0 GiB", "8"]
        configure(account, writer="jumbo", replicas="pulse")
        assert connection.value(SETTINGS)[1] == "4.0 GiB"
    eventually(lambda: ducklings(account)["rw"]["sessions"] == 0)
    with account.connect() as connection:
        # Its first promise is smaller if its predecessor has not gone yet.
        eventually(lambda: connection.value(SETTINGS) == ["60.0 GiB", "6.0 GiB", "8"])
    with account.read_scaling().connect() as replica:
        assert replica.value(SETTINGS) == ["10.0 GiB", "1.0 GiB", "2"]
    eventually(lambda: list(ducklings(account)) == ["rw"])  # a pulse hardly cools down


@pytest.mark.parametrize(
    "sql",
    [
        "SET memory_limit = '1TB'",
        "SET GLOBAL max_memory = '1TB'",
        "RESET memory_limit",
        "PRAGMA memory_limit = '1TB'",
        "EXPLAIN ANALYZE SET memory_limit = '1TB'",
        "SELECT set_config('memory_limit', '1TB', false)",
        "SET threads = 64",
        "SET max_temp_directory_size = '1TB'",
    ],
)
def test_a_session_cannot_change_its_size(ours, sql):
    before = ours.query(SETTINGS).ok().rows
    assert ours.query(sql).error
    assert ours.query(SETTINGS).ok().rows == before


def test_instances_are_read_by_their_account_and_set_by_an_admin(server, account):
    path = f"/v1/users/{account.name}/instances"
    assert account.api("GET", path) == {
        "read_write": {"instance_size": "standard"},
        "read_scaling": {"instance_size": "standard", "flock_size": 16},
    }
    config = {
        "read_write": {"instance_size": "giga", "cooldown_seconds": 600},
        "read_scaling": {"instance_size": "pulse", "flock_size": 64},
    }
    assert account.http("PUT", path, {"config": config}).status == 403
    assert server.account().http("GET", path).status == 403
    assert server.admin.api("PUT", path, {"config": config}) == config
    assert server.admin.http("GET", "/v1/users/nobody/instances").status == 404

    for wrong in [
        {"instance_size": "huge"},
        {"instance_size": "pulse", "cooldown_seconds": 60},
        {"instance_size": "mega", "cooldown_seconds": 59},
        {"instance_size": "mega", "cooldown_seconds": "60"},
        {"instance_size": "mega", "flock_size": 65},
        {"instance_size": "mega", "flock_size": -1},
        {"instance_size": "mega", "colour": "yellow"},
    ]:
        body = {"config": {"read_write": {"instance_size": "mega"}, "read_scaling": wrong}}
        assert server.admin.http("PUT", path, body).status == 400, wrong
    assert account.api("GET", path) == config


def test_active_accounts_give_a_live_picture_of_one_organization(server, account, connection):
    connection.execute("CREATE TABLE t AS SELECT 1")
    people = [account.read_scaling().connect(session_hint="ann") for _ in range(2)]
    for person in people:
        person.rows("FROM t")
    eventually(lambda: ducklings(account)["rs.0"]["queries"] == 2)
    eventually(lambda: ducklings(account)["rs.0"]["memory_bytes"] > 0)
    replica = ducklings(account)["rs.0"]
    assert (replica["type"], replica["status"]) == ("read_scaling", "active")
    assert (replica["hints"], replica["cache_hits"]) == ([{"hint": "ann", "sessions": 2}], 1)
    assert 0 <= replica["lag_seconds"] <= 1 and replica["cpu_seconds"] > 0
    assert ducklings(account)["rw"]["type"] == "read_write"

    assert account.http("GET", "/v1/active_accounts").status == 403
    founded = server.admin.api("POST", "/v1/organizations", {"name": "b", "admin_username": "boss"})
    boss = account.with_token(founded["token"])
    assert boss.api("GET", "/v1/active_accounts") == {"accounts": []}


@pytest.mark.one_machine("the bound is each node's")
def test_ducklings_are_bounded_and_idle_ones_make_room(start_server):
    server = start_server("--max-ducklings", 4)
    greedy, second, third = (server.account() for _ in range(3))
    reader = greedy.read_scaling()
    sessions = [reader.connect(), reader.connect()]
    assert reader.login_refusal() == "53300"
    sessions += [second.connect(), second.read_scaling().connect()]
    assert third.login_refusal() == "53300"
    sessions.pop().close()
    eventually(lambda: ducklings(second)["rs.0"]["sessions"] == 0)
    assert third.connect().value("SELECT 1") == 1
    assert list(ducklings(second)) == ["rw"]
