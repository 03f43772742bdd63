"""Installing from the tarball, and from a clone of the last commit."""

import shutil

import pytest

from support.client import run
from support.installed import check_installation, public_folder
from support.paths import BUILD, ROOT


def test_from_the_tarball(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", tmp_path)
    [tarball] = tmp_path.glob("*.tar.gz")
    with public_folder() as prefix:
        run("tar", "--extract", "--strip-components=1", "--file", tarball, "--directory", prefix)
        check_installation(prefix)


@pytest.mark.timeout(3600)
def test_from_a_git_url(tmp_path):
    run("git", "clone", ROOT.as_uri(), tmp_path / "clone")
    with public_folder() as prefix:
        run("make", "--directory", tmp_path / "clone", "install", f"PREFIX={prefix}")
        shutil.rmtree(tmp_path / "clone")
        check_installation(prefix)
