"""The benchmark runs. Its figures are not judged here."""

import re
import sys
import tempfile
from pathlib import Path

import pytest

from support.client import run
from support.paths import ROOT


def bench(folder, *arguments):
    """Returns the printed table as a dict for each line, and the finished process."""
    command = [sys.executable, "-m", "bench", "--scale=quick", f"--folder={folder}", *arguments]
    done = run(*command, env={"PYTHONPATH": str(ROOT)}, check=False)
    lines = [line for line in done.stdout.splitlines() if line.startswith("|")]
    header, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, cells, strict=True)) for cells in body], done


@pytest.fixture
def folder():
    """Unlike tmp_path, PostgreSQL's user can reach it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o711)
        yield Path(name)


@pytest.mark.heavy
def test_every_row_is_measured_and_nothing_is_left_behind(folder, postgres):
    table, done = bench(folder, "--peer", "rival", postgres.conninfo())
    assert done.returncode == 0, done.stderr
    assert len({line["#"] for line in table}) == len(list(ROOT.glob("bench/rows/[!_]*.py")))
    assert all(bool(line["Target"]) == (line["Holds"] in ("yes", "NO")) for line in table)
    shared_work = [line for line in table if line["#"] != "8"]  # there PostgreSQL is a yardstick
    assert all(bool(line["rival"]) == bool(line["PostgreSQL"]) for line in shared_work)
    assert list(folder.iterdir()) == []
    with postgres.connect() as peer:
        assert peer.value("SELECT to_regnamespace('brood_bench')") is None


@pytest.mark.heavy
def test_rows_can_be_chosen_and_run_over_tls(folder):
    table, done = bench(folder, "--tls", "--rows", "3")
    assert done.returncode == 0, done.stderr
    assert [line["Work"] for line in table] == ["SELECT 1, simple", "SELECT 1, prepared"]
    assert all(re.fullmatch(r"[\d.]+ [um]?s", line["Brood"]) for line in table)
