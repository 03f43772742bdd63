"""Ducklings and the statements at work in them, as the server shows them."""

import contextlib
from collections.abc import Iterator
from typing import Any

from . import wire
from .checks import eventually
from .server import Account, Service

ENDLESS = "SELECT sum(hash(range)) FROM range(10000000000000)"
REPLICA = "SELECT split_part(__md_duckling_id(), '.', -1)::INT"  # its number in the flock


@contextlib.contextmanager
def endless(account: Account, **keys: object) -> Iterator[wire.Client]:
    """A session that has sent ENDLESS. Its answer is `client.exchange()`."""
    with account.wire("my_db", result_cache="off", **keys) as client:
        client.send(wire.query(ENDLESS))
        try:
            yield client
        finally:
            client.cancel()  # a server would not notice that its client has gone


def running(account: Account) -> list[dict[str, Any]]:
    """The statements that the account may see running, or waiting to."""
    return list(account.api("GET", "/v1/queries/running")["queries"])


def await_working(account: Account, count: int) -> None:
    """Returns once that many statements that the account sees are at work in DuckDB."""
    eventually(lambda: sum(query["cpu_time"] > 0.05 for query in running(account)) >= count)


def ducklings(account: Account) -> dict[str, dict[str, Any]]:
    """The account's ducklings by id, such as `rs.0`."""
    everyone = account.server.admin.api("GET", "/v1/active_accounts")["accounts"]
    own = [entry["ducklings"] for entry in everyone if entry["username"] == account.name]
    return {duckling["id"]: duckling for duckling in sum(own, [])}


def pids_of_ducklings(server: Service) -> dict[str, int]:
    """The last process that was started for each name, such as `ann.rs.0`."""
    starts = (record for record in server.log_records() if record["event"] == "duckling started")
    return {record["duckling"]: record["pid"] for record in starts}


def pid_of(account: Account, duckling: str) -> int:
    return pids_of_ducklings(account.server)[f"{account.name}.{duckling}"]


def configure(
    account: Account, writer: str = "standard", replicas: str = "standard", flock_size: int = 16
) -> None:
    config = {
        "read_write": {"instance_size": writer},
        "read_scaling": {"instance_size": replicas, "flock_size": flock_size},
    }
    account.server.admin.api("PUT", f"/v1/users/{account.name}/instances", {"config": config})
