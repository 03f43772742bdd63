"""Hosts in network namespaces of their own, for tests that run under scripts/isolate.

The tests' namespace is the router, and has 127.0.0.1. Each host has one address of HOSTS, on a veth
link to the router. So a host reaches the tests' servers where they always are, and a node, which
takes its address for loopback, lets the ordinary tests in without TLS.
"""

import contextlib
import ipaddress
import os
import subprocess
from collections.abc import Iterator

from .client import run

HOSTS = ipaddress.ip_network("127.128.0.0/9")
IS_ISOLATED = os.environ.get("BROOD_TEST_NETWORK") == os.readlink("/proc/self/ns/net")
UNPRIVILEGED = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all", "--no-new-privs"]


def _ip(*commands: str, within: list[str] | None = None) -> None:
    assert IS_ISOLATED, "this would change the machine's own network"
    run(*(within or []), "ip", "-4", "-batch", "-", stdin="\n".join(commands))


class Host:
    """A program that is started with `enter` runs on it."""

    def __init__(self) -> None:
        script = "echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet && echo made && exec cat"
        self._keeper = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._keeper.stdout and self._keeper.stdout.readline()
        pid = self._keeper.pid
        self.address = str(HOSTS[pid])
        self.enter = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        _ip(
            f"link add host{pid} type veth peer name eth0 netns {pid}",
            f"link set host{pid} up",
            f"route add {self.address} dev host{pid} src 127.0.0.1",
        )
        _ip(
            "link set lo up",
            "address delete 127.0.0.1/8 dev lo",
            f"address add {self.address} dev eth0",
            "link set eth0 up",
            f"route add default via 127.0.0.1 dev eth0 onlink src {self.address}",
            within=self.enter,
        )

    def close(self) -> None:
        self._keeper.communicate()

    @contextlib.contextmanager
    def cut_off(self, *ports: int, hosts: bool = False) -> Iterator[None]:
        """Silently drops the packets to and from these ports of the router, and the other hosts."""
        flows = [f"from {self.address} to 127.0.0.1 ipproto tcp dport {port}" for port in ports]
        flows += [f"from 127.0.0.1 to {self.address} ipproto tcp sport {port}" for port in ports]
        if hosts:
            flows += [f"from {self.address} to {HOSTS}", f"from {HOSTS} to {self.address}"]
        _ip(*(f"rule add preference 10 {flow} blackhole" for flow in flows))
        try:
            yield
        finally:
            _ip(*(f"rule delete preference 10 {flow} blackhole" for flow in flows))
