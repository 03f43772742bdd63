"""The package in clients/js: in Node, in Chromium, and its example."""

import contextlib
import functools
import http.server
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from support import client
from support.browser import PATIENCE_MS
from support.paths import BROOD, ROOT, clean_environment

pytestmark = pytest.mark.heavy

PACKAGE = ROOT / "clients/js"
SERVER_FLAGS = "--cors-origins", "*"


@pytest.fixture(scope="module")
def server(server):
    """A browser keeps to one origin, and so to one node of a cluster."""
    return server.nodes[0]


@pytest.fixture
def page(browser):
    """`page.requests` has every request of the page and its workers."""
    with browser.new_context(viewport={"width": 1360, "height": 820}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.requests = []
        context.on("request", lambda request: page.requests.append(request))
        yield page


@pytest.fixture(scope="module")
def app():
    """The address of a page that has nothing but the client, on an origin of its own."""
    files = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=PACKAGE / "test/page/dist"
    )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as app:
        threading.Thread(target=app.serve_forever).start()
        yield f"http://127.0.0.1:{app.server_port}/"
        app.shutdown()


def open_app(page, app, account):
    page.goto(app)
    page.evaluate(
        """(options) => {
            globalThis.server = BroodConnection.create(options);
            globalThis.local = LocalDatabase.create();
            globalThis.value = async (on, sql) => (await on.evaluateQuery(sql)).data.singleValue();
        }""",
        {"url": account.server.url, "token": account.token},
    )


def failure(page, call):
    return page.evaluate(
        f"{call}.then(() => null, (e) => `${{e.name}} ${{e.sqlstate}}: ${{e.message}}`)"
    )


@contextlib.contextmanager
def example(server):
    settings = clean_environment(BROOD_URL=server.url, BROOD_TOKEN=server.admin.token, PORT="0")
    command = ["node", PACKAGE / "example/server.js"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as back_end:
        try:
            yield back_end.stdout.readline().strip()
        finally:
            back_end.terminate()


@pytest.mark.parametrize("name", ["remote", "stream", "local"])
def test_in_node(account, name):
    settings = {"BROOD_URL": account.server.url, "BROOD_TOKEN": account.token}
    done = client.run("node", PACKAGE / f"test/{name}.test.js", env=settings, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_page_queries_and_cancels_without_loading_wasm(page, app, account):
    open_app(page, app, account.read_scaling())
    assert ".rs." in page.evaluate("value(server, 'SELECT __md_duckling_id()')")
    assert "BroodError 42P01" in failure(page, "value(server, 'FROM missing')")
    late = "SELECT if(i < 3e6, i, error('late')) FROM range(4000000) t(i)"
    assert "BroodError" in failure(page, f"server.evaluateQuery({late!r})")
    endless = "'SELECT sum(hash(range)) FROM range(1e15::BIGINT)'"
    cancelled = f"server.evaluateQuery({endless}, {{signal: AbortSignal.timeout(50)}})"
    assert "TimeoutError" in failure(page, cancelled)
    assert [request.url for request in page.requests if "duckdb" in request.url] == []


def test_a_page_on_an_unlisted_origin_is_told_of_cors(page, app, start_server):
    open_app(page, app, start_server().admin)
    assert "--cors-origins" in page.evaluate("value(server, 'SELECT 1').catch((e) => e.hint)")


def test_a_page_attaches_an_export_by_ranges(page, app, account, connection):
    connection.execute(
        "CREATE TABLE t AS SELECT i::INTEGER AS i, md5(i::VARCHAR) AS text FROM range(400000) r(i)"
    )
    size = account.api("POST", "/v1/exports", {"database": "my_db"})["bytes"]
    minted = account.mint(token_type="read_scaling")
    open_app(page, app, account.with_token(minted["token"]))

    page.context.route("**/*.wasm", lambda route: route.fulfill(status=404), times=1)
    assert "could not load DuckDB-Wasm" in failure(page, "value(local, 'SELECT 1')")

    page.evaluate("local.attach(server, 'my_db', {as: 'far', lazy: true})")
    page.evaluate("local.registerFile('mine.csv', 'i\\n7\\n399999\\n400000\\n')")
    join = "SELECT sum(i)::INTEGER FROM far.t JOIN 'mine.csv' USING (i)"
    assert page.evaluate("(sql) => value(local, sql)", join) == 400_006
    ranges = [r.response() for r in page.requests if r.method == "GET" and "/v1/exports/" in r.url]
    assert {response.status for response in ranges} == {206}
    assert sum(int(response.headers["content-length"]) for response in ranges) < size / 2
    assert all(r.url.startswith((app, account.server.url)) for r in page.requests)
    assert not any(r.url.startswith(app) and "authorization" in r.headers for r in page.requests)

    account.api("DELETE", f"/v1/users/{account.name}/tokens/{minted['id']}")
    unread = "value(local, 'SELECT text FROM far.t WHERE i = 200000')"
    assert failure(page, unread)
    renewed = {"url": account.server.url, "token": account.read_scaling().token}
    attach = "(to) => local.attach(BroodConnection.create(to), 'my_db', {as: 'far', lazy: true})"
    page.evaluate(attach, renewed)
    assert page.evaluate(unread) == connection.value("SELECT md5('200000')")


def test_the_dashboard_filters_without_a_request(page, server):
    client.run(BROOD, "demo", "--data", server.nodes[0].data)
    flights = server.admin.connect("flights")

    def bar(chart, label):
        return (
            page.get_by_role("region", name=chart)
            .get_by_role("button")
            .filter(has=page.locator(".label").get_by_text(label, exact=True))
        )

    def shows(condition):
        count = flights.value(f"SELECT count(*) FROM flights WHERE {condition}")
        expect(page.locator("#flights")).to_have_text(f"{count:,}")

    with example(server) as url:
        page.goto(url)
        expect(page.get_by_role("status")).to_contain_text("Filtered in this browser")
    assert all(request.url.startswith((url, server.url)) for request in page.requests)
    assert any(request.url.endswith(".wasm") for request in page.requests)
    page.requests.clear()

    shows("true")
    bar("Hour", "16").drag_to(bar("Hour", "20"))
    shows("hour(date) BETWEEN 16 AND 20")
    bar("airports", "Chicago").press("Enter")
    shows("hour(date) BETWEEN 16 AND 20 AND origin = 'ORD'")
    page.get_by_role("button", name="Clear filters").click()
    bar("Delay", "120+").click()
    shows("delay >= 120")
    mondays = flights.value("SELECT count(*) FROM flights WHERE delay >= 120 AND isodow(date) = 1")
    expect(bar("week", "Mon").locator(".count")).to_have_text(f"{mondays / 1000:.2g}K")
    assert page.requests == []
