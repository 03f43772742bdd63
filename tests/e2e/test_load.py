"""`brood load`, and local files in `brood sql`."""

import gzip
import json
import re
from datetime import date, datetime
from decimal import Decimal

import pytest

from support.command import brood

CLEAN = (
    'id,name,zip,amount,day\n1,"Zoë, ""Z""",01234,1234.5,2024-01-15\n2,Bob,90210,-7,2024-02-03\n'
)
GERMAN = (
    'id;name;zip;amount;day\n1;"Zoë, ""Z""";01234;1.234,5;15.01.2024\n2;Bob;90210;-7;3.2.2024\n'
)
ROWS = [
    (1, 'Zoë, "Z"', "01234", 1234.5, date(2024, 1, 15)),
    (2, "Bob", "90210", -7, date(2024, 2, 3)),
]
RECORDS = [dict(zip(("id", "name", "zip", "amount", "day"), row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(record, default=str) + "\n" for record in RECORDS)
LATE = 30_000  # rows, beyond the sample of either DuckDB or Brood


@pytest.fixture(scope="module")
def account(server):
    return server.account()


@pytest.fixture
def load(account, connection, tmp_path):
    connection.execute("DROP TABLE IF EXISTS t")

    def run(content, *flags, check=True):
        file = tmp_path / "file"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return brood(account, "load", file, "t", *flags, check=check)

    return run


def types(connection):
    return [row[1] for row in connection.rows("DESCRIBE t")]


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "german": GERMAN,
    "excel": "\ufeff" + GERMAN.replace("\n", "\r\n"),
    "unicode text": GERMAN.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "declared delimiter": "sep=;\n" + GERMAN,
    "title": "Orders,,,,\r\n,,,,\r\n" + CLEAN.replace("\n", "\r\n"),
    "details": '\nOrders\n"Two\nlines"\nExported,2024-05-01\n\n\n' + CLEAN,
    "details on Windows": ("Orders\n\nBy,Ann\n\n" + CLEAN).replace("\n", "\r\n"),
    "old Mac": ("Orders\n\n" + CLEAN).replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n2", "\n\n   \n,,,,\n2") + ",,,,\n\n",
    "mixed line ends": CLEAN.replace("day\n", "day\r\n"),
    "mixed the other way": CLEAN.replace("15\n", "15\r\n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "padded": CLEAN.replace(",", ", ").replace("Zoë,  ", "Zoë, "),
    "padded but for quotes": CLEAN.replace(",", ", ")
    .replace("Zoë,  ", "Zoë, ")
    .replace('1, "', '1,"'),
    "american": CLEAN.replace("2024-01-15", "1/15/2024").replace("2024-02-03", "2/3/2024"),
    "json lines": LINES,
    "json lines in gzip": gzip.compress(LINES.encode()),
    "json with a mark": "\ufeff" + json.dumps(RECORDS, default=str, indent=1),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_a_file_was_saved_it_loads_the_same(load, connection, way):
    load(SAVED[way])
    assert connection.rows("SELECT id, name, zip, amount, day FROM t") == ROWS
    assert types(connection) == ["BIGINT", "VARCHAR", "VARCHAR", "DOUBLE", "DATE"]


@pytest.mark.parametrize(
    ("content", "cause", "flags", "row"),
    [
        ("a\n01/02/2024\n", "01/02/2024", "--dates dmy", (date(2024, 2, 1),)),
        ("a\n01/02/2024 1:05 PM\n", "month", "--dates mdy", (datetime(2024, 1, 2, 13, 5),)),
        ('{"a": "01-02-2024"}', "01-02-2024", "--dates mdy", (date(2024, 1, 2),)),
        ("a;b\n1.234;x\n", "1.234", "--decimal comma", (1234, "x")),
        ("a;b\n1,234;x\n", "1,234", "--decimal comma", (1.234, "x")),
        ('a,b\n"1,234",x\n', "1,234", "--decimal point", (1234, "x")),
        ('a,b\n"1,2",x\n', "1,2", "--decimal point", ("1,2", "x")),
        ("a\n5 €\n".encode("cp1252"), "line 2", "--encoding windows-1252", ("5 €",)),
        ("1,x\n", "line 1", "--header 0", (1, "x")),
        ("a,2023\nx,5\n", "line 1", "--header 1", ("x", 5)),
        ("a,b,c\n1,x,5\nTotal,,5\n", "Total", "--totals drop", (1, "x", 5)),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_flag_that_settles_it(
    load, connection, content, cause, flags, row
):
    done = load(content, check=False)
    assert done.returncode == 1
    assert cause in done.stderr
    assert flags in done.stderr
    assert connection.rows("SHOW TABLES") == []
    load(content, *flags.split())
    assert connection.rows("FROM t") == [row]


@pytest.mark.parametrize(
    ("early", "late", "column_type", "value"),
    [
        ("1", "1.5", "DOUBLE", 1.5),
        ("1", "007", "VARCHAR", "007"),
        ("1", "n/a", "VARCHAR", "n/a"),
        ("1", "12345678901234567890", "VARCHAR", "12345678901234567890"),
        ("9007199254740993", "1.5", "VARCHAR", "1.5"),
        ("", "4", "BIGINT", 4),
        ("2024-01-02", "2024-01-02 10:00:00", "TIMESTAMP", datetime(2024, 1, 2, 10)),
        ("2024-01-02", "2024-02-30", "VARCHAR", "2024-02-30"),
        ("01/02/2024", "01/31/2024", "DATE", date(2024, 1, 31)),
    ],
)
def test_the_last_row_counts_as_much_as_the_first(
    load, connection, early, late, column_type, value
):
    done = load("a,b\n" + f"{early},x\n" * LATE + f"{late},last\n")
    assert types(connection)[0] == column_type
    assert connection.rows("SELECT a FROM t WHERE b = 'last'") == [(value,)]
    assert connection.value("SELECT count(*) FROM t") == LATE + 1
    assert (late in done.stderr) == (column_type == "VARCHAR")


def test_late_values_in_json_and_in_a_nameless_column_are_kept(load, connection):
    load('{"a": 1}\n' * LATE + '{"a": 1.5, "b": {"on": "01-02-2024"}}\n')
    assert connection.rows('SELECT a, b."on" FROM t WHERE a > 1') == [(1.5, "01-02-2024")]
    for late, row in ('"b": 2', (None, 2)), ('"a": 1.5', (1.5,)), ('"a": true', (True,)):
        load('{"a": 1}\n' * LATE + "{" + late + "}", "--replace")
        assert repr(connection.rows(f"FROM t OFFSET {LATE}")) == repr([row])
    load("a,\n" + "1,\n" * LATE + "2,x\n", "--replace")
    assert connection.rows("FROM t WHERE a = 2") == [(2, "x")]


UUID = '"00000000-0000-4000-8000-000000000000"'
EARLY_AND_LATE = [
    [
        ("1", "1.5"),
        ("1", '"1"'),
        ('"a"', "1"),
        ("null", "true"),
        ("null", "nan"),
        ("1", "9223372036854775808"),
        ("1", "18446744073709551616"),
        ("[1]", "[1, -1]"),
        ("[-1]", "[-9223372036854775809]"),
        ("[]", "[[1], [2.5]]"),
        ('{"a": 1}', '{"a": 1, "b\\"": {"c": "}\\\\"}}'),
        ('[{"a": 1}, {"b": 1}]', '[{"b": [1]}]'),
        ('["2024-01-02"]', '["2024-01-03"]'),
    ],
    [('["2024-01-02"]', '["2024-02-30"]')],
    [('["10:00:00"]', '["2024-01-02 10:00:00"]')],
    [(UUID, '"none"')],
]


@pytest.mark.parametrize("pairs", EARLY_AND_LATE)
@pytest.mark.parametrize("frame", [("", "\n", ""), ("[\n", ",\n", "]\n")])
def test_a_large_json_file_has_the_types_of_a_small_one(load, connection, pairs, frame):
    def record(changed):
        members = (f'"c{i}": {pair[i == changed]}' for i, pair in enumerate(pairs))
        return "{" + ", ".join(members) + f', "filler": "{"x" * 1000}"' + "}"

    def outcome(count):
        records = [record(None)] * count + [record(i) for i in range(len(pairs))]
        load(frame[0] + frame[1].join(records) + frame[2], "--replace")
        return types(connection), connection.rows(f"SELECT t::TEXT FROM t OFFSET {count - 1}")

    assert outcome(2500) == outcome(1)


def test_json_integers_of_both_signs_are_bigint(load, connection):
    load('{"a": -1}\n{"a": 1}\n')
    assert types(connection) == ["BIGINT"]


def test_one_column_settles_the_others(load, connection):
    load("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n")
    assert connection.rows("SELECT a, c FROM t") == [(1234, date(2024, 2, 1))]
    load("a,b\n1.234,x\n", "--replace")
    assert connection.value("SELECT a FROM t") == 1.234


def test_tidying_lines_leaves_quoted_text_alone(load, connection):
    load('a,b\r\n"x\r\n  \r\n""y""",1\n  \n 5" nail,2\r\n')
    assert connection.rows("SELECT a FROM t") == [('x\r\n  \r\n"y"',), (' 5" nail',)]


GOOD = "a,b\n" + "1,x\n" * LATE
BROKEN = {
    "short row": (GOOD + "2\n", f"{LATE + 2}"),
    "long row": (GOOD + "2,x,y\n3,x\n", f"{LATE + 2}"),
    "open quote": (GOOD + '2,"x\n3,y\n', "quote"),
    "open quote in the header": ('a,"b\n1,x\n', "quote"),
    "late encoding": ((GOOD * 20).encode() + b"2,\xe9\n", "--encoding"),
    "cut gzip": (gzip.compress(("a,b\n" + "1,x\n" * 30 * LATE).encode())[:-40], "(?i)gzip"),
    "cut json": (LINES[:-9], "JSON"),
    "json under a comment": ("// exported\n" + LINES, "JSON"),
    "keys in two cases": ('{"a": 1, "A": 2}', "letter case"),
    "cut parquet": (b"PAR1" + bytes(99), "Parquet|magic"),
    "workbook": (b"PK\3\4", "workbook"),
    "empty": ("", "empty"),
}


@pytest.mark.parametrize("way", BROKEN)
def test_a_broken_file_leaves_the_table_as_it_was(load, connection, way):
    content, cause = BROKEN[way]
    connection.execute("CREATE TABLE t AS SELECT 'before'")
    done = load(content, "--replace", check=False)
    assert done.returncode == 1
    assert re.search(cause, done.stderr)
    assert connection.rows("FROM t") == [("before",)]


def test_append_goes_by_name_and_by_the_tables_types(load, connection):
    connection.execute("CREATE TABLE t (n INT, code TEXT, price DECIMAL(20, 6), day DATE)")
    assert "--append" in load("n\n1\n", check=False).stderr
    load("PRICE;code;n\n12345678901234,567891;1.50;007\n", "--append")
    for bad in "n\n1\n1.5\n", "price\n0.1234567\n", "day\n2024-01-02 10:00\n", "other\n1\n":
        assert load(bad, "--append", check=False).returncode == 1
    assert connection.rows("FROM t") == [(7, "1.50", Decimal("12345678901234.567891"), None)]


def test_options_names_and_standard_input(account, connection):
    connection.execute("CREATE SCHEMA odd")
    words = ("load", "-", 'my_db.odd."a.""b"', "--null", "NA", "--delimiter", ":", "--json")
    reply = json.loads(brood(account, *words, stdin='x\'y:"q"""\n1:NA\nNA:2\n').stdout)
    assert reply["row_count"] == 2
    assert reply["columns"] == [{"name": "x'y", "type": "BIGINT"}, {"name": 'q"', "type": "BIGINT"}]
    assert connection.rows('FROM odd."a.""b"') == [(1, None), (None, 2)]
    connection.execute("DROP SCHEMA odd CASCADE")


def test_an_upload_is_loaded_only_by_its_owner(server, account, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    request = {"path": account.upload(tmp_path / "a.csv"), "table": "t"}
    refusal = server.account().http("POST", "/v1/uploads/load", request)
    assert refusal.json()["sqlstate"] == "58P01"
    assert account.http("POST", "/v1/uploads/load", request | {"dates": "ymd"}).status == 400


def test_only_its_owner_deletes_an_upload(server, account, connection):
    upload = account.api("POST", "/v1/uploads?name=a.csv", b"n\n1\n")
    place = {"path": upload["path"]}
    assert server.account().http("POST", "/v1/uploads/delete", place).status == 404
    assert connection.rows(f"FROM '{upload['path']}'") == [(1,)]
    account.api("POST", "/v1/uploads/delete", place)
    assert account.http("POST", "/v1/uploads/inspect", place).status == 404


def test_sql_reads_local_files_as_load_does(account, connection, tmp_path):
    file = tmp_path / "orders.csv"
    file.write_text("Orders\n\n" + GERMAN)
    brood(account, "sql", f"CREATE OR REPLACE TABLE t AS FROM '{file}'")
    assert connection.rows("FROM t") == ROWS

    joined = f"SELECT count(orders.id) AS n FROM t, '{file}' JOIN '{file}' o ON o.id = orders.id"
    plain = f"SELECT count(*) AS n FROM read_csv(['{file}'], skip = 2, header = true)"
    text = "SELECT trim('a' FROM 'a.csv') AS n WHERE 'x' IS DISTINCT FROM 'no.csv'"
    done = brood(account, "sql", "--format", "csv", f"{joined}; {plain}; {text}")
    assert done.stdout.split() == ["n", "4", "n", "2", "n", ".csv"]

    done = brood(account, "sql", "--saas-mode", f"FROM '{file}'", check=False)
    assert done.returncode == 4
    assert "saas_mode" in done.stderr
