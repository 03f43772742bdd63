"""Every statement that the source sends to the catalog, as PostgreSQL understands and plans it."""

import ast
import re

import pytest

from conftest import serving
from support.client import run
from support.paths import ROOT
from support.people import hire

STRING = r'"(?:[^"\\\n]|\\.)*"'
TYPES = dict.fromkeys("sij", "text") | dict.fromkeys("INb", "bigint") | {"B": "bytea"}
CROWD = 10_000

# What is meant to read a whole table: chores, and lists of everything.
SWEEPING_FILES = ("backup/", "collector/", "warehouse/health.c")
SWEEPING = (
    "GROUP BY databases.created_at",
    "count(*) AS n FROM accounts",
    "AND deleted_at IS NOT NULL ORDER BY",
    "WHERE role_id = $1",  # the whole crowd has the role
    "FROM share_details WHERE organization_id",
    "visibility = 'DISCOVERABLE'",
    "($2 = 1 OR owner_id = $3)",
    "DELETE FROM tokens WHERE expires_at",
)
MOST_COST = 120  # reading the smallest table of the crowd costs twice that


def statements_of(path):
    """Yields each constant that is SQL, and the letters of its parameters if they come next."""
    libraries = run("pkg-config", "--cflags", "libpq").stdout.split()
    source = run("cc", "-E", "-P", "-I", ROOT / "src", *libraries, path).stdout
    for text, letters in re.findall(rf'((?:{STRING}\s*)+)(?:,\s*("[sijINbB]*"))?', source):
        sql = ast.literal_eval(f"({text})")
        if re.match(
            r"(SELECT|INSERT|UPDATE|DELETE|WITH) [^A-Z]|(INSERT INTO|DELETE FROM|SELECT DISTINCT) ",
            sql,
        ):
            yield sql, letters[1:-1] if letters else None


def statements():
    for path in sorted((ROOT / "src").rglob("*.c")):
        source = path.read_text()
        if re.search(r"catalog_(rows?|run|queue)\(", source) and path.name != "sqlite.c":
            for sql, letters in statements_of(path):
                yield str(path.relative_to(ROOT / "src")), sql, letters


def plan_of(catalog, sql, letters):
    """The plan that serves any values."""
    count = max(map(int, re.findall(r"\$(\d+)", sql)), default=0)
    assert letters is None or len(letters) == count, sql
    types = f"({', '.join(TYPES[letter] for letter in letters)})" if letters else ""
    values = f"({', '.join(['NULL'] * count)})" if count else ""
    for number, letter in enumerate(letters or "", 1):
        if TYPES[letter] == "text":
            sql = re.sub(rf"\${number}\b", f'(${number} COLLATE "C")', sql)  # as the driver does
    catalog.execute("DEALLOCATE ALL; SET plan_cache_mode = force_generic_plan; SET jit = off")
    catalog.execute(f"PREPARE statement {types} AS {sql}")
    return catalog.value(f"EXPLAIN (FORMAT JSON) EXECUTE statement {values}")[0]["Plan"]


def add_crowd(cluster, catalog):
    """Copies an account, with its token, database, share, grant, attachment and custom role."""
    model = hire(cluster.admin)
    cluster.admin.api("POST", "/v1/roles", {"name": "team"})
    cluster.admin.api("PUT", f"/v1/roles/team/members/{model.name}")
    with model.connect() as session:
        url = session.value("CREATE SHARE s (ACCESS RESTRICTED)")
        session.execute(f"GRANT READ ON SHARE s TO {model.name}")
        session.execute(f"ATTACH '{url}' AS own")
    cluster.stop()

    catalog.execute("SET session_replication_role = replica")  # checks no foreign key
    account = catalog.value("SELECT id FROM accounts WHERE name = %s", [model.name])
    database = catalog.value("SELECT id FROM databases WHERE owner_id = %s", [account])
    for table, column, value, unique in [
        ("accounts", "id", account, "id name"),
        ("tokens", "account_id", account, "id account_id hash"),
        ("role_members", "account_id", account, "account_id"),
        ("databases", "id", database, "id owner_id"),
        ("snapshots", "id", database, "id database_id"),
        ("shares", "owner_id", account, "id token source_id owner_id database_id"),
        ("share_grants", "account_id", account, "share_id account_id"),
        ("attachments", "account_id", account, "share_id account_id"),
    ]:
        columns = [each.name for each in catalog.execute(f"TABLE {table} LIMIT 0").description]
        copy = [f"{name} || n" if name in unique.split() else name for name in columns]
        catalog.execute(
            f"INSERT INTO {table} SELECT {', '.join(copy)} "
            f"FROM {table}, generate_series(1, {CROWD}) n WHERE {column} = %s",
            [value],
        )
    catalog.execute("ANALYZE")


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("node"), nodes=1) as cluster, cluster.catalog() as catalog:
        catalog.prepare_threshold = None
        add_crowd(cluster, catalog)
        return [(file, sql, plan_of(catalog, sql, letters)) for file, sql, letters in statements()]


def test_postgres_accepts_every_statement(plans):
    calls = sum(
        len(re.findall(r"catalog_(?:rows?|run|queue)\(", (ROOT / "src" / file).read_text()))
        for file in {file for file, _, _ in plans}
    )
    assert len(plans) >= calls > 200


def test_only_sweeps_grow_with_the_number_of_accounts(plans):
    costly = [
        (file, sql)
        for file, sql, plan in plans
        if plan["Total Cost"] > MOST_COST and not file.startswith(SWEEPING_FILES)
    ]
    assert [each for each in costly if not any(part in each[1] for part in SWEEPING)] == []
    assert costly
