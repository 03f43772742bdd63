"""What the server does for the console: its files, its cookie, and the link of the first start."""

import gzip
import re

import pytest

from support.browser import welcome_link

CONSOLE = {"Brood-Console": "1"}
GZIP = {"Accept-Encoding": "gzip, deflate, br"}


@pytest.fixture(scope="module")
def server(server):
    """A browser keeps to one origin, and so to one node of a cluster."""
    return server.nodes[0]


def cookie_of(reply):
    assert reply.status == 200, reply.body
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


def me(server, headers):
    return server.http("GET", "/v1/me", headers=headers)


def test_the_first_load_is_under_400_kb(server):
    paths, size = ["/"], 0
    for path in paths:
        sent, plain = server.http("GET", path, headers=GZIP), server.http("GET", path)
        assert (sent.status, plain.headers["Content-Encoding"]) == (200, None)
        is_gzipped = sent.headers["Content-Encoding"] == "gzip"
        assert (gzip.decompress(sent.body) if is_gzipped else sent.body) == plain.body
        size += len(sent.body)
        paths += {name.decode() for name in re.findall(rb"/console/[\w.]+", plain.body)} - {*paths}
    assert {path.rpartition(".")[2] for path in paths} == {"/", "js", "css", "svg", "woff2"}
    assert size < 400_000


def test_files_are_revalidated_and_confined(server):
    page = server.http("GET", "/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    again = server.http("GET", "/", headers={"If-None-Match": page.headers["ETag"]})
    assert (again.status, again.body) == (304, b"")
    assert server.http("GET", "/console/admin.token").status == 404


def test_the_link_works_once_and_is_no_token(start_server):
    server = start_server().nodes[0]
    code = welcome_link(server).partition("=")[2]
    assert server.http("GET", "/v1/me", token=code).status == 401

    def follow(code):
        return server.http("POST", "/v1/session/link", {"code": code}, headers=CONSOLE)

    assert follow(code + "0").status == 401
    reply = follow(code)
    assert reply.json() == {}
    cookie = cookie_of(reply) | CONSOLE
    assert me(server, cookie).json()["username"] == "admin"
    assert follow(code).status == 401

    assert "Max-Age=0" in server.http("DELETE", "/v1/session", headers=cookie).headers["Set-Cookie"]
    assert me(server, cookie).status == 401


@pytest.mark.parametrize(
    "headers",
    [{}, CONSOLE | {"Sec-Fetch-Site": "cross-site"}, CONSOLE | {"Sec-Fetch-Site": "same-site"}],
)
def test_another_site_can_neither_use_the_cookie_nor_set_it(server, account, headers):
    cookie = cookie_of(account.http("POST", "/v1/session/token", headers=CONSOLE))
    assert me(server, cookie | CONSOLE).status == 200
    assert server.http("POST", "/v1/sql", {"sql": "SELECT 1"}, None, cookie | headers).status == 401
    assert account.http("POST", "/v1/session/token", headers=headers).status == 403
    login = {"username": "admin", "password": "whatever"}
    assert server.http("POST", "/v1/session/password", login, None, headers).status == 403


def test_signing_out_keeps_a_token_that_was_typed_in(server, account):
    reply = account.http("POST", "/v1/session/token", headers=CONSOLE)
    assert reply.headers["Set-Cookie"].endswith("; Path=/; HttpOnly; SameSite=Strict")
    assert server.http("DELETE", "/v1/session", headers=cookie_of(reply) | CONSOLE).status == 200
    assert account.http("GET", "/v1/me").status == 200


def test_the_cookie_is_secure_behind_a_proxy_with_tls(account):
    headers = CONSOLE | {"Origin": "https://brood.example"}
    reply = account.http("POST", "/v1/session/token", headers=headers)
    assert reply.headers["Set-Cookie"].endswith("; Secure")
