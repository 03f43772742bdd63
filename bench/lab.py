"""The systems under test and their data. Each is set up when a row first asks for it."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.e2e.support import client
from tests.e2e.support.paths import FLIGHTS
from tests.e2e.support.postgres import Postgres
from tests.e2e.support.server import Account, Server

from .report import BARE, BROOD, POSTGRES
from .session import Session

# Holds the tables in every system, so that the same SQL runs on all and a peer is easy to clean.
SCHEMA = "brood_bench"
FLIGHTS_IN_FILE = 3_000_000
FLIGHT_COLUMNS = "date TIMESTAMP, delay BIGINT, distance BIGINT, origin TEXT, destination TEXT"


@dataclass(frozen=True)
class Scale:
    size: float  # of the data, against the full run's
    rounds: int  # of a measurement that takes about a second

    def of(self, full: int) -> int:
        return max(1, round(full * self.size))

    def repeats(self, full: int) -> int:
        """Fewer in a quick run, but no more in a large one."""
        return min(full, self.of(full))


SCALES = {"quick": Scale(0.01, 1), "full": Scale(1, 5), "tenfold": Scale(10, 3)}


class Lab(contextlib.ExitStack):
    """Leaves no process or file behind, and no table on a peer, when its `with` block ends."""

    def __init__(
        self, scale: Scale, peers: Mapping[str, str], tls: bool, jdbc: Path | None = None
    ) -> None:
        super().__init__()
        self.scale = scale
        self.jdbc = jdbc
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="brood-bench-")))
        self._peers = peers
        self._tls = tls

    # Servers

    @cached_property
    def certificate(self) -> tuple[Path, Path]:
        certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        client.run(
            *("openssl", "req", "-x509", "-noenc", "-newkey", "ec"),
            *("-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=bench"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key),
        )
        if os.geteuid() == 0:  # PostgreSQL then runs as another user
            self.folder.chmod(0o711)
            shutil.chown(key, "postgres")
        return certificate, key

    @contextlib.contextmanager
    def own_server(self, *flags: object) -> Iterator[Server]:
        """A Brood whose data is removed at the end of the block."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            if self._tls:
                flags += ("--tls-cert", self.certificate[0], "--tls-key", self.certificate[1])
            server = Server(Path(folder), *flags)
            if self._tls:
                server.trust(self.certificate[0])
            try:
                yield server.start()
            finally:
                server.stop()

    @cached_property
    def server(self) -> Server:
        return self.enter_context(self.own_server())

    @cached_property
    def owner(self) -> Account:
        """The account whose `my_db` holds the data."""
        return self.new_account(self.server)

    def new_account(self, server: Server) -> Account:
        account = server.account()
        with account.connect() as connection:
            connection.execute(f"CREATE SCHEMA {SCHEMA}")
        return account

    @cached_property
    def others(self) -> dict[str, str]:
        """The connection strings of a scratch PostgreSQL and of the peers, by column."""
        settings = {}
        if self._tls:
            certificate, key = map(str, self.certificate)
            settings = {"ssl": "on", "ssl_cert_file": certificate, "ssl_key_file": key}
        postgres = self.enter_context(Postgres(**settings))
        found = {POSTGRES: postgres.conninfo(), **self._peers}
        found = {name: self._secured(conninfo) for name, conninfo in found.items()}
        for conninfo in found.values():
            _execute(conninfo, f"CREATE SCHEMA {SCHEMA}")
            self.callback(_execute, conninfo, f"DROP SCHEMA {SCHEMA} CASCADE")
        return found

    def _secured(self, conninfo: str) -> str:
        """TLS for all or for none. A peer may ask for its certificate to be checked too."""
        asked = str(conninfo_to_dict(conninfo).get("sslmode"))
        mode = (asked if asked.startswith("verify") else "require") if self._tls else "disable"
        return make_conninfo(conninfo, sslmode=mode, gssencmode="disable")

    # Sessions

    def conninfo(self, account: Account, database: str = "my_db", **keys: object) -> str:
        """For timing: with the run's TLS mode and, unless `keys` say otherwise, no result cache."""
        return self._secured(account.conninfo(database, **{"result_cache": "off", **keys}))

    def session(self, conninfo: str) -> Session:
        """A session that lasts as long as the lab."""
        return self.enter_context(Session("postgres", conninfo))

    @cached_property
    def bare(self) -> Session:
        session = self.enter_context(Session("bare", str(self.folder / "bare.duckdb")))
        session.run(f"CREATE SCHEMA {SCHEMA}")
        return session

    @cached_property
    def brood(self) -> Session:
        return self.session(self.conninfo(self.owner))

    @cached_property
    def sessions(self) -> dict[str, Session]:
        """One session with each system, by column."""
        others = {name: self.session(conninfo) for name, conninfo in self.others.items()}
        return {BROOD: self.brood, BARE: self.bare, **others}

    # Data

    def _load_parquet(self, table: str, file: Path, query: str = "FROM {}") -> None:
        """Into bare DuckDB and Brood."""
        for session, path in (self.bare, file), (self.brood, self.owner.upload(file)):
            session.run(f"CREATE TABLE {table} AS " + query.format(f"'{path}'"))
            session.run("CHECKPOINT")

    @cached_property
    def flights(self) -> str:
        """The name of a table of flights, which every system then has."""
        table = f"{SCHEMA}.flights"
        count = self.scale.of(FLIGHTS_IN_FILE)
        copies = " UNION ALL ".join(["FROM {0}"] * -(-count // FLIGHTS_IN_FILE))
        self._load_parquet(table, FLIGHTS, f"FROM ({copies}) LIMIT {count}")

        csv = self.folder / "flights.csv"
        self.bare.run(f"COPY {table} TO '{csv}' (HEADER false)")
        for conninfo in self.others.values():
            with client.connect(conninfo) as connection, csv.open("rb") as file:
                connection.execute(f"CREATE TABLE {table} ({FLIGHT_COLUMNS})")
                with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
                    while block := file.read(1 << 20):
                        copy.write(block)
                connection.execute(f"VACUUM ANALYZE {table}")
        csv.unlink()
        _execute(self.others[POSTGRES], "CHECKPOINT")
        return table

    @cached_property
    def tpch(self) -> str:
        """Gives bare DuckDB and Brood the TPC-H tables, and returns the data set's name."""
        generator = Path(sys.executable).with_name("tpchgen-cli")
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            options = [f"--scale-factor={self.scale.size}", f"--output-dir={folder}", "--quiet"]
            subprocess.run([generator, "parquet", *options], check=True)
            for file in sorted(Path(folder).glob("*.parquet")):
                self._load_parquet(file.stem, file)
        return f"TPC-H SF{self.scale.size:g}"


def _execute(conninfo: str, sql: str) -> None:
    with client.connect(conninfo) as connection:
        connection.execute(sql)
