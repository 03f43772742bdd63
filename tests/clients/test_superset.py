"""Apache Superset, driven through its REST API, reading through a read-scaling token."""

import json
import secrets
import socket
import subprocess
from pathlib import Path

import pytest

from support import client
from support.paths import clean_environment
from support.shop import open_shop

PROGRAMS = Path(__file__).parents[2] / ".deps/superset/bin"
JANUARY = "2026-01-01T00:00:00 : 2026-02-01T00:00:00"
REVENUE = {"expressionType": "SQL", "sqlExpression": "sum(total)", "label": "revenue"}

pytestmark = pytest.mark.timeout(900)


class Superset:
    def __init__(self, url, password):
        self.url = url
        self.headers = {}
        login = {"username": "admin", "password": password, "provider": "db"}
        token = self.call("POST", "security/login", login)["access_token"]
        self.headers = {"Authorization": f"Bearer {token}"}

    def call(self, method, path, body=None):
        reply = client.request(method, f"{self.url}/api/v1/{path}", body, self.headers)
        assert reply.status < 300, reply.body
        return reply.json()


@pytest.fixture(scope="module")
def superset(tmp_path_factory):
    home = tmp_path_factory.mktemp("superset")
    password = secrets.token_hex(24)
    (home / "config.py").write_text(f"SECRET_KEY = '{password}'\nWTF_CSRF_ENABLED = False\n")
    env = {"SUPERSET_HOME": str(home), "SUPERSET_CONFIG_PATH": str(home / "config.py")}
    admin = ["--username=admin", "--firstname=A", "--lastname=A", "--email=a@example.com"]
    for step in (
        ["db", "upgrade"],
        ["fab", "create-admin", *admin, "--password", password],
        ["init"],
    ):
        client.run(PROGRAMS / "superset", *step, env=env)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd = listener.fileno()
        command = [PROGRAMS / "gunicorn", f"-bfd://{fd}", "-t600", "superset.app:create_app()"]
        with subprocess.Popen(command, pass_fds=[fd], env=clean_environment(**env)) as process:
            try:
                yield Superset("http://{}:{}".format(*listener.getsockname()), password)
            finally:
                process.terminate()


@pytest.fixture(scope="module")
def database(server, superset):
    account = server.account()
    open_shop(account.connect())
    fields = {"database_name": "brood", "sqlalchemy_uri": account.read_scaling().uri()}
    superset.call("POST", "database/test_connection/", fields)
    return superset.call("POST", "database/", fields)["id"]


@pytest.fixture(scope="module")
def orders(superset, database):
    fields = {"database": database, "schema": "shop", "table_name": "orders"}
    return superset.call("POST", "dataset/", fields)["id"]


def chart(dataset, column, grain, **query):
    """What the browser sends for a time series of revenue."""
    axis = {"columnType": "BASE_AXIS", "expressionType": "SQL", "timeGrain": grain}
    axis |= {"label": column, "sqlExpression": column}
    return {
        "datasource": {"id": dataset, "type": "table"},
        "queries": [{"columns": [axis], "metrics": [REVENUE], **query}],
    }


def revenues(reply):
    return sorted(float(row["revenue"]) for row in reply["result"][0]["data"])


def test_browsing(superset, database):
    def get(path):
        return superset.call("GET", f"database/{database}/{path}")

    assert get("catalogs/")["result"] == ["my_db"]
    assert sorted(get("schemas/")["result"]) == ["information_schema", "main", "shop"]
    tables = get("tables/?q=(schema_name:shop)")["result"]
    assert [t["value"] for t in tables] == ["Odd Name", "big_orders", "customers", "orders"]
    table = get("table_metadata/?schema=shop&name=orders")
    assert table["columns"][3]["longType"] == "NUMERIC(10, 2)"
    assert table["foreignKeys"][0]["referred_table"] == "customers"
    assert ["day", "customer"] in [key["column_names"] for key in table["indexes"]]


def test_sql_lab_runs_on_a_replica(superset, database):
    sql = "SELECT __md_duckling_id() AS duckling, count(*) AS n FROM orders"
    fields = {"database_id": database, "schema": "shop", "sql": sql}
    [row] = superset.call("POST", "sqllab/execute/", fields)["data"]
    assert ".rs." in row["duckling"]
    assert row["n"] == 3


@pytest.mark.parametrize("column", ["placed", "day"])
def test_every_time_grain(superset, orders, column):
    grains = dict(superset.call("GET", f"dataset/{orders}")["result"]["time_grain_sqla"])
    coarse = {"P1M": [99.99, 262.5], "P3M": [362.49], "P1Y": [362.49]}
    assert coarse.keys() < grains.keys()
    for grain in grains:
        reply = superset.call("POST", "chart/data", chart(orders, column, grain))
        assert revenues(reply) == coarse.get(grain, [12.5, 99.99, 250]), grain


def test_a_dashboard_of_filtered_charts(superset, orders):
    dashboard = superset.call("POST", "dashboard/", {"dashboard_title": "Sales"})["id"]
    wanted = {
        ("placed", "TEMPORAL_RANGE", JANUARY): [262.5],
        ("day", "TEMPORAL_RANGE", JANUARY): [262.5],
        ("customer", "IN", (2,)): [99.99],
        ("paid", "IS TRUE", None): [12.5, 99.99],
    }
    for column, operator, value in wanted:
        filters = [{"col": column, "op": operator, "val": value}]
        fields = {"slice_name": column, "viz_type": "echarts_timeseries_line"}
        fields |= {"datasource_id": orders, "datasource_type": "table", "dashboards": [dashboard]}
        fields["query_context"] = json.dumps(chart(orders, "placed", "P1M", filters=filters))
        superset.call("POST", "chart/", fields)

    tiles = superset.call("GET", f"dashboard/{dashboard}/charts")["result"]
    found = {
        t["slice_name"]: revenues(superset.call("GET", f"chart/{t['id']}/data/")) for t in tiles
    }
    assert found == {column: values for (column, _, _), values in wanted.items()}
    choices = superset.call("GET", f"datasource/table/{orders}/column/customer/values/")
    assert sorted(choices["result"]) == [1, 2]
