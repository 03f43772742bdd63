"""HTTP clients that are slow, that leave, that send nonsense or that come from a web page."""

import contextlib
import select
import time

import pytest

from conftest import serving
from support import raw_http
from support.checks import eventually
from support.load import ENDLESS
from support.processes import cpu_seconds


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    flags = ("--login-timeout=500ms", "--http-idle-timeout=1s")
    with serving(tmp_path_factory.mktemp("impatient"), *flags) as server:
        yield server


def ducklings_come_to_rest(server):
    pids = [pid for node in server.nodes for pid in node.pids()[1:]]

    def is_idle():
        before = sum(map(cpu_seconds, pids))
        time.sleep(0.2)
        return sum(map(cpu_seconds, pids)) == before

    return eventually(is_idle)


@pytest.mark.parametrize("sql", [ENDLESS, "FROM range(1e15::BIGINT)"])
def test_query_is_cancelled_when_the_client_leaves(server, account, sql):
    with raw_http.connect(server) as link:
        link.sendall(raw_http.sql_request(account, f"CREATE TABLE t (x INT); {sql}"))
        eventually(lambda: f'"{account.name}.rw"' in server.log())
        eventually(lambda: server.metrics()["brood_http_requests"] == 2)
    eventually(lambda: server.metrics()["brood_http_requests"] == 1)
    ducklings_come_to_rest(server)
    account.api("POST", "/v1/sql", {"sql": "CREATE TABLE t (x INT)"})


@pytest.mark.heavy
def test_client_that_does_not_read_stalls_its_query_and_costs_no_memory(server, account):
    account.api("POST", "/v1/sql", {"sql": "SELECT 1"})
    before = server.peak_memory()
    with raw_http.connect(server) as link:
        link.sendall(raw_http.sql_request(account, "FROM range(1e15::BIGINT)"))
        assert raw_http.reply(link).status == 200
        ducklings_come_to_rest(server)
        assert server.peak_memory() - before < 16 << 20


@pytest.mark.parametrize(
    "start",
    [
        b"",
        b"GET /healthz HTTP/1.1\r\nHost: brood\r\nSlow: ",
        b"POST /v1/login HTTP/1.1\r\nHost: brood\r\nContent-Length: 9000\r\n\r\n",
        b"POST /v1/sql HTTP/1.1\r\nHost: brood\r\nContent-Length: 9000\r\n\r\n",
    ],
)
def test_stranger_cannot_hold_a_connection_by_trickling(impatient, start):
    with raw_http.connect(impatient) as link, contextlib.suppress(ConnectionError):
        link.sendall(start)
        eventually(lambda: link.sendall(b"x") or select.select([link], [], [], 0.1)[0])
        assert raw_http.rest(link) == b""


def test_silent_client_is_cut_off(impatient):
    for said in (
        raw_http.sql_request(impatient.admin, "SELECT 1")[:-1],
        raw_http.sql_request(impatient.admin, "SELECT 1"),
    ):
        with raw_http.connect(impatient) as link:
            link.sendall(said)
            raw_http.rest(link)
    with raw_http.connect(impatient) as link:
        link.sendall(raw_http.sql_request(impatient.admin, "FROM range(1e15::BIGINT)"))
        assert raw_http.reply(link).status == 200
        eventually(lambda: impatient.metrics()["brood_http_requests"] == 1)


def test_slow_query_is_not_held_against_its_client(impatient):
    sql = f"SET statement_timeout = '1500ms'; {ENDLESS}"
    assert impatient.admin.http("POST", "/v1/sql", {"sql": sql}).json()["sqlstate"] == "57014"


POST = b"POST /v1/login HTTP/1.1\r\nHost: brood\r\n"


@pytest.mark.parametrize(
    "nonsense",
    [
        pytest.param(b"\x16\x03\x01\x02\x00\r\n\r\n", id="tls"),
        pytest.param(b"GET /healthz HTTP/9.9\r\nHost: brood\r\n\r\n", id="version"),
        pytest.param(b"GET /healthz HTTP/1.1\r\n\r\n", id="no host"),
        pytest.param(b"GET /" + b"a" * 300000 + b" HTTP/1.1\r\n\r\n", id="long path"),
        pytest.param(POST + b"A: b\r\n" * 50000 + b"\r\n", id="many headers"),
        pytest.param(POST + b"no colon\r\n\r\n", id="no colon"),
        pytest.param(POST + b"Content-Length: -1\r\n\r\n", id="negative length"),
        pytest.param(POST + b"Content-Length: " + b"9" * 30 + b"\r\n\r\n", id="huge length"),
        pytest.param(POST + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", id="bad chunk"),
        pytest.param(POST + b"Transfer-Encoding: gzip\r\n\r\nxx", id="unknown coding"),
        pytest.param(POST + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{}x", id="two lengths"),
        pytest.param(
            POST + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
            id="length and chunks",
        ),
    ],
)
def test_malformed_request_ends_its_connection(server, nonsense):
    with raw_http.connect(server) as link, contextlib.suppress(ConnectionError):
        link.sendall(nonsense + b"GET /healthz HTTP/1.1\r\nHost: brood\r\n\r\n")
        assert b"HTTP/1.1 200" not in raw_http.rest(link)
    assert server.http("GET", "/healthz").status == 200


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b'{"sql": "\xff"}',
        b'{"sql": "\\u0000"}',
        b'{"sql": "1", "sql": "2"}',
        b"[" * 9999,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_malformed_json_is_a_bad_request(server, body):
    assert server.admin.http("POST", "/v1/sql", body).json()["code"] == "BAD_REQUEST"


def test_paths_and_methods(server):
    assert server.http("GET", "/v1/nothing").status == 404
    assert server.admin.http("GET", "/v1/users/%ff").status == 404
    assert server.admin.http("GET", "/v1/users/admin%00x").status == 400
    wrong = server.http("DELETE", "/v1/sql")
    assert (wrong.status, wrong.headers["Allow"]) == (405, "POST")
    assert server.http("HEAD", "/healthz").status == 200


def test_requests_may_be_pipelined(server, account):
    with raw_http.connect(server) as link:
        link.sendall(
            raw_http.sql_request(account, "SELECT 'one'")
            + raw_http.sql_request(account, "SELECT 'two'", "Connection: close")
        )
        answer = raw_http.rest(link)
    assert answer.index(b'["one"]') < answer.index(b'["two"]')


def test_token_is_checked_on_every_request_of_a_connection(server, account):
    minted = account.mint()
    request = raw_http.sql_request(account.with_token(minted["token"]), "SELECT 1")
    with raw_http.connect(server) as link:
        link.sendall(request)
        assert b"rows" in raw_http.reply(link).read()
        account.api("DELETE", f"/v1/users/{account.name}/tokens/{minted['id']}")
        link.sendall(request)
        assert raw_http.reply(link).status == 401


def test_cors_is_off_unless_the_origin_is_listed(server, start_server):
    def allowed(target, method, origin):
        reply = target.http(method, "/v1/sql", headers={"Origin": origin})
        return reply.status, reply.headers["Access-Control-Allow-Origin"]

    listed = "https://app.example"
    assert allowed(server, "OPTIONS", listed) == (405, None)
    assert allowed(server, "POST", listed) == (401, None)
    lenient = start_server("--cors-origins", f"http://localhost:3000, {listed}")
    assert allowed(lenient, "OPTIONS", listed) == (204, listed)
    assert allowed(lenient, "POST", listed) == (401, listed)
    for other in (listed + ".org", listed[:-1], "null"):
        assert allowed(lenient, "OPTIONS", other) == (405, None)
