"""The gateway's memory stays flat while much data passes through it."""

import contextlib
import http.client
import json
import shutil
import time
from collections.abc import Callable, Iterator

from tests.e2e.support import wire
from tests.e2e.support.server import Account

from ..lab import Lab
from ..report import Result, Verdict, size_text
from ..rest import MEDIA_TYPES
from ..session import BenchError

ROW = "14"
MOST_GROWTH = 64_000_000
BLOCK = 1 << 20
ROW_BYTES = 1000


def query(size: int) -> str:
    return f"SELECT repeat('x', {ROW_BYTES}) FROM range({size // ROW_BYTES})"


def read_slowly(read: Callable[[int], bytes], size: int) -> None:
    """Stops ten times, each for long enough that the server could run far ahead."""
    received = pauses = 0
    while received < size:
        if received >= pauses * size / 10:
            pauses += 1
            time.sleep(min(0.5, size / 1e9 / 10))
        if not (block := read(min(BLOCK, size - received))):
            raise BenchError(f"the result ended after {size_text(received)}")
        received += len(block)


def fetch_http(account: Account, size: int) -> None:
    server = account.server
    address = server.url.partition("://")[2]
    link = (
        http.client.HTTPSConnection(address, context=server.tls)
        if server.tls
        else http.client.HTTPConnection(address)
    )
    with contextlib.closing(link):
        headers = {"Authorization": f"Bearer {account.token}", "Accept": MEDIA_TYPES["Arrow"]}
        link.request("POST", "/v1/sql", json.dumps({"sql": query(size)}), headers)
        read_slowly(link.getresponse().read, size)


def fetch_postgres(account: Account, size: int) -> None:
    with account.wire() as client:
        client.send(wire.query(query(size)))
        read_slowly(client.socket.recv, size)


def upload(account: Account, size: int) -> None:
    data = account.server.next_node().data
    if shutil.disk_usage(data).free < size * 1.2:
        raise BenchError(f"no room for {size_text(size)} in {data}: see --folder")
    block = bytes(BLOCK)
    account.api("POST", "/v1/uploads?name=zeros", (block for _ in range(size // BLOCK)))


def measure(lab: Lab) -> Iterator[Result]:
    size = lab.scale.repeats(10_000_000_000)
    ways = {"to a slow HTTP client": fetch_http, "to a slow Postgres client": fetch_postgres}
    for way, transfer in (ways | {"in from an upload": upload}).items():
        with lab.own_server() as server:
            account = server.account()
            before = server.peak_memory()
            transfer(account, size)
            growth = max(0, server.peak_memory() - before)  # the kernel counts roughly
        verdict = Verdict(
            size_text(growth), f"<= {size_text(MOST_GROWTH)}", growth <= MOST_GROWTH, growth
        )
        yield Result(f"Gateway's growth, {size_text(size)} {way}", {}, verdict, "ways")
