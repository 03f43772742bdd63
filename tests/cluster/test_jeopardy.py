"""The promises hold while nodes, the network, S3 and PostgreSQL fail under a bank's load.

The tests marked `long` are left to `make test-cluster`. Numbers are those of src/cluster/README.md.
"""

import contextlib
import functools
import os
import random
import select
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import backends
from support import wire
from support.bank import HANG, Bank, persist
from support.checks import eventually
from support.network import IS_ISOLATED

pytestmark = pytest.mark.timeout(600)
long = pytest.mark.skipif(not IS_ISOLATED, reason="only in `make test-cluster`")
MOODS = ["slow", "refusing", "deaf", "mute", "cut"]
CUTS = ["everything", "catalog", "peers"]
ROLES = ["writer", *(pytest.param(role, marks=long) for role in ("head", "replica", "leader"))]
# The default, for which the times are reported. The short form does not wait as long.
NODE_TIMEOUT = "5s" if IS_ISOLATED else "3s"
STORE_TIMEOUT = 10
COMMITS = 50 if IS_ISOLATED else 10


@pytest.fixture
def cluster(s3, start_cluster):
    timeouts = ("--node-timeout", NODE_TIMEOUT, "--store-timeout", f"{STORE_TIMEOUT}s")
    return start_cluster(*timeouts, env={"AWS_ENDPOINT_URL": s3.url})


@pytest.fixture
def bank(cluster):
    return persist(lambda: Bank(cluster, cluster.nodes))


@pytest.fixture
def trial(cluster, bank, record_property):
    """Business goes on around the block. Then every node is lost with its disk, and what S3 and
    PostgreSQL still have is audited.
    """

    def resumed(since, bypassing=None):
        record_property("writes resumed", f"{bank.await_writes(since, bypassing):.1f} s")

    @contextlib.contextmanager
    def trial():
        with bank.open():
            bank.await_business(COMMITS)
            yield resumed
            bank.await_business(COMMITS)
        cluster.kill()
        for node in cluster.nodes:
            node.wipe()
        cluster.start()
        assert persist(bank.audit) == {}
        counts = (
            f"{len(bank.commits)} commits, {len(bank.in_doubt)} in doubt, {len(bank.reads)} reads"
        )
        record_property(
            "audited", f"{counts}, {bank.checkpoints} checkpoints, {bank.collections} collections"
        )
        record_property("errors", dict(bank.errors))

    return trial


def node_in_role(cluster, bank, role):
    if role == "writer":
        return cluster.node_of(bank.owner)
    if role == "replica":
        return cluster.node_of(bank.auditor, "rs.0")
    query = {
        "leader": "SELECT name FROM nodes ORDER BY joined_at LIMIT 1",
        "head": """SELECT nodes.name FROM nodes JOIN snapshots ON node_id = nodes.id
                   JOIN databases ON databases.id = database_id WHERE databases.name = 'd'""",
    }[role]
    with cluster.catalog() as catalog:
        [(name,)] = eventually(lambda: catalog.rows(query))
    return next(node for node in cluster.nodes if node.name == name)


def await_expulsion(cluster, node):
    with cluster.catalog() as catalog:
        rows = "SELECT FROM nodes WHERE name = %s"
        eventually(lambda: not catalog.rows(rows, [node.name]), HANG)


class Probes(contextlib.ExitStack):
    """Sessions, in a transaction or not, that have had an answer to a query and must not get another."""

    def __init__(self, accounts, query):
        super().__init__()
        self.query = query
        self.clients = [
            self.enter_context(eventually(functools.partial(self._try, account, opening), HANG))
            for account in accounts
            for opening in ("", "BEGIN; ")
        ]

    def _try(self, account, opening):
        with contextlib.suppress(wire.Refusal, OSError), contextlib.ExitStack() as failure:
            client = failure.enter_context(account.wire(max_staleness="1h"))
            if client.query(opening + self.query).rows:
                failure.pop_all()
                return client

    def ask(self):
        """Does not insist on an answer: the node may be paused."""
        for client in self.clients:
            with contextlib.suppress(ConnectionError):
                client.send(wire.query(self.query))
        for client in self.clients:
            select.select([client.socket], [], [], 0.1)

    def answers(self):
        rows = []
        for client in self.clients:
            with contextlib.suppress(ConnectionError):
                rows += client.exchange().rows
        return rows


class Revocation(Probes):
    """Readers of the share on every node, and the request that takes their access away."""

    def __init__(self, nodes, readers, revoker, *request):
        super().__init__([each.on(node) for each in readers for node in nodes], "FROM d.counter")
        self.revoker = revoker
        self.request = request

    def make(self, node):
        eventually(lambda: self.revoker.on(node).http(*self.request).status < 500, HANG)
        self.ask()


def revocation_of_grant(cluster, bank):
    guest = persist(lambda: bank.shared.guest("READ ON SHARE s"))
    grant = {"privilege": "read", "grantees": [{"user": guest.name}]}
    readers = [guest, guest.read_scaling()]
    return Revocation(cluster.nodes, readers, bank.owner, "POST", "/v1/shares/s/revoke", grant)


def revocation_of_token(cluster, bank):
    minted = cluster.admin.mint(bank.auditor.name, token_type="read_scaling")
    path = f"/v1/users/{bank.auditor.name}/tokens/{minted['id']}"
    readers = [bank.auditor.with_token(minted["token"])]
    return Revocation(cluster.nodes, readers, cluster.admin, "DELETE", path)


@contextlib.contextmanager
def paused(node):
    """Each fault gives the moment at which it struck."""
    struck = time.monotonic()
    node.pause()
    try:
        yield struck
    finally:
        node.resume()


@contextlib.contextmanager
def killed(node):
    struck = time.monotonic()
    node.kill()
    node.wipe()
    yield struck
    node.start()


@contextlib.contextmanager
def cut_off(node, s3, cut):
    """Its clients still reach it."""
    catalog = backends.postgres.address[1]
    ports = {"everything": [catalog, s3.server_port], "catalog": [catalog], "peers": []}[cut]
    with node.host.cut_off(*ports, hosts=cut != "catalog"):
        yield time.monotonic()


@contextlib.contextmanager
def postgres_down():
    backends.postgres.crash()
    try:
        yield
    finally:
        backends.postgres.start()


def outlast(cluster, bank, resumed, victim, fault, is_expelled=True):
    """The other nodes go on without the victim. Once they do, it answers nothing (1), and once a
    revocation has returned, no node serves what was revoked (4).
    """
    other = next(node for node in cluster.nodes if node is not victim)
    with (
        revocation_of_grant(cluster, bank) as grant,
        revocation_of_token(cluster, bank) as token,
        Probes([bank.owner.on(victim)], "SELECT 1") as own,
    ):
        with ThreadPoolExecutor() as pool, fault as struck:
            revocations = [pool.submit(each.make, other) for each in (grant, token)]
            if is_expelled:
                await_expulsion(cluster, victim)
                own.ask()
            resumed(struck, victim)
            for revocation in revocations:
                revocation.result()
        assert grant.answers() == token.answers() == []
        assert not is_expelled or own.answers() == []


@pytest.mark.parametrize("role", ROLES)
def test_node_is_killed_and_its_disk_wiped(cluster, bank, trial, role):
    with trial() as resumed, killed(node_in_role(cluster, bank, role)) as struck:
        resumed(struck)


@pytest.mark.parametrize("role", ROLES)
def test_node_is_paused_past_its_lease(cluster, bank, trial, role):
    with trial() as resumed:
        victim = node_in_role(cluster, bank, role)
        outlast(cluster, bank, resumed, victim, paused(victim))


@long
@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("cut", CUTS)
def test_node_is_cut_off(cluster, bank, s3, trial, cut, role):
    with trial() as resumed:
        victim = node_in_role(cluster, bank, role)
        fault = cut_off(victim, s3, cut)
        outlast(cluster, bank, resumed, victim, fault, is_expelled=cut != "peers")


@contextlib.contextmanager
def held_up(cluster, table):
    """Keeps a table of the catalog from being written. Gives a function that waits for a writer."""
    waiting = "SELECT FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
    with cluster.catalog() as catalog:
        catalog.execute(f"BEGIN; LOCK {table} IN SHARE MODE")
        yield lambda: eventually(lambda: catalog.rows(waiting, [table]), HANG)


@long
@pytest.mark.parametrize("table", ["wal_tails", "extents", "maps"])
@pytest.mark.parametrize("how", ["killed", "paused", "cut off"])
def test_node_fails_inside_a_write_to_the_catalog(cluster, bank, s3, trial, how, table):
    """A commit or a checkpoint goes on in PostgreSQL, with its locks, after its node has gone."""
    faults = {
        "killed": killed,
        "paused": paused,
        "cut off": lambda at: cut_off(at, s3, "everything"),
    }
    with trial() as resumed, contextlib.ExitStack() as fault:
        with held_up(cluster, table) as await_writer:
            await_writer()
            victim = node_in_role(cluster, bank, "head")
            struck = fault.enter_context(faults[how](victim))
        resumed(struck, victim)


def test_s3_is_slow_and_fails_at_times(bank, s3, trial):
    with trial() as resumed, s3.being(*MOODS, *["well"] * 5):
        bank.wait_until(lambda: all(s3.met[mood] >= (10 if IS_ISOLATED else 1) for mood in MOODS))
        resumed(time.monotonic())


@long
@pytest.mark.parametrize("mood", ["refusing", "mute"])
def test_s3_is_down_for_longer_than_anyone_retries(bank, s3, trial, mood):
    with trial() as resumed:
        with s3.being(mood):
            bank.wait_until(lambda: s3.met[mood])
            time.sleep(1.5 * STORE_TIMEOUT)
        resumed(time.monotonic())


@pytest.mark.parametrize("outage", ["brief", pytest.param("past every lease", marks=long)])
def test_postgres_crashes_and_restarts(cluster, bank, trial, outage):
    with trial() as resumed:
        everywhere = [bank.owner.on(node) for node in cluster.nodes]
        with Probes(everywhere, "SELECT 1") as idle, postgres_down():
            if outage != "brief":
                for client in idle.clients:  # each node ends its sessions by itself
                    assert client.exchange().sqlstate.startswith("57P0")
        resumed(time.monotonic())


@long
def test_one_fault_after_another(cluster, bank, s3, trial):
    """They last from no time to more than a lease, and do not wait for the cluster to recover."""
    chance = random.Random(int(os.environ.get("BROOD_TEST_SEED", 1)))
    faults = [
        killed,
        paused,
        *(functools.partial(cut_off, s3=s3, cut=cut) for cut in CUTS),
        lambda _: postgres_down(),
        lambda _: s3.being(*MOODS),
    ]
    with trial() as resumed:
        for fault in chance.sample(3 * faults, 3 * len(faults)):
            with fault(chance.choice(cluster.nodes)):
                time.sleep(chance.choice([0, 0.5, 2, 4, 7]))
            if chance.random() < 0.7:
                bank.await_writes(time.monotonic())
        resumed(time.monotonic())
