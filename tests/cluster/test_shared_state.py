"""What one machine keeps in memory or does alone, and a cluster must do as one."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import wire
from support.checks import eventually
from support.client import run
from support.load import ENDLESS, await_working, endless, running
from support.paths import BROOD
from support.people import PASSWORD, found_organization, invite
from support.sharing import Shared
from support.syncing import LOOPBACK, link, workers

SERVER_FLAGS = LOOPBACK


@pytest.fixture
def account(cluster):
    return cluster.account()


def everywhere(account):
    return [account.on(node) for node in account.server.up()]


def test_history_and_bills_are_the_same_from_every_node(cluster, account):
    replica = account.read_scaling()
    for number in range(6):
        with replica.connect(session_hint=number) as session:
            session.execute(f"SELECT {number}")
    expected = {f"SELECT {number}" for number in range(6)}

    def texts(asker):
        return {query["query_text"] for query in asker.api("GET", "/v1/queries")["queries"]}

    eventually(lambda: texts(account) == expected)  # ducklings report a moment later
    for asker in everywhere(account):
        assert texts(asker) == expected
        assert sum(day["queries"] for day in asker.api("GET", "/v1/usage")["usage"]) == 6


def test_a_running_query_is_listed_and_cancelled_from_any_node(cluster, account):
    stranger, foreign_admin = cluster.account(), found_organization(cluster)[1]
    for asker in everywhere(account):
        with endless(account) as client:
            await_working(asker, 1)
            [query] = running(asker)
            path = f"/v1/queries/{query['query_id']}/cancel"
            for other in (stranger.on(asker.server), foreign_admin.on(asker.server)):
                assert running(other) == [] and other.http("POST", path).status == 404
            asker.api("POST", path)
            assert client.exchange().sqlstate == "57014"
        eventually(lambda: not running(account))


def test_cpu_time_spent_on_one_node_counts_on_all(cluster, account):
    limited = account.read_scaling(limits={"cpu_seconds_per_hour": 1})
    with limited.wire() as spender:
        assert spender.query(ENDLESS).sqlstate == "53400"
    account.api("GET", "/v1/usage")  # which has every node save
    for elsewhere in everywhere(limited):
        with pytest.raises(wire.Refusal, match="CPU time"):
            elsewhere.wire(session_hint=elsewhere.server.name)


def test_the_audit_log_and_tokens_last_use_are_complete_on_every_node(cluster):
    boss = found_organization(cluster)[1]
    actors = everywhere(boss)
    for actor, asker in zip(actors, actors[1:] + actors[:1], strict=True):
        minted = actor.mint()
        assert asker.api("GET", "/v1/audit_log")["entries"][0]["details"]["id"] == minted["id"]
        actor.with_token(minted["token"]).api("GET", "/v1/me")
        assert "last_used_ts" in asker.api("GET", "/v1/users/boss/tokens")["tokens"][-1]


def test_guesses_are_counted_over_all_nodes(cluster):
    victim = invite(cluster.admin)

    def log_in(password):
        body = {"username": victim.name, "password": password}
        return cluster.http("POST", "/v1/login", body).status

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(log_in, ["a wrong guess"] * 12)) == [401] * 10 + [429] * 2
    assert [log_in(PASSWORD) for _ in cluster.nodes] == [429] * 3


def test_the_admin_link_works_once_on_any_node(cluster):
    [code] = re.findall(r"#link=(\S+)", "".join(node.log() for node in cluster.nodes))
    statuses = [
        node.http("POST", "/v1/session/link", {"code": code}, headers={"Brood-Console": "1"}).status
        for node in reversed(cluster.nodes)
    ]
    assert statuses == [200, 401, 401]


def test_a_token_is_recovered_from_the_catalog(cluster):
    token = run(BROOD, "token", "recover", "--catalog", cluster.env["BROOD_CATALOG"]).stdout.strip()
    assert cluster.admin.with_token(token).api("GET", "/v1/me")["is_operator"]
    assert cluster.admin.api("GET", "/v1/audit_log")["entries"][0]["action"] == "recover_token"


def test_a_filtered_share_is_fresh_on_every_node(cluster):
    shared = Shared(cluster, "(INCLUDE_PATTERN 'main.open')")
    readers = [shared.guest().on(node).connect(max_staleness="0s") for node in cluster.nodes]
    with ThreadPoolExecutor(3) as pool:
        for count in range(2, 6):
            shared.owner.execute("INSERT INTO open VALUES (1)")
            seen = pool.map(lambda reader: reader.value("SELECT count(*) FROM d.open"), readers)
            assert list(seen) == [count] * 3
    with cluster.catalog() as catalog:
        assert catalog.rows("SELECT id FROM snapshots WHERE kind = 'draft'") == []


def test_each_run_happens_once(cluster, account):
    far = cluster.account().on(cluster.nodes[0])
    made = link(account, far).ready()
    targets = [made.target(f"t{number}", "SELECT 1 AS x") for number in range(6)]
    assert [len(target.ready().runs()) for target in targets] == [1] * 6
    ended = [record["id"] for record in cluster.log_records() if record["event"] == "sync ended"]
    assert len(ended) == len(set(ended))


def test_what_a_node_has_under_way_is_cleared_only_once_it_has_gone(start_cluster, postgres):
    cluster = start_cluster(*LOOPBACK, "--sync-workers", 0, nodes=1)
    [stays] = cluster.nodes
    admin = cluster.admin.on(stays)
    admin.connect().execute("CREATE TABLE size AS SELECT 100000000000 AS n")
    goes = cluster.add_node("--sync-workers", 2, "--node-timeout", "5s").start()
    target = link(admin, postgres).ready().target("t", "FROM range((FROM size))")
    eventually(lambda: (runs := target.runs()) and runs[0]["rows"])
    admin.connect().execute("UPDATE size SET n = 3")

    with cluster.catalog() as catalog:
        catalog.execute(
            "INSERT INTO snapshots (id, kind, wal_length, checkpoint_wal_length, created_at, node_id)"
            "SELECT id, 'draft', 0, 0, 0, id FROM nodes WHERE name = %s",
            [goes.name],
        )
        drafts = "SELECT count(*) FROM snapshots WHERE kind = 'draft'"
        cluster.add_node("--sync-workers", 2).start()
        assert [run["status"] for run in target.runs()] == ["running"] and workers(goes)
        assert catalog.value(drafts) == 1

        goes.kill()
        assert [run["status"] for run in target.ready().runs()] == ["ready", "error"]
        assert catalog.value(drafts) == 0
    assert postgres.connect().value("SELECT count(*) FROM t") == 3
