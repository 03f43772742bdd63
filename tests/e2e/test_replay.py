"""An ALTER TABLE gives a replica, which replays it, the writer's values; or else it is refused."""

import pytest

from support.checks import refused

SETUP = """
    CREATE TABLE t AS SELECT '1' AS s, 3 AS n, TIMESTAMP '2020-01-01' AS made;
    CREATE TABLE empty AS FROM t LIMIT 0; CREATE SEQUENCE ids;
    CREATE TYPE mood AS ENUM ('1'); CREATE MACRO same(x) AS x;
    CREATE SCHEMA other; CREATE TYPE other.size AS ENUM ('1'); SET search_path = 'main, other'"""
TOKYO = "SET TimeZone = 'Asia/Tokyo'"


@pytest.mark.parametrize(
    "sql",
    [
        "ALTER TABLE t ALTER s TYPE mood USING s::mood",
        "ALTER TABLE empty ALTER s TYPE mood USING CAST(s AS main.mood)",
        "ALTER TABLE t ALTER COLUMN s SET DATA TYPE int USING same(s)",
        "ALTER TABLE t ALTER n TYPE double USING random()",
        "ALTER TABLE t ADD c size DEFAULT '1'::size",
        "ALTER TABLE t ADD COLUMN IF NOT EXISTS c uuid DEFAULT gen_random_uuid()",
        "ALTER TABLE t ADD COLUMN IF NOT EXISTS c timestamptz DEFAULT current_timestamp",
        f"{TOKYO}; ALTER TABLE IF EXISTS main.t ALTER made TYPE timestamp with time zone",
        f"{TOKYO}; ALTER TABLE t ADD c timestamptz NOT NULL DEFAULT '2020-01-01'",
        "SET integer_division = true; ALTER TABLE t ALTER n TYPE double USING n / 2",
    ],
)
def test_what_would_replay_otherwise_is_refused(connection, sql):
    connection.execute(SETUP)
    with refused("0A000", "column"):
        connection.execute(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "ALTER TABLE t ALTER s TYPE mood",
        "ALTER TABLE t ALTER s TYPE numeric(5, 2) USING trim(s)::numeric(5, 2) + n",
        "ALTER TABLE t ALTER made TYPE timestamptz",
        "ALTER TABLE t ADD c mood DEFAULT '1'::mood",
        "ALTER TABLE t ADD c size DEFAULT '1'",
        "ALTER TABLE t ADD c uuid DEFAULT gen_random_uuid()",
        "ALTER TABLE t ADD COLUMN IF NOT EXISTS made timestamp DEFAULT now()",
        "ALTER TABLE empty ADD COLUMN IF NOT EXISTS c int DEFAULT nextval('ids')",
        f"{TOKYO}; ALTER TABLE t ALTER n TYPE bigint",
        f"{TOKYO}; ALTER TABLE IF EXISTS absent ALTER n TYPE bigint",
        f"{TOKYO}; ALTER TABLE t ALTER made TYPE timestamptz USING made AT TIME ZONE 'Asia/Tokyo'",
    ],
)
def test_the_rest_replays_alike(account, connection, sql):
    connection.execute(SETUP)
    connection.execute(sql)
    assert account.read_scaling().connect(max_staleness="0s").rows("FROM t") == connection.rows(
        "FROM t"
    )


def test_the_check_leaves_the_time_zone_as_it_was(connection):
    connection.execute(f"{SETUP}; {TOKYO}; ALTER TABLE t ALTER n TYPE bigint")
    sql = "SELECT made::timestamptz::text FROM t"
    assert connection.value(sql).endswith("+09")
    with refused("0A000"):
        connection.execute("ALTER TABLE t ALTER made TYPE timestamptz")
    assert connection.value(sql).endswith("+09")
