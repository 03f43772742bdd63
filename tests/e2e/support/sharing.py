"""An owner with a shared database, for the tests of shares."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import psycopg
import pytest
from psycopg import sql

from .checks import eventually
from .client import Connection
from .server import Account, Server

TABLES = "CREATE TABLE open AS SELECT 1 AS x; CREATE TABLE pay AS SELECT 'classified' AS x"


def quoted(name: str) -> str:
    return sql.Identifier(name).as_string()


class Shared:
    """The database `d`, filled by `setup` and shared as `s`. `owner` is connected to it."""

    def __init__(self, server: Server, options: str = "", setup: str = TABLES) -> None:
        self.server = server
        self.account = server.account()
        self.owner = self.account.connect()
        self.owner.execute("CREATE DATABASE d")
        self.owner.execute("USE d")
        self.owner.execute(setup)
        self.url: str = self.owner.value(f"CREATE SHARE s FROM d {options}")

    def guest(self, grant: str = "", alias: str = "d") -> Account:
        """A new account that has attached the share, after a grant such as `WRITE ON SHARE s`."""
        account = self.server.account()
        if grant:
            self.owner.execute(f"GRANT {grant} TO {account.name}")
        with account.connect() as connection:
            connection.execute(f"ATTACH '{self.url}' AS {quoted(alias)}")
        return account

    def reader(self, grant: str = "", alias: str = "d") -> Connection:
        """A connection of such an account that sees every commit at once."""
        return self.guest(grant, alias).connect(max_staleness="0s")


@contextlib.contextmanager
def missing() -> Iterator[None]:
    """The block must fail for want of a table, or of the database that had it."""
    with pytest.raises((psycopg.errors.UndefinedTable, psycopg.errors.InvalidCatalogName)):
        yield


@contextlib.contextmanager
def streaming(connection: Connection, query: str) -> Iterator[Future[Any]]:
    """Reads a query's rows on another thread. The block starts once the first has arrived."""
    started = threading.Event()

    def read() -> None:
        for _ in connection.cursor().stream(query):
            started.set()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(read)
        try:
            eventually(lambda: started.is_set() or future.done())
            yield future
        finally:
            if not future.done():
                connection.cancel()
