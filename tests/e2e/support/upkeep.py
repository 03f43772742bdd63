"""The commands that work on a data folder or a cluster's backends, and need no token."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .client import run
from .paths import BROOD


def brood(*words: object, env: dict[str, str] | None = None) -> Any:
    """The report of a command that must succeed."""
    return json.loads(run(BROOD, *words, "--json", env=env).stdout)


def failure(*words: object, env: dict[str, str] | None = None) -> str:
    """All that is printed by a command whose work must fail."""
    done = run(BROOD, *words, env=env, check=False)
    assert done.returncode == 1, done
    return done.stdout + done.stderr


def failed_start(
    data: Path, *flags: object, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """`brood serve`, which must refuse to start."""
    ports = ("--pg", "127.0.0.1:0", "--http", "127.0.0.1:0")
    done = run(BROOD, "serve", "--data", data, *ports, *flags, env=env, check=False)
    assert done.returncode != 0, done
    return done
