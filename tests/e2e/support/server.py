"""A real `brood serve` on a scratch folder, and accounts on it."""

import abc
import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import sqlite3
import ssl
import subprocess
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from psycopg.conninfo import make_conninfo

from . import client, wire
from .checks import eventually
from .disk import Disk
from .paths import BROOD, FLIGHTS, clean_environment
from .processes import descendants, is_alive, peak_memory

# What a sanitizer, assert(), the C library or the zygote prints when a process has gone wrong.
FAULT = re.compile(
    r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: |Assertion .* failed"
    r"|\*\*\* .* \*\*\*: terminated|terminate called|crashed with signal"
)

_serial = itertools.count(1)


class Service(abc.ABC):
    """What a server and a cluster have in common."""

    admin: "Account"
    nodes: Sequence["Server"]  # a server on one machine is its own only node
    tls: ssl.SSLContext | None = None

    @abc.abstractmethod
    def start(self) -> "Service": ...

    @abc.abstractmethod
    def stop(self) -> None: ...

    @abc.abstractmethod
    def pids(self) -> list[int]: ...

    @abc.abstractmethod
    def log(self) -> str: ...

    @abc.abstractmethod
    def next_node(self) -> "Server":
        """The one that gets the next connection."""

    @property
    def address(self) -> tuple[str, int]:
        return self.next_node().own_address

    @property
    def url(self) -> str:
        return self.next_node().own_url

    def restart(self) -> None:
        self.stop()
        self.start()

    def trust(self, certificate: Path) -> None:
        """Makes HTTPS requests accept this certificate."""
        self.tls = ssl.create_default_context(cafile=certificate)

    def log_records(self) -> list[dict[str, Any]]:
        lines = self.log().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def upload_files(self) -> set[str]:
        return {name for node in self.nodes for name in os.listdir(node.data / "uploads")}

    def collect(self) -> Any:
        """Collects garbage at once."""
        return self.admin.api("POST", "/v1/gc")

    def http(
        self,
        method: str,
        path: str,
        body: Any = None,
        token: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> client.Response:
        """Any request, with no token unless one is given."""
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        return client.request(method, self.url + path, body, bearer | (headers or {}), self.tls)

    def account(self, name: str | None = None) -> "Account":
        """A new user of the default organization, with a read-write token."""
        name = name or f"user{next(_serial)}"
        self.admin.api("POST", "/v1/users", {"username": name})
        return Account(self, name, self.admin.mint(user=name)["token"])


class Server(Service):
    """Serves `data` or `folder`/data on free loopback ports, with further `flags` and variables `env`."""

    def __init__(
        self,
        folder: Path,
        *flags: object,
        env: dict[str, str] | None = None,
        disk: Disk | None = None,
        data: Path | None = None,
        program: list[str] | None = None,
    ) -> None:
        self.program = program or [str(BROOD)]
        self.data = data or (disk.outside if disk else folder) / "data"
        self.disk = disk
        self.nodes = [self]
        self.interface = "127.0.0.1"
        self.log_path = folder / "log"
        self.flags = flags
        self.env = env or {}
        self.process: subprocess.Popen[bytes] | None = None
        self.log_path.touch()
        self._log_checked = 0

    def start(self) -> "Server":
        """Returns once the server is ready. The ports change with each start."""
        endpoints = self.data / "endpoints.json"
        endpoints.unlink(missing_ok=True)
        data = self.disk.inside / "data" if self.disk else self.data
        command = [*self.program, "serve", "--data", str(data), *map(str, self.arguments())]
        if self.disk:
            command = self.disk.enter + command
        for flag in ("--pg", "--http"):
            if flag not in command:
                command += [flag, f"{self.interface}:0"]
        with self.log_path.open("ab") as log:
            process = self.process = subprocess.Popen(
                command,
                env=clean_environment(**self.env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: endpoints.exists() or process.poll() is not None, 120)
        assert process.poll() is None, f"the server did not start:\n{self.log()}"

        found = json.loads(endpoints.read_text())
        host, _, port = found["pg"].rpartition(":")
        self.own_address = (host.strip("[]"), int(port))
        self.own_url: str = found["http"]
        self.admin = Account(self, "admin", self.admin_token())
        return self

    def next_node(self) -> "Server":
        return self

    def arguments(self) -> list[object]:
        return list(self.flags)

    def admin_token(self) -> str:
        return (self.data / "admin.token").read_text().strip()

    def stop(self) -> None:
        """Sends SIGTERM, after which the server must exit with 0 and leave no process."""
        if not self.process:
            return
        pids = self.pids()
        self.process.terminate()
        try:
            status = self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.kill()
            raise
        self.process = None
        assert status == 0, f"the server exited with {status}:\n{self.log()[-8000:]}"
        eventually(lambda: not any(map(is_alive, pids)))

    def pause(self) -> set[int]:
        """Freezes every process, and returns their ids."""
        assert self.process
        self.process.send_signal(signal.SIGSTOP)
        frozen: set[int] = set()
        while running := set(self.pids()) - frozen:
            _signal_all(running, signal.SIGSTOP)
            frozen |= running
        return frozen

    def resume(self) -> None:
        _signal_all(set(self.pids()), signal.SIGCONT)

    def kill(self) -> None:
        """kill -9 of every process. All are frozen first, so that none sees another die."""
        assert self.process
        frozen = self.pause()
        _signal_all(frozen, signal.SIGKILL)
        status = self.process.wait()
        self.process = None
        assert status == -signal.SIGKILL, f"the server had already exited with {status}"
        eventually(lambda: not any(map(is_alive, frozen)))

    def discard(self) -> None:
        shutil.rmtree(self.data, ignore_errors=True)

    def pids(self) -> list[int]:
        """The gateway, then the zygote, then the ducklings."""
        assert self.process
        if self.process.poll() is not None:
            return []
        return [self.process.pid, *descendants(self.process.pid)]

    def log(self) -> str:
        """All that the server's processes have printed, over all its starts."""
        return self.log_path.read_text(errors="replace")

    def logs(self) -> dict[Path, str]:
        return {self.log_path: self.log()}

    def check_health(self) -> None:
        """Fails if a process has crashed or a sanitizer has spoken since the last check."""
        log = self.log()
        news, self._log_checked = log[self._log_checked :], len(log)
        if fault := FAULT.search(news):
            start = news.rfind("\n", 0, fault.start()) + 1
            raise AssertionError(f"the server's log shows a fault:\n{news[start : start + 8000]}")
        if self.process:
            assert self.process.poll() is None, f"the server has died:\n{log[-8000:]}"

    def metrics(self) -> dict[str, float]:
        lines = self.admin.http("GET", "/metrics").body.decode().splitlines()
        return {name: float(value) for name, value in (x.split() for x in lines if x[0] != "#")}

    def peak_memory(self) -> int:
        """The most bytes that the gateway has had resident."""
        assert self.process and self.process.poll() is None
        return peak_memory(self.process.pid)

    def forget_peak_memory(self) -> None:
        assert self.process
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")

    def catalog_rows(self, sql: str) -> list[client.Row]:
        uri = f"file:{self.data}/catalog.sqlite?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as catalog:
            return catalog.execute(sql).fetchall()

    def records(self, history_only: bool = False) -> bytes:
        """All that the catalog and the query history hold, to search for secrets."""
        files = self.data.glob("usage.sqlite*" if history_only else "*.sqlite*")
        return b"".join(file.read_bytes() for file in files)

    def stored_names(self, kind: str) -> set[str]:
        """Of "segments" or "wals"."""
        return set(os.listdir(self.data / kind))

    def stored_bytes(self) -> int:
        """The disk space that the data folder takes. Holes do not count."""
        blocks = 0
        for folder, _, names in os.walk(self.data):
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    blocks += Path(folder, name).lstat().st_blocks
        return blocks * 512


def _signal_all(pids: set[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Account:
    """A user and one of their tokens. It stays good when the server restarts."""

    def __init__(self, server: Service, name: str, token: str) -> None:
        self.server = server
        self.name = name
        self.token = token

    def conninfo(self, database: str = "my_db", **keys: object) -> str:
        """A libpq connection string. `keys` are Brood's, such as `session_hint`."""
        host, port = self.server.address
        login = {"user": self.name, "password": self.token, "options": _options(keys) or None}
        return make_conninfo("", host=host, port=port, dbname=database, **login)

    def uri(self, scheme: str = "postgresql") -> str:
        """The same for `my_db`, as a URI."""
        host, port = self.server.address
        return f"{scheme}://{self.name}:{self.token}@{host}:{port}/my_db"

    def connect(self, database: str = "my_db", **keys: object) -> client.Connection:
        """A psycopg connection in autocommit."""
        return client.connect(self.conninfo(database, **keys))

    def wire(self, database: str = "my_db", **keys: object) -> wire.Client:
        """A raw client that has logged in. Raises wire.Refusal if it cannot."""
        options = {"options": _options(keys)} if keys else {}
        raw = wire.Client(self.server.address)
        return raw.log_in(self.token, user=self.name, database=database, **options)

    def login_refusal(self, database: str = "my_db", **keys: object) -> str:
        """The SQLSTATE of a login that must fail."""
        try:
            self.wire(database, **keys).close()
        except wire.Refusal as refusal:
            return refusal.sqlstate
        raise AssertionError("the login succeeded")

    def psql(
        self, *arguments: str, database: str = "my_db", stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        return client.psql(self.conninfo(database), *arguments, stdin=stdin, check=check)

    def http(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> client.Response:
        return self.server.http(method, path, body, self.token, headers)

    def api(self, method: str, path: str, body: Any = None) -> Any:
        """A REST call that must succeed. Returns its JSON, if it has any."""
        reply = self.http(method, path, body)
        assert 200 <= reply.status < 300, f"{method} {path}: {reply.status} {reply.body[:500]!r}"
        return reply.json() if reply.body else None

    def mint(self, user: str | None = None, **fields: object) -> Any:
        """Creates a token for this user or another, and returns the whole reply."""
        path = f"/v1/users/{urllib.parse.quote(user or self.name, safe='')}/tokens"
        return self.api("POST", path, {"name": f"token{next(_serial)}", **fields})

    def with_token(self, token: str) -> "Account":
        return Account(self.server, self.name, token)

    def on(self, node: Service) -> "Account":
        """The same user and token, with every connection made to one node of a cluster."""
        return Account(node, self.name, self.token)

    def read_scaling(self, **fields: object) -> "Account":
        """The same user with a new read-scaling token."""
        minted = self.server.admin.mint(self.name, token_type="read_scaling", **fields)
        return self.with_token(minted["token"])

    def upload(self, file: Path) -> str:
        """Returns the path by which this account's SQL reads the file."""
        with file.open("rb") as stream:
            reply = self.api("POST", f"/v1/uploads?name={urllib.parse.quote(file.name)}", stream)
        return str(reply["path"])

    def load_flights(self) -> client.Connection:
        """Makes the database `flights` with the 3 million `flights`, and connects to it."""
        with self.connect() as connection:
            connection.execute("CREATE DATABASE flights")
        connection = self.connect("flights")
        connection.execute(f"CREATE TABLE flights AS FROM '{self.upload(FLIGHTS)}'")
        return connection


def _options(keys: dict[str, object]) -> str:
    """Keys as the start-up parameter `options` spells them."""
    return " ".join(re.sub(r"[\\ ]", r"\\\g<0>", f"--{k}={v}") for k, v in keys.items())
