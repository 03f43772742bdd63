"""Starting and stopping the server, logging in, TLS, and the relay."""

import os
import signal
import socket
import ssl
import stat
import struct
from pathlib import Path

import pytest

from support import client, raw_http, wire
from support.checks import eventually, refused
from support.load import ENDLESS, await_working, endless, pid_of, running
from support.processes import is_alive
from support.upkeep import failed_start

pytestmark = pytest.mark.threads

SSL_REQUEST = struct.pack("!II", 8, 80877103)


def test_the_first_start_makes_a_private_admin_token(server):
    assert stat.S_IMODE((server.nodes[0].data / "admin.token").stat().st_mode) == 0o600
    assert server.admin.psql("-c", "SELECT md_user()").stdout == "admin\n"
    assert f"psql -h {server.nodes[0].interface}" in server.log()


def test_tokens_are_neither_stored_nor_logged(server, account):
    account.connect().close()
    assert account.with_token(account.token + "x").login_refusal() == "28P01"
    assert account.token.encode() not in server.records() + server.log().encode()


def test_a_second_server_on_the_folder_is_refused(server, connection):
    done = failed_start(server.nodes[0].data)
    assert (done.returncode, "in use by another server" in done.stderr) == (1, True)
    assert (server.nodes[0].data / "endpoints.json").exists()
    assert connection.value("SELECT 1") == 1


@pytest.mark.one_machine("starts its own server")
def test_a_busy_port_is_named_and_the_next_start_still_welcomes(server, tmp_path):
    address = "{}:{}".format(*server.address)
    done = failed_start(tmp_path / "data", "--pg", address)
    assert done.returncode == 1
    assert f"could not listen on {address}: Address already in use" in done.stderr
    assert not (tmp_path / "data" / "admin.token").exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--colour", "red"], 'unknown option "colour"'),
        (["--cooldown", "soon"], "must be a duration"),
        (["--cooldown"], "needs a value"),
        (["--tls-cert", "a.pem"], "go together"),
        (["--pg", "5433"], "is not HOST:PORT"),
    ],
)
def test_a_bad_option_is_named(tmp_path, flags, complaint):
    done = failed_start(tmp_path / "data", *flags)
    assert complaint in done.stderr


def test_flags_win_over_variables_and_those_over_the_file(start_server, tmp_path):
    config = tmp_path / "brood.conf"
    config.write_text("# limits\nmax_upload = 1\nmax-json = 1\nmax_sql = 20\n")
    variables = {"BROOD_MAX_UPLOAD": "2", "BROOD_MAX_JSON": "1kB"}
    account = start_server("--config", config, "--max-upload=3", env=variables).account()

    assert account.http("POST", "/v1/uploads?name=a", b"123").status == 200
    assert account.http("POST", "/v1/uploads?name=a", b"1234").status == 413
    with refused("54000"):
        account.connect().execute("SELECT 'more than twenty bytes'")

    config.write_text("max_sql = 20\ncolour = red\n")
    done = failed_start(tmp_path / "data", "--config", config)
    assert 'line 2: unknown option "colour"' in done.stderr


@pytest.mark.parametrize("database", ["my_db", "MY_DB", "md:", "md:my_db?session_hint=a%20b", ""])
def test_the_ways_to_name_a_database(account, database):
    assert account.wire(database).query("SELECT current_database()").rows == [("my_db",)]


def test_bad_logins_get_their_sqlstates(account):
    assert account.with_token("").login_refusal() == "28P01"
    assert account.login_refusal("absent") == "3D000"
    assert account.login_refusal("md:my_db?colour=red") == "42704"
    assert account.login_refusal(saas_mode="perhaps") == "22023"
    assert account.login_refusal("md:?session_hint") == "42601"


@pytest.mark.parametrize(
    "packet",
    [
        struct.pack("!i", 3),
        struct.pack("!i", -1),
        struct.pack("!II", 20000, 3 << 16),
        struct.pack("!II", 12, 3 << 16) + b"user",
        struct.pack("!II", 8, 2 << 16),
        struct.pack("!II", 13, 3 << 16) + b"\xff\0x\0\0",
        SSL_REQUEST + wire.startup(user="smuggled"),
        b"GET / HTTP/1.1\r\n\r\n",
    ],
)
def test_a_malformed_packet_gets_an_error_and_harms_nobody(server, connection, packet):
    with wire.Client(server.address) as raw:
        raw.send(packet)
        assert raw.receive().kind == "E"
    assert connection.value("SELECT 1") == 1


def test_a_newer_protocol_is_negotiated_down(server):
    with wire.Client(server.address) as raw:
        raw.send(wire.startup(3 << 16 | 2, **{"user": "u", "_pq_.novelty": "on"}))
        assert raw.receive() == ("v", struct.pack("!II", 3 << 16, 1) + b"_pq_.novelty\0")
        assert raw.receive().kind == "R"


def test_logins_are_limited_in_time_and_number(start_server):
    server = start_server("--login-timeout", "200ms")
    with wire.Client(server.address) as silent:
        assert b"login timeout" in silent.receive().body

    server = start_server("--max-connections", "1")
    with server.admin.wire():
        assert server.admin.login_refusal() == "53300"


def test_a_cancel_needs_the_secret(server, account):
    with endless(account) as victim:
        await_working(account, 1)
        with socket.create_connection(server.address) as forger:
            forger.sendall(
                struct.pack("!II", 16, wire.CANCEL_REQUEST) + victim.cancel_key[:4] + b"\0\0\0\0"
            )
            assert forger.recv(1) == b""
        spent = running(account)[0]["cpu_time"]
        eventually(lambda: running(account)[0]["cpu_time"] > spent + 0.2)


@pytest.mark.one_machine("trusts the certificate in the data folder")
def test_beyond_loopback_tls_is_required_and_self_signed(start_server):
    server = start_server("--pg", "0.0.0.0:0", "--http", "0.0.0.0:0")
    server.own_address = ("127.0.0.1", server.address[1])
    server.own_url = server.url.replace("0.0.0.0", "127.0.0.1")
    certificate = server.data / "server.crt"
    server.trust(certificate)
    account = server.account()

    assert server.url.startswith("https://")
    assert account.login_refusal() == "28000"
    verified = client.connect(f"{account.conninfo()} sslmode=verify-full sslrootcert={certificate}")
    text = "x" * 3_000_000
    assert verified.rows("SELECT %s FROM range(3)", [text]) == [(text,)] * 3

    context = ssl.create_default_context(cafile=certificate)
    context.set_alpn_protocols(["postgresql"])
    with wire.Client(server.address) as direct:
        direct.socket = context.wrap_socket(direct.socket, server_hostname="127.0.0.1")
        assert direct.log_in(account.token, user="u").query("SELECT 1").rows == [("1",)]


def test_a_bad_certificate_is_named(tmp_path):
    (tmp_path / "junk.pem").write_text("junk")
    done = failed_start(
        tmp_path / "data", "--tls-cert", tmp_path / "junk.pem", "--tls-key", tmp_path / "junk.pem"
    )
    assert done.returncode == 1
    assert "could not load the TLS certificate" in done.stderr


def gateways_resident_bytes(server):
    sizes = (Path(f"/proc/{node.process.pid}/statm").read_text() for node in server.nodes)
    return sum(int(pages.split()[1]) for pages in sizes) * os.sysconf("SC_PAGESIZE")


@pytest.mark.heavy
def test_a_client_that_does_not_read_costs_the_gateway_no_memory(server, account, connection):
    before = gateways_resident_bytes(server)
    with account.wire() as slow:
        slow.send(wire.query("SELECT repeat('x', 1000) FROM range(100000000)"))
        for _ in range(50_000):
            slow.receive()
        assert connection.value("SELECT count(*) FROM range(100000000)") == 100_000_000
        assert gateways_resident_bytes(server) - before < 16 << 20


def test_a_dead_duckling_gives_a_clean_fatal_and_is_replaced(server, account, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    with account.wire() as streaming:
        streaming.send(wire.query("SELECT range, 'some text' FROM range(1000000000000)"))
        assert streaming.receive().kind == "T"
        os.kill(pid_of(account, "rw"), signal.SIGKILL)
        assert streaming.exchange(until="E").sqlstate == "57P02"
    assert account.connect().value("FROM t") == 1


def test_a_dead_zygote_is_replaced(start_server):
    server = start_server().nodes[0]
    server.admin.connect().execute("CREATE TABLE t AS SELECT 1 AS x")
    _, zygote, *ducklings = server.pids()
    os.kill(zygote, signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, ducklings)))
    assert server.admin.connect().value("FROM t") == 1


def test_an_idle_duckling_stops_and_starts_again(start_server):
    server = start_server("--cooldown", "0s")
    with server.admin.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS x")
        pid = pid_of(server.admin, "rw")
    eventually(lambda: not is_alive(pid))
    assert server.admin.connect().value("FROM t") == 1


def test_a_shutdown_lets_a_transaction_finish(start_server):
    server = start_server("--drain-timeout", "5m").nodes[0]
    idle, working = server.admin.wire(), server.admin.wire()
    working.query("BEGIN; CREATE TABLE t AS SELECT 1 AS x").ok()

    server.process.terminate()
    assert idle.exchange(until="E").sqlstate == "57P01"
    assert server.admin.login_refusal() == "57P03"
    assert working.query("COMMIT").tags == ["COMMIT"]
    assert server.process.wait() == 0

    server.start()
    assert server.admin.connect().value("FROM t") == 1


def test_a_shutdown_does_not_wait_for_ever(start_server):
    server = start_server("--drain-timeout", "100ms")
    with server.admin.wire() as busy:
        busy.send(wire.query(ENDLESS))
        await_working(server.admin, 1)
        server.stop()
        assert busy.exchange(until="E").sqlstate == "57P01"


def test_an_interrupted_upload_leaves_nothing(server, account):
    before = server.upload_files()
    with raw_http.connect(server) as link:
        link.sendall(
            raw_http.head(account, "/v1/uploads?name=a.csv", "Content-Length: 1000") + b"x\n1\n"
        )
        eventually(lambda: server.upload_files() - before)
    eventually(lambda: server.upload_files() <= before)


def test_an_upload_may_have_any_name(account, connection, tmp_path):
    file = tmp_path / "it's [a] *.csv"
    file.write_text("x\n1\n")
    assert connection.value(f"FROM '{account.upload(file)}'") == 1
