"""The clients that install in seconds. The others are in tests/clients."""

import asyncio
import datetime
import io
from decimal import Decimal

import pytest
from psycopg.conninfo import conninfo_to_dict
from psycopg.types import TypeInfo

from support import client, wire
from support.shop import open_shop


@pytest.fixture
def shop(connection):
    return open_shop(connection)


def test_psql_copies_both_ways(account, shop, tmp_path):
    file = tmp_path / "customers.csv"
    account.psql(
        rf"-c\copy shop.customers TO '{file}' CSV HEADER",
        "-cCREATE TABLE copied AS FROM shop.customers LIMIT 0",
        rf"-c\copy copied FROM '{file}' CSV HEADER",
    )
    assert shop.rows("FROM copied") == shop.rows("FROM shop.customers")


def test_psql_understands_tags_that_have_no_count(account):
    done = account.psql(
        "-cCREATE DATABASE other",
        "-cCOPY FROM DATABASE my_db TO other",
        "-cCREATE SHARE s FROM my_db (UPDATE MANUAL)",
        "-cUPDATE SHARE s",
    )
    assert done.stderr == ""


@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_pgbench(account, connection, tmp_path, mode):
    connection.execute("CREATE TABLE log(client int, n bigint)")
    script = tmp_path / "script.sql"
    script.write_text(r"""
        \set n random(1, 100)
        SELECT :n + 1 AS next \gset
        \if :next > :n
            BEGIN;
            INSERT INTO log VALUES (:client_id, :next);
            END;
        \endif""")
    client.run("pgbench", "-n", "-c3", "-t5", "-M", mode, "-f", script, account.conninfo())
    assert connection.rows("SELECT count(*), count(DISTINCT client) FROM log") == [(15, 3)]


def test_psycopg(shop):
    assert TypeInfo.fetch(shop, "numeric").array_oid == 1231
    assert TypeInfo.fetch(shop, "hstore") is None
    rows = [(n, f"name {n}") for n in range(10, 60)]
    with shop.transaction():
        shop.cursor().executemany("INSERT INTO shop.customers(id, name) VALUES (%s, %s)", rows)
        with shop.cursor("paged") as cursor:
            cursor.execute("SELECT id, name FROM shop.customers WHERE id >= %s ORDER BY 1", [10])
            assert list(cursor) == rows


def test_psycopg2(account, shop):
    import psycopg2.extras

    with psycopg2.connect(account.conninfo()) as connection, connection.cursor() as cursor:
        rows = [(10, "it's", None), (11, "a\\b", ["x", None])]
        insert = "INSERT INTO shop.customers(id, name, tags) VALUES %s"
        psycopg2.extras.execute_values(cursor, insert, rows)
        cursor.copy_expert("COPY shop.customers(id, name) FROM STDIN", io.StringIO("12\tCy\n"))
        cursor.execute("SELECT id, name, tags FROM shop.customers WHERE id = ANY(%s)", [[10, 11]])
        assert sorted(cursor.fetchall()) == rows
        values = (b"\0\xff\\", datetime.date(2026, 1, 2), datetime.timedelta(1, 5), Decimal("1.50"))
        cursor.execute("SELECT %s, %s, %s, %s", values)
        raw, *others = cursor.fetchone()
        assert (bytes(raw), *others) == values
    assert shop.value("SELECT count(*) FROM shop.customers") == 5


def test_asyncpg(account, shop):
    import asyncpg

    async def work():
        async with asyncpg.create_pool(account.uri(), min_size=1, max_size=1) as pool:
            sql = "SELECT tags, [id, 7] FROM shop.customers WHERE id = ANY($1::int[])"
            assert tuple(await pool.fetchrow(sql, [1])) == (["new", "a b"], [1, 7])
            insert = "INSERT INTO shop.customers(id, name) VALUES ($1, $2)"
            await pool.executemany(insert, [(3, "Cy"), (4, "Di")])
            await pool.copy_records_to_table(
                "customers", schema_name="shop", records=[(5, "Ed", None, ["x"])]
            )
            async with pool.acquire() as connection, connection.transaction():
                cursor = connection.cursor("SELECT id FROM shop.customers ORDER BY 1", prefetch=2)
                assert [row["id"] async for row in cursor] == [1, 2, 3, 4, 5]

    asyncio.run(work())


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_sqlalchemy_reflects(account, shop, driver):
    import sqlalchemy

    engine = sqlalchemy.create_engine(account.uri(f"postgresql+{driver}"))
    inspector = sqlalchemy.inspect(engine)
    assert inspector.default_schema_name == "main"
    assert inspector.get_schema_names() == ["information_schema", "main", "shop"]
    assert inspector.get_view_names("shop") == ["big_orders"]
    assert inspector.get_sequence_names("shop") == ["tickets"]
    assert "total > 100" in inspector.get_view_definition("big_orders", "shop")

    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, schema="shop")
    customers, orders, odd = (
        metadata.tables[f"shop.{n}"] for n in ("customers", "orders", "Odd Name")
    )
    types = "BIGINT|SMALLINT|INTEGER|NUMERIC(10, 2)|TIMESTAMP|DATE|BOOLEAN|DOUBLE PRECISION"
    assert "|".join(str(column.type) for column in orders.c) == types
    assert orders.primary_key.columns.keys() == ["id", "line"]
    assert orders.c.customer.references(customers.c.id)
    assert [index.columns.keys() for index in orders.indexes] == [["day", "customer"]]
    assert (odd.comment, odd.c.raw.comment) == ("Needs quotes", "As received")
    assert inspector.get_unique_constraints("customers", "shop")[0]["column_names"] == ["email"]
    assert inspector.get_check_constraints("orders", "shop")[0]["sqltext"] == "line > 0"
    engine.dispose()


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_pandas_round_trip(account, driver):
    import pandas
    import sqlalchemy

    engine = sqlalchemy.create_engine(account.uri(f"postgresql+{driver}"))
    times = pandas.to_datetime(["2026-01-01 10:00", "2026-06-01 12:30"])
    frame = pandas.DataFrame({"n": [1, 2], "Text": ["a", None], "x": [0.1, None], "t": times})
    frame.to_sql("frame", engine)
    frame.head(1).to_sql("frame", engine, if_exists="replace")
    frame.tail(1).to_sql("frame", engine, if_exists="append")
    for source in ("frame", "SELECT * FROM frame"):
        pandas.testing.assert_frame_equal(
            pandas.read_sql(source, engine).drop(columns="index"), frame
        )
    engine.dispose()


def test_adbc(account, shop):
    import adbc_driver_postgresql.dbapi
    import pyarrow

    table = pyarrow.table({"n": [1, None], "s": ["a", "b"], "x": [0.5, 2], "l": [[1, 2], []]})
    with adbc_driver_postgresql.dbapi.connect(account.uri()) as adbc, adbc.cursor() as cursor:
        assert cursor.adbc_ingest("arrow", table) == 2
        adbc.commit()
        cursor.execute("SELECT * FROM arrow")
        assert cursor.fetch_arrow_table() == table
        cursor.execute("SELECT s FROM arrow WHERE n = $1", [1])
        assert cursor.fetchall() == [("a",)]
        assert adbc.adbc_get_table_schema("arrow") == table.schema
        objects = adbc.adbc_get_objects(db_schema_filter="shop", table_name_filter="orders")
        [orders] = objects.read_all().to_pylist()[0]["catalog_db_schemas"][0]["db_schema_tables"]
        assert len(orders["table_columns"]) == 8
        kinds = {constraint["constraint_type"] for constraint in orders["table_constraints"]}
        assert kinds == {"PRIMARY KEY", "FOREIGN KEY", "CHECK"}


def test_postgres_fdw(account, shop, postgres):
    with postgres.connect() as local, local.transaction(force_rollback=True):
        local.execute(
            """CREATE EXTENSION postgres_fdw;
            CREATE SERVER brood FOREIGN DATA WRAPPER postgres_fdw
                OPTIONS (host '{host}', port '{port}', dbname '{dbname}');
            CREATE USER MAPPING FOR PUBLIC SERVER brood OPTIONS (password '{password}');
            CREATE SCHEMA remote;
            IMPORT FOREIGN SCHEMA shop FROM SERVER brood INTO remote
            """.format_map(conninfo_to_dict(account.conninfo()))
        )
        sql = """SELECT name, sum(total) FROM {0}.orders o JOIN {0}.customers c ON c.id = customer
                 WHERE o.id IN (1, 2) AND name LIKE 'A%' AND day > '2026-01-01' GROUP BY 1"""
        assert local.rows(sql.format("remote")) == [("Ann", Decimal("262.50"))]
        local.execute("INSERT INTO remote.customers(id, name) VALUES (3, 'Cy')")
        local.execute("UPDATE remote.customers SET name = 'Di' WHERE id = 3")
        assert local.value("SELECT name FROM remote.customers WHERE id = 3") == "Di"
    assert shop.value("SELECT count(*) FROM shop.customers") == 2


def test_a_goodbye_gets_no_answer(account):
    """node-postgres throws on an error that arrives while it closes."""
    with account.wire() as raw:
        raw.send(wire.frame("X"))
        assert raw.receive() is None
