"""Nodes that share a real PostgreSQL and a real S3 server, behind the interface of one server."""

import contextlib
import itertools
import shutil
from functools import cached_property
from pathlib import Path

from . import client
from .network import IS_ISOLATED, UNPRIVILEGED, Host
from .postgres import Postgres
from .s3 import S3
from .server import Account, Server, Service

BUCKET = "brood"
# Long enough that a busy machine does not look like a lost node.
PATIENT = {"BROOD_NODE_TIMEOUT": "30s"}

_serial = itertools.count(1)


class Backends(contextlib.ExitStack):
    """The PostgreSQL and the S3 server that clusters share. Each starts when it is first used."""

    @cached_property
    def postgres(self) -> Postgres:
        return self.enter_context(Postgres(fsync="off", max_connections=1000))

    @cached_property
    def s3(self) -> S3:
        s3 = self.enter_context(S3())
        s3.files.create_dir(BUCKET)
        return s3


class Node(Server):
    """One `brood serve` of a cluster. Its clients, and the other nodes, reach it at `interface`."""

    def __init__(self, cluster: "Cluster", name: str, *flags: object, env: dict[str, str]) -> None:
        folder = cluster.folder / name
        folder.mkdir()
        super().__init__(folder, "--node-name", name, *flags, env=env)
        self.cluster = cluster
        self.name = name
        if cluster.is_apart:
            self.host = Host()
            self.interface = self.host.address
            self.program = [*self.host.enter, *UNPRIVILEGED, *self.program]
            self.env = {"BROOD_PEER": f"{self.interface}:0"} | env

    def arguments(self) -> list[object]:
        return [*self.cluster.flags, *self.flags]

    def admin_token(self) -> str:
        """Only the node that founds the cluster writes one."""
        self.cluster.token = self.cluster.token or super().admin_token()
        return self.cluster.token

    def discard(self) -> None:
        super().discard()
        if self.cluster.is_apart:
            self.host.close()

    def wipe(self) -> None:
        assert not self.process
        shutil.rmtree(self.data)


class Cluster(Service):
    """Has a database and a prefix of its own. Like a load balancer, it gives each connection and
    each request to the next node that is up. Under scripts/isolate each node has a host to itself,
    unless the test needs them all at 127.0.0.1 and says `apart=False`.
    """

    def __init__(
        self,
        folder: Path,
        backends: Backends,
        *flags: object,
        nodes: int = 3,
        apart: bool = True,
        env: dict[str, str] | None = None,
    ) -> None:
        self.folder = folder
        self.backends = backends
        self.name = f"cluster{next(_serial)}"
        self.flags = flags
        self.is_apart = apart and IS_ISOLATED
        self.token = ""
        self._turns = itertools.count()

        with backends.postgres.connect() as postgres:
            postgres.execute(f"CREATE DATABASE {self.name}")
        self.env = PATIENT | {"BROOD_CATALOG": backends.postgres.uri(self.name)}
        self.env |= backends.s3.variables() | {"BROOD_STORE": f"s3://{BUCKET}/{self.name}"}
        self.env |= env or {}
        self.nodes: list[Node] = []
        for _ in range(nodes):
            self.add_node()

    def add_node(self, *flags: object, env: dict[str, str] | None = None) -> Node:
        """A further node, which has yet to be started."""
        node = Node(self, f"node{len(self.nodes)}", *flags, env=self.env | (env or {}))
        self.nodes.append(node)
        return node

    def up(self) -> list[Node]:
        return [node for node in self.nodes if node.process]

    def next_node(self) -> Node:
        up = self.up()
        return up[next(self._turns) % len(up)]

    def start(self) -> "Cluster":
        for node in self.nodes:
            node.start()
        self.admin = Account(self, "admin", self.token)
        return self

    def stop(self) -> None:
        with contextlib.ExitStack() as each:
            for node in self.nodes:
                each.callback(node.stop)

    def kill(self) -> None:
        for node in self.up():
            node.kill()
        self.end_leases()

    def end_leases(self) -> None:
        """Once every node is dead, this saves waiting for them to run out."""
        with self.catalog() as catalog:
            catalog.execute("DELETE FROM nodes")

    def discard(self) -> None:
        for node in self.nodes:
            node.discard()
        with self.backends.postgres.connect() as postgres:
            postgres.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
        self.backends.s3.files.delete_dir_contents(f"{BUCKET}/{self.name}", missing_dir_ok=True)

    def catalog(self) -> client.Connection:
        return self.backends.postgres.connect(self.name)

    def catalog_rows(self, sql: str) -> list[client.Row]:
        with self.catalog() as catalog:
            return catalog.rows(sql)

    def records(self, history_only: bool = False) -> bytes:
        return self.backends.postgres.dump(self.name, "queries" if history_only else "*").encode()

    def objects(self) -> dict[str, int]:
        """The size of each object in S3, by its key below the prefix."""
        return self.backends.s3.sizes(f"{BUCKET}/{self.name}")

    def node_of(self, account: Account, duckling: str = "rw") -> Node:
        """The node that last started a duckling, such as `rs.0`."""
        name = f"{account.name}.{duckling}"
        starts = [
            (record["time"], number)
            for number, node in enumerate(self.nodes)
            for record in node.log_records()
            if record["event"] == "duckling started" and record["duckling"] == name
        ]
        return self.nodes[max(starts)[1]]

    def pids(self) -> list[int]:
        return [pid for node in self.up() for pid in node.pids()]

    def log(self) -> str:
        """The lines of all nodes. Records start with their time, so they come in order."""
        lines = [line for node in self.nodes for line in node.log().split("\n")[:-1]]
        return "".join(f"{line}\n" for line in sorted(lines))

    def logs(self) -> dict[Path, str]:
        return {node.log_path: node.log() for node in self.nodes}

    def check_health(self) -> None:
        for node in self.nodes:
            node.check_health()

    def metrics(self) -> dict[str, float]:
        """As one server would show them: summed, bar those of the whole cluster."""
        first, *others = (node.metrics() for node in self.up())
        for name in first.keys() - {"brood_databases", "brood_store_bytes", "brood_syncs_failing"}:
            first[name] += sum(other.get(name, 0) for other in others)
        first["brood_http_requests"] -= len(others)  # each counts the request that asks
        return first

    def peak_memory(self) -> int:
        return max(node.peak_memory() for node in self.up())

    def forget_peak_memory(self) -> None:
        for node in self.up():
            node.forget_peak_memory()

    def stored_names(self, kind: str) -> set[str]:
        objects = "SELECT kind, object_id FROM extents UNION SELECT 'wal', wal_id FROM wal_tails"
        return {name for its_kind, name in self.catalog_rows(objects) if f"{its_kind}s" == kind}

    def stored_bytes(self) -> int:
        [(tails,)] = self.catalog_rows("SELECT coalesce(sum(length(content)), 0) FROM wal_tails")
        return sum(self.objects().values()) + int(tails)
