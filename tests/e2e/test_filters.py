"""INCLUDE_PATTERN: what it leaves out does not exist for a reader."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.checks import refused
from support.sharing import Shared

EVERYTHING = """
    CREATE SCHEMA sales; CREATE SCHEMA sales.eu; CREATE SCHEMA hr; CREATE SCHEMA hr.eu;
    CREATE SCHEMA empty; CREATE SEQUENCE hr.ids; CREATE SEQUENCE hr.badges;
    CREATE TYPE hr.grade AS ENUM ('low', 'high'); CREATE TYPE sales.state AS ENUM ('open');
    CREATE TABLE sales.orders (id BIGINT PRIMARY KEY DEFAULT nextval('hr.ids'), state sales.state);
    CREATE TABLE sales.lines (id BIGINT REFERENCES sales.orders (id));
    CREATE TABLE sales.eu.vat (x INT); CREATE TABLE "a,b.c" (x INT);
    CREATE TABLE hr.people (id INT PRIMARY KEY DEFAULT nextval('hr.badges'), grade hr.grade);
    CREATE TABLE hr.pay (id INT REFERENCES hr.people (id)); CREATE INDEX by_id ON hr.pay (id);
    CREATE VIEW sales.big AS FROM sales.orders; CREATE VIEW leak AS FROM hr.pay;
    CREATE MACRO sales.eu.rate() AS 20; CREATE MACRO hr.eu.bonus() AS 9;
    CREATE MACRO hr.eu.bonus() AS TABLE FROM hr.pay;
    CREATE TRIGGER spy AFTER INSERT ON sales.lines FOR EACH STATEMENT DELETE FROM hr.pay
"""


def contents(connection):
    lists = "table", "view", "function", "type", "sequence", "trigger", "schema"
    parts = [f"SELECT {x}_name, database_name FROM duckdb_{x}s()" for x in lists]
    parts[1] += " WHERE NOT internal"
    parts[3] += " WHERE NOT internal"
    query = f"SELECT #1 FROM ({' UNION ALL '.join(parts)}) WHERE database_name = 'd' ORDER BY 1"
    return " ".join(name for (name,) in connection.rows(query))


@pytest.mark.parametrize("checkpointed", [False, True])
def test_only_what_is_listed_exists(server, checkpointed):
    shared = Shared(server, setup=EVERYTHING)
    if checkpointed:
        shared.owner.execute("CHECKPOINT")
    reader = shared.reader()
    for pattern, seen in [
        ("", "main"),
        ('MAIN."a,b.c", empty.*', "a,b.c empty main"),
        ("sales.*", "big hr ids lines main orders sales state"),
        ("sales.eu.*", "eu main rate sales vat"),
        ("*.p*e, hr.grade", "badges grade hr main people"),
    ]:
        shared.owner.execute(f"ALTER SHARE s SET INCLUDE_PATTERN '{pattern}'")
        assert contents(reader) == seen, pattern
    shared.owner.execute("ALTER SHARE s RESET INCLUDE_PATTERN")
    assert contents(reader) == contents(shared.owner)


@pytest.mark.parametrize(("pattern", "culprit"), [("hr.pay", "people"), ("main.leak", "leak")])
def test_a_pattern_cannot_split_a_dependency(server, pattern, culprit):
    shared = Shared(server, setup=EVERYTHING)
    with refused("2BP01", culprit):
        shared.owner.execute(f"ALTER SHARE s SET (INCLUDE_PATTERN '{pattern}')")
    assert shared.reader().rows("FROM d.leak") == []


def test_a_manual_share_keeps_its_moment_under_a_new_pattern(server):
    shared = Shared(server, "(UPDATE MANUAL, INCLUDE_PATTERN 'main.pay')")
    reader = shared.reader()
    shared.owner.execute("UPDATE open SET x = 2")
    shared.owner.execute("ALTER SHARE s SET (INCLUDE_PATTERN 'main.open')")
    assert reader.value("FROM d.open") == 1
    shared.owner.execute("UPDATE SHARE s")
    assert reader.value("FROM d.open") == 2
    with refused("42P01"):
        reader.execute("FROM d.pay")


@pytest.mark.threads
def test_readers_at_zero_staleness_see_every_commit(server):
    shared = Shared(server, "(INCLUDE_PATTERN 'main.open')")
    readers = [shared.reader() for _ in range(4)]
    with ThreadPoolExecutor(len(readers)) as pool:
        for value in range(2, 7):
            shared.owner.execute(f"UPDATE open SET x = {value}")
            assert set(pool.map(lambda each: each.value("FROM d.open"), readers)) == {value}


def test_a_reader_that_accepts_staleness_causes_no_derivation(server):
    shared = Shared(server, "(INCLUDE_PATTERN 'main.open')")
    shared.owner.execute("UPDATE open SET x = 2")
    reader = shared.guest().connect(max_staleness="1h")
    assert reader.value("FROM d.open") == 1
    reader.execute("REFRESH DATABASE d")
    assert reader.value("FROM d.open") == 2


def test_later_definitions_stay_closed(server):
    shared = Shared(server, "(INCLUDE_PATTERN 'main.o*')")
    reader = shared.reader()
    reader.execute("CREATE TABLE pay AS SELECT 'mine' AS x")
    shared.owner.execute("CREATE VIEW oops AS FROM pay; CREATE VIEW okay AS FROM open")
    assert contents(reader) == "main okay open"

    shared.owner.execute("CREATE TABLE secret (id INT PRIMARY KEY)")
    shared.owner.execute("CREATE TABLE orphan (id INT REFERENCES secret (id))")
    for table in "open", "secret":
        with refused("55000", r"^(?!(.|\n)*(orphan|\.secret\"))"):
            reader.execute(f"FROM d.{table}")
    with refused("2BP01", "secret"):
        shared.owner.execute("UPDATE SHARE s")
    shared.owner.execute("DROP TABLE orphan")
    assert reader.value("FROM d.open") == 1


def test_neither_the_share_nor_its_copy_maps_hidden_blocks(server):
    noise = "AS SELECT hash(i) AS a, hash(-i) AS b FROM range(500000) t(i)"
    shared = Shared(server, setup=f"CREATE TABLE open {noise}; CREATE TABLE pay {noise}")
    shared.owner.execute("CHECKPOINT")
    before = server.stored_bytes()
    shared.owner.execute("ALTER SHARE s SET (INCLUDE_PATTERN 'main.open')")
    reader = shared.reader()
    reader.execute("CREATE DATABASE filtered_copy FROM d")
    assert reader.value("SELECT count(*) FROM filtered_copy.open") == 500000
    with refused("42P01"):
        reader.execute("FROM filtered_copy.pay")
    assert server.stored_bytes() - before < 4_000_000

    [(mapped,)] = server.catalog_rows(
        "SELECT block_bytes FROM maps JOIN snapshots ON map_id = maps.id "
        "JOIN databases ON databases.id = snapshots.id WHERE databases.name = 'filtered_copy'"
    )
    assert server.catalog_rows("SELECT * FROM snapshots WHERE kind = 'draft'") == []
    assert 8_000_000 < mapped < 10_000_000  # each table has 8 MB


def test_a_pattern_outlives_a_nightly_build(server):
    shared = Shared(server, "(INCLUDE_PATTERN 'main.open')")
    reader = shared.reader()
    shared.owner.execute("CREATE DATABASE build FROM d")
    shared.owner.execute("UPDATE build.open SET x = 2")
    shared.owner.execute("COPY FROM DATABASE build (OVERWRITE) TO d")
    assert (reader.value("FROM d.open"), contents(reader)) == (2, "main open")
