"""The bank's audit notices each promise being broken. These break them by hand, on one machine."""

import contextlib

import pytest
from psycopg.errors import ObjectInUse, SerializationFailure

from support.bank import Bank, persist


@pytest.fixture
def server(start_server):
    return start_server(nodes=0)


def meddle(bank, *statements):
    with bank.open(), bank.owner.connect("d") as connection:
        for statement in statements:
            bank.await_business()
            persist(lambda: connection.execute(statement))  # noqa: B023
        bank.await_business()


def test_database_that_goes_back_in_time(server):
    bank = Bank(server, [server])
    meddle(
        bank,
        "CREATE SNAPSHOT early OF d",
        "ALTER DATABASE d SET SNAPSHOT TO (SNAPSHOT_NAME 'early')",
    )
    assert {"lost", "two writers", "torn", "stale"} <= bank.audit().keys()


def test_half_of_a_transfer(server):
    bank = Bank(server, [server])
    change = "UPDATE accounts SET balance = balance + {} WHERE id = 0"
    meddle(bank, change.format(1), change.format(-1))
    assert bank.audit().keys() == {"torn"}


def test_replicas_that_lag(server):
    bank = Bank(server, [server], max_staleness="1h")
    meddle(bank, "SELECT 1")
    assert bank.audit().keys() == {"stale"}


def test_entry_that_nobody_made_and_a_counter_that_falls(server):
    bank = Bank(server, [server])
    meddle(bank, "INSERT INTO ledger VALUES (0, 0, 0, 1, 5)", "UPDATE counter SET n = n - 1000")
    assert {"never committed", "went back"} <= bank.audit().keys()


def test_nothing_is_amiss_while_checkpoints_meet_changes_of_the_lease(server):
    bank = Bank(server, [server] * 3)
    with bank.open(), bank.owner.connect("d") as connection:
        while len(bank.commits) < 30:
            with contextlib.suppress(ObjectInUse, SerializationFailure):
                assert connection.execute("CHECKPOINT").statusmessage == "CHECKPOINT"
    assert (bank.audit(), bank.errors) == ({}, {})
