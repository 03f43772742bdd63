"""Transfers between bank accounts through every node, readers on replicas, and an audit of both.

Each transfer takes the next number of a counter, so the commits of one writer at a time form one
sequence. The ledger that is left at the end tells what every read should have seen.
"""

import collections
import contextlib
import itertools
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import psycopg

from .checks import eventually
from .client import Connection
from .server import Account, Server, Service
from .sharing import Shared

T = TypeVar("T")

HANG = 120
ACCOUNTS = 8
TABLES = f"""
    CREATE TABLE counter AS SELECT 0::BIGINT AS n;
    CREATE TABLE accounts AS SELECT range AS id, 0::BIGINT AS balance FROM range({ACCOUNTS});
    CREATE TABLE ledger (n BIGINT, id BIGINT, payer INT, payee INT, amount INT)"""
READ = """
    SELECT (SELECT n FROM d.counter), (SELECT count(*) FROM d.ledger),
           (SELECT coalesce(sum(id), 0)::BIGINT FROM d.ledger),
           (SELECT list(balance ORDER BY id) FROM d.accounts)"""
# What a client may be told while something is down: a lost connection, a conflict, a lease that
# does not come, a node that does not serve, or a failure of I/O. Anything else is a fault.
PASSING = ("08", "40001", "55P03", "57P0", "58030")


class Transfer(NamedTuple):
    id: int
    payer: int
    payee: int
    amount: int


class Commit(NamedTuple):
    n: int
    transfer: Transfer
    user: str
    node: Service
    began: float
    acknowledged: float


class State(NamedTuple):
    n: int
    entries: int
    sum_of_ids: int
    balances: list[int]


class Read(NamedTuple):
    state: State
    acknowledged: int  # the highest number that had been acknowledged when the read was sent
    previous: int  # what the session had seen before


def is_passing(error: psycopg.Error) -> bool:
    lost = error.sqlstate is None and isinstance(error, psycopg.OperationalError)
    return lost or (error.sqlstate or "").startswith(PASSING)


def persist(attempt: Callable[[], T]) -> T:
    """Tries until the attempt gets past the errors of a cluster that is recovering."""
    deadline = time.monotonic() + HANG
    while True:
        try:
            return attempt()
        except psycopg.Error as error:
            if not is_passing(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.05)


class Bank:
    """Two users write the database `d`, its owner and a clerk with a share, so its lease keeps
    changing hands. A third reads the share. All the while garbage is made and collected.
    """

    def __init__(self, service: Service, nodes: list[Server], max_staleness: str = "0s") -> None:
        self.service = service
        self.nodes = nodes
        self.max_staleness = max_staleness
        self.shared = Shared(service, "(ACCESS RESTRICTED)", TABLES)
        self.shared.owner.execute("ALTER DATABASE d SET SNAPSHOT_RETENTION_DAYS = 0")
        self.owner = self.shared.account
        self.clerk = self.shared.guest("WRITE ON SHARE s")
        self.auditor = self.shared.guest("READ ON SHARE s").read_scaling()

        self.commits: list[Commit] = []
        self.in_doubt: set[Transfer] = set()
        self.reads: list[Read] = []
        self.checkpoints = 0
        self.collections = 0
        self.errors: collections.Counter[str] = collections.Counter()
        self._acknowledged = 0
        self._answered: dict[Server, float] = {}
        self._lock = threading.Lock()
        self._ids = itertools.count(1)
        self._closing = threading.Event()
        self._workers: list[Future[None]] = []

    @contextlib.contextmanager
    def open(self) -> Iterator[None]:
        pool = ThreadPoolExecutor(4 * len(self.nodes) + 1)
        self._workers = [pool.submit(self._collect)]
        for node in self.nodes:
            self._workers += [
                pool.submit(self._attend, self._write, self.owner.on(node)),
                pool.submit(self._attend, self._write, self.clerk.on(node)),
                pool.submit(self._attend, self._read, self.auditor.on(node), "on"),
                pool.submit(self._attend, self._read, self.auditor.on(node), "off"),
            ]
        try:
            yield
        finally:
            self._closing.set()
            pool.shutdown(wait=False)
        for worker in self._workers:
            worker.result(HANG)

    def _attend(self, work: Callable[..., None], account: Account, *more: object) -> None:
        """Works in one session after another, whenever the account's node is up."""
        while not self._closing.wait(0.1):
            try:
                if account.server.process:
                    work(account, *more)
            except psycopg.Error as error:
                if not is_passing(error):
                    raise
                self.errors[error.sqlstate or "lost"] += 1

    def _write(self, account: Account) -> None:
        with contextlib.closing(account.connect("d")) as connection:
            while not self._closing.is_set():
                chance = random.Random(number := next(self._ids))
                payer, payee = chance.sample(range(ACCOUNTS), 2)
                try:
                    self._transfer(connection, account, Transfer(number, payer, payee, number % 97))
                except psycopg.errors.SerializationFailure:
                    connection.rollback()
                time.sleep(chance.uniform(0, 0.1))

    def _transfer(self, connection: Connection, account: Account, transfer: Transfer) -> None:
        began = time.monotonic()
        connection.execute("BEGIN")
        n = connection.value("UPDATE counter SET n = n + 1 RETURNING n")
        move = "UPDATE accounts SET balance = balance + %s WHERE id = %s"
        connection.execute(move, (-transfer.amount, transfer.payer))
        connection.execute(move, (transfer.amount, transfer.payee))
        connection.execute("INSERT INTO ledger VALUES (%s, %s, %s, %s, %s)", (n, *transfer))
        self.in_doubt.add(transfer)
        connection.execute("COMMIT")
        with self._lock:
            self.in_doubt.remove(transfer)
            self.commits.append(
                Commit(n, transfer, account.name, account.server, began, time.monotonic())
            )
            self._acknowledged = max(self._acknowledged, n)

    def _read(self, account: Account, result_cache: str) -> None:
        keys = {"max_staleness": self.max_staleness, "result_cache": result_cache}
        with contextlib.closing(account.connect(**keys)) as connection:
            previous = 0
            while not self._closing.wait(0.05):
                acknowledged, sent = self._acknowledged, time.monotonic()
                state = State(*connection.rows(READ)[0])
                self.reads.append(Read(state, acknowledged, previous))
                self._answered[account.server] = sent
                previous = state.n

    def _collect(self) -> None:
        """Each checkpoint moves the tables to a new segment, and leaves the old one to collect."""
        for node in itertools.cycle(self.nodes):
            if self._closing.wait(0.3):
                return
            if not node.process:
                continue
            with contextlib.suppress(OSError):
                checkpoint = {"sql": "CHECKPOINT", "database": "d"}
                reply = self.owner.on(node).http("POST", "/v1/sql", checkpoint)
                self.checkpoints += reply.status == 200
                self.collections += node.admin.http("POST", "/v1/gc").status == 200

    def wait_until(self, probe: Callable[[], T]) -> T:
        """Like eventually(), but fails as soon as a client has."""

        def checked() -> T:
            for worker in self._workers:
                if worker.done():
                    worker.result()
            return probe()

        return eventually(checked, HANG)

    def await_writes(self, since: float, bypassing: Server | None = None) -> float:
        """The seconds from then until both users had had a new transaction acknowledged."""

        def first(user: str) -> float | None:
            own = (each for each in self.commits if each.user == user and each.began > since)
            return next((each.acknowledged for each in own if each.node is not bypassing), None)

        users = (self.owner.name, self.clerk.name)
        self.wait_until(lambda: all(map(first, users)))
        return max(map(first, users)) - since

    def await_business(self, commits: int = 0) -> None:
        """Returns after new writes, a new read through every node, a checkpoint and a collection."""
        since, checkpoints, collections = time.monotonic(), self.checkpoints, self.collections
        enough = len(self.commits) + commits
        self.await_writes(since)
        self.wait_until(lambda: len(self.commits) >= enough)
        self.wait_until(lambda: all(self._answered.get(node, 0) > since for node in self.nodes))
        self.wait_until(lambda: self.checkpoints > checkpoints and self.collections > collections)

    def audit(self) -> dict[str, list[object]]:
        """The promises that were broken, each with what shows it."""
        with self.owner.connect("d") as connection:
            rows = connection.rows("FROM ledger ORDER BY n")
            last = State(*connection.rows(READ)[0])
        ledger = {(n, Transfer(*rest)) for n, *rest in rows}
        states = replay([Transfer(*rest) for _, *rest in rows])
        sent = self.in_doubt | {commit.transfer for commit in self.commits}
        numbers = collections.Counter(commit.n for commit in self.commits)
        seen = [read.state for read in self.reads] + [last]
        found: dict[str, list[object]] = {
            "lost": [each for each in self.commits if (each.n, each.transfer) not in ledger],
            "never committed": [each for _, each in ledger if each not in sent],
            "two writers": [n for n, count in numbers.items() if count > 1],
            "torn": [state for state in seen if state != states.get(state.n)],
            "stale": [read for read in self.reads if read.state.n < read.acknowledged],
            "went back": [read for read in self.reads if read.state.n < read.previous],
        }
        return {promise: evidence[:3] for promise, evidence in found.items() if evidence}


def replay(transfers: list[Transfer]) -> dict[int, State]:
    """The state after each number of transfers."""
    states = {0: State(0, 0, 0, [0] * ACCOUNTS)}
    for n, transfer in enumerate(transfers, 1):
        balances = states[n - 1].balances.copy()
        balances[transfer.payer] -= transfer.amount
        balances[transfer.payee] += transfer.amount
        states[n] = State(n, n, states[n - 1].sum_of_ids + transfer.id, balances)
    return states
