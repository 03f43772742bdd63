"""The benchmark runs. Its figures are not judged here."""

import json
import os
import re
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.client import run
from support.paths import ROOT

pytestmark = pytest.mark.one_machine("starts its own servers")

PAGE = "Before\n<!-- make figures -->\nstale\n<!-- end -->\nAfter\n"


def table_in(text):
    """A dict for each line."""
    lines = [line for line in text.splitlines() if line.startswith("|")]
    header, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, cells, strict=True)) for cells in body]


def python(module, *arguments):
    return run(sys.executable, "-m", module, *arguments, env={"PYTHONPATH": str(ROOT)}, check=False)


def bench(folder, results, *arguments):
    """Returns the printed table."""
    done = python(
        "bench", "--scale=quick", f"--folder={folder}", f"--results={results}", *arguments
    )
    assert done.returncode == 0, done.stderr
    return table_in(done.stdout)


def publish(results, idle):
    """As if the quick run had been a full one. Returns the README and the manual's page."""
    (results / "v1/full").mkdir(exist_ok=True)
    for file in results.glob("v1/quick/*.json"):
        kept = json.loads(file.read_text())
        kept["conditions"] |= {"scale": "full", "idle": idle}
        (results / "v1/full" / file.name).write_text(json.dumps(kept))
    (results / "docs").mkdir(exist_ok=True)
    pages = results / "README.md", results / "docs/performance.md"
    for page in pages:
        page.write_text(PAGE)
    done = python("bench.publish", f"--results={results}", f"--into={results}")
    assert done.returncode == 0, done.stderr
    return [page.read_text() for page in pages]


@pytest.fixture
def folder():
    """Unlike tmp_path, PostgreSQL's user can reach it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o711)
        yield Path(name)


@pytest.mark.heavy
def test_every_row_is_measured_and_published_and_nothing_is_left_behind(folder, tmp_path, postgres):
    modules = set(ROOT.glob("bench/rows/[!_]*.py")) - {ROOT / "bench/rows/cluster.py"}  # needs S3
    rows = {re.search(r'ROW = "(\w+)"', module.read_text())[1] for module in modules}
    if os.geteuid() != 0:
        rows -= {"11", "12"}  # sudo might ask for a password
    table = bench(folder, tmp_path, "--peer", "rival", postgres.conninfo(), "--rows", *sorted(rows))
    assert {line["#"] for line in table} == rows
    assert all(bool(line["Target"]) == (line["Holds"] in ("yes", "NO")) for line in table)
    assert {line["#"] for line in table if line["rival"]} >= {"1", "2", "3", "5", "6", "7", "15"}
    assert list(folder.iterdir()) == []
    with postgres.connect() as peer:
        assert peer.value("SELECT to_regnamespace('brood_bench')") is None

    assert all("busy with other work" in page for page in publish(tmp_path, idle=False))
    readme, page = publish(tmp_path, idle=True)
    assert "busy" not in readme + page
    assert page.startswith("Before\n") and page.endswith("After\n") and "stale" not in page
    folded = table_in(page)
    assert {line["#"] for line in folded} == rows and len(folded) < len(table) / 2
    missed = [{line["#"] for line in each if line["Holds"] == "NO"} for each in (folded, table)]
    assert missed[0] == missed[1]
    assert len(table_in(readme)) == 6
    assert "rival" in ElementTree.parse(tmp_path / "docs/performance.svg").getroot().itertext()


@pytest.mark.heavy
def test_rows_can_be_chosen_and_run_over_tls(folder, tmp_path):
    table = bench(folder, tmp_path, "--tls", "--rows", "3")
    assert [line["Work"] for line in table] == ["SELECT 1, simple", "SELECT 1, prepared"]
    assert all(re.fullmatch(r"[\d.]+ [um]?s", line["Brood"]) for line in table)
