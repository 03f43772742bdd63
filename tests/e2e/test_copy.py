"""COPY to and from the client. PostgreSQL is the judge of formats, options and errors."""

import random
import struct
import time

import pytest

from support.checks import refused
from support.samples import TYPES, samples
from support.wire import SYNC, bind, describe_portal, execute, frame, parse, query

DONE = frame("c")
SIGNATURE = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TABLE = "DROP TABLE IF EXISTS t; CREATE TABLE t(id int, s text, n numeric(6,2) DEFAULT 7)"


def copy_in(client, sql, *pieces, end=DONE):
    reply = client.exchange(query(sql), until="GZ")
    if reply.kinds.endswith("G"):
        reply += client.exchange(*(frame("d", piece) for piece in pieces), end)
    return reply


def cut_up(data, seed):
    rng = random.Random(seed)
    cuts = sorted(rng.randrange(len(data) + 1) for _ in range(len(data) // 20))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]


@pytest.fixture(scope="module")
def all_types(ours, theirs):
    """The table `a`, with a column of each type: full in PostgreSQL, empty in Brood."""
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(TYPES))
    for client in ours, theirs:
        client.query(f"CREATE TABLE a({columns})").ok()
    insert = f"INSERT INTO a VALUES ({', '.join(f'${i + 1}' for i in range(len(TYPES)))})"
    for row in zip(*(samples(name, 60) for name in TYPES), strict=True):
        theirs.extended(insert, row).ok()


@pytest.mark.usefixtures("all_types")
@pytest.mark.parametrize(
    "options",
    [
        "",
        "(FORMAT binary)",
        "(FORMAT csv, HEADER)",
        "(DELIMITER '-', NULL 'nil', HEADER true)",
        "WITH DELIMITER AS ':' NULL AS '0' CSV QUOTE AS '''' ESCAPE AS '\\'",
    ],
)
def test_every_type_goes_in_and_out_as_with_postgres(ours, theirs, options):
    wanted = theirs.query(f"COPY a TO STDOUT {options}").ok()
    ours.query("DELETE FROM a").ok()
    pieces = cut_up(b"".join(wanted.of("d")), options)
    assert copy_in(ours, f"COPY a FROM STDIN {options}", *pieces).ok().tags == ["COPY 60"]
    assert ours.query(f"COPY a TO STDOUT {options}") == wanted


def binary_row(*fields):
    return struct.pack("!h", len(fields)) + b"".join(struct.pack("!i", len(f)) + f for f in fields)


ONE = binary_row(b"\0\0\0\1")
INPUTS = [
    ("t(id, s) FROM STDIN", b"1\ta\\tb\\101\\x41\\xg\\q\n2\t\\N\n3\t\\\\N\n4\ta\\\nb\n5\t"),
    ("t(id, s) FROM STDIN", b"1\ta\r\n2\t\\N\r\n\\.\r\nignored"),
    ("t(s) FROM STDIN", b"\n\n"),
    ("t FROM STDIN", b""),
    ("t(n, id) FROM STDIN", b"1.005\t1\n"),
    ("t(id, s) FROM STDIN CSV", b'1,"a,\nb"\n2,"say ""hi"""\n3,\n4,""\n5,a"b,c"d\n6, "x" \n'),
    ("t(s) FROM STDIN CSV", b'"\\."\r\n"\r\n\\.\r\n"\r\n\\.\r\n'),
    ("t(id, s) FROM STDIN CSV ESCAPE '\\'", b'1,"a\\"\n\\\\"\n2,"\\b"\n3,c\\\n'),
    ("t(id, s) FROM STDIN CSV FORCE NOT NULL s FORCE NULL id", b'"",\n'),
    ("t(id, s) FROM STDIN (FORMAT csv, HEADER match)", b'id,"s"\n1,a\n'),
    ("t(id, s) FROM STDIN (FORMAT csv, HEADER match)", b"s,id\n1,a\n"),
    ("t(id, s) FROM STDIN (FORMAT csv, HEADER)", b""),
    ("t(id, s) FROM STDIN USING DELIMITERS '|' WHERE t.id > 1", b"1|a\n2|b\n"),
    ('"t" ("id") from stdin with (format "text", freeze off, encoding \'UTF-8\')', b"1\n"),
    ("BINARY t(id) FROM STDIN", SIGNATURE + ONE),
    ("t(id) FROM STDIN BINARY", SIGNATURE[:-1] + b"\2xy" + ONE + b"\xff\xff"),
    ("t(id) FROM STDIN BINARY", SIGNATURE + ONE + b"\xff\xff" + ONE),
    ("t(id) FROM STDIN BINARY", SIGNATURE + ONE + ONE[:-1]),
    ("t(id) FROM STDIN BINARY", SIGNATURE + ONE + binary_row(b"\0" * 8)),
    ("t(id) FROM STDIN BINARY", SIGNATURE + binary_row(b"", b"")),
    ("t(id) FROM STDIN BINARY", b"1\n"),
    ("t(id) FROM STDIN", b"1\n2\n1.5\n"),
    ("t(id) FROM STDIN", b"1\n99999999999\nx\n"),
    ("t(id) FROM STDIN (HEADER)", b"id\n1\n2\t3\n"),
    ("t FROM STDIN", b"1\ta\t1\n2\tb\n"),
    ("t FROM STDIN", b"1\ta\t10000\n"),
    ("t(s) FROM STDIN", b"a\n\\377\n"),
    ("t(s) FROM STDIN CSV", b"a\nb\xc3\n"),
    ("t(s) FROM STDIN", b"a\nb\rc\n"),
    ("t(s, id) FROM STDIN CSV", b'a,1\n"b\nc",2\nd,x\n'),
    ("t(s) FROM STDIN CSV", b'a\n"b'),
]


@pytest.mark.parametrize(("sql", "data"), INPUTS)
def test_input_is_read_as_by_postgres(ours, theirs, sql, data):
    def outcome(client, pieces):
        client.query(TABLE).ok()
        reply = copy_in(client, f"COPY {sql}", *pieces)
        where = reply.error.fields.get("W", "").split(":")[0] if reply.error else ""
        line = where.split(", ")[1:2] if b"PGCOPY" in data or "BINARY" not in sql else None
        return reply.kinds, reply.tags, reply.sqlstate, line, client.query("SELECT * FROM t").rows

    wanted = outcome(theirs, [data])
    assert outcome(ours, [data]) == wanted
    assert outcome(ours, [bytes([byte]) for byte in data]) == wanted


@pytest.mark.parametrize(
    "sql",
    [
        "t(s, id) TO STDOUT CSV HEADER FORCE QUOTE id",
        "t TO STDOUT (FORMAT csv, FORCE_QUOTE *)",
        "t(s) TO STDOUT CSV",
        "(SELECT ')' AS \"a,b\" FROM t WHERE (id = 1)) TO STDOUT WITH (FORMAT csv, HEADER 1)",
        "(SELECT id FROM t WHERE false) TO STDOUT (FORMAT binary)",
        "(DELETE FROM t WHERE id = 1 RETURNING id) TO STDOUT",
        "(DELETE FROM t) TO STDOUT",
        "(SELECT nope) TO STDOUT",
        "(SELECT 1) FROM STDIN",
        "absent TO STDOUT",
        "absent FROM STDIN",
        "t(nope) TO STDOUT",
        "t(nope) FROM STDIN",
        "t(id, id) FROM STDIN",
        "t(id) TO STDOUT CSV FORCE QUOTE s",
        "t FROM STDIN CSV FORCE QUOTE s",
        "t TO STDOUT (FORMAT xml)",
        "t TO STDOUT (FORMAT csv, FORMAT csv)",
        "t TO STDOUT (QUOTE '\"')",
        "t TO STDOUT (DELIMITER 'ab')",
        "t TO STDOUT (DELIMITER 'a')",
        "t TO STDOUT (FORMAT binary, NULL '')",
        "t TO STDOUT (colour 'red')",
        "t TO STDOUT WHERE true",
        "t FROM STDIN WHERE true) OR (true",
    ],
)
def test_statements_answer_as_with_postgres(ours, theirs, sql):
    def outcome(client):
        client.query(f"{TABLE}; INSERT INTO t(id, s) VALUES (1, '\\.'), (2, ''), (3, NULL)").ok()
        reply = copy_in(client, f"COPY {sql}")
        return reply.sqlstate or reply, client.query("SELECT count(*) FROM t").rows

    assert outcome(ours) == outcome(theirs)


@pytest.mark.parametrize(
    ("data", "end"), [(b"1\n", DONE), (b"x\n", DONE), (b"1\n", frame("f", b"changed my mind\0"))]
)
def test_the_protocol_goes_as_with_postgres(ours, theirs, data, end):
    def conversation(client):
        client.query(TABLE).ok()
        start = parse("COPY t(id) FROM STDIN"), bind(), describe_portal(), execute(), SYNC
        several = "INSERT INTO t(id) VALUES (5); COPY t(id) FROM STDIN; SELECT count(*) FROM t"
        replies = [
            client.exchange(*start, until="G"),
            client.exchange(frame("d", data), end, SYNC),
            copy_in(client, several, data, end=end),
            copy_in(client, "BEGIN; COPY t(id) FROM STDIN", data, end=end),
            client.query("ROLLBACK"),
            copy_in(client, "BEGIN READ ONLY; COPY t(id) FROM STDIN", data),
            client.query("ROLLBACK"),
            client.extended("COPY t TO STDOUT"),
        ]
        return [(r.kinds, r.tags, r.sqlstate, r.of("Z"), r.of("d"), r.rows) for r in replies]

    assert conversation(ours) == conversation(theirs)


def numbers(start, end):
    return b"".join(b"%d\n" % i for i in range(start, end))


def test_a_long_stream_keeps_its_order_and_is_all_or_nothing(ours):
    """The pause makes the load take several INSERTs."""
    ours.query("CREATE OR REPLACE TABLE big(i int)").ok()
    first, second = frame("d", numbers(0, 300_000)), frame("d", numbers(300_000, 400_000))
    for last, sqlstate in (b"oops\n", "22P02"), (b"", None):
        ours.exchange(query("COPY big FROM STDIN"), until="G")
        ours.send(first)
        time.sleep(0.3)
        reply = ours.exchange(second, frame("d", last), DONE)
        assert reply.sqlstate == sqlstate
        assert not sqlstate or reply.error.fields["W"] == "COPY big, line 400001, column i"
    assert reply.tags == ["COPY 400000"]
    assert b"".join(ours.query("COPY big TO STDOUT").ok().of("d")) == numbers(0, 400_000)


def test_an_empty_copy_hides_no_later_rows(ours):
    """DuckDB loses sight of a bulk insert that follows certain inserts of no rows."""
    ours.query("CREATE OR REPLACE TABLE big(i int); BEGIN").ok()
    for _ in range(2):
        copy_in(ours, "COPY big FROM STDIN").ok()
        copy_in(ours, "COPY big FROM STDIN WHERE i < 0", b"1\n").ok()
        copy_in(ours, "COPY big FROM STDIN", numbers(0, 122_880)).ok()
    copy_in(ours, "COPY big FROM STDIN WHERE i >= 0", numbers(122_880, 400_000)).ok()
    reply = ours.query("COMMIT; SELECT count(*), count(*) FILTER (i + 122880 = rowid) FROM big")
    assert reply.rows == [("522880", "400000")]


@pytest.mark.parametrize("condition", ["", "WHERE i >= 5000"])
def test_rows_copied_into_an_empty_staging_table_are_seen(ours, condition):
    ours.query("CREATE OR REPLACE TABLE model AS SELECT 1 AS i").ok()
    ours.query("BEGIN; CREATE OR REPLACE TABLE big AS FROM model LIMIT 0").ok()
    copy_in(ours, f"COPY big FROM STDIN {condition}", numbers(0, 300_000)).ok()
    reply = ours.query("SELECT count(*) FILTER (i % 2 = 0 AND i >= 5000) FROM big; COMMIT")
    assert reply.rows == [("147500",)]


def test_a_waiting_copy_can_be_cancelled(account):
    with account.wire() as client:
        client.query(TABLE).ok()
        client.exchange(query("COPY t(id) FROM STDIN"), until="G")
        client.send(frame("d", b"1\n"))
        client.cancel()
        assert client.exchange().sqlstate == "57014"
        assert client.query("SELECT count(*) FROM t").rows == [("0",)]


def test_duckdb_types_survive_a_dump(connection):
    connection.execute("CREATE TABLE source AS FROM test_all_types()")
    for options in "(FORMAT text)", "(FORMAT csv)":
        connection.execute("CREATE OR REPLACE TABLE target AS FROM source LIMIT 0")
        with connection.cursor().copy(f"COPY source TO STDOUT {options}") as copy:
            data = b"".join(copy)
        with connection.cursor().copy(f"COPY target FROM STDIN {options}") as copy:
            copy.write(data)
        as_text = "SELECT COLUMNS(*)::varchar FROM "
        assert connection.rows(as_text + "target") == connection.rows(as_text + "source")


def test_defaults_generated_columns_constraints_and_views(connection):
    connection.execute(
        """CREATE SEQUENCE q;
           CREATE TABLE g(id int DEFAULT nextval('q'), twice AS (2 * x), x int UNIQUE);
           CREATE VIEW v AS SELECT twice FROM g"""
    )
    cursor = connection.cursor()
    with cursor.copy("COPY main.g(x) FROM STDIN") as copy:
        copy.write("5\n6\n")
    with refused("23505"), cursor.copy("COPY g FROM STDIN") as copy:
        copy.write("3\t7\n4\t5\n")
    with connection.transaction():
        for name, wanted in ("v", b"10\n12\n"), ("g", b"1\t5\n2\t6\n"):
            with cursor.copy(f"COPY {name} TO STDOUT") as copy:
                assert b"".join(copy) == wanted


def test_a_replica_refuses_before_any_data_is_sent(account, connection):
    connection.execute("CREATE TABLE t AS SELECT 1 AS id")
    with account.read_scaling().wire() as replica:
        reply = copy_in(replica, "COPY t FROM STDIN", b"2\n")
        assert (reply.kinds, reply.sqlstate) == ("EZ", "25006")
        assert replica.query("COPY t TO STDOUT").of("d") == [b"1\n"]


def test_psql(account, tmp_path):
    (tmp_path / "in.csv").write_text('id,s\n1,"a\nb"\n2,\n')
    script = f"""{TABLE};
\\copy t(id, s) from '{tmp_path}/in.csv' csv header
COPY t FROM STDIN;
3\tc\t\\N
\\.
\\copy (SELECT * FROM t) to '{tmp_path}/out.csv' with (format csv)
"""
    account.psql(stdin=script)
    assert (tmp_path / "out.csv").read_text() == '1,"a\nb",7.00\n2,,7.00\n3,c,\n'
