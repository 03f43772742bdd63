"""The main job, on a tree that has been installed outside the checkout."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .client import run
from .server import Server

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
ORDINARY_USER = NOBODY if os.geteuid() == 0 else []


@contextlib.contextmanager
def public_folder() -> Iterator[Path]:
    """Unlike pytest's, one that another user can enter."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def check_installation(prefix: Path) -> None:
    for name in (
        "share/man/man1/brood.1",
        "share/bash-completion/completions/brood",
        "share/zsh/site-functions/_brood",
        "share/fish/vendor_completions.d/brood.fish",
        "lib/systemd/system/brood.service",
    ):
        assert "serve" in (prefix / name).read_text(), name
    assert "DuckDB" in (prefix / "share/doc/brood/copyright.duckdb").read_text()
    assert (
        f"libduckdb.so => {prefix}/" in run("ldd", prefix / "libexec/brood/brood-duckling").stdout
    )

    with public_folder() as home:
        if ORDINARY_USER:
            shutil.chown(home, 65534)
        brood = [*ORDINARY_USER, str(prefix / "bin/brood")]
        server = Server(home, program=brood).start()
        try:
            do_main_job(server, prefix / "share/brood/flights-3m.parquet")
            run(*brood, "export", "flights", home / "flights.duckdb", "--data", server.data)
            run(*brood, "backup", "--data", server.data, home / "backup")
            run(*brood, "check", home / "backup")
        finally:
            server.stop()
        server.check_health()
        assert (server.data / "catalog.sqlite").stat().st_uid != 0


def do_main_job(server: Server, flights: Path) -> None:
    """Loads a file, shares it, and reads it from another account's replica."""
    with server.admin.connect() as owner:
        owner.execute("CREATE DATABASE flights")
        path = server.admin.upload(flights)
        owner.execute(f"CREATE TABLE flights.flights AS FROM '{path}' LIMIT 200000")
        url = owner.value("CREATE SHARE flights FROM flights")
    reader = server.account("dashboard")
    reader.psql("-c", f"ATTACH '{url}' AS shared")
    answer = reader.read_scaling().psql(
        "-c", "SELECT count(*), __md_duckling_id() FROM shared.flights"
    )
    assert answer.stdout == "200000|dashboard.rs.0\n"
