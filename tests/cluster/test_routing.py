"""Any node takes any session: where its duckling runs, and what reaches it from the others."""

import collections
import os
import signal
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import wire
from support.checks import eventually
from support.load import ENDLESS, REPLICA, await_working, configure, ducklings, pid_of
from support.processes import is_alive


def ask(account, sql, **keys):
    return account.http("POST", "/v1/sql", {"sql": sql, **keys})


def replicas(account):
    """The name and node of each, from all nodes: a name that runs twice is there twice."""
    everyone = account.server.admin.api("GET", "/v1/active_accounts")["accounts"]
    own = [entry["ducklings"] for entry in everyone if entry["username"] == account.name]
    return sorted((d["id"], d["node"]) for d in sum(own, []) if d["type"] == "read_scaling")


def spread(account):
    return sorted(collections.Counter(node for _, node in replicas(account)).values())


def host_and_others(cluster, account):
    """Starts the account's writer. Returns its node, then the rest."""
    account.connect().close()
    host = cluster.node_of(account)
    return host, *(node for node in cluster.nodes if node is not host)


def frail_host(start_cluster):
    """A cluster, an account, its writer's node, which has a short lease, and another node."""
    cluster = start_cluster(nodes=1)
    host = cluster.add_node("--node-timeout", "3s").start()
    account = cluster.account()
    account.on(host).connect().close()
    assert cluster.node_of(account) is host
    return cluster, account, host, cluster.nodes[0]


def last_words(client):
    return client.exchange(until="E").error


def test_all_nodes_lead_to_one_writer_even_in_a_crowd(cluster):
    account = cluster.account()
    with ThreadPoolExecutor(9) as pool:
        sessions = list(pool.map(lambda node: account.on(node).connect(), cluster.nodes * 3))
    assert cluster.log().count(f'"duckling started","duckling":"{account.name}.rw"') == 1
    writer = ducklings(account)["rw"]
    assert (writer["sessions"], writer["node"]) == (9, cluster.node_of(account).name)

    sessions[0].execute("CREATE TABLE t AS SELECT repeat('x', 1000) AS x FROM range(3000)")
    for node in cluster.nodes:
        assert len(account.on(node).connect().rows("FROM t")) == 3000
        assert ask(account.on(node), "FROM t").json()["row_count"] == 3000


def test_a_crowd_at_all_nodes_fills_the_flock_evenly(cluster):
    account = cluster.account()
    configure(account, flock_size=6)
    reader = account.read_scaling()
    with ThreadPoolExecutor(12) as pool:
        sessions = list(pool.map(lambda node: reader.on(node).connect(), cluster.nodes * 4))
    assert sorted(session.value(REPLICA) for session in sessions) == sorted([*range(6)] * 2)
    assert [name for name, _ in replicas(account)] == [f"rs.{n}" for n in range(6)]
    assert spread(account) == [2, 2, 2]
    assert len({session.info.backend_pid for session in sessions}) == 12
    assert all(s.value("SELECT pg_backend_pid()") == s.info.backend_pid for s in sessions)


def test_a_hint_keeps_its_replica_through_any_node_until_its_ttl(cluster):
    account = cluster.account()
    reader = account.read_scaling()
    for node in cluster.nodes:
        for number, hint in enumerate(["ann", "bob", "cy"]):
            with reader.on(node).connect(session_hint=hint) as person:
                assert person.value(REPLICA) == number
            assert ask(reader.on(node), REPLICA, session_hint=hint).json()["rows"] == [[number]]

    with reader.connect(session_hint="di", dbinstance_inactivity_ttl="0s") as brief:
        assert brief.value(REPLICA) == 3
    with cluster.catalog() as catalog:
        eventually(lambda: not catalog.rows("SELECT FROM hints WHERE hint = 'di'"))
    assert reader.connect(session_hint="ed").value(REPLICA) == 3


def test_lost_and_stray_places_are_mended(cluster):
    account = cluster.account()
    session = account.connect()
    with cluster.catalog() as catalog:
        own = "SELECT flock, node_id FROM places, accounts WHERE name = %s AND flock ^@ id"
        [place] = catalog.rows(own, [account.name])
        catalog.execute("UPDATE places SET flock = 'stray' WHERE flock = %s", place[:1])
        eventually(lambda: catalog.rows(own, [account.name]) == [place])
        assert not catalog.rows("SELECT FROM places WHERE flock = 'stray'")
    sessions = [account.on(node).connect() for node in cluster.nodes]
    assert ducklings(account)["rw"]["sessions"] == len([session, *sessions])


def test_a_relayed_login_is_audited_once_with_the_clients_address(cluster):
    account = cluster.account()
    _, entry, _ = host_and_others(cluster, account)
    with wire.Client(entry.address, source="127.0.0.9") as client:
        client.log_in(account.token, user=account.name, database="my_db")
    with pytest.raises(wire.Refusal, match="3D000"):
        account.on(entry).wire("nowhere")
    log = cluster.admin.api("GET", "/v1/audit_log?limit=100")["entries"]
    logins = [e["peer"] for e in log if (e["username"], e["action"]) == (account.name, "login")]
    assert sorted(logins) == ["127.0.0.1", "127.0.0.1", "127.0.0.9"]


def test_any_node_takes_a_cancel_but_only_with_its_secret(cluster):
    account = cluster.account()
    host, entry, third = host_and_others(cluster, account)

    def cancel_at(node, key):
        with wire.Client(node.address) as side:
            side.exchange(wire.frame("", struct.pack("!i", wire.CANCEL_REQUEST) + key))

    with account.on(entry).wire(result_cache="off") as client:
        process_id, secret = struct.unpack("!iI", client.cancel_key)
        for node in (host, entry, third):
            client.send(wire.query(ENDLESS))
            await_working(account, 1)
            cancel_at(node, struct.pack("!iI", process_id, secret ^ 1))
            cancel_at(node, struct.pack("!iI", -1, secret))
            await_working(account, 1)
            cancel_at(node, client.cancel_key)
            assert client.exchange().sqlstate == "57014"


def test_pg_cancel_backend_reaches_ones_own_sessions_on_other_nodes(cluster):
    account, stranger = cluster.account(), cluster.account()
    writer = account.connect()
    clients = [account.read_scaling().wire(result_cache="off") for _ in cluster.nodes]
    assert spread(account) == [1, 1, 1]
    for client in clients:
        cancel = f"SELECT pg_cancel_backend({struct.unpack('!iI', client.cancel_key)[0]})"
        client.send(wire.query(ENDLESS))
        await_working(account, 1)
        assert stranger.connect().value(cancel) is False
        assert writer.value(cancel) is True
        assert client.exchange().sqlstate == "57014"


def test_a_relayed_client_is_told_why_its_session_ends(cluster):
    account = cluster.account()
    _, entry, third = host_and_others(cluster, account)
    minted = account.mint()
    with account.with_token(minted["token"]).on(entry).wire() as client:
        account.on(third).api("DELETE", f"/v1/users/{account.name}/tokens/{minted['id']}")
        client.send(wire.query("SELECT 1"))
        assert "28P01" in (words := str(last_words(client))) and "token was deleted" in words

    with account.on(entry).wire() as client, ThreadPoolExecutor(1) as pool:
        call = pool.submit(ask, account.on(entry), ENDLESS)
        await_working(account, 1)
        os.kill(pid_of(account, "rw"), signal.SIGKILL)
        cause = f'duckling "{account.name}.rw" has stopped'
        assert cause in str(last_words(client))
        assert call.result().status == 503 and cause in call.result().json()["message"]


def test_suspending_an_account_has_killed_its_ducklings_everywhere(cluster):
    account = cluster.account()
    reader = account.read_scaling()
    clients = [reader.wire() for _ in cluster.nodes]
    assert spread(account) == [1, 1, 1]
    cluster.admin.api("POST", f"/v1/users/{account.name}/suspend")
    assert not any(is_alive(pid_of(account, f"rs.{n}")) for n in range(3))
    assert all("account was suspended" in str(last_words(client)) for client in clients)


def test_changes_reach_open_and_kept_sessions_on_other_nodes(cluster):
    account = cluster.account()
    reader = account.read_scaling()
    sessions = [reader.connect() for _ in cluster.nodes]
    first, second, _ = cluster.nodes
    for n, node in enumerate(cluster.nodes):
        account.on(node).api("POST", "/v1/databases", {"name": f"new{n}"})
        for session in sessions:
            session.execute(f"USE new{n}")

    assert ask(reader.on(first), "SELECT 1").status == 200
    configure(account.on(second), flock_size=0)
    assert "turned off" in ask(reader.on(first), "SELECT 1").json()["message"]


@pytest.mark.parametrize("how", ["SHUTDOWN", "SHUTDOWN TERMINATE"])
def test_shutdown_frees_the_writers_place(cluster, how):
    account = cluster.account()
    _, entry, third = host_and_others(cluster, account)
    pid = pid_of(account, "rw")
    with account.on(entry).wire() as client:
        client.query(how)
    eventually(lambda: not is_alive(pid))
    assert account.on(third).connect().value("SELECT 1") == 1


def test_the_operator_lists_the_nodes(cluster):
    cluster.admin.connect().close()
    nodes = cluster.admin.api("GET", "/v1/nodes")["nodes"]
    assert [(n["name"], n["status"]) for n in nodes] == [(n.name, "serving") for n in cluster.nodes]
    assert sum(node["ducklings"] for node in nodes) > 0
    assert cluster.account().http("GET", "/v1/nodes").status == 403


def test_replicas_spread_to_a_node_that_joins_but_hints_stay(start_cluster):
    cluster = start_cluster(nodes=1)
    account = cluster.account()
    configure(account, flock_size=4)
    reader = account.read_scaling()
    for hint in ("ann", "bob"):
        reader.connect(session_hint=hint).close()
    staying, leaving = reader.connect(), reader.connect()
    hinted = replicas(account)[:2]

    cluster.add_node().start()
    assert (staying.value(REPLICA), leaving.value(REPLICA)) == (2, 3)
    leaving.close()
    eventually(lambda: ducklings(account)["rs.3"]["sessions"] == 0)
    assert reader.connect().value(REPLICA) == 3
    eventually(lambda: replicas(account) == [*hinted, ("rs.2", "node0"), ("rs.3", "node1")])
    for node in cluster.nodes:
        assert reader.on(node).connect(session_hint="bob").value(REPLICA) == 1
    assert staying.value(REPLICA) == 2


def test_a_drain_ends_only_its_own_sessions_and_lets_them_finish(start_cluster):
    cluster = start_cluster("--drain-timeout", "60s")
    account, bystander = cluster.account(), cluster.account()
    host, entry, third = host_and_others(cluster, account)
    unaffected = bystander.on(entry).connect()
    idle, hosted, passing = (
        account.on(entry).wire(),
        account.on(entry).wire(),
        bystander.on(host).wire(),
    )
    assert cluster.node_of(bystander) is entry
    hosted.query("CREATE TABLE t (x INT)").ok()
    hosted.query("BEGIN; INSERT INTO t VALUES (1)").ok()
    passing.query("BEGIN").ok()

    def keep_calling():
        statuses = set()
        while host.process.poll() is None:
            statuses.add(ask(account.on(third), "SELECT 1").status)
        return statuses

    with ThreadPoolExecutor(1) as pool:
        calls = pool.submit(keep_calling)
        try:
            eventually(lambda: ducklings(account)["rw"]["sessions"] > 2)
            host.process.terminate()
            assert last_words(idle).sqlstate == "57P01"
            assert (host.http("GET", "/readyz").status, host.http("GET", "/healthz").status) == (
                503,
                200,
            )
            reader = account.on(entry).read_scaling()
            sessions = [reader.connect() for _ in range(4)]
            assert host.name not in dict(replicas(reader)).values()
            newcomer = account.on(third).connect()
        finally:
            for client in (hosted, passing):
                client.query("COMMIT").ok()
                assert last_words(client).sqlstate == "57P01"
        assert calls.result() == {200}
    host.stop()
    assert newcomer.value("SELECT x FROM t") == 1
    assert all(session.value("SELECT 1") == 1 for session in [unaffected, *sessions])


def test_a_lost_node_ends_its_sessions_and_the_next_ones_start_elsewhere(start_cluster):
    cluster, account, host, entry = frail_host(start_cluster)
    with account.on(entry).wire() as client:
        host.kill()
        assert f'57P02: terminating connection because its duckling on node "{host.name}"' in str(
            last_words(client)
        )
    assert account.on(entry).connect().value("SELECT 1") == 1
    assert cluster.node_of(account) is entry


def test_a_node_that_wakes_without_its_lease_says_nothing_stale(start_cluster):
    cluster, account, host, entry = frail_host(start_cluster)
    stale = pid_of(account, "rw")
    direct, relayed = account.on(host).wire(), account.on(entry).wire()
    with cluster.catalog() as catalog:
        host.pause()
        try:
            for client in (direct, relayed):
                client.send(wire.query("SELECT 1"))
            assert account.on(entry).connect().value("SELECT 1") == 1
            assert relayed.exchange().kinds == "E"
            catalog.execute(
                f"ALTER TABLE nodes ADD CONSTRAINT no_more CHECK (name <> '{host.name}')"
            )
        finally:
            host.resume()
        reply = direct.exchange()
        assert reply.kinds == "E" and "cut off from its cluster" in str(reply.error)
        eventually(lambda: not is_alive(stale))
        with pytest.raises(wire.Refusal, match="57P03"):
            account.on(host).wire()
        assert ask(account.on(host), "SELECT 1").json()["sqlstate"] == "57P03"
        assert (host.http("GET", "/readyz").status, host.http("GET", "/healthz").status) == (
            503,
            200,
        )
        catalog.execute("ALTER TABLE nodes DROP CONSTRAINT no_more")
    eventually(lambda: host.http("GET", "/readyz").status == 200)
    assert account.on(host).connect().value("SELECT 1") == 1
    assert ducklings(account)["rw"]["node"] == entry.name
