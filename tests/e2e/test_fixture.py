"""Data folders that earlier versions wrote. `make fixture` stores the present version's."""

import json
import tarfile

import pytest

from support import estate
from support.client import run
from support.paths import BROOD, ROOT

pytestmark = pytest.mark.one_machine("opens a stored data folder")

FIXTURES = ROOT / "tests/fixtures"


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_stored_data_folder_opens(start_server, tmp_path, fixture):
    with tarfile.open(fixture) as archive:
        archive.extractall(tmp_path, filter="data")
    run(BROOD, "check", tmp_path / "data")
    estate.verify(
        start_server(data=tmp_path / "data"), json.loads((tmp_path / "tokens.json").read_text())
    )


def test_the_present_version_has_one(server):
    [(version,)] = server.catalog_rows("SELECT max(version) FROM migrations")
    assert (FIXTURES / f"data-{version}.tar.xz").exists(), "run `make fixture`"
