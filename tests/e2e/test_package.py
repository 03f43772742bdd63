"""The Debian package. `make test-install` tries the slower ways to install."""

import pytest

from support.client import run
from support.installed import check_installation, public_folder
from support.paths import BUILD

pytestmark = pytest.mark.one_machine("starts its own server")


@pytest.mark.heavy
def test_the_package_does_the_main_job(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path)
    [package] = tmp_path.glob("*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libseccomp" in depends
    assert "libsqlite3" in depends
    assert "duckdb" not in depends
    with public_folder() as root:
        run("dpkg-deb", "--extract", package, root)
        check_installation(root / "usr")
