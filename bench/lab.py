"""The systems under test and their data. Each is set up when a row first asks for it."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.e2e.support import client
from tests.e2e.support.certificates import certify
from tests.e2e.support.paths import FLIGHTS
from tests.e2e.support.postgres import Postgres
from tests.e2e.support.server import Account, Server

from .report import BARE, BROOD, POSTGRES, Result, engine_of
from .session import BenchError, Session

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

    @property
    def few(self) -> int:
        """Rounds of a longer measurement, or of one among many."""
        return min(self.rounds, 3)


SCALES = {"quick": Scale(0.01, 1), "full": Scale(1, 5), "tenfold": Scale(10, 1)}


class Lab(contextlib.ExitStack):
    """Leaves no process or file behind, and no table on a peer, when its `with` block ends."""

    def __init__(
        self,
        scale: Scale,
        peers: Mapping[str, str],
        tls: bool,
        jdbc: Path | None = None,
        engines: Mapping[str, Path] | None = None,
    ) -> None:
        super().__init__()
        self.scale = scale
        self.jdbc = jdbc
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="brood-bench-")))
        self.peers = peers
        self._engines = engines or {}
        self._tls = tls
        self._results: dict[object, list[Result]] = {}
        self._flights: set[int] = set()

    def results(self, measure: Callable[["Lab"], Iterator[Result]]) -> Iterator[Result]:
        """A row is measured once, though another may use its results."""
        if measure in self._results:
            yield from self._results[measure]
            return
        results = self._results[measure] = []
        for result in measure(self):
            results.append(result)
            yield result

    # Servers

    @cached_property
    def certificate(self) -> tuple[Path, Path]:
        certificate, key = certify(self.folder)
        if os.geteuid() == 0:  # PostgreSQL then runs as another user
            self.folder.chmod(0o711)
            shutil.chown(key, "postgres")
        return certificate, key

    @contextlib.contextmanager
    def own_server(self, *flags: object, tls: bool | None = None) -> Iterator[Server]:
        """A Brood whose data is removed at the end of the block. By default TLS is the run's."""
        tls = self._tls if tls is None else tls
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            if tls:
                flags += ("--tls-cert", self.certificate[0], "--tls-key", self.certificate[1])
            server = Server(Path(folder), *flags)
            if tls:
                server.trust(self.certificate[0])
            try:
                yield server.start()
            finally:
                server.stop()

    @cached_property
    def server(self) -> Server:
        return self.enter_context(self.own_server())

    @property
    def trust(self) -> list[str]:
        """What the `brood` command needs to reach that server."""
        return [f"--ca-cert={self.certificate[0]}"] if self._tls else []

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
        found = {POSTGRES: postgres.conninfo(), **self.peers}
        found = {name: _secured(conninfo, self._tls) for name, conninfo in found.items()}
        for conninfo in found.values():
            _execute(conninfo, f"CREATE SCHEMA {SCHEMA}")
            self.callback(_execute, conninfo, f"DROP SCHEMA {SCHEMA} CASCADE")
        return found

    # Sessions

    def conninfo(self, account: Account, database: str = "my_db", **keys: object) -> str:
        """For timing: with the server's TLS mode and, unless `keys` ask for it, no result cache."""
        conninfo = account.conninfo(database, **{"result_cache": "off", **keys})
        return _secured(conninfo, account.server.tls is not None)

    def session(self, conninfo: str) -> Session:
        """A session that lasts as long as the lab."""
        return self.enter_context(Session("postgres", conninfo))

    @cached_property
    def engines(self) -> dict[str, Session]:
        """DuckDB in process, by column: ours, and that of each peer whose library was given."""
        libraries = {BARE: None} | {engine_of(peer): path for peer, path in self._engines.items()}
        sessions = {}
        for n, (name, library) in enumerate(libraries.items()):
            file = self.folder / f"bare{n}.duckdb"
            sessions[name] = self.enter_context(Session("bare", str(file), library))
            sessions[name].run(f"CREATE SCHEMA {SCHEMA}")
        for peer in self._engines:
            with client.connect(self.others[peer]) as connection:
                version = connection.value("SELECT library_version FROM pragma_version()")
            same = f"FROM pragma_version() WHERE library_version = '{version}'"
            if not sessions[engine_of(peer)].run(same).rows:
                raise BenchError(f"{self._engines[peer]} is not DuckDB {version}, as {peer} has")
        return sessions

    @property
    def bare(self) -> Session:
        return self.engines[BARE]

    @cached_property
    def brood(self) -> Session:
        return self.session(self.conninfo(self.owner))

    @cached_property
    def sessions(self) -> dict[str, Session]:
        """One session with each system, by column."""
        others = {name: self.session(conninfo) for name, conninfo in self.others.items()}
        return {BROOD: self.brood, **self.engines, **others}

    # Data

    def _load_parquet(self, table: str, file: Path, query: str = "FROM '{}'") -> None:
        """Into the engines and Brood."""
        paths = dict.fromkeys(self.engines.values(), str(file))
        for session, path in (paths | {self.brood: self.owner.upload(file)}).items():
            session.run(f"CREATE TABLE {table} AS " + query.format(path))
            session.run("CHECKPOINT")

    @property
    def flights(self) -> str:
        return self.some_flights(self.scale.of(FLIGHTS_IN_FILE))

    def some_flights(self, count: int) -> str:
        """The name of a table of flights, which every system then has."""
        table = f"{SCHEMA}.flights_{count}"
        if count in self._flights:
            return table
        self._flights.add(count)
        self._load_parquet(table, FLIGHTS, repeat_flights("{0}", count))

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


def repeat_flights(path: object, count: int) -> str:
    """A query that reads the file of flights as often as `count` rows take."""
    copies = " UNION ALL ".join([f"FROM '{path}'"] * -(-count // FLIGHTS_IN_FILE))
    return f"FROM ({copies}) LIMIT {count}"


def small_tables(schema: str, count: int, rows: int = 1000) -> str:
    """The SQL that makes t0, t1 and so on, each with a column x."""
    create = "CREATE TABLE {}.t{} AS FROM range({}) AS numbers(x)"
    return ";".join(create.format(schema, n, rows) for n in range(count))


def _secured(conninfo: str, tls: bool) -> str:
    """TLS for all or for none. A peer may ask for its certificate to be checked too."""
    asked = str(conninfo_to_dict(conninfo).get("sslmode"))
    mode = (asked if asked.startswith("verify") else "require") if tls else "disable"
    return make_conninfo(conninfo, sslmode=mode, gssencmode="disable")


def _execute(conninfo: str, sql: str) -> None:
    with client.connect(conninfo) as connection:
        connection.execute(sql)
