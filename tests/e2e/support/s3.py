"""A scratch S3 server."""

import os
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from . import client
from .checks import eventually
from .paths import ROOT, clean_environment
from .ports import reserved_address

KEY_ID, SECRET = "tester", "a/secret+key"
REGION = "us-east-1"


class S3:
    """Runs on a free loopback port inside a `with` block, and keeps that port when it restarts."""

    def __enter__(self) -> "S3":
        self.folder = Path(tempfile.mkdtemp(prefix="brood-s3-"))
        self._reservation = reserved_address()
        self.address: tuple[str, int] = self._reservation.getsockname()
        self.url = "http://{}:{}".format(*self.address)
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._reservation.close()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        address = self.url.removeprefix("http://")
        command = [f"{ROOT}/.deps/minio/bin/minio", "server", "--quiet", "--address", address]
        settings = {"ROOT_USER": KEY_ID, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
        env = clean_environment(**{f"MINIO_{key}": value for key, value in settings.items()})
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, self.folder / "data"],
                env=env | {"HOME": str(self.folder)},
                stdout=log,
                stderr=log,
            )
        eventually(self._is_ready)

    def _is_ready(self) -> bool:
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return client.request("GET", f"{self.url}/minio/health/cluster").status == 200
        except OSError:
            return False

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def variables(self) -> dict[str, str]:
        """What tells a program how to reach this server."""
        return {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": self.url,
        }

    @cached_property
    def files(self) -> Any:
        """The buckets as a pyarrow file system."""
        # Amazon's library would otherwise ask the machine's metadata service where it is.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        from pyarrow.fs import S3FileSystem  # type: ignore[import-untyped]

        return S3FileSystem(
            access_key=KEY_ID,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=self.url,
            allow_bucket_creation=True,
        )

    def sizes(self, folder: str) -> dict[str, int]:
        """The bytes of each object below BUCKET/PREFIX, by the rest of its key."""
        from pyarrow.fs import FileSelector

        found = self.files.get_file_info(FileSelector(folder, allow_not_found=True, recursive=True))
        return {each.path.removeprefix(f"{folder}/"): each.size for each in found if each.is_file}
