"""dbt-postgres, on the project in dbt/."""

import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from support import client
from support.shop import open_shop

HERE = Path(__file__).parent
DBT = HERE.parents[1] / ".deps/dbt/bin/dbt"


@pytest.mark.timeout(900)
def test_a_project_builds_and_builds_again(account, connection, tmp_path):
    shutil.copytree(HERE / "dbt", tmp_path, dirs_exist_ok=True)
    host, port = account.server.address
    env = {"BROOD_HOST": host, "BROOD_PORT": str(port), "DBT_ENV_SECRET_TOKEN": account.token}

    def dbt(*command):
        folders = ["--project-dir", tmp_path, "--profiles-dir", tmp_path]
        done = client.run(DBT, *command, *folders, env=env, check=False)
        assert done.returncode == 0, done.stdout

    open_shop(connection)
    dbt("build")
    connection.execute("""UPDATE shop.orders SET total = 100 WHERE id = 3;
        INSERT INTO shop.orders(id, line, customer, total, paid) VALUES (4, 1, 1, 7.50, true)""")
    dbt("build")
    revenue = connection.rows("FROM analytics.revenue ORDER BY 1")
    assert revenue == [("north", 20), ("south", 100)]
    log = connection.rows("FROM analytics.order_log ORDER BY 1")
    assert log == [(1, Decimal("12.5")), (2, 250), (3, 100), (4, Decimal("7.5"))]

    dbt("docs", "generate")
    model = json.loads((tmp_path / "target/catalog.json").read_text())["nodes"][
        "model.shop.revenue"
    ]
    assert model["metadata"]["comment"] == "Paid orders by region"
    assert model["columns"]["region"]["comment"] == "Where the customer lives"
