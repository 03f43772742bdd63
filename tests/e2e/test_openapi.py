"""The OpenAPI document, and the REST calls for databases and snapshots."""

import re
import sys
from pathlib import Path

import pytest

from support.client import run
from support.paths import ROOT


def test_document_describes_exactly_the_routes(server):
    table = (ROOT / "src/api/routes.c").read_text()
    routes = set(re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', table))
    paths = server.http("GET", "/v1/openapi.json").json()["paths"]
    assert {(method.upper(), path) for path in paths for method in paths[path]} == routes


def test_every_route_needs_a_token_unless_the_document_says_not(server):
    paths = server.http("GET", "/v1/openapi.json").json()["paths"]
    for path in paths:
        for method, call in paths[path].items():
            status = server.http(method.upper(), re.sub(r"\{\w+\}", "x", path)).status
            assert (status == 401) == ("security" not in call), (method, path)


@pytest.mark.heavy
def test_generated_requests_get_the_documented_replies(start_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = start_server()
    founded = server.admin.api("POST", "/v1/organizations", {"name": "o", "admin_username": "ann"})
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    done = run(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {founded['token']}", "--checks", checks),
        *("--phases=fuzzing", "--max-examples=3", "--seed=1", "--generation-database=none"),
        # The first three would reach other hosts, and the last would delete the token in use.
        "--exclude-path-regex=/(connections|datasets|targets|tokens/.id)",
        check=False,
    )
    assert done.returncode == 0, done.stdout[-5000:]
    assert server.http("GET", "/v1/me", token=founded["token"]).status == 200


def test_field_that_would_be_ignored_is_refused(account):
    for body, complaint in (
        ({"name": "d", "form": "my_db"}, 'unknown field "form"'),
        ({"name": "d", "from?": "my_db"}, 'unknown field "from?"'),
        ({"name": "d", "replace": "yes"}, 'field "replace" must be of type boolean, not string'),
    ):
        reply = account.http("POST", "/v1/databases", body)
        assert (reply.status, reply.json()["message"]) == (400, f"invalid request: {complaint}")


def test_databases_and_snapshots(account, connection):
    def names():
        return [database["name"] for database in account.api("GET", "/v1/databases")]

    base = "/v1/databases/a%2Fb"
    account.api("POST", "/v1/databases", {"name": "a/b"})
    assert account.http("POST", "/v1/databases", {"name": "a/b"}).status == 409
    connection.execute('CREATE TABLE "a/b".t AS SELECT 1 AS x')
    taken = account.api("POST", f"{base}/snapshots", {"name": "one"})
    connection.execute('UPDATE "a/b".t SET x = 2; CREATE SNAPSHOT other OF my_db')
    listed = account.api("GET", f"{base}/snapshots")
    assert [row["snapshot_id"] for row in listed if row["snapshot_name"]] == [taken["snapshot_id"]]

    account.api("POST", "/v1/databases", {"name": "copy", "from": "a/b"})
    assert account.http("POST", f"{base}/restore", {}).status == 400
    account.api("POST", f"{base}/restore", {"snapshot_name": "one"})
    assert connection.rows('FROM "a/b".t, copy.t') == [(1, 2)]
    account.api("POST", f"{base}/overwrite", {"from": "copy"})
    assert connection.value('FROM "a/b".t') == 2

    account.api("DELETE", f"{base}/snapshots/one")
    account.api("PATCH", base, {"retention_days": 3})
    stored = {row["database_name"]: row for row in account.api("GET", "/v1/storage")}
    assert stored["a/b"]["retention_days"] == 3
    assert account.read_scaling().http("DELETE", base).status == 403
    account.api("DELETE", base)
    assert names() == ["copy", "my_db"]
    account.api("POST", f"{base}/undrop")
    assert names() == ["a/b", "copy", "my_db"]
    assert account.http("GET", "/v1/databases/absent/snapshots").status == 404
