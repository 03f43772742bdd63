"""The fixtures of the end-to-end tests. tests/README.md describes them."""

import contextlib
import os

import pytest

pytest.register_assert_rewrite("support")

from support.cluster import Backends, Cluster  # noqa: E402
from support.disk import Disk  # noqa: E402
from support.moody import Moody  # noqa: E402
from support.postgres import Postgres  # noqa: E402
from support.server import Server  # noqa: E402

# With this many nodes, every test's server is a cluster.
NODES = int(os.environ.get("BROOD_TEST_NODES", 0))

backends = Backends()
running = []


def pytest_sessionfinish():
    backends.close()


def pytest_collection_modifyitems(items):
    for item in items:
        if NODES and (marker := item.get_closest_marker("one_machine")):
            item.add_marker(pytest.mark.skip(f"one machine: {marker.args[0]}"))


def pytest_terminal_summary(terminalreporter):
    """Shows the figures that tests have recorded, such as how long writes took to resume."""
    for report in terminalreporter.stats.get("passed", []):
        if report.user_properties:
            terminalreporter.line(report.head_line)
        for name, value in report.user_properties:
            terminalreporter.line(f"    {name}: {value}")


@contextlib.contextmanager
def serving(folder, *flags, nodes=NODES, apart=True, **options):
    if nodes:
        server = Cluster(folder, backends, *flags, nodes=nodes, apart=apart, **options)
    else:
        server = Server(folder, *flags, **options)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(server.discard)
        cleanup.callback(server.check_health)  # leaks are reported at exit
        cleanup.callback(server.stop)
        running.append(server)
        cleanup.callback(running.remove, server)
        yield server.start()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fails the very test during which a server went wrong, and shows a failed test's logs."""
    try:
        result = yield
        for server in running:
            server.check_health()
    except BaseException:
        for server in running:
            for path, log in server.logs().items():
                item.add_report_section("call", str(path), log[-4000:])
        raise
    return result


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    """The server that a module's tests share. Its accounts keep them apart."""
    flags = getattr(request.module, "SERVER_FLAGS", ())
    with serving(tmp_path_factory.mktemp("server"), *flags) as server:
        yield server


@pytest.fixture
def start_server(tmp_path_factory):
    """`start_server(*flags, env=None, disk=None, data=None)` gives a test a server of its own."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **options: servers.enter_context(
            serving(tmp_path_factory.mktemp("server"), *flags, **options)
        )


@pytest.fixture(scope="module")
def cluster(request, tmp_path_factory):
    """Three nodes that a module's tests share."""
    flags = getattr(request.module, "SERVER_FLAGS", ())
    with serving(tmp_path_factory.mktemp("cluster"), *flags, nodes=3) as cluster:
        yield cluster


@pytest.fixture
def start_cluster(start_server):
    """`start_cluster(*flags, nodes=3, env=None)` gives a test a cluster of its own."""
    return lambda *flags, nodes=3, **options: start_server(*flags, nodes=nodes, **options)


@pytest.fixture
def new_cluster(tmp_path_factory):
    """A cluster of two nodes that have not started, so its database and prefix are empty."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), backends, nodes=2)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(cluster.discard)
        cleanup.callback(cluster.check_health)
        cleanup.callback(cluster.stop)
        yield cluster


@pytest.fixture
def s3():
    """A proxy that can make the clusters' S3 server fail, for nodes that are given its `url`."""
    with Moody(backends.s3.address) as s3:
        yield s3


@pytest.fixture
def make_disk(tmp_path_factory):
    """`make_disk(kind, options)` gives a file system of its own. Name it before `start_server`."""
    with contextlib.ExitStack() as disks:
        yield lambda *mount: disks.enter_context(Disk(tmp_path_factory.mktemp("disk"), *mount))


@pytest.fixture
def account(server):
    """A new user of the shared server."""
    return server.account()


@pytest.fixture
def connection(account):
    """A psycopg connection to that user's `my_db`."""
    with contextlib.closing(account.connect()) as connection:
        yield connection


@pytest.fixture(scope="module")
def browser():
    from support.browser import chromium  # Playwright is slow to import, and few tests need it

    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def postgres():
    with Postgres(fsync="off") as postgres:
        yield postgres


@pytest.fixture(scope="module")
def ours(server):
    """A raw client that a module's tests share, to compare with `theirs`."""
    with server.account().wire() as client:
        yield client


@pytest.fixture(scope="module")
def theirs(postgres):
    """The same, on PostgreSQL, in a schema of its own."""
    with postgres.wire() as client:
        client.query("CREATE SCHEMA theirs; SET search_path = theirs").ok()
        yield client
        client.query("DROP SCHEMA theirs CASCADE").ok()
