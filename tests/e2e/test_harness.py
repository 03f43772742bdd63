"""The harness notices what it promises to notice."""

import os
import signal

import pytest

from support.checks import eventually
from support.processes import is_alive


@pytest.mark.heavy  # a sanitizer would catch the signal and add a report of its own
def test_a_crashed_duckling_fails_the_test(start_server):
    server = start_server()
    with server.account().connect():
        [started] = (r for r in server.log_records() if r["event"] == "duckling started")
        os.kill(started["pid"], signal.SIGSEGV)
        eventually(lambda: "crashed" in server.log())
    with pytest.raises(AssertionError, match="crashed with signal 11"):
        server.check_health()


def test_kill_ends_every_process_and_accounts_outlive_it(start_server):
    server = start_server()
    account = server.account()
    with account.connect():
        pids = server.pids()
        assert len(pids) >= 3
        server.kill()
    assert not any(map(is_alive, pids))
    server.start()
    assert account.psql("-c", "SELECT md_user()").stdout == f"{account.name}\n"
