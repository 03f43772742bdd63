"""Turns, memory and priorities. unit/admission_test.c has the policy itself."""

import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import wire
from support.checks import eventually, refused
from support.load import await_working, configure, ducklings, endless, pid_of, running
from support.noise import MB
from support.processes import is_alive
from support.upkeep import failed_start

pytestmark = pytest.mark.one_machine("shares out one machine's cores and memory")

# An account that is alone then runs at most four statements at once, on one thread each.
NARROW = ("--max-running", 1, "--cores", 1)
MOST_TURNS = 4
LIMIT = "SELECT parse_formatted_bytes(value) FROM duckdb_settings() WHERE name = 'memory_limit'"


@contextlib.contextmanager
def storm(account, count=MOST_TURNS):
    """Endless statements, each on a replica of its own and with a turn."""
    reader = account.read_scaling()
    with contextlib.ExitStack() as stack:
        clients = []
        for _ in range(count):
            clients.append(stack.enter_context(endless(reader)))
            await_working(account, len(clients))
        yield clients


def test_overload_queues_then_refuses_and_spares_others(start_server):
    server = start_server(*NARROW, "--queue-timeout", "2s")
    account = server.account()
    with account.connect() as writer:
        writer.execute("CREATE TABLE t AS SELECT 7; SHUTDOWN")
    eventually(lambda: not is_alive(pid_of(account, "rw")))  # so that the storm is alone
    replica = account.read_scaling().connect(max_staleness="1h")
    assert replica.value("FROM t") == 7
    with storm(account):
        with refused("53000", "overloaded"):
            replica.execute("SELECT random()")
        assert replica.value("FROM t") == 7  # a cache hit needs no turn
        assert server.account().connect().value("SELECT 1") == 1
        assert account.connect().value("SELECT 1") == 1  # nor do its replicas stall a writer


def test_a_waiting_statement_can_be_cancelled_time_out_or_get_its_turn(start_server):
    account = start_server(*NARROW).account()
    with storm(account) as clients, account.read_scaling().wire(result_cache="off") as waiter:
        waiter.send(wire.query("SELECT 1"))
        eventually(lambda: len(running(account)) == MOST_TURNS + 1)
        waiter.cancel()
        assert waiter.exchange().sqlstate == "57014"
        waiter.query("SET statement_timeout = 50")
        assert waiter.query("SELECT 2").sqlstate == "57014"
        waiter.query("SET statement_timeout = 0").ok()

        waiter.send(wire.query("SELECT 3"))
        eventually(lambda: "SELECT 3" in [query["query_text"] for query in running(account)])
        os.kill(pid_of(account, "rs.0"), signal.SIGKILL)  # the dead give their turns back
        assert waiter.exchange().rows == [("3",)]
        assert clients[0].receive().kind == "E"

    def find():
        queries = account.api("GET", "/v1/queries")["queries"]
        return [query for query in queries if query["query_text"] == "SELECT 3"]

    assert eventually(find)[0]["wait_time"] > 0


def test_waiting_statements_sleep(start_server):
    account = start_server(*NARROW).account()
    reader = account.read_scaling()
    with storm(account), contextlib.ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(endless(reader, session_hint="line"))
        eventually(lambda: len(running(account)) == MOST_TURNS + 20)
        threads = Path(f"/proc/{pid_of(account, f'rs.{MOST_TURNS}')}/task")

        def wake_ups():
            texts = (file.read_text() for file in threads.glob("*/status"))
            return sum(
                int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in texts
            )

        def is_quiet():
            before = wake_ups()
            time.sleep(0.5)
            return wake_ups() - before < 100

        eventually(is_quiet, seconds=10)


def test_sessions_that_wait_for_their_clients_hold_no_turn(start_server):
    account = start_server(*NARROW).account()
    account.connect().execute("CREATE TABLE t (x INT)")
    with contextlib.ExitStack() as stack:
        for _ in range(MOST_TURNS + 1):
            stalled, copying, idle = (stack.enter_context(account.wire()) for _ in range(3))
            stalled.exchange(wire.query("FROM range(1000000000)"), until="D")
            copying.exchange(wire.query("COPY t FROM STDIN"), until="G")
            idle.query("BEGIN; DECLARE c CURSOR FOR FROM range(1000000000); FETCH c").ok()
        assert account.connect().value("SELECT 1") == 1


def test_sessions_that_wait_for_a_lease_hold_no_turn(start_server):
    account = start_server(*NARROW).account()
    holder = account.connect(saas_mode="true")
    holder.execute("CREATE TABLE t (x INT)")
    holder.execute("BEGIN; INSERT INTO t VALUES (0)")
    waiters = [account.wire() for _ in range(MOST_TURNS + 1)]
    for waiter in waiters:
        waiter.send(wire.query("INSERT INTO t VALUES (1)"))
    eventually(lambda: len(running(account)) == len(waiters))
    holder.execute("INSERT INTO t VALUES (0); COMMIT")
    assert [waiter.exchange().sqlstate for waiter in waiters] == [None] * len(waiters)


@pytest.mark.threads
def test_every_statement_of_a_crowd_gets_its_turn(start_server):
    server = start_server(*NARROW)
    accounts = [server.account(), server.account().read_scaling()]

    def work(n):
        with accounts[n % 2].connect(session_hint=n % 6, result_cache="off") as connection:
            return [connection.value(f"SELECT count(*) FROM range({k})") for k in range(30)]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(work, range(16))) == [list(range(30))] * 16


@pytest.mark.heavy
def test_memory_that_is_promised_is_not_promised_again(start_server):
    server = start_server("--cores", 1, "--memory", "2GB")
    first, second = server.account(), server.account()
    for account in (first, second):
        configure(account, "giga", "giga")
    with second.connect() as connection:
        with endless(first):
            await_working(first, 1)
            assert connection.value(LIMIT) < 410 * MB
        eventually(lambda: connection.value(LIMIT) > 1500 * MB)


@pytest.mark.heavy
def test_an_idle_duckling_gives_its_memory_back(start_server):
    account = start_server("--memory", "640MB").account()
    configure(account, "giga")
    with account.connect() as connection:
        connection.execute("CREATE TEMP TABLE t AS SELECT hash(range) AS x FROM range(62000000)")
        eventually(lambda: 0 < ducklings(account)["rw"]["memory_bytes"] < 256 * MB)
        assert connection.value("SELECT count(x) FROM t") == 62000000


@pytest.mark.heavy
def test_idle_ducklings_are_stopped_when_memory_is_short(start_server):
    server = start_server("--memory", "256MB", "--cooldown", "1h", "--queue-timeout", "10s")
    idler, newcomer = server.account(), server.account()
    for account in (idler, newcomer):
        configure(account, "giga")
    with idler.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT hash(range) AS x FROM range(17000000)")
        assert connection.value("SELECT count(*) FROM t WHERE x % 2 < 2") == 17000000
        eventually(lambda: ducklings(idler)["rw"]["memory_bytes"] > 128 * MB)
    with newcomer.connect() as connection:
        assert connection.value("SELECT 1") == 1
    assert not is_alive(pid_of(idler, "rw"))


@pytest.mark.heavy
def test_an_idle_writer_drops_a_small_cache(connection, account):
    def resident():
        status = Path(f"/proc/{pid_of(account, 'rw')}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024

    connection.execute("CREATE TABLE first AS SELECT 1")
    before = resident()
    connection.execute("".join(f"CREATE TABLE t{n} AS FROM range(1000);" for n in range(40)))
    connection.execute("CHECKPOINT")
    eventually(lambda: resident() < before + 4 * MB)
    assert connection.value("SELECT sum(range) FROM t39") == 499500


@pytest.mark.heavy
def test_spill_is_bounded(start_server):
    connection = start_server("--memory", "256MB", "--spill", "64MB").account().connect()
    with refused("53200"):
        connection.execute("CREATE TEMP TABLE t AS SELECT hash(range) FROM range(100000000)")
    assert connection.value("SELECT 1") == 1


@pytest.mark.heavy
def test_the_kernel_stops_what_escapes_the_memory_limit(start_server):
    account = start_server("--memory", "256MB").account()
    crowd = [account.wire() for _ in range(200)]  # their stacks do not count against it
    assert crowd[-1].query("SELECT length(repeat('x', 100000000))").ok().rows == [("100000000",)]
    limits = Path(f"/proc/{pid_of(account, 'rw')}/limits").read_text().splitlines()
    soft = {line[:26].strip(): line[26:].split()[0] for line in limits}
    assert int(soft["Max data size"]) < 4096 * MB and soft["Max file size"].isdigit()
    assert crowd[0].query("SELECT length(repeat('x', 4200000000))").sqlstate == "53200"
    assert crowd[0].query("SELECT 1").ok()


@pytest.mark.heavy
def test_freed_memory_does_not_count_against_the_kernels_limit(account, connection):
    def mapped():
        status = Path(f"/proc/{pid_of(account, 'rw')}/status").read_text()
        return int(status.split("VmData:")[1].split()[0]) * 1024

    before = mapped()
    assert connection.value("SELECT length(repeat('x', 150000000 + range)) FROM range(1)")
    eventually(lambda: mapped() < before + 100 * MB)


def test_a_duckling_goes_before_the_gateway_when_memory_runs_out(server, account, connection):
    def score(pid):
        return int(Path(f"/proc/{pid}/oom_score_adj").read_text())

    assert score(pid_of(account, "rw")) == 900 > score(server.pids()[0])


@pytest.mark.skipif(os.geteuid() != 0, reason="needs the right to raise a priority again")
def test_a_crowding_account_has_a_lower_priority_while_another_is_at_work(start_server):
    server = start_server("--cores", 1, "--max-running", 4)
    account = server.account()

    def niceness(pid):
        return os.getpriority(os.PRIO_PROCESS, pid) - os.getpriority(os.PRIO_PROCESS, 0)

    with storm(account, 2), server.account().connect() as other:
        replica = pid_of(account, "rs.0")
        assert niceness(replica) == 0
        eventually(lambda: other.value("SELECT 1") and niceness(replica) == 3)
        eventually(lambda: niceness(replica) == 0)


def test_ducklings_are_grouped_by_account_in_a_delegated_cgroup(start_server, tmp_path):
    server = start_server("--cgroup", tmp_path, "--memory", "1GB")  # a plain folder stands in
    account = server.account()
    reader = account.read_scaling()
    with account.connect(), reader.connect(), reader.connect():
        expected = [{pid_of(account, "rs.0"), pid_of(account, "rs.1")}, {pid_of(account, "rw")}]

        def groups():
            files = sorted(tmp_path.glob("ducklings/*/cgroup.procs"))
            return [set(map(int, file.read_text().split())) for file in files]

        eventually(lambda: groups() == expected)
    assert (tmp_path / "cgroup.subtree_control").read_text() == "+cpu +memory\n"
    assert int((tmp_path / "ducklings/memory.max").read_text()) == 1024 * MB


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--share-giga=1.5", "at most 1"),
        ("--share-pulse=nan", "a number"),
        ("--memory=1MB", "at least 256MB"),
    ],
)
def test_impossible_resources_are_refused_at_the_start(tmp_path, flag, complaint):
    assert complaint in failed_start(tmp_path, flag).stderr
