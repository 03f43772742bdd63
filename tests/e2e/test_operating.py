"""Health, metrics, certificate reload and shutdown."""

import signal
import ssl

import psycopg
import pytest

from support import client, raw_http
from support.certificates import certify
from support.checks import eventually


def test_health_needs_no_token(server):
    assert server.http("GET", "/healthz").json() == {"status": "ok"}
    assert server.http("GET", "/readyz").json() == {"status": "ready"}


def test_metrics_are_for_the_operator(server, account):
    assert server.http("GET", "/metrics").status == 401
    assert account.http("GET", "/metrics").status == 403
    assert server.admin.read_scaling().http("GET", "/metrics").status == 200


def test_metrics_follow_the_work(start_server):
    server = start_server("--cooldown=100ms")
    account = server.account()
    before = server.metrics()
    with account.connect() as writer, account.read_scaling().connect() as reader:
        writer.execute("CREATE TABLE t AS FROM range(100000); CHECKPOINT")
        reader.execute("SET max_staleness = '0s'")
        for _ in range(2):
            reader.execute("SELECT sum(range) FROM t")
        account.http("POST", "/v1/sql", {"sql": "nonsense"})
        eventually(lambda: server.metrics()["brood_statement_seconds_count"] == 6)
        now = server.metrics()
    expected = {
        "sessions": 2,
        "sessions_total": 3,
        "ducklings": 2,
        "cold_start_seconds_count": 2,
        'statement_seconds_bucket{le="+Inf"}': 6,
        "statements_failed_total": 1,
        "cache_hits_total": 1,
        "databases": 2,
        'http_replies_total{status="4xx"}': 1,
    }
    assert {name: now[f"brood_{name}"] for name in expected} == expected
    assert now["brood_store_bytes"] > before["brood_store_bytes"]
    assert now["brood_lag_seconds_count"] > 0 and now["brood_cache_misses_total"] > 0
    eventually(
        lambda: server.metrics()["brood_ducklings"] == server.metrics()["brood_sessions"] == 0
    )


def test_the_consoles_cookie_is_confined_to_tls(start_server, tmp_path):
    file, key = certify(tmp_path)
    server = start_server("--tls-cert", file, "--tls-key", key, apart=False)
    server.trust(file)
    reply = server.admin.http("POST", "/v1/session/token", headers={"Brood-Console": "1"})
    cookie = reply.headers["Set-Cookie"]
    assert cookie.startswith("__Host-") and cookie.endswith("; Secure")


def reload(server, event):
    seen = server.log().count(event)
    for node in server.nodes:
        node.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.log().count(event) == seen + len(server.nodes))


@pytest.mark.threads
def test_sighup_reloads_the_certificate_on_both_ports(start_server, tmp_path):
    def serves(certificate):
        trusted = tmp_path / "trusted"
        trusted.write_text(certificate)
        server.trust(trusted)
        conninfo = f"{server.admin.conninfo()} sslmode=verify-full sslrootcert={trusted}"
        try:
            client.connect(conninfo).close()
            return server.http("GET", "/healthz").status == 200
        except (psycopg.OperationalError, ssl.SSLError):
            return False

    file, key = certify(tmp_path)
    first = file.read_text()
    server = start_server("--tls-cert", file, "--tls-key", key, apart=False)
    assert serves(first)
    session = server.admin.connect()
    link = server.tls.wrap_socket(raw_http.connect(server), server_hostname="127.0.0.1")

    certify(tmp_path)
    second = file.read_text()
    reload(server, "certificate reloaded")
    eventually(lambda: serves(second))
    assert session.value("SELECT 1") == 1
    link.sendall(raw_http.sql_request(server.admin, "SELECT 1"))
    assert raw_http.reply(link).status == 200
    link.close()

    file.write_text(first)  # which does not go with the key
    reload(server, "certificate not reloaded")
    assert serves(second)


def test_sighup_without_a_certificate_harms_nothing(server):
    reload(server, "no certificate to reload")
    assert server.http("GET", "/readyz").status == 200


@pytest.mark.threads
def test_shutdown_finishes_requests_and_refuses_new_ones(start_server):
    server = start_server("--drain-timeout=1m").nodes[0]
    with raw_http.connect(server) as link:
        link.sendall(raw_http.sql_request(server.admin, "FROM range(3000000)", "Accept: text/csv"))
        running = raw_http.reply(link)
        server.process.terminate()
        eventually(lambda: server.http("GET", "/readyz").status == 503)
        assert server.http("GET", "/healthz").status == 200
        assert (
            server.admin.http("POST", "/v1/sql", {"sql": "SELECT 1"}).json()["sqlstate"] == "57P03"
        )
        assert running.read().endswith(b"\n2999999\n")
        assert server.process.wait(30) == 0
    server.process = None


def test_shutdown_does_not_wait_for_ever_for_a_request(start_server):
    server = start_server("--drain-timeout=100ms")
    with raw_http.connect(server) as stalled, raw_http.connect(server) as waiting:
        stalled.sendall(raw_http.sql_request(server.admin, "FROM range(1e15::BIGINT)"))
        waiting.sendall(
            raw_http.sql_request(server.admin, "SELECT sum(hash(range)) FROM range(1e15::BIGINT)")
        )
        eventually(lambda: server.metrics()["brood_http_requests"] == 3)
        server.stop()
