"""A scratch PostgreSQL, to compare Brood with or to hold a catalog."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from psycopg.conninfo import make_conninfo

from . import client, wire
from .checks import eventually
from .paths import clean_environment
from .ports import reserved_address


def _programs() -> Path:
    """The folder of the newest PostgreSQL. Debian keeps it off the PATH."""
    versions = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = shutil.which("initdb") or max(versions, key=lambda path: float(path.parts[-3]))
    return Path(initdb).resolve().parent


class Postgres:
    """Runs on a free loopback port inside a `with` block. Like Brood, it takes a cleartext
    password, here checked against an MD5 hash, which unlike SCRAM adds next to nothing to a login.
    """

    def __init__(self, **settings: object) -> None:
        self.settings = settings
        self.password = secrets.token_hex(16)

    def __enter__(self) -> "Postgres":
        self.folder = Path(tempfile.mkdtemp(prefix="brood-postgres-"))
        # PostgreSQL refuses to run as root.
        self._how: dict[str, Any] = {"cwd": self.folder, "env": clean_environment()}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres")
            self._how |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        self._create()
        self._reservation = reserved_address()
        self.address: tuple[str, int] = self._reservation.getsockname()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        self._reservation.close()
        shutil.rmtree(self.folder)

    def _create(self) -> None:
        how: dict[str, Any] = {
            "check": True,
            "text": True,
            "stdout": subprocess.DEVNULL,
            **self._how,
        }
        flags = ["-Upostgres", "-Atrust", "-EUTF8", "--no-locale", "--no-sync"]
        subprocess.run([_programs() / "initdb", *flags, "data"], **how)
        (self.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.0/8 password\n")
        single_user = [str(_programs() / "postgres"), "--single", "-F", "-Ddata"]
        subprocess.run(
            [*single_user, "--password_encryption=md5", "--log_checkpoints=off", "postgres"],
            input=f"ALTER ROLE postgres PASSWORD '{self.password}'",
            **how,
        )

    def start(self) -> None:
        settings = {
            "listen_addresses": self.address[0],
            "port": self.address[1],
            "unix_socket_directories": "",
            "timezone": "UTC",
            **self.settings,
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        command = [str(_programs() / "postgres"), "-Ddata", *flags]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._how)
        eventually(self._is_ready)

    def crash(self) -> None:
        """Stops without a checkpoint. The next start recovers, on the same port."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def _is_ready(self) -> bool:
        log = (self.folder / "log").read_text()
        assert self._process.poll() is None, f"PostgreSQL did not start:\n{log}"
        status = self.folder / "data/postmaster.pid"
        return status.exists() and "ready" in status.read_text().split()

    def conninfo(self, database: str = "postgres") -> str:
        host, port = self.address
        login = {"user": "postgres", "password": self.password}
        return make_conninfo("", host=host, port=port, dbname=database, **login)

    def uri(self, database: str = "postgres") -> str:
        host, port = self.address
        return f"postgres://postgres:{self.password}@{host}:{port}/{database}"

    def dump(self, database: str, tables: str) -> str:
        return client.run(
            _programs() / "pg_dump", f"--table={tables}", self.conninfo(database)
        ).stdout

    def connect(self, database: str = "postgres") -> client.Connection:
        return client.connect(self.conninfo(database))

    def wire(self, database: str = "postgres") -> wire.Client:
        return wire.Client(self.address).log_in(self.password, user="postgres", database=database)
