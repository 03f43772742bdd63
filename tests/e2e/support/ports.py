"""Free ports for servers that cannot pick their own."""

import socket


def reserved_address() -> socket.socket:
    """A socket that holds a loopback port. Linux hands a bound port to nobody else, yet lets a
    server that also sets SO_REUSEADDR listen on it.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    reservation.bind(("127.0.0.1", 0))
    return reservation
