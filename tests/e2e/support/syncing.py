"""Connections, datasets and targets, as an account drives them."""

from pathlib import Path
from typing import Any

from .checks import eventually
from .network import HOSTS
from .postgres import Postgres
from .server import Account, Service

LOOPBACK = ("--sync-allow", f"127.0.0.1,{HOSTS}")


class Sync:
    """A connection, dataset or target. Making one does not wait for its first run."""

    def __init__(self, account: Account, kind: str, **body: object) -> None:
        self.account = account
        self.id: str = account.api("POST", f"/v1/{kind}s", {"name": kind, **body})["id"]
        self.path = f"/v1/{kind}s/{self.id}"

    def get(self) -> Any:
        return self.account.api("GET", self.path)

    def runs(self) -> Any:
        return self.account.api("GET", f"{self.path}/logs")

    def settled(self) -> Any:
        return eventually(lambda: (now := self.get())["status"] in ("ready", "error") and now, 120)

    def ready(self) -> "Sync":
        now = self.settled()
        assert now["status"] == "ready", now["status_error"]
        return self

    def error(self) -> str:
        now = self.settled()
        assert now["status"] == "error"
        return str(now["status_error"])

    def force(self, **body: object) -> "Sync":
        self.account.api("POST", f"{self.path}/force_update", body)
        return self

    def patch(self, **body: object) -> "Sync":
        self.account.api("PATCH", self.path, body)
        return self

    def dataset(self, table: str, database: str = "my_db", **body: object) -> "Sync":
        """Pulls `table` through this connection, by default into one of the same name."""
        places = {
            "options": {"table_name": table},
            "destination": {"database": database, "table_name": table},
        }
        return Sync(self.account, "dataset", connection_id=self.id, **places | body)

    def target(self, table: str, sql: str, database: str = "my_db", **body: object) -> "Sync":
        places = {"options": {"table_name": table}, "source": {"database": database, "sql": sql}}
        return Sync(self.account, "target", connection_id=self.id, **places | body)


def options_for(remote: Account | Postgres, **more: object) -> dict[str, object]:
    if isinstance(remote, Postgres):
        login = {"type": "postgres", "token": remote.password, "database": "postgres"}
    else:
        login = {"type": "brood", "token": remote.token, "database": "my_db"}
    host, port = remote.address if isinstance(remote, Postgres) else remote.server.address
    return {**login, "host": host, "port": port, **more}


def link(account: Account, remote: Account | Postgres, **more: object) -> Sync:
    return Sync(account, "connection", options=options_for(remote, **more))


def workers(server: Service) -> list[int]:
    """The processes of the server's runs."""

    def is_worker(pid: int) -> bool:
        try:
            return Path(f"/proc/{pid}/comm").read_text() == "brood-sync\n"
        except OSError:
            return False

    return [pid for pid in server.pids() if is_worker(pid)]
