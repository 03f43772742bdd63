"""Limits on a token, which its holder cannot lift."""

import pytest

from support import wire
from support.checks import eventually
from support.load import ENDLESS

WAYS_TO_LIFT = [
    "SET statement_timeout = 0",
    "SET statement_timeout = '1h'",
    "BEGIN; SET LOCAL statement_timeout = 0",
    "SELECT set_config('statement_timeout', '0', false)",
    "RESET ALL",
    "DISCARD ALL",
]


@pytest.fixture(scope="module")
def owner(server):
    return server.account()


@pytest.fixture(scope="module")
def hurried(owner):
    return owner.read_scaling(limits={"statement_timeout_ms": 100})


@pytest.fixture(scope="module")
def sparing(owner):
    return owner.read_scaling(limits={"max_rows": 10})


@pytest.mark.parametrize("sql", WAYS_TO_LIFT)
def test_the_time_limit_stays(hurried, sql):
    with hurried.wire(statement_timeout=0) as client:
        eventually(lambda: client.query("ROLLBACK") and not client.query(sql).error)
        assert client.query(ENDLESS).sqlstate == "57014"


@pytest.mark.parametrize(
    "sql",
    [
        f"COPY ({ENDLESS}) TO STDOUT",
        f"BEGIN; DECLARE c CURSOR FOR {ENDLESS}; FETCH c",
        "DECLARE c CURSOR WITH HOLD FOR FROM range(1e13::BIGINT) WHERE range < 9999 OR range < 0",
        "BEGIN; DECLARE c CURSOR FOR FROM range(1e13::BIGINT); MOVE ALL c",
        "BEGIN; DECLARE c CURSOR WITH HOLD FOR FROM range(1e13::BIGINT); COMMIT; MOVE ALL c",
        f"CREATE TEMP TABLE t AS {ENDLESS}",
        f"SET VARIABLE v = ({ENDLESS})",
        f"EXPLAIN ANALYZE {ENDLESS}",
        f"PREPARE p AS {ENDLESS}; EXECUTE p",
    ],
)
def test_the_time_limit_covers_every_way_to_run(hurried, sql):
    with hurried.wire() as client:
        assert client.query(sql).sqlstate == "57014"


@pytest.mark.parametrize(
    "sql",
    [
        "FROM range(11)",
        "COPY (FROM range(11)) TO STDOUT",
        "COPY (FROM range(11)) TO STDOUT (FORMAT csv)",
        "CREATE TEMP TABLE t AS FROM range(11); COPY t TO STDOUT",
        "BEGIN; DECLARE c CURSOR FOR FROM range(99); FETCH 6 c; FETCH 6 c",
        "DECLARE c CURSOR WITH HOLD FOR FROM range(99); FETCH ALL c",
        "PREPARE p AS FROM range(11); EXECUTE p",
    ],
)
def test_the_row_limit_covers_every_way_to_fetch(sparing, sql):
    with sparing.wire() as client:
        reply = client.query(sql)
        assert reply.sqlstate == "54000" and len(reply.of("D") + reply.of("d")) <= 10


def test_the_row_limit_counts_a_portal_that_is_fetched_in_parts(sparing):
    with sparing.wire() as client:
        parts = [wire.execute(max_rows=4)] * 3
        reply = client.exchange(wire.parse("FROM range(99)"), wire.bind(), *parts, wire.SYNC)
        assert (len(reply.rows), reply.sqlstate) == (10, "54000")


def test_the_row_limit_holds_for_a_cached_result_and_over_http(owner, sparing):
    with owner.read_scaling().wire() as free, sparing.wire() as limited:
        free.query("SELECT unnest(range(11))").ok()
        assert limited.query("SELECT unnest(range(11))").sqlstate == "54000"
        assert limited.query("SELECT set_config('max_rows', '99', false)").error
    reply = sparing.http("POST", "/v1/sql", {"sql": "FROM range(11)"})
    assert reply.json()["sqlstate"] == "54000"


def test_a_token_that_has_used_its_cpu_time_is_stopped_everywhere(owner):
    limited = owner.read_scaling(limits={"cpu_seconds_per_hour": 1})
    other = owner.read_scaling(limits={"cpu_seconds_per_hour": 1})
    with (
        limited.wire(session_hint="a") as spender,
        limited.wire(session_hint="b") as elsewhere,
        other.wire(session_hint="a") as neighbour,
    ):
        refusal = spender.query(ENDLESS).error
        assert refusal.sqlstate == "53400" and "1 s of CPU time" in str(refusal)
        assert spender.query("SELECT 1").sqlstate == "53400"
        assert elsewhere.query(ENDLESS).sqlstate == "53400"
        assert neighbour.query("SELECT 1").ok()
    with pytest.raises(wire.Refusal, match="CPU time"):
        limited.wire()
    assert limited.http("POST", "/v1/sql", {"sql": "SELECT 1"}).json()["sqlstate"] == "53400"


def test_short_sessions_add_up_to_the_cpu_limit(owner):
    limited = owner.read_scaling(limits={"cpu_seconds_per_hour": 1, "statement_timeout_ms": 100})

    def is_refused():
        try:
            with limited.wire() as client:
                client.query(ENDLESS)
        except wire.Refusal as refusal:
            return refusal.sqlstate == "53400"

    eventually(is_refused, seconds=120)
