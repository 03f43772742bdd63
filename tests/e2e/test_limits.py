"""The default limits, at their real sizes: what is within one works, and what is past it is refused
without the gateway's memory growing with it. The suite's timeout caps the time."""

import contextlib
import json
import resource
import socket
import struct

import pytest

from conftest import NODES
from support import raw_http, wire
from support.checks import eventually, refused
from support.noise import MB

pytestmark = pytest.mark.heavy


@contextlib.contextmanager
def memory_cap(server, megabytes):
    server.forget_peak_memory()
    before = server.peak_memory()
    yield
    assert server.peak_memory() - before < megabytes * MB


def padded(size):
    return "SELECT 1 --".ljust(size, "x")


def test_start_up_packet(server):
    with memory_cap(server, 8):
        for length in (10 * 1024 + 1, 2**31 - 1):
            with socket.create_connection(server.address) as link:
                link.sendall(struct.pack("!II", length, 3 << 16))
                assert b"C08P01" in raw_http.rest(link)
    wire.Client(server.address).log_in(
        server.admin.token, user="u" * 9000, database="my_db"
    ).close()


def test_message(server, account, connection):
    with memory_cap(server, 16):
        assert connection.value("SELECT strlen(%s)", ["x" * 255 * MB]) == 255 * MB
        with account.wire() as client:
            client.socket.sendall(b"B" + struct.pack("!I", 256 * MB + 5))
            assert b"C54000" in raw_http.rest(client.socket)


def test_sql_text(server, connection):
    with memory_cap(server, 16):
        assert connection.value(padded(16 * MB)) == 1
        with refused("54000", "SQL text is longer"):
            connection.execute(padded(16 * MB + 1))


def test_json_body(server, account):
    body = json.dumps({"sql": padded(16 * MB - len('{"sql": ""}'))}).encode()
    with memory_cap(server, 100):
        assert account.http("POST", "/v1/sql", body).json()["rows"] == [[1]]
    with memory_cap(server, 8):
        assert account.http("POST", "/v1/sql", body + b" ").status == 413
        assert server.http("POST", "/v1/login", body).status == 413
    with memory_cap(server, 64):
        assert account.http("POST", "/v1/sql", iter([body, body])).status == 413


@pytest.mark.parametrize("item", [b"{},", b"0,", b'"",'])
def test_json_body_of_tiny_values(server, account, item):
    body = b'{"sql": "SELECT 1", "params": [' + item * (15 * MB // len(item)) + b"0]}"
    with memory_cap(server, 200):
        assert account.http("POST", "/v1/sql", body).status == 413


@pytest.mark.parametrize(("path", "size"), [("/v1/sql", 16 * MB), ("/v1/uploads?name=a", 64 << 30)])
def test_announced_body_is_refused_before_it_is_sent(server, account, path, size):
    with raw_http.connect(server) as link:
        link.sendall(raw_http.head(account, path, f"Content-Length: {size + 1}"))
        assert raw_http.reply(link).status == 413


def test_upload(start_server):
    server = start_server("--max-upload=128MB")

    def upload(megabytes):
        return server.admin.http(
            "POST", "/v1/uploads?name=a", (bytes(MB) for _ in range(megabytes))
        )

    # A node of a cluster also holds the few extents that are on their way to the bucket.
    with memory_cap(server, 48 if NODES else 8):
        assert upload(129).status == 413
        eventually(lambda: server.stored_bytes() < 16 * MB)
        assert upload(128).status == 200


def test_names(server, connection):
    connection.execute(f'CREATE DATABASE "{"é" * 127}x"')
    server.admin.mint(name="x" * 255)
    for statement in ('CREATE DATABASE "{}"', 'CREATE SHARE "{}"', 'CREATE SNAPSHOT "{}" OF my_db'):
        with refused("42622"):
            connection.execute(statement.format("é" * 128))
    assert server.admin.http("POST", "/v1/users", {"username": "x" * 256}).status == 400


@pytest.fixture
def many_sockets():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < 6000:
        pytest.skip("needs 6,000 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        yield lambda connect: [stack.enter_context(connect()) for _ in range(5000)]


def test_postgres_connections(start_server, many_sockets):
    server = start_server("--login-timeout=2m").next_node()
    with memory_cap(server, 32):
        held = many_sockets(lambda: socket.create_connection(server.address))
        with pytest.raises(wire.Refusal, match="53300"):
            server.admin.wire()
    held[0].close()
    held[1].close()
    eventually(lambda: server.admin.psql("-c", "SELECT 1", check=False).returncode == 0)


def test_http_connections(start_server, many_sockets):
    server = start_server("--login-timeout=2m").next_node()
    with memory_cap(server, 200):
        held = many_sockets(lambda: raw_http.connect(server))
        assert server.http("GET", "/readyz").json()["sqlstate"] == "53300"
        assert server.http("GET", "/healthz").status == 200
    held[0].close()
    eventually(lambda: server.http("GET", "/readyz").status == 200)
