"""Where the programs under test are, and the environment that they get."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("BROOD_BUILD", "build")
BROOD = BUILD / "bin/brood"
FLIGHTS = BUILD / "share/brood/flights-3m.parquet"


def clean_environment(**extra: str) -> dict[str, str]:
    """Our environment, without the variables that would configure Brood or libpq."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("BROOD_", "PG"))}
    return kept | extra
