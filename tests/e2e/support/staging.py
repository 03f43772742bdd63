"""Staging a scene in a cluster: who runs on which node, and what waits in the catalog."""

import contextlib

WRITE = "WRITE ON SHARE s"
COUNTER = "CREATE TABLE counter AS SELECT 0 AS n"
OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'brood'"


def guest_on(node, shared, grant=""):
    """A connection of a new account whose duckling runs on that node."""
    for _ in range(50):
        account = shared.guest(grant)
        connection = account.on(node).connect(max_staleness="0s")
        if shared.server.node_of(account) is node:
            return connection
    raise AssertionError(f"no duckling is ever placed on {node.name}")


def elsewhere(shared):
    home = shared.server.node_of(shared.account)
    return [node for node in shared.server.nodes if node is not home]


@contextlib.contextmanager
def locked(cluster, table, mode="ACCESS EXCLUSIVE"):
    with cluster.catalog() as holder, holder.transaction():
        holder.execute(f"LOCK {table} IN {mode} MODE")
        yield


def waiting(catalog, statement=""):
    """The backends that wait for a lock in a statement that starts so."""
    query = f"SELECT pid {OURS} AND wait_event_type = 'Lock' AND starts_with(query, %s)"
    return [pid for (pid,) in catalog.rows(query, [statement])]
