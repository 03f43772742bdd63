"""The console in Chromium, as people use it."""

import csv
import subprocess

import pytest
from playwright.sync_api import expect

from support.browser import Console, welcome_link
from support.checks import eventually

pytestmark = pytest.mark.heavy

MARKUP = """<img src=x onerror="alert(1)">'; --"""


@pytest.fixture(scope="module")
def server(server):
    """A browser keeps to one origin, and so to one node of a cluster."""
    return server.nodes[0]


@pytest.fixture
def open_console(browser):
    consoles = []

    def open_on(server):
        consoles.append(Console(browser, server))
        return consoles[-1]

    yield open_on
    for console in consoles:
        console.context.close()
    assert [fault for console in consoles for fault in console.faults] == []


@pytest.fixture
def console(open_console, server, account):
    return open_console(server).sign_in(account)


def test_from_signing_up_to_a_colleague_reading_a_share_with_psql(start_server, open_console):
    server = start_server("--open-signup").nodes[0]
    ada, bob = open_console(server), open_console(server)
    ada.page.goto(server.url)
    ada.click("New here? Sign up")
    founder = {"Organization": "pond", "Username": "ada", "Password": "correct horse"}
    ada.submit("Create organization", founder)

    expect(ada.page.get_by_label("Current database")).to_have_value("my_db")
    ada.drop("Duck Counts.csv", "kind,seen\nmallard,12\nteal,30\n")
    ada.submit("Load")
    expect(ada.cells).to_have_text(["mallard", "12", "teal", "30"])
    expect(ada.page.get_by_role("button", name="duck_counts", exact=True)).to_be_visible()

    ada.visit("Members")
    ada.click("Invite")
    ada.submit("Create link")
    bob.page.goto(ada.dialog.get_by_label("invitation link", exact=True).inner_text())
    ada.click("Done")
    bob.submit("Join", {"Username": "bob", "Password": "battery staple"})
    expect(bob.editor).to_be_visible()

    ada.visit("Shares")
    ada.click("New share")
    terms = {"Name": "ducks", "Who can read it": "RESTRICTED", "Updates": "MANUAL"}
    ada.submit("Create share", terms)
    expect(ada.dialog.get_by_label("share URL", exact=True)).to_contain_text("md:_share/my_db/")
    ada.click("Done")
    ada.click("Access")
    ada.submit("Grant", {"Name": "bob"})
    expect(ada.row("bob")).to_contain_text("Read")
    ada.page.keyboard.press("Escape")
    expect(ada.page.get_by_role("button", name="Access")).to_be_focused()

    bob.visit("Shares")
    bob.click("Attach")
    expect(bob.row("Detach")).to_contain_text("ada_ducks")  # he has a my_db of his own
    bob.visit("Query")
    bob.run("SELECT sum(seen) FROM ada_ducks.duck_counts")
    expect(bob.cells).to_have_text(["42"])

    ada.visit("Query")
    ada.run("INSERT INTO duck_counts VALUES ('eider', 8); SELECT 'added'")
    expect(ada.cells).to_have_text(["added"])
    ada.visit("Shares")
    ada.click("Update")
    expect(ada.page.get_by_text("ducks now shows the latest data")).to_be_visible()

    bob.visit("Tokens")
    bob.click("New token")
    bob.submit("Create token", {"Name": "dashboard", "Type": "read_scaling"})
    token = bob.dialog.get_by_label("token", exact=True).inner_text()
    connection_line = bob.dialog.get_by_label("connection line", exact=True)
    psql = connection_line.inner_text()
    bob.dialog.get_by_text("curl").click()
    expect(connection_line).to_contain_text("curl")
    assert "[42]" in shell(connection_line.inner_text())
    bob.click("Done")
    expect(bob.row("dashboard")).to_contain_text("Read-scaling")
    assert token not in bob.page.content()
    assert shell(f"{psql} -Atc 'SELECT sum(seen) FROM ada_ducks.duck_counts'") == "50\n"

    bob.click("Sign out")
    credentials = {"Organization": "pond", "Username": "bob"}
    bob.submit("Sign in", credentials | {"Password": "wrong"})
    expect(bob.page.get_by_role("alert")).to_contain_text("Password authentication failed")
    bob.submit("Sign in", credentials | {"Password": "battery staple"})
    expect(bob.row("dashboard")).to_be_visible()


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def test_the_first_link_signs_the_admin_in_to_manage_the_organization(server, open_console):
    admin = open_console(server)
    admin.page.goto(welcome_link(server))
    expect(admin.editor).to_be_visible()
    assert "link" not in admin.page.url
    assert admin.page.evaluate("document.cookie") == ""

    admin.visit("Members")
    admin.click("New service account")
    admin.submit("Create account", {"Username": "loader"})
    admin.page.get_by_label("Role of loader").select_option("explorer")
    admin.click("New role")
    admin.submit("Create role", {"Name": "finance"})
    admin.click("Add member")
    admin.submit("Add", {"Account": "loader"})
    expect(admin.row("finance")).to_contain_text("loader")
    eventually(
        lambda: set(server.admin.api("GET", "/v1/users/loader")["roles"]) == {"explorer", "finance"}
    )

    reader = server.account("reader").read_scaling()
    instances = "/v1/users/reader/instances"
    sizes = server.admin.api("GET", instances)
    sizes["read_write"]["cooldown_seconds"] = sizes["read_scaling"]["cooldown_seconds"] = 90
    server.admin.api("PUT", instances, {"config": sizes})
    admin.visit("Flock")
    with reader.connect(session_hint="north") as replica:
        replica.execute("SELECT 1")
        flock = admin.page.get_by_role("region", name="reader")
        expect(flock.get_by_role("listitem", name="rs.0")).to_contain_text("north")
        admin.click("Resize", flock)
        admin.submit("Save", {"Writer": "pulse", "Most replicas": "3"})
        expect(admin.dialog).to_be_hidden()
    assert server.admin.api("GET", instances) == {
        "read_write": {"instance_size": "pulse"},
        "read_scaling": {"instance_size": "standard", "flock_size": 3, "cooldown_seconds": 90},
    }
    admin.visit("Usage")
    expect(admin.row("reader")).to_be_visible()

    admin.page.goto(welcome_link(server))
    expect(admin.page.get_by_role("alert")).to_contain_text("used or expired")


def test_the_editor_completes_reports_errors_and_cancels(console, account, connection):
    connection.execute("CREATE TABLE sightings AS SELECT 7 AS wingspan")
    console.click("Refresh")
    expect(console.page.get_by_role("button", name="sightings", exact=True)).to_be_visible()
    for typed, offered in [("SELECT wingsp", "wingspan"), (" FROM sight", "sightings")]:
        console.editor.press_sequentially(typed)
        console.page.get_by_role("option", name=offered).click()
    console.editor.press("Control+Enter")
    expect(console.cells).to_have_text(["7"])

    console.run("SELECT nothing_like_it")
    expect(console.outcome.get_by_role("alert")).to_contain_text("nothing_like_it")
    console.run("SELECT if(i < 200000, i, error('too late')) FROM range(300000) t(i)")
    expect(console.outcome.get_by_role("alert")).to_contain_text("oo late")

    def is_running():
        return "hash(i)" in str(account.api("GET", "/v1/queries/running"))

    console.run("SELECT sum(hash(i)) FROM range(1e15::BIGINT) t(i)")
    eventually(is_running)
    console.click("Cancel")
    expect(console.outcome).to_contain_text("Cancelled")
    eventually(lambda: not is_running())

    console.visit("History")
    expect(console.row("nothing_like_it")).to_contain_text("Failed")
    expect(console.row("schema_name")).to_have_count(0)


def test_a_large_result_is_drawn_in_part_and_profiled_in_full(console):
    console.run("SELECT i, ['a', 'b', NULL, 'b'][1 + i % 4] AS kind FROM range(100000) t(i)")
    expect(console.outcome.get_by_role("status")).to_contain_text("100,000 rows")
    grid = console.page.get_by_role("grid")
    grid.press("Control+End")
    expect(console.page.get_by_role("gridcell", selected=True)).to_have_text("99999")
    assert console.cells.count() < 200

    grid.press("Control+Home")
    grid.press("s")
    grid.press("s")
    expect(console.cells.first).to_have_text("99999")
    kind = console.page.get_by_role("region", name="kind")
    expect(kind).to_contain_text("2 distinct · 25,000 null")
    expect(kind).to_contain_text("b50,000")

    console.page.get_by_text("Chart", exact=True).click()
    expect(console.page.get_by_role("img", name="i by kind").locator("rect")).to_have_count(3)


def test_numbers_beyond_a_double_sort_exactly(console):
    console.run(f"SELECT unnest([{10**17}, {10**17 - 1}]) AS n")
    console.page.get_by_role("grid").press("s")
    expect(console.page.get_by_role("gridcell")).to_have_text([str(10**17 - 1), str(10**17)])


def test_names_and_values_stay_text_through_a_snapshot_and_a_download(console, account):
    console.visit("Databases")
    console.click("New database")
    console.submit("Create database", {"Name": MARKUP})
    expect(console.page.get_by_label("Database", exact=True)).to_have_value(MARKUP)
    with account.connect(MARKUP) as connection:
        connection.execute("CREATE TABLE t AS SELECT '=1+1' AS \"<b>x</b>\", %s AS y", [MARKUP])
        console.click("New snapshot")
        console.submit("Take snapshot", {"Name": "<i>before"})
        expect(console.row("<i>before")).to_be_visible()
        connection.execute("DELETE FROM t")
    console.click("Restore", console.row("<i>before"))
    console.submit("Restore")
    expect(console.dialog).to_be_hidden()

    console.visit("Query")
    console.page.get_by_label("Current database").select_option(MARKUP)
    console.run("FROM t")
    expect(console.cells).to_have_text(["=1+1", MARKUP])
    expect(console.page.locator("main :is(img, b)")).to_have_count(0)

    console.click("Download")
    with console.page.expect_download() as download:
        console.submit("Run and download")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["<b>x</b>", "y"], ["'=1+1", MARKUP]]


def test_a_share_is_narrowed_widened_and_revoked(console, server, account, connection):
    connection.execute("CREATE TABLE t (i INT); CREATE SHARE s FROM my_db (ACCESS RESTRICTED)")
    connection.execute(f"GRANT READ ON SHARE s TO {server.account().name}")
    console.visit("Shares")
    for typed, stored in [("main.t", ["main.t"]), ("", None)]:
        console.click("Edit")
        console.submit("Save", {"Only these tables": typed})
        expect(console.dialog).to_be_hidden()
        expect(console.row("my_db").locator("small")).to_have_text(typed)
        assert account.api("GET", "/v1/shares/s")["include_pattern"] == stored
    console.click("Access")
    console.click("Revoke")
    expect(console.dialog).to_contain_text("Only you can read it")


def test_revoking_the_token_that_signed_in_leads_back_to_the_sign_in(console):
    console.visit("Tokens")
    console.page.get_by_role("button", name="Revoke").click()
    console.submit("Revoke")
    expect(console.page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_sync_page_pulls_and_pushes(console, server, connection):
    customer = server.account()
    customer.connect().execute("CREATE TABLE orders AS SELECT 7 AS id")
    console.visit("Sync")
    console.click("New connection")
    login = {"Name": "shop", "Type": "brood", "Database": "my_db"}
    console.submit("Connect", login | {"Token or password": customer.token})
    expect(console.row("shop")).to_contain_text("Ready")

    console.click("New dataset")
    places = {"Remote table": "orders", "Database here": "my_db", "Table here": "mine"}
    console.submit("Create and run", places | {"Cursor": "id", "Key columns": "id"})
    expect(console.row("mine")).to_contain_text("Ready")
    assert connection.rows("FROM mine") == [(7,)]

    console.click("New target")
    places = {"Remote table": "scores", "Database here": "my_db", "Query": "FROM absent"}
    console.submit("Create and run", places)
    expect(console.row("scores")).to_contain_text("absent")
    console.click("Runs of mine")
    expect(console.dialog).to_contain_text("Ready")
