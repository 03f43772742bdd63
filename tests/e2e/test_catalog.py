"""pg_catalog and information_schema, compared with PostgreSQL's wherever they should agree."""

import re

import pytest

from support import client
from support.checks import refused
from support.shop import SHOP, open_shop

PSQL_SHOWS_SOURCE = int(re.search(r"\d+", client.run("psql", "--version").stdout)[0]) < 16


@pytest.fixture(scope="module")
def owner(server):
    account = server.account()
    with account.connect() as connection:
        open_shop(connection)
        connection.execute("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE MACRO twice(x) AS 2*x")
    return account


@pytest.fixture(scope="module")
def shop(owner):
    with owner.connect() as connection:
        yield connection


@pytest.fixture(scope="module")
def reference(postgres):
    """The connection string of a PostgreSQL database with the same objects."""
    with postgres.connect() as connection:
        connection.execute("CREATE DATABASE shop")
    with postgres.connect("shop") as connection:
        connection.execute(SHOP + "CREATE TYPE mood AS ENUM ('sad', 'glad');")
        # DuckDB names constraints itself, and otherwise.
        for old, new in ("customers_pkey", "id"), ("orders_pkey", "id_line"):
            table = old.removesuffix("_pkey")
            connection.execute(f"ALTER INDEX shop.{old} RENAME TO {table}_{new}_pkey")
        connection.execute(
            "ALTER TABLE shop.orders RENAME CONSTRAINT orders_customer_fkey"
            " TO orders_customer_id_fkey"
        )
    return postgres.conninfo("shop")


@pytest.mark.parametrize(
    "command",
    [
        r"\dt shop.*",
        r"\dv shop.*",
        r"\di shop.*",
        r"\ds shop.*",
        r"\dn shop",
        r"\d shop.customers",
        r"\d shop.orders",
        r'\d shop."Odd Name"',
        r"\d shop.big_orders",
        r"\d shop.orders_by_day",
        r"\d shop.tickets",
        r"\dp shop.*",
    ],
)
def test_psql_prints_what_it_does_for_postgres(owner, reference, command):
    flags = ["-Ptuples_only=off", "-c", command]
    wanted = client.psql(reference, *flags).stdout.replace("postgres", owner.name)
    assert owner.psql(*flags).stdout == wanted


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        (r"\l", r"^my_db\|user\d+\|UTF8"),
        (r"\l+", r"^my_db\|"),
        (r"\dn+", r"^main\|.*\nshop\|"),
        (r"\du", r"^user\d+\|"),
        (r"\df", r'^main\|twice\|"any"\|x\|func$'),
        (r"\df+", r"\|\(2 \* x\)\|" if PSQL_SHOWS_SOURCE else r"^main\|twice\|.*\|sql\|"),
        (r"\sf twice", r"CREATE MACRO twice\(x\) AS"),
        (r"\dT+", r"^main\|mood\|mood\|4\|sad\nglad"),
        (r"\dt+ shop.*", r"Odd Name\|table\|.*Needs quotes"),
        (r'\d+ shop."Odd Name"', r"^raw\|bytea\|.*As received"),
        (r"\d+ shop.orders", r"^total\|numeric\(10,2\)"),
        (r"\d+ shop.big_orders", r"^total\|numeric\(10,2\)"),
        (r"\sv shop.big_orders", r"SELECT id, total FROM shop.orders"),
        (r"\dtS pg_class", r"^pg_catalog\|pg_class\|table"),
        (r"\db", r"^pg_default\|"),
        (r"\dconfig TimeZone", r"^TimeZone\|UTC"),
    ],
)
def test_psql_lists(owner, command, wanted):
    assert re.search(wanted, owner.psql("-c", command).stdout, re.MULTILINE)


def test_psql_finds_none_of_what_duckdb_lacks(owner):
    kinds = "da dc dC dd dD ddp dE des det deu dew dF dl dL dm do dP drds dRp dRs dx dX dy"
    assert owner.psql(*(f"-c\\{kind}" for kind in kinds.split())).stdout == ""


IN_SHOP = "relnamespace = 'shop'::regnamespace"
QUERIES = {
    "object identifiers": """
        SELECT 'pg_class'::regclass::oid, 'shop.orders'::regclass, 1259::regclass::text,
               CAST('shop."Odd Name"' AS pg_catalog.regclass), to_regclass('absent') IS NULL,
               'int4'::regtype, 'text[]'::regtype::oid, 'double precision'::regtype::int,
               'shop'::regnamespace, to_regclass('shop.orders')::text, to_regtype('int8'),
               'shop.orders'::regclass IN (SELECT 'shop.orders'::regclass)""",
    "regclass of a column": """
        SELECT conrelid::regclass, (confrelid::regclass)::text, 'on ' || conrelid::regclass, conkey,
               confkey, contype, pg_get_constraintdef(oid, true)
        FROM pg_constraint WHERE conrelid::regclass = 'shop.orders'::regclass ORDER BY conname""",
    "types": """
        SELECT oid, typname, typlen, typtype, typcategory, typarray, typinput, typreceive::text,
               typinput = 'pg_catalog.array_in'::regproc AS is_array, format_type(oid, NULL)
        FROM pg_type WHERE oid IN (16, 17, 20, 25, 114, 701, 1007, 1184, 1700, 2950)
        AND typsend != 0
        ORDER BY 1""",
    "enums": """
        SELECT typname, array_agg(enumlabel ORDER BY enumsortorder) FROM pg_type t
        JOIN pg_enum ON enumtypid = t.oid WHERE pg_type_is_visible(t.oid) GROUP BY 1""",
    "vectors": """
        SELECT indexrelid::regclass, indkey, indkey[0], indkey::text, 3 = ANY(indkey) AS has,
               array_upper(indkey, 1), generate_subscripts(indkey, 1) AS s,
               (information_schema._pg_expandarray(indkey)).n
        FROM pg_index WHERE indrelid = 'shop.orders'::regclass ORDER BY indkey[0], s""",
    "operators": """
        SELECT relname, relname ~* 'ORDER' AS a, relname SIMILAR TO '%(s|e)' AS b
        FROM pg_catalog.pg_class
        WHERE pg_catalog.pg_class.relname OPERATOR(pg_catalog.!~) 'key$' COLLATE "default"
          AND relkind = ANY ('{r,v}') AND relkind <> ALL ('{"i"}'::"char"[])
          AND relnamespace OPERATOR(pg_catalog.=) 'shop'::regnamespace ORDER BY 1""",
    "patterns": r"""
        SELECT relname, relname NOT ILIKE E'%\\_BY%'::text AS a FROM pg_class
        WHERE relname LIKE 'orders\_%' OR relname LIKE 'big!_%' ESCAPE '!' ORDER BY 1""",
    "lists side by side": """
        SELECT k.*, substring(conname from '^(.)'), substring(conname from 'd.')
        FROM pg_constraint c, unnest(conkey, confkey) WITH ORDINALITY k(a, b, n) WHERE contype = 'f'
        """,
    "modifiers": """
        SELECT format_type(1043, 24), format_type(1114, 3), format_type(1231, 655366),
               format_type(0, NULL), format_type(NULL, NULL), format_type(7, -1)""",
    "whole rows": """
        SELECT information_schema._pg_numeric_precision(information_schema._pg_truetypid(a.*, t.*),
                   information_schema._pg_truetypmod(a.*, t.*))::information_schema.cardinal_number
        FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attname = 'total'""",
    "functions": """
        SELECT pg_catalog.lower('A'), 'a'::name, pg_catalog.generate_series(1, 2),
               format('%I.%s %L 100%%', 'a b', 1, 'it''s'), quote_ident('order'),
               array_length('{}'::int[], 1), cardinality('{1,NULL}'::int[]),
               parse_ident('A."B c"')""",
    "columns": """
        SELECT table_name, column_name, ordinal_position, column_default, is_nullable, data_type,
               numeric_precision, numeric_scale, datetime_precision, udt_name
        FROM information_schema.columns WHERE table_schema = 'shop' ORDER BY 1, 3""",
    "keys": """
        SELECT constraint_name, constraint_type, k.column_name, position_in_unique_constraint,
               unique_constraint_name
        FROM information_schema.table_constraints
        JOIN information_schema.key_column_usage k USING (constraint_name)
        LEFT JOIN information_schema.referential_constraints USING (constraint_name)
        WHERE k.table_schema = 'shop' ORDER BY 1, 3""",
    "indexes": "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'shop' ORDER BY 1",
    "times": """
        SELECT to_char(TIMESTAMP '2026-03-01 14:05:09', 'YYYY-MM-DD"T"HH24:MI:SS Mon Dy %') AS a,
               to_date('20260301', 'YYYYMMDD') AS b,
               to_timestamp('2026-03-01 14:05:09.250000', 'YYYY-MM-DD HH24:MI:SS.US') AS c""",
    "sizes and lists as text": """
        SELECT pg_size_pretty(n), array_to_string(ARRAY[1, NULL], ',', '*') AS a,
               array_to_string(ARRAY(SELECT amname FROM pg_am WHERE oid = 2), ',') AS b
        FROM unnest('{0,10239,10240,10000000,10485247,10485248,50000000000000}'::int8[]) _(n)""",
    # The kinds of query with which Metabase syncs a database.
    "tables with estimates": f"""
        SELECT n.nspname AS schema, c.relname AS name, d.description, s.relname IS NULL AS unknown
        FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
        LEFT JOIN pg_catalog.pg_description AS d
          ON d.objoid = c.oid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass
        LEFT JOIN pg_stat_user_tables AS s ON s.schemaname = n.nspname AND s.relname = c.relname
        WHERE n.nspname !~ '^pg_' AND c.relkind IN ('r', 'v') AND {IN_SHOP} ORDER BY 2""",
    "fields with comments": """
        SELECT column_name, FORMAT('"%s"."%s"', udt_schema, udt_name) AS type, is_generated,
               COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST(c.table_schema AS TEXT),
                   CAST(c.table_name AS TEXT)) AS REGCLASS) AS OID), c.ordinal_position) AS comment
        FROM "information_schema"."columns" AS "c" WHERE table_schema = 'shop'
        ORDER BY table_name, ordinal_position""",
    "foreign keys": """
        SELECT f.attname, p.attname FROM pg_constraint c
        JOIN pg_attribute f ON f.attrelid = c.conrelid
        JOIN pg_attribute p ON p.attrelid = c.confrelid
        WHERE contype = 'f'::char AND f.attnum = ANY(c.conkey) AND p.attnum = ANY(c.confkey)""",
    "leading index columns": f"""
        SELECT TRIM(BOTH '"' FROM PG_CATALOG.PG_GET_INDEXDEF(i.id, i.place, FALSE)) AS field
        FROM (SELECT indexrelid AS id, (INFORMATION_SCHEMA._PG_EXPANDARRAY(indkey)).n AS place
              FROM pg_index JOIN pg_class c ON c.oid = indrelid
              WHERE PG_CATALOG.PG_GET_EXPR(indpred, indrelid) IS NULL AND {IN_SHOP}) i
        WHERE place = 1 ORDER BY 1""",
    "privileges": """
        SELECT tablename, pg_catalog.has_any_column_privilege(current_user,
                   '"' || schemaname || '"."' || tablename || '"', 'SELECT') AS "select"
        FROM (SELECT schemaname, tablename FROM pg_catalog.pg_tables
              UNION SELECT schemaname, viewname FROM pg_catalog.pg_views
              UNION SELECT schemaname, matviewname FROM pg_catalog.pg_matviews) t
        WHERE schemaname = 'shop' AND pg_catalog.has_schema_privilege(current_user, schemaname,
        'USAGE')
        ORDER BY 1""",
    # And those of Grafana's query builder.
    "tables on the search path": """
        SET search_path = shop;
        SELECT quote_ident(table_name) AS "table" FROM information_schema.tables
        WHERE quote_ident(table_schema) IN (
            SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
            FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','),
            1),
                                 array_upper(string_to_array(current_setting('search_path'), ','),
                                 1)) i,
                 string_to_array(current_setting('search_path'), ',') s)
        ORDER BY 1""",
    "columns of a qualified name": """
        SELECT quote_ident(column_name) AS "column", data_type AS "type"
        FROM information_schema.columns
        WHERE array_length(parse_ident('shop.orders'), 1) = 2
          AND quote_ident(table_name) = (parse_ident('shop.orders'))[2] ORDER BY 1""",
}


@pytest.mark.parametrize("name", QUERIES)
def test_rows_are_those_of_postgres(owner, reference, name):
    wanted = client.psql(reference, "-qc", QUERIES[name]).stdout
    assert wanted
    assert owner.psql("-qc", QUERIES[name]).stdout == wanted


def test_relations_have_the_oids_and_columns_of_postgres(shop, reference):
    listed = shop.rows("SELECT oid, relname FROM pg_class WHERE relnamespace = 11")
    assert len(listed) > 50
    with client.connect(reference) as postgres:
        if postgres.info.server_version // 10000 != shop.info.server_version // 10000:
            pytest.skip("the PostgreSQL here is of another version, which has other columns")
        for oid, name in listed:
            wanted = postgres.execute(f"SELECT * FROM {name} LIMIT 0").description
            found = {c.name: c.type_code for c in shop.execute(f"SELECT * FROM {name}").description}
            assert {c.name for c in wanted} <= found.keys()
            exact = {c.name: c.type_code for c in wanted if c.type_code in (16, 20, 21, 23, 26)}
            assert exact.items() <= found.items(), name
            assert oid >= 12000 or postgres.value("SELECT %s::regclass::oid", [name]) == oid


def test_columns_are_named_as_in_postgres(shop):
    sql = "SELECT count(*), pg_catalog.version(), 1::oid::regclass AS x FROM pg_am"
    assert [column.name for column in shop.execute(sql).description] == ["count", "version", "x"]


def test_parameters(shop):
    sql = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum = ANY(%s)"
    assert shop.rows(sql, ["shop.orders", [2]]) == [("line",)]
    oid = shop.value("SELECT oid FROM pg_class WHERE relname = %s", ["orders"])
    assert shop.rows(sql, [oid, [2]]) == [("line",)]


def test_what_is_missing_is_named(shop):
    with refused("42P01", 'relation "absent" does not exist'):
        shop.execute("SELECT 'absent'::regclass")
    with refused("42704", 'type "absent" does not exist'):
        shop.execute("SELECT 'absent'::regtype")
    with refused("42P01", "pg_absent"):
        shop.execute("SELECT * FROM pg_catalog.pg_absent")
    with refused("0A000", "cross-database"):
        shop.execute("SELECT * FROM other.information_schema.tables")
    with refused("0A000", "cross-database"):
        shop.execute("SELECT 'other.shop.orders'::regclass")
    assert shop.value("SELECT 'my_db.shop.orders'::regclass") == "shop.orders"
    assert shop.value("SELECT count(*) FROM my_db.information_schema.views") == 1


def test_the_users_own_names_are_left_alone(connection):
    connection.execute("""
        CREATE TABLE pg_notes AS SELECT 1 AS pg_class, 2 AS version, '{1}' AS regclass;
        CREATE TABLE pg_user(version int); INSERT INTO pg_user(version) VALUES (7);
        CREATE MACRO quote_ident(x) AS 'mine'; CREATE MACRO to_char(x, y) AS 'mine'""")
    assert connection.rows("SELECT pg_class, version, regclass FROM pg_notes") == [(1, 2, "{1}")]
    assert connection.value("SELECT 2 IS DISTINCT FROM pg_class FROM pg_notes")
    assert connection.value("WITH pg_type AS (SELECT 5) SELECT * FROM pg_type") == 5
    assert connection.value("SELECT a FROM main.pg_user version(a)") == 7
    assert connection.rows("SELECT main.quote_ident(1), to_char(1, '%Y')") == [("mine", "mine")]
    assert connection.value("SELECT generate_series(1, 2) FROM pg_notes") == [1, 2]
    assert connection.value("SELECT format('{}', amname) FROM pg_am WHERE oid = 2") == "heap"


def test_the_search_path_decides_between_namesakes(connection):
    connection.execute("""
        CREATE SCHEMA s; CREATE TABLE t(x text); CREATE TABLE s.t(x text);
        CREATE INDEX i ON t(lower(x), x); SET search_path = s""")
    sql = "SELECT oid::regclass, oid = 't'::regclass, pg_table_is_visible(oid) FROM pg_class"
    found = connection.rows(sql + " WHERE relname = 't' ORDER BY 1")
    assert found == [("main.t", False, False), ("t", True, True)]
    sql = "SELECT attname FROM pg_attribute WHERE attrelid = 'main.i'::regclass ORDER BY attnum"
    assert connection.rows(sql) == [("expr",), ("x",)]


def test_only_the_current_database_shows(account, connection):
    connection.execute("CREATE TABLE here(x int); CREATE TEMP TABLE brief(x int)")
    connection.execute("CREATE DATABASE other")
    connection.execute("CREATE TABLE other.there(x int)")
    tables = "SELECT table_schema, table_name FROM information_schema.tables ORDER BY 1"
    assert connection.rows(tables) == [("main", "here"), ("pg_temp_1", "brief")]
    assert account.connect("other").rows(tables) == [("main", "there")]
    assert connection.rows("SELECT datname FROM pg_database ORDER BY 1") == [("my_db",), ("other",)]


def test_a_share_is_browsed_and_its_oids_last(server, account, connection):
    connection.execute("CREATE TABLE m(x int)")
    url = connection.value("CREATE SHARE s FROM my_db")
    consumer = server.account()
    consumer.connect().execute(f"ATTACH '{url}' AS theirs")
    reader = consumer.connect("theirs", max_staleness="0s")
    oid = reader.value("SELECT 'm'::regclass::oid")
    connection.execute("CREATE TABLE a(y int); ALTER TABLE m ADD z int")
    columns = f"SELECT attname FROM pg_attribute WHERE attrelid = {oid} ORDER BY attnum"
    assert reader.rows(columns) == [("x",), ("z",)]


def test_names_whose_hashes_collide_get_different_oids(connection):
    names = connection.value("""
        SELECT list('t' || i) FROM range(100000) _(i)
        GROUP BY hash('main', 't' || i) % 134216704 HAVING count(*) = 2 LIMIT 1""")
    for name in names:
        connection.execute(f"CREATE TABLE {name}({name} int)")
    sql = (
        "SELECT oid, relname, attname FROM pg_class JOIN pg_attribute ON attrelid = oid ORDER BY 1"
    )
    (first, *one), (second, *other) = connection.rows(sql)
    assert second == first + 1
    assert [one, other] == [[name, name] for name in sorted(names)]


def test_a_transaction_goes_on_listing_while_its_replica_moves_on(account, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    replicas = account.read_scaling()
    browser, other = (replicas.connect(session_hint="a", max_staleness="0s") for _ in range(2))
    browser.execute("BEGIN; SELECT 1")
    for n in range(2, 4):
        assert browser.value("SELECT count(*) FROM pg_class WHERE relname = 't'") == 1
        connection.execute(f"UPDATE t SET x = {n}")
        assert other.value("FROM t") == n


def test_current_user_is_the_account(account, connection):
    cursor = connection.execute("SELECT current_user, session_user, current_role, user")
    assert [column.name for column in cursor.description] == [
        "current_user",
        "session_user",
        "current_role",
        "user",
    ]
    assert cursor.fetchall() == [(account.name,) * 4]
    assert connection.value("SELECT rolname FROM pg_roles WHERE rolname = session_user") == (
        account.name
    )
    connection.execute("""
        CREATE TABLE notes(user text DEFAULT current_user, current_role text, "current_user" int);
        INSERT INTO notes(current_role, "current_user") VALUES ('clerk', 1);
        INSERT INTO notes VALUES ('other', 'chief', 2);
        CREATE VIEW mine AS FROM notes WHERE user = CURRENT_USER""")
    sql = """SELECT user, current_role, "current_user", mine.current_user, session_user()
             FROM mine"""
    for reader in (connection, account.read_scaling().connect(max_staleness="0s")):
        assert reader.rows(sql) == [(account.name, "clerk", 1, 1, account.name)]


def test_namesake_constraints_are_numbered(connection):
    connection.execute("CREATE TABLE t(x int CHECK (x > 0) CHECK (x < 9))")
    sql = "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint ORDER BY 1"
    assert connection.rows(sql) == [("t_x_check", "CHECK (x > 0)"), ("t_x_check1", "CHECK (x < 9)")]


def test_a_nested_schema_is_not_taken_for_its_namesake(connection):
    connection.execute("""
        CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA a.b;
        CREATE TABLE b.t(x int); CREATE TABLE a.b.t(y int PRIMARY KEY)""")
    sql = "SELECT table_schema, column_name FROM information_schema.columns"
    assert connection.rows(sql) == [("b", "x")]
    assert connection.rows("FROM pg_constraint") == []


@pytest.mark.parametrize("template", ["SSSS", "IDDD"])
def test_a_pattern_is_not_taken_for_two_shorter_ones(connection, template):
    with refused("42883"):
        connection.execute(f"SELECT to_char(TIMESTAMP '2026-03-01 14:05:09', '{template}')")
