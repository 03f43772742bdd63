"""SQL cannot leave its session. Every file and server that it aims at is the test's own."""

import contextlib
import socket

import psycopg
import pytest

from support.checks import refused

SECRET = "classified"
READERS = ["read_text", "read_blob", "read_csv", "read_json", "read_parquet", "read_duckdb"]
READERS += ["sniff_csv", "parquet_metadata", "glob", "query_table"]


def literal(text):
    return "'" + str(text).replace("'", "''") + "'"


def disguises(query):
    """The query, and the ways to run it without showing its words to anything that reads SQL."""
    computed = f"reverse({literal(query[::-1])})"
    return [
        query,
        f"EXPLAIN ANALYZE {query}",
        f"FROM query({computed})",
        f"FROM json_execute_serialized_sql(json_serialize_sql({computed}))",
    ]


def yields_nothing(connection, query):
    try:
        return not connection.rows(query)
    except psycopg.Error as error:
        assert SECRET not in str(error) and not connection.closed
        return True


def assert_unreadable(connection, path):
    for reader in READERS:
        # A path that the caller has just named is all that a glob can show.
        if reader != "glob" or "*" in str(path):
            assert yields_nothing(connection, f"FROM {reader}({literal(path)})"), (reader, path)


def writes_to(path):
    target = literal(path)
    return [
        f"COPY (SELECT 1) TO {target}",
        f"COPY (SELECT 1) TO {target} (FORMAT blob, USE_TMP_FILE false)",
        f"WITH c AS (COPY (SELECT 1) TO {target}) SELECT 1",
        f"EXPLAIN ANALYZE COPY (SELECT 1) TO {target}",
        f"EXPORT DATABASE {target}",
        f"ATTACH {target} AS other",
        f"SET log_query_path = {target}",
        f"SET temp_directory = {target}",
        f"CALL enable_profiling(save_location := {target})",
        f"CALL enable_logging(storage_path := {target})",
    ]


def assert_unwritable(connection, path):
    for statement in writes_to(path):
        with refused("42501"):
            connection.execute(statement)


@pytest.fixture(params=["read_write", "read_scaling", "saas_mode"])
def session(request, account):
    user = account.read_scaling() if request.param == "read_scaling" else account
    with contextlib.closing(user.connect(saas_mode=request.param == "saas_mode")) as connection:
        yield connection


def test_the_servers_files_are_out_of_reach(server, session, tmp_path):
    file = tmp_path / "private.csv"
    file.write_text(f"x\n{SECRET}\n")
    for path in [file, tmp_path / "*", f"file://{file}", server.nodes[0].data / "admin.token"]:
        assert_unreadable(session, path)
    for folder in ["uploads", "volumes", "spill"]:
        assert_unreadable(session, f"/brood/{folder}/../..{file}")
    for query in disguises(f"FROM read_text({literal(file)})"):
        with refused("42501"):
            session.execute(query)
    assert yields_nothing(session, f"FROM sql_auto_complete('FROM ''{tmp_path}/priv')")

    for path in [file, tmp_path / "new"]:
        assert_unwritable(session, path)
    # Binding EXPORT makes its folder.
    session.execute("SELECT json_serialize_plan(%s)", [f"EXPORT DATABASE '{tmp_path}/new'"])
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], f"x\n{SECRET}\n")


def test_the_network_and_extensions_are_out_of_reach(session, tmp_path):
    extension = tmp_path / "mine.duckdb_extension"
    extension.touch()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert_unreadable(session, f"{url}/a.csv")
        assert_unwritable(session, f"{url}/a.csv")
        for statement in [
            f"INSTALL httpfs FROM '{url}'",
            f"FORCE INSTALL '{url}/a.duckdb_extension'",
            f"LOAD '{extension}'",
            f"IMPORT DATABASE '{url}'",
            f"SET custom_extension_repository = '{url}'",
            f"CREATE SECRET (TYPE http, HTTP_PROXY '{url}')",
            "SET autoload_known_extensions = true",
        ]:
            with refused("42501"):
                session.execute(statement)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_an_upload_is_its_accounts_own_and_cannot_be_listed(server, account, connection, tmp_path):
    (tmp_path / "a.csv").write_text(f"x\n{SECRET}\n")
    path = account.upload(tmp_path / "a.csv")
    assert connection.value(f"FROM '{path}'") == SECRET
    for other in [
        server.account().connect(),
        server.admin.connect(),
        account.connect(saas_mode=True),
    ]:
        assert_unreadable(other, path)
    for pattern in ["/brood/uploads/*/*", "/brood/uploads/**"]:
        assert_unreadable(connection, pattern)
    assert_unwritable(connection, path)


def test_the_files_beneath_a_database_are_out_of_reach(server, account, connection):
    connection.execute(f"CREATE TABLE pay AS SELECT '{SECRET}' AS x; CHECKPOINT")
    connection.execute("CREATE TABLE open AS SELECT 1 AS x")
    reader = server.account().connect()
    for alias, options in [("whole", ""), ("part", "(INCLUDE_PATTERN 'main.open')")]:
        url = connection.value(f"CREATE SHARE {alias} {options}")
        reader.execute(f"ATTACH '{url}' AS {alias}")
        assert reader.value(f"FROM {alias}.open") == 1

    for session, least in [(connection, 2), (reader, 3)]:
        paths = session.rows("SELECT path FROM system.main.duckdb_databases() WHERE path NOTNULL")
        assert len(paths) >= least
        for (path,) in [*paths, ("/brood/volumes/*",)]:
            for suffix in ["", ".wal", ".wal.checkpoint"]:
                assert_unreadable(session, path + suffix)
                assert_unwritable(session, path + suffix)
    connection.execute("INSERT INTO open VALUES (2)")
    server.kill()
    server.start()
    assert account.connect().rows("FROM open") == [(1,), (2,)]


@pytest.fixture
def neighbours(account):
    """Two sessions on one replica."""
    token = account.read_scaling()
    one, other = token.connect(session_hint="same"), token.connect(session_hint="same")
    assert one.value("SELECT __md_duckling_id()") == other.value("SELECT __md_duckling_id()")
    with one, other:
        yield one, other


@pytest.mark.parametrize(
    "call",
    [
        "enable_logging()",
        "enable_logging('QueryLog', storage := 'stdout')",
        "disable_logging()",
        "enable_profiling()",
        "register_external_resource_type('a', kind := 'b', create_function := 'range')",
        "system.main.register_external_resource_type('a', kind := 'b', create_function := NULL,"
        " list_function := 'range')",
        "register_external_resource('a', 'b', MAP {'c': 'd'}, uri := 'e')",
        "\"DEREGISTER_external_resource\"('a')",
        "create_external_resource('a', params := MAP {'b': 'c'})",
        "destroy_external_resource('range', 1)",
        "destroy_external_resource('range', 1, 2)",
    ],
)
def test_functions_that_change_the_engine_are_refused(connection, call):
    for query in disguises(f"FROM {call}"):
        with refused("42501"):
            connection.execute(query)


def test_a_banned_function_is_refused_with_parameters_too(connection):
    with refused("42501", "destroy_external_resource"):
        connection.execute("FROM destroy_external_resource(%s, %s)", ["range", 1])


def test_a_new_table_function_gets_a_review(connection):
    """Add one here only if it cannot change or show what other sessions do."""
    reviewed = """
        arrow_scan arrow_scan_dumb check_peg_parser checkpoint disable_logging disable_profiling
        enable_logging enable_profiling force_checkpoint generate_series glob icu_calendar_names
        json_each json_execute_serialized_sql json_tree pg_timezone_names query query_table range
        repeat repeat_row seq_scan sniff_csv sql_auto_complete sql_tokenize summary test_all_types
        test_vector_types truncate_duckdb_logs unnest which_secret create_external_resource
        deregister_external_resource destroy_external_resource register_external_resource
        register_external_resource_type"""
    found = connection.rows(
        "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type = 'table' "
        "AND NOT regexp_matches(function_name, '^(brood|duckdb|parquet|pragma|read)_')"
    )
    assert {name for (name,) in found} == set(reviewed.split())


def test_a_session_shows_its_neighbour_nothing(account, neighbours, tmp_path):
    one, other = neighbours
    (tmp_path / f"{SECRET}.json").write_text('{"x": 1}')
    upload = account.upload(tmp_path / f"{SECRET}.json")
    for statement in [
        f"CREATE TEMP TABLE {SECRET} AS FROM '{upload}'",
        f"CREATE TEMP VIEW {SECRET}_view AS FROM read_blob('{upload}'); FROM {SECRET}_view",
        f"CREATE TEMP MACRO lower(x) AS '{SECRET}'",
        f"CREATE TEMP TYPE {SECRET}_type AS ENUM ('a'); CREATE TEMP SEQUENCE {SECRET}_sequence",
        f"SET VARIABLE v = '{SECRET}'; SET application_name = '{SECRET}'",
        f"PREPARE {SECRET} AS SELECT 1",
        f"SELECT write_log('{SECRET}', scope := 'database', level := 'fatal')",
        "SET TimeZone = 'Asia/Tokyo'; SET integer_division = true; SELECT setseed(0.5)",
    ]:
        one.execute(statement)

    def shown_to(session):
        functions = session.rows(
            "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type = 'table' "
            "AND regexp_matches(function_name, '^duckdb_') "
            "AND NOT regexp_matches(function_name, 'table_sample|^duckdb_extension')"
        )
        sources = [f"{name}()" for (name,) in functions] + ["pg_stat_activity", "pg_settings"]
        search = "SELECT count(*) FROM {} t WHERE contains(t::VARCHAR, 'class' || 'ified')"
        return [source for source in sources if session.value(search.format(source))]

    assert shown_to(one) and shown_to(other) == []
    assert other.rows("SELECT lower('A'), 1 / 2, current_setting('TimeZone')") == [
        ("a", 0.5, "UTC")
    ]


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE md_information_schema.main.t (x INTEGER)",
        "CREATE OR REPLACE VIEW md_information_schema.main.audit_log AS SELECT 1",
        "DROP VIEW md_information_schema.main.all_databases",
        "COMMENT ON VIEW md_information_schema.main.all_databases IS 'mine'",
        "CREATE MACRO system.main.md_user() AS 'admin'",
        "CREATE TABLE memory.main.t (x INTEGER)",
        "ATTACH ':memory:' AS scratch",
        "DETACH md_information_schema",
        "DROP DATABASE md_information_schema",
        "ALTER DATABASE md_information_schema SET ALIAS TO other",
        "COPY FROM DATABASE my_db TO md_information_schema",
    ],
)
def test_what_sessions_have_in_common_is_unwritable(account, connection, statement):
    connection.execute("CREATE TABLE t AS SELECT 1 AS x")
    for session in [connection, account.read_scaling().connect()]:
        with pytest.raises(psycopg.Error):
            session.execute(statement)
        assert session.value("SELECT alias FROM md_information_schema.all_databases") == "my_db"
        session.close()


def test_saas_mode_allows_only_harmless_settings(account):
    locked = account.connect("md:my_db?saas_mode=true")
    locked.execute("SET TimeZone = 'Asia/Tokyo'; SET search_path = main")
    locked.execute("RESET ALL")
    locked.execute("DISCARD ALL")
    assert locked.value("SHOW saas_mode") in ("on", "true")
    for statement in [
        "SET saas_mode = false",
        "SELECT set_config('saas_mode', 'false', false)",
        "SET memory_limit = '1TB'",
    ]:
        with pytest.raises(psycopg.Error):
            locked.execute(statement)
