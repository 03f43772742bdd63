"""An HTTP client that sends what it is told, at the pace that it is told."""

import contextlib
import http.client
import json
import socket
import urllib.parse
from typing import Any

from .server import Account, Server


def connect(server: Server) -> socket.socket:
    parts = urllib.parse.urlsplit(server.url)
    return socket.create_connection((parts.hostname, parts.port), timeout=30)


def head(account: Account, path: str, *headers: str) -> bytes:
    """Of a POST."""
    lines = [f"POST {path} HTTP/1.1", "Host: brood", f"Authorization: Bearer {account.token}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def sql_request(account: Account, sql: str, *headers: str, **fields: Any) -> bytes:
    body = json.dumps({"sql": sql, **fields}).encode()
    return head(account, "/v1/sql", f"Content-Length: {len(body)}", *headers) + body


def reply(link: socket.socket) -> http.client.HTTPResponse:
    """With its body still to be read."""
    response = http.client.HTTPResponse(link)
    response.begin()
    return response


def rest(link: socket.socket) -> bytes:
    """All that comes until the server ends the connection."""
    received = bytearray()
    with contextlib.suppress(ConnectionResetError):
        while block := link.recv(1 << 20):
            received += block
    return bytes(received)
