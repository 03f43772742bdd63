"""The `brood` command: its frame, the shell, the demo and the administration commands."""

import json
import re
import stat

import pytest

from support import client, wire
from support.checks import eventually
from support.command import Terminal, brood
from support.paths import BROOD


def commands():
    return re.findall(r"^  (\w+(?: \w+)?)  ", client.run(BROOD, "--help").stdout, re.MULTILINE)


def test_help_manual_and_completion_know_every_command():
    manual = client.run(BROOD, "man").stdout
    assert {"serve", "sql", "load", "demo", "token create", "usage"} <= set(commands())
    for name in commands():
        assert (
            f"brood {name}" in client.run(BROOD, "help", *name.split()).stdout.split("Examples:")[1]
        )
        assert f".SS brood {name}" in manual

    def complete(*words):
        script = 'source <("$0" completion bash); COMP_WORDS=(brood "$@"); COMP_CWORD=$#; _brood'
        done = client.run("bash", "-c", script + '; echo "${COMPREPLY[@]}"', BROOD, *words)
        return done.stdout.split()

    assert complete("dem") == ["demo"]
    assert complete("token", "cr") == ["create"]
    assert complete("token", "create", "x", "--tt") == ["--ttl"]
    assert complete("sql", "--format", "") == ["table", "csv", "json"]
    assert complete("load", "") == []


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["frobnicate"], 2, "frobnicate"),
        (["load", "a.csv"], 2, "TABLE is missing"),
        (["load", "a.csv", "a..b"], 2, "a..b"),
        (["sql", "--format", "xml"], 2, "table|csv|json"),
        (["sql", "--database"], 2, "needs a value"),
        (["token", "create", "x", "--ttl", "soon"], 2, "duration"),
        (["load", "missing.csv", "t"], 1, "missing.csv"),
        (["sql", "FROM nothing"], 1, "nothing"),
        (["sql", "-d", "nowhere", "SELECT 1"], 1, "nowhere"),
        (["sql", "BEGIN"], 1, "rolled back"),
        (["sql", "--data", "missing", "SELECT 1"], 3, "no server is running"),
        (["sql", "--token", "wrong", "SELECT 1"], 4, "token"),
        (["org", "create", "acme", "ann"], 4, "permission denied"),
    ],
)
def test_the_exit_status_tells_the_kind_of_failure(server, words, status, cause):
    done = brood(server.account(), *words, check=False)
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr


@pytest.mark.one_machine("trusts the certificate in the data folder")
def test_a_self_signed_server_is_trusted_through_its_folder_or_its_certificate(start_server):
    server = start_server("--pg", "0.0.0.0:0", "--http", "0.0.0.0:0")
    query = ("sql", "--format", "csv", "SELECT md_user() AS u")
    assert client.run(BROOD, *query, "--data", server.data).stdout == "u\nadmin\n"
    remote = (*query, "--url", server.url.replace("0.0.0.0", "localhost"))
    done = brood(server.admin, *remote, check=False)
    assert (done.returncode, "--ca-cert" in done.stderr) == (3, True)
    assert (
        brood(server.admin, *remote, "--ca-cert", server.data / "server.crt").stdout == "u\nadmin\n"
    )


def test_a_script_has_one_session_and_stops_at_an_error(account, connection):
    script = """\ufeff-- a comment; with a semicolon
        CREATE TEMP TABLE mine AS SELECT ';' AS x;
        \\format csv
        FROM mine; CREATE TABLE kept (x INT); SELECT oops; CREATE TABLE never (x INT)"""
    done = brood(account, "sql", stdin=script, check=False)
    assert (done.returncode, done.stdout.splitlines()[-2:]) == (1, ["x", ";"])
    assert connection.rows("SHOW TABLES") == [("kept",)]
    brood(account, "sql", "COPY kept FROM STDIN", stdin="1\n2\n")
    assert brood(account, "sql", "COPY kept TO STDOUT").stdout == "1\n2\n"


def test_formats(account):
    sql = """SELECT 'a,"b"' AS t, '' AS e, NULL::INT AS n, true AS b, 9007199254740993 AS big,
             1.5 AS d, 'nan'::DOUBLE AS f, [['x y', NULL, 'NULL']] AS l, {'k': 1} AS s"""
    assert json.loads(brood(account, "sql", "--json", sql).stdout) == [
        {"t": 'a,"b"', "e": "", "n": None, "b": True, "big": "9007199254740993", "d": 1.5}
        | {"f": "NaN", "l": [["x y", None, "NULL"]], "s": {"k": 1}}
    ]
    csv = brood(account, "sql", "--format=csv", sql).stdout
    assert csv.startswith('t,e,n,b,big,d,f,l,s\n"a,""b""","",,true,9007199254740993,1.5,NaN,')
    defused = brood(account, "sql", "--spreadsheet", "SELECT '=1+1' AS t, -1 AS n").stdout
    assert defused == 't,n\n"\'=1+1",-1\n'
    failing = "SELECT CASE WHEN range < 900000 THEN 1 ELSE error('late') END FROM range(1000000)"
    done = brood(account, "sql", "--json", failing, check=False)
    assert not done.stdout.rstrip().endswith("]")
    assert "late" in json.loads(done.stderr)["message"]


def test_a_table_aligns_wide_characters_and_obeys_no_control_character(account):
    sql = "FROM (VALUES ('港肚', 1), (chr(27) || '[2J' || chr(155) || chr(8238), 200)) v(t, n)"
    assert brood(account, "sql", sql).stdout.splitlines() == [
        "t                   │   n",
        "────────────────────┼────",
        "港肚                │   1",
        r"\x1b[2J\u009b\u202e │ 200",
        "2 rows",
    ]


def test_the_shell(server, tmp_path):
    account = server.account()
    with Terminal(account, "sql", HOME=str(tmp_path)) as shell:

        def enter(keys, prompt="my_db> "):
            shell.type(keys + "\r")
            return shell.expect(r"(ms\)|\d s\)|brood: )(?s:.*?)" + re.escape(prompt))

        shell.expect("my_db> ")
        assert "42\n1 row (" in enter("SELECT 40\r+ 2 AS x;")
        assert "402\n" in enter("\x1b[A\x1b[A0")  # recall it, and edit its first line
        enter("CREATE DATABASE shop;")
        enter("\\c shop", "shop> ")
        enter("BEGIN;", "shop*> ")
        enter("SELECT oops;", "shop!> ")
        enter("ROLLBACK;", "shop> ")
        assert "1000 rows, 200 shown" in enter("FROM range(1000);", "shop> ")
        assert "…" in enter("SELECT repeat('x', 99) FROM range(2);", "shop> ")
        enter(f"SELECT '{account.token}';", "shop> ")

        shell.type("half a statement")
        shell.expect("statement")
        shell.type("\x03")
        shell.expect("shop> ")
        shell.type("SELECT max(hash(range)) FROM range(1e12::BIGINT);\r")
        shell.expect(r";.*\n")
        eventually(lambda: shell.type("\x03") or shell.sees("canceling"))
        shell.type("\x15exit\r")
        assert shell.process.wait(60) == 0

    history = tmp_path / ".brood_history"
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    assert "BEGIN" in history.read_text()
    assert account.token not in history.read_text()


@pytest.mark.heavy
def test_the_demo_can_run_twice_and_its_lines_work(start_server):
    server = start_server().nodes[0]
    first = json.loads(client.run(BROOD, "demo", "--data", server.data, "--json").stdout)
    second = client.run(BROOD, "demo", "--data", server.data).stdout
    assert first["share_url"] in second
    assert "ORD" in client.run("sh", "-c", re.search(r"psql .*\n.*", second)[0]).stdout
    owner = re.search(r".* sql -d .*", second)[0]
    assert "3000000" in client.run("sh", "-c", owner, stdin="SELECT count(*) FROM flights").stdout
    with client.connect(first["uri"]) as replica:
        assert replica.value("SELECT count(*) FROM flights") == 3_000_000
        assert ".rs." in replica.value("SELECT __md_duckling_id()")


def test_the_demo_does_not_share_a_database_of_the_users(account, connection):
    connection.execute("CREATE DATABASE flights")
    connection.execute("CREATE TABLE flights.flights AS SELECT 'private'")
    assert "other data" in brood(account, "demo", check=False).stderr
    assert connection.rows("LIST SHARES") == []


def test_an_organization_is_run_from_the_command_line(server):
    admin = server.admin.with_token(
        brood(server.admin, "org", "create", "acme", "ann").stdout.strip()
    )

    def run(line):
        return brood(admin, *line.split()).stdout.strip()

    assert "acme" in brood(server.admin, "org", "list").stdout
    run("user create bi_tool --description dashboards")
    run("user update bi_tool --role explorer")
    assert re.search(r"bi_tool +│ explorer", run("user list"))
    assert re.search(r"username +│ ann", run("user show"))
    assert run("user invite --role explorer --ttl 1d")

    brood(admin, "sql", "CREATE TABLE t AS FROM range(3)")
    url = run("share create my_db shop --access restricted --update manual")
    run("share grant shop bi_tool")
    run(f"share attach {url} shop --user bi_tool")
    assert "bi_tool" in run("share grants shop")
    assert url in run("share show shop")
    run("share alter shop --visibility hidden")
    run("share update shop")
    assert "HIDDEN" in run("share list")

    token = run("token create reports -u bi_tool --type read_scaling --ttl 1h --max-rows 5")
    listed = json.loads(run("token list -u bi_tool --json"))["tokens"]
    assert [entry["limits"] for entry in listed] == [{"max_rows": 5}]
    with admin.with_token(token).connect("shop") as reader:
        assert reader.value("SELECT count(*) FROM t") == 3
        assert re.search(r"bi_tool +│ rs.0", run("duckling list"))
    run("duckling set bi_tool --flock-size 3")
    run("duckling set bi_tool --replica-size jumbo")
    sizes = json.loads(run("duckling show bi_tool --json"))["read_scaling"]
    assert (sizes["flock_size"], sizes["instance_size"]) == (3, "jumbo")
    assert "cpu_seconds" in run("usage")

    run("share revoke shop bi_tool")
    run("share detach shop --user bi_tool")
    run("token delete reports -u bi_tool")
    with pytest.raises(wire.Refusal, match="28P01"):
        admin.with_token(token).wire()
    run("share drop shop")
    run("user suspend bi_tool")
    run("user transfer bi_tool ann")
    run("user resume bi_tool")
    run("user delete bi_tool")
    assert "bi_tool" not in run("user list")
