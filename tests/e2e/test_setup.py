"""The set-up scripts, run in a scratch copy against stand-ins for npm and apt-get."""

import os
import shutil

import pytest

from support.client import run
from support.paths import ROOT


@pytest.fixture
def script(tmp_path):
    """`script(name, *arguments, program=shell text, ...)` runs a script with those programs."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "bin").mkdir()

    def run_script(name, *arguments, **programs):
        for program, text in programs.items():
            path = tmp_path / "bin" / program.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{text}\n")
            path.chmod(0o755)
        env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path)}
        return run(tmp_path / "scripts" / name, *arguments, env=env, check=False)

    return run_script


def test_an_archive_with_another_checksum_is_neither_unpacked_nor_kept(script, tmp_path):
    done = script("fetch", "flights", npm='echo forged > "$4/vega-datasets-3.3.1.tgz"')
    assert done.returncode == 1
    assert "vega-datasets@3.3.1 does not match its checksum" in done.stderr
    assert [*(tmp_path / ".deps").iterdir(), *(tmp_path / "brood").iterdir()] == []


@pytest.mark.parametrize(
    ("packages", "installed"),
    [
        ("# a comment\n\nbash\nabsent-one\nabsent-two no-such-command\n", "absent-one absent-two"),
        ("bash\nabsent-but-needless sh\n", None),
    ],
)
def test_only_missing_packages_are_installed(script, tmp_path, packages, installed):
    (tmp_path / "scripts/packages/some.txt").write_text(packages)
    done = script("install-packages", "some", apt_get='echo "apt-get $*"', sudo='"$@"')
    assert done.returncode == 0
    if installed:
        assert done.stdout.endswith(f"--no-install-recommends {installed}\n")
    else:
        assert done.stdout == ""
