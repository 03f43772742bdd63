"""Real clients: psycopg, psql and HTTP."""

import http.client
import json
import ssl
import subprocess
import urllib.parse
from dataclasses import dataclass
from email.message import Message
from typing import Any

import psycopg
from psycopg.abc import Params, QueryNoTemplate

from .paths import clean_environment

Row = tuple[Any, ...]


class Connection(psycopg.Connection[Row]):
    """psycopg's connection, with two shorthands."""

    def rows(self, sql: QueryNoTemplate, params: Params | None = None) -> list[Row]:
        return self.execute(sql, params).fetchall()

    def value(self, sql: QueryNoTemplate, params: Params | None = None) -> Any:
        """The value of a query that must return one row of one column."""
        [(value,)] = self.rows(sql, params)
        return value


def connect(conninfo: str) -> Connection:
    return Connection.connect(conninfo, autocommit=True)


def run(
    *command: object, stdin: str = "", check: bool = True, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a program and captures its output. With `check`, it must succeed."""
    done = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        env=clean_environment(**(env or {})),
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
    return done


def psql(
    conninfo: str, *arguments: str, stdin: str = "", check: bool = True
) -> subprocess.CompletedProcess[str]:
    """Runs psql, which prints bare rows as `a|b` and stops at the first error."""
    flags = ["--no-psqlrc", "--no-password", "--no-align", "--tuples-only", "-vON_ERROR_STOP=1"]
    return run("psql", *flags, "--dbname", conninfo, *arguments, stdin=stdin, check=check)


@dataclass
class Response:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def request(
    method: str,
    url: str,
    body: Any = None,
    headers: dict[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
) -> Response:
    """One HTTP request. A dict or list is sent as JSON; bytes, files and iterators as they are."""
    headers = dict(headers or {})
    if isinstance(body, dict | list):
        body = json.dumps(body).encode()
        headers.setdefault("Content-Type", "application/json")
    parts = urllib.parse.urlsplit(url)
    if parts.scheme == "https":
        link: http.client.HTTPConnection = http.client.HTTPSConnection(parts.netloc, context=tls)
    else:
        link = http.client.HTTPConnection(parts.netloc)
    link.blocksize = 1 << 20
    try:
        link.request(method, url.removeprefix(f"{parts.scheme}://{parts.netloc}"), body, headers)
        reply = link.getresponse()
        return Response(reply.status, reply.headers, reply.read())
    finally:
        link.close()
